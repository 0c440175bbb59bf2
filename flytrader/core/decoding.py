"""Users' text files, in whichever encoding they were saved."""

from codecs import BOM_UTF8

from charset_normalizer import from_bytes

from flytrader.core.errors import DataError

_EVIDENT = ["ascii", "utf_8", "utf_16"]  # the last only by its byte-order mark
_ENCODINGS = [*_EVIDENT, "utf_16_le", "utf_16_be", "cp1252", "cp932"]
JUDGED_BYTES = 4 << 20  # decoding all of a large file would take as long as parsing it


def recoded(content: bytes, given: str | None = None) -> tuple[bytes, str | None]:
    """The text as UTF-8, and the encoding that was guessed or `given` if its own is not evident.

    A wrong byte is a UnicodeError: now or, beyond `JUDGED_BYTES`, in use.
    """
    line_end = (content.find(b"\n", JUDGED_BYTES) + 1) & ~1  # even, for UTF-16
    matches = from_bytes(
        content if given else content[: line_end or None],
        steps=1,
        chunk_size=64,  # only the header is judged as language: the rest is figures
        threshold=1,
        cp_isolation=_EVIDENT if given else _ENCODINGS,
        enable_fallback=not given,
    )
    # The library's best, but its last of equals: Å and £ of cp1252 are also kana of cp932.
    match = min(reversed(matches), default=None)
    if (encoding := match.encoding if match else given) is None:
        raise UnicodeError
    if match and encoding in ("ascii", "utf_8"):
        return content.removeprefix(BOM_UTF8), None
    return content.decode(encoding).encode(), None if encoding in _EVIDENT else encoding


def utf8(content: bytes, refusal: str) -> bytes:
    try:
        return recoded(content)[0]
    except UnicodeError:
        raise DataError(refusal) from None
