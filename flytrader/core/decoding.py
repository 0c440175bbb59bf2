"""Users' text files, in whichever encoding they were saved."""

from charset_normalizer import from_bytes

from flytrader.core.errors import DataError

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp932", "cp1252"]


def utf8(content: bytes, refusal: str) -> bytes:
    # All of it must decode, but only the start is judged as language: the rest is figures.
    match = from_bytes(content, steps=1, chunk_size=64, threshold=1, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise DataError(refusal)
    # Encoding a large file again would take as long as parsing it.
    return content if match.encoding == "ascii" else str(match).encode()
