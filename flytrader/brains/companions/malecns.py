"""The official MaleCNS files. The table of edges is over a gigabyte, so it is streamed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flytrader.core.arrays import Ints
from flytrader.core.errors import DataError, some
from flytrader.core.progress import tracked

_WEIGHTS, _ANNOTATIONS = "connectome-weights*.feather", "body-annotations*.feather"
_DOWNLOAD = "https://male-cns.janelia.org/download/"
_SOMA_SIDES = {"right": "R", "left": "L"}


def is_release(path: Path) -> bool:
    """Whether this is its folder or one of its files, perhaps renamed, and so no edge list."""
    if path.is_dir() or path.match(_WEIGHTS) or path.match(_ANNOTATIONS):
        return True
    if path.suffix != ".feather" or not any(path.parent.glob(_ANNOTATIONS)):
        return False
    with suppress(pa.ArrowException), pa.OSFile(str(path)) as file:
        return "body_pre" in pa.ipc.open_file(file).schema.names
    return False


def files_at(path: Path) -> tuple[Path, Path]:
    """The weights and the annotations, given their folder or the weights."""

    def found(folder: Path, pattern: str) -> Path:
        if matches := sorted(folder.glob(pattern)):
            # The table of traced neurons holds all that is needed, in a sixth of the rows.
            return max(matches, key=lambda match: "traced-only" in match.name)
        raise DataError(
            f"{folder} has no {pattern}. MaleCNS needs both {_WEIGHTS} and {_ANNOTATIONS}, from "
            f"{_DOWNLOAD}. For an edge list, name its file."
        )

    if path.is_dir():
        return found(path, _WEIGHTS), found(path, _ANNOTATIONS)
    path.stat()
    return path, found(path.parent, _ANNOTATIONS)


def _batches(path: Path, columns: dict[str, Any]) -> Iterator[Any]:
    """The file's record batches, one at a time, with just these columns and types."""
    try:
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file)
            if lacking := [name for name in columns if name not in reader.schema.names]:
                raise DataError(
                    f"{path} has no column {some(lacking)}, so it is not the MaleCNS file that "
                    f"is needed. Get it from {_DOWNLOAD}."
                )
            for number in tracked(f"Reading {path.name}", range(reader.num_record_batches)):
                yield reader.get_batch(number).select(list(columns)).cast(pa.schema(columns))
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"Cannot read {path} ({error}). Download it again.") from None


def _bodies(annotations: Path, wanted: dict[str, str]) -> Ints:
    """The sorted ids of the bodies that have all these annotations."""
    ids = [np.empty(0, np.int64)]
    for batch in _batches(annotations, {"bodyId": pa.int64()} | dict.fromkeys(wanted, pa.string())):
        for column, value in wanted.items():
            batch = batch.filter(pc.equal(batch[column], value))
        ids.append(batch["bodyId"].drop_null().to_numpy())
    if not len(bodies := np.unique(np.concatenate(ids))):
        sought = " and ".join(f"{column} {value}" for column, value in wanted.items())
        raise DataError(f"{annotations} has no body with {sought}. Get it from {_DOWNLOAD}.")
    return bodies


def edges(weights: Path, annotations: Path, side: str | None, least: int) -> tuple[Ints, ...]:
    """Pre, post and synapses of the edges with `least` synapses or more.

    They join traced neurons or, given a `side`, its projection neurons to its Kenyon cells.
    Cells are numbered in order of id.
    """
    if side is None:
        senders = receivers = _bodies(annotations, {"status": "Traced"})
    else:
        senders, receivers = (
            _bodies(annotations, {"class": kind, "somaSide": _SOMA_SIDES[side]})
            for kind in ("ALPN", "Kenyon_Cell")
        )
    ids, kept = np.union1d(senders, receivers), [np.empty((3, 0), np.int64)]
    for batch in _batches(weights, dict.fromkeys(("body_pre", "body_post", "weight"), pa.int64())):
        rows = np.stack([column.to_numpy() for column in batch.drop_null().columns])
        rows = rows[:, rows[2] >= least]
        for end, bodies in enumerate((senders, receivers)):
            rows = rows[:, bodies.take(bodies.searchsorted(rows[end]), mode="clip") == rows[end]]
        rows[:2] = ids.searchsorted(rows[:2])
        kept.append(rows)
    return tuple(np.concatenate(kept, axis=1))
