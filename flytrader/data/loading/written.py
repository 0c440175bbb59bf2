"""The record that `check --out` and `fetch` leave in a market folder, to tell damage from edits."""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from flytrader.core.errors import DataError
from flytrader.core.files import write_atomically
from flytrader.core.folders import recover
from flytrader.core.seals import digest, is_unchanged
from flytrader.core.text import to_json
from flytrader.data.parts import Finding
from flytrader.data.tables.sources import table_stem

WRITTEN = "written.json"
MARK = b"flytrader.market"  # the key of a Parquet file's metadata that says whose it is
_ENDING_BYTES = 512
_ZEROS = bytes(16)  # more than any encoding of text, or any number in a Parquet footer, has
_TOML_LINE_ENDS = (b"\n", b'"', b"true", b"false")


class _Outline(NamedTuple):
    """Enough of a file to know a part of it."""

    size: int
    ending: str  # a text's last bytes, or the hash of a Parquet footer
    beginnings: dict[str, int]  # by length, the CRC of a text's first bytes
    mark: str


def record_files(
    folder: Path, names: Iterable[str] | None = None, earlier: Path | None = None
) -> None:
    """Record these files, by default all. The record in `earlier` stays true for the others."""
    hashes, outlines = _record(earlier) if earlier else ({}, {})
    for path in [folder / name for name in names] if names else sorted(folder.iterdir()):
        hashes.pop(path.name, None)
        if path.is_file():
            hashes[path.name] = digest(content := path.read_bytes())
            outlines[path.name] = _outline(path, content)
    kept = {name: outlines[name]._asdict() for name in hashes if name in outlines}
    write_atomically(folder / WRITTEN, to_json({"hashes": hashes, "outlines": kept}))


