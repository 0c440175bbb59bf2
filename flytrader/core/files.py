"""Atomic writes: a kill or a full disk leaves the old content or the new, never a mixture."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """`FLYTRADER_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("FLYTRADER_CACHE") or user_cache_path("flytrader"))


def _beside(path: Path, purpose: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{purpose}-{uuid.uuid4().hex[:8]}")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace one file. Text is written as UTF-8."""
    draft = _beside(path, "draft")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def recover(path: Path) -> None:
    """Put back a folder whose replacement was killed between its two renames."""
    if not path.exists():
        path = path.resolve()
        for previous in path.parent.glob(f".{glob.escape(path.name)}.previous-*"):
            previous.rename(path)
            break


@contextmanager
def atomic_folder(path: Path, replace: bool = True) -> Iterator[Path]:
    """Yield an empty draft folder that takes the place of `path` if the block succeeds.

    With `replace`, whatever was at `path` is discarded, so the caller decides first whether it
    may be. Without it, a folder that is not empty by then is an `OSError`.
    """
    path = path.resolve()
    draft, previous = _beside(path, "draft"), _beside(path, "previous")
    draft.mkdir()
    try:
        yield draft
        try:
            if path.exists() and replace:
                path.rename(previous)
            elif path.exists():
                path.rmdir()
            draft.rename(path)
        finally:
            recover(path)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
