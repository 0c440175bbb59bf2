"""Users' text files, in whichever encoding they were saved."""

from codecs import BOM_UTF8

from charset_normalizer import from_bytes

from flytrader.core.errors import DataError

# A tie goes to the earliest: the £ of cp1252 is also valid cp932, as a half-width bracket.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932"]
JUDGED_BYTES = 4 << 20  # decoding all of a large file would take as long as parsing it


def utf8(content: bytes, refusal: str) -> bytes:
    """The text as UTF-8. Beyond `JUDGED_BYTES`, a wrong byte is a UnicodeError, now or in use."""
    line_end = (content.find(b"\n", JUDGED_BYTES) + 1) & ~1  # even, for UTF-16
    start = content[: line_end or None]
    # Only the header is judged as language: the rest is figures.
    matches = from_bytes(start, steps=1, chunk_size=64, threshold=1, cp_isolation=_ENCODINGS)
    if not matches:
        raise DataError(refusal)
    encoding = min(sorted(matches, key=lambda match: _ENCODINGS.index(match.encoding))).encoding
    if encoding in ("ascii", "utf_8"):
        return content.removeprefix(BOM_UTF8)
    return content.decode(encoding).encode()
