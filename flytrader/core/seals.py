"""Hashes of stored files, kept in a JSON document that also holds its own: the seal."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from flytrader.core.errors import DataError
from flytrader.core.text import plain


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_hashed(path: Path, parts: Iterable[bytes | memoryview]) -> str:
    """Write a file of a draft folder as its parts come, and return its `digest`."""
    hashed = hashlib.sha256()
    with path.open("wb") as file:
        for part in parts:
            hashed.update(part)
            file.write(part)
    return hashed.hexdigest()


def hashes_of(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: digest(files[name]) for name in sorted(files)}


def _seal(document: Mapping[str, Any]) -> str:
    """Of the values, so that other spacing, order or line ends change nothing."""
    values = {key: value for key, value in document.items() if key != "seal"}
    return digest(json.dumps(values, sort_keys=True).encode())


def sealed(document: Mapping[str, Any], hashes: Mapping[str, str]) -> dict[str, Any]:
    whole: dict[str, Any] = plain({**document, "hashes": hashes})
    return whole | {"seal": _seal(whole)}


def require_sealed(document: Mapping[str, Any], path: Path) -> None:
    """A document without hashes is older than they are, and passes."""
    if ("seal" in document or "hashes" in document) and document.get("seal") != _seal(document):
        raise DataError(
            f"{path} was edited or damaged after it was written. Copy it again, or undo the edit."
        )


def is_unchanged(content: bytes, expected: str) -> bool:
    """Git may give text other line ends on Windows."""
    return digest(content) == expected or digest(content.replace(b"\r\n", b"\n")) == expected


def read_stored(document_path: Path, document: Mapping[str, Any], name: str) -> bytes:
    """A file beside a document, which must be the one that it recorded if it recorded any."""
    path = document_path.parent / name
    try:
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Copy it again.") from None
    expected = document.get("hashes", {}).get(name)
    if expected is not None and not is_unchanged(content, expected):
        raise DataError(
            f"{path} is not the file that {document_path.name} recorded: one of the two is "
            "damaged, was edited or belongs to another run. Copy it again; or, to vouch for it "
            f"yourself, delete the entries `hashes` and `seal` of {document_path.name}."
        )
    return content
