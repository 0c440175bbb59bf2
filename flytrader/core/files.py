"""Single files: atomic writes, which a kill or a full disk cannot tear, and the cache."""

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_STAMP_BYTES = 32


def cache_folder() -> Path:
    """`FLYTRADER_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("FLYTRADER_CACHE") or user_cache_path("flytrader"))


def beside(path: Path, purpose: str) -> Path:
    """A hidden name that is free."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{purpose}-{uuid.uuid4().hex[:8]}")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace one file. Text is written as UTF-8."""
    draft = beside(path, "draft")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _stamp(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def write_cached(path: Path, content: bytes) -> None:
    """Keep what can be made again. Without a writable cache, it will be."""
    with suppress(OSError):
        write_atomically(path, _stamp(path, content) + content)


def read_cached(path: Path) -> bytes | None:
    """None if it is absent, or is not what was written under that name."""
    with suppress(OSError):
        stored = path.read_bytes()
        if _stamp(path, content := stored[_STAMP_BYTES:]) == stored[:_STAMP_BYTES]:
            return content
    return None