def _outline(path: Path, content: bytes) -> _Outline:
    size = len(content)
    if path.suffix == ".parquet":
        return _Outline(size, digest(_footer(path)), {}, _mark(path))
    body = max(size - _ENDING_BYTES, 0)
    lengths = {body * part // 32 for part in range(1, 33)}
    lengths |= {1 << power for power in range(4, body.bit_length())}
    beginnings = {str(length): crc for length, crc in _crcs(content, lengths) if length}
    return _Outline(size, content[body:].decode("latin-1"), beginnings, "")


def _crcs(content: bytes, lengths: Iterable[int]) -> Iterator[tuple[int, int]]:
    crc = done = 0
    for length in sorted(length for length in lengths if length <= len(content)):
        crc, done = zlib.crc32(content[done:length], crc), length
        yield length, crc


def _footer(path: Path) -> bytes:
    """It describes every page, and each page checks itself: so the rest need not be read."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(size - 8, 0))
        file.seek(max(size - 8 - int.from_bytes(file.read(4), "little"), 0))
        return file.read()


def _mark(path: Path) -> str:
    with suppress(pa.ArrowException, OSError, ValueError):  # which its reader will refuse
        return str((pq.read_metadata(path).metadata or {}).get(MARK, b"").decode())
    return ""


def _record(folder: Path) -> tuple[dict[str, str], dict[str, _Outline]]:
    """A record that is itself damaged counts as none."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        record = json.loads((folder / WRITTEN).read_bytes())
        hashes = {name: own for name, own in record["hashes"].items() if Path(name).name == name}
        return hashes, {
            name: _Outline(
                int(own["size"]),
                own["ending"].encode("latin-1").decode("latin-1"),
                {str(int(length)): crc for length, crc in own["beginnings"].items()},
                own["mark"],
            )
            for name, own in record.get("outlines", {}).items()
        }
    return {}, {}


def recorded_hashes(folder: Path) -> dict[str, str]:
    return _record(folder)[0]


def is_as_written(path: Path) -> bool:
    hashes, outlines = _record(path.parent)
    return path.name in hashes and _is_intact(path, hashes[path.name], outlines.get(path.name))


def changed_files(folder: Path, may_lack: Collection[str] = ()) -> list[Finding]:
    """A market is the user's to edit, so a change is named. One that shows damage is refused."""
    recover(folder)
    findings, (hashes, outlines) = [], _record(folder)
    for name, expected in hashes.items():
        path, outline = folder / name, outlines.get(name)
        if path.is_file():
            if _is_intact(path, expected, outline):
                continue
            change, damage = "has changed", outline and _damage(path, outline)
        elif name in may_lack:
            continue
        elif _has_another_form(path):
            change, damage = "was replaced", None
        else:
            change, damage = "is missing", outline and "is missing"
        if damage:
            first = "remove it and " if path.is_file() and not is_plainly_damaged(path) else ""
            raise DataError(
                f"{path} {damage}. Copy it again, or {first}write the market again; or, if you "
                f"meant that, delete {folder / WRITTEN}."
            )
        detail = (
            f"{name} {change} since flytrader wrote this market. If you did not mean "
            f"that, write the market again; if you did, delete {WRITTEN}."
        )
        findings.append(Finding("changed_file", detail))
    return findings


def is_plainly_damaged(path: Path) -> bool:
    """Whether a recorded file has changed as no edit would change it.

    Its last rows may have been deleted or its last one shortened, so a cut must tear another row.
    """
    if (outline := _record(path.parent)[1].get(path.name)) is None:
        return False
    if path.suffix == ".parquet":
        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                file.scan_contents()
        except (pa.ArrowException, OSError):
            return True
        return False
    if not _damage(path, outline):
        return False
    content = path.read_bytes().replace(b"\r\n", b"\n").removesuffix(b"\r")
    if not content or b"\0" in content:
        return len(content) in (0, outline.size)
    if (lost := outline.size - len(content)) <= len(outline.ending):
        rest = outline.ending[-lost:]
        return rest[0] != "\n" and not content.endswith(b"\n") and rest.count("\n") > 1
    header, last = content.partition(b"\n")[0], content.rpartition(b"\n")[2]
    return bool(last) and last.count(b",") < header.count(b",")


def _is_intact(path: Path, expected: str, outline: _Outline | None) -> bool:
    if path.suffix != ".parquet":
        return is_unchanged(path.read_bytes(), expected)
    return outline is None or (path.stat().st_size, digest(_footer(path))) == outline[:2]


def _has_another_form(path: Path) -> bool:
    """Such as prices.csv, or a folder of prices, in place of prices.parquet."""
    return any(
        other.name.lower() == path.name or (table_stem(other) or other.name).lower() == path.stem
        for other in path.parent.iterdir()
        if other.exists()
    )


def _damage(path: Path, outline: _Outline) -> str | None:
    if path.suffix == ".parquet":
        if _mark(path) not in ("", outline.mark):
            return f"belongs to another market than {WRITTEN} does"
        zeroed = path.stat().st_size == outline.size and _ZEROS in _footer(path)
    else:
        content = path.read_bytes().replace(b"\r\n", b"\n").removesuffix(b"\r")
        lacks_keys = path.suffix == ".toml" and content.endswith(_TOML_LINE_ENDS)
        if _is_cut(content, outline) and not lacks_keys:
            return "is cut short: it lacks the end that flytrader wrote"
        zeroed = _ZEROS in content or (len(content) == outline.size and b"\0" in content)
    return "holds zero bytes that flytrader did not write" if zeroed else None


def _is_cut(content: bytes, outline: _Outline) -> bool:
    """Whether it is shorter, lacks our last line, and agrees with all that we know of the rest."""
    ending = outline.ending.encode("latin-1")
    last_line = b"\n" + ending.removesuffix(b"\n").rpartition(b"\n")[2]
    if len(content) >= outline.size - 1 or content.removesuffix(b"\n").endswith(last_line):
        return False  # an editor may drop the last line end
    return ending.startswith(content[outline.size - len(ending) :]) and all(
        outline.beginnings[str(length)] == crc
        for length, crc in _crcs(content, map(int, outline.beginnings))
    )
