"""Users' text files, in whichever encoding they were saved."""

from charset_normalizer import from_bytes

from flytrader.core.errors import DataError

# A tie goes to the earliest: the £ of cp1252 is also valid cp932, as a half-width bracket.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932"]


def utf8(content: bytes, refusal: str) -> bytes:
    # All of it must decode, but only the start is judged as language: the rest is figures.
    matches = from_bytes(content, steps=1, chunk_size=64, threshold=1, cp_isolation=_ENCODINGS)
    if not matches:
        raise DataError(refusal)
    match = min(sorted(matches, key=lambda match: _ENCODINGS.index(match.encoding)))
    # Encoding a large file again would take as long as parsing it.
    return content if match.encoding == "ascii" else str(match).encode()
