"""Measured wiring: an edge list in any table format, or the official MaleCNS files."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flytrader.brains.companions import malecns
from flytrader.core.arrays import Ints, frozen
from flytrader.core.errors import DataError
from flytrader.data.tables import Column, Schema, read_table
from flytrader.data.tables.schema import words
from flytrader.data.tables.sources import path_of

_MALECNS_MIN_SYNAPSES = 5  # of its whole brain, unless the user chooses
_MOST_SYNAPSES = 1e9
_DAMAGED_ID = re.compile(r"#.*|\d[.,]?\d*[eE]\+\d+")  # #REF!, 7.20576E+17
_EDGE_LIST = Schema(
    "edges",
    (
        Column(
            "pre",
            "ticker",
            aliases=words("body_pre bodyId_pre pre_root_id pre_pt_root_id pre_id source from"),
        ),
        Column(
            "post",
            "ticker",
            aliases=words("body_post bodyId_post post_root_id post_pt_root_id post_id target to"),
        ),
        Column("synapses", "number", False, words("weight syn_count count"), percent=False),
    ),
)


class Edges(NamedTuple):
    """Distinct edges, sorted by `post` and then by `pre`. Cells are numbered in order of id."""

    name: str
    pre: Ints
    post: Ints
    synapses: Ints
    shape: tuple[int, int]  # how many cells `pre` counts, and how many `post` does


def read_whole_brain(
    path: str | Path, min_synapses: int | None = None, best_connected: int | None = None
) -> Edges:
    """A recurrent graph, in which `pre` and `post` number the same cells.

    Of MaleCNS it is the traced neurons. `best_connected` keeps the cells with the most synapses,
    in and out. Cells that are left without an edge are dropped.
    """
    name, pre, post, synapses = _read(path, None, min_synapses)
    if best_connected is not None:
        ends = np.concatenate((pre, post))
        totals = np.bincount(ends, np.tile(synapses, 2))
        kept = np.isin(ends, np.argsort(-totals, kind="stable")[:best_connected])
        inside = kept[: len(pre)] & kept[len(pre) :]
        if not inside.any():
            raise DataError(
                f"The {best_connected:,} best connected neurons of {name} share no edge. "
                "Raise forager.best_connected."
            )
        pre, post, synapses = pre[inside], post[inside], synapses[inside]
    numbers, count = _renumbered(np.concatenate((pre, post)))
    return Edges(name, numbers[: len(pre)], numbers[len(pre) :], synapses, (count, count))


def read_mushroom_body(path: str | Path, side: str = "right", min_synapses: int = 1) -> Edges:
    """The edges from projection neurons to Kenyon cells, each kind numbered on its own.

    An edge list must hold just those; `side` picks a hemisphere of MaleCNS.
    """
    name, pre, post, synapses = _read(path, side, min_synapses)
    if both := len(np.intersect1d(pre, post)):
        raise DataError(
            f"{both:,} cells of {name} both send and receive, so it is not one layer of wiring. "
            "Keep only the edges from projection neurons (pre) to Kenyon cells (post), and give "
            "the two kinds different ids."
        )
    (pre, neurons), (post, cells) = _renumbered(pre), _renumbered(post)
    return Edges(name, pre, post, synapses, (neurons, cells))


def _renumbered(cells: Ints) -> tuple[Ints, int]:
    used = np.bincount(cells) > 0
    return (np.cumsum(used) - 1)[cells], int(used.sum())


def _read(
    source: str | Path, side: str | None, min_synapses: int | None
) -> tuple[str, Ints, Ints, Ints]:
    path = (path_of(source) or Path(source)).absolute()
    try:
        official = malecns.is_release(path)
        files = malecns.files_at(path) if official else (path,)
        versions = tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    except OSError as error:
        raise DataError(
            f"Cannot read the connectome {path}: {error.strerror}. Name an edge list, or the "
            "folder of the MaleCNS files. If a run's has moved, give its new place with --set."
        ) from None
    least = min_synapses or (_MALECNS_MIN_SYNAPSES if official else 1)
    name = "MaleCNS" + (f" ({side})" if side else "") if official else path.name
    return name, *_merged(files, versions, side, least)


@lru_cache(maxsize=2)  # a sweep builds a brain for every cell
def _merged(
    files: tuple[Path, ...], versions: object, side: str | None, least: int
) -> tuple[Ints, Ints, Ints]:
    """Each pair of cells once, with the synapses of all its rows, if there are enough."""
    pre, post, synapses = (
        _listed(files[0]) if len(files) == 1 else malecns.edges(files[0], files[1], side, least)
    )
    width = pre.max(initial=0) + 1
    pairs, pair_of = np.unique(post * width + pre, return_inverse=True)
    totals = np.bincount(pair_of, synapses).astype(np.int64)
    if not (enough := totals >= least).any():
        raise DataError(
            f"{files[0]} has no edge of {least} or more synapses among the cells that are "
            "needed. Lower min_synapses, or use another connectome."
        )
    post, pre = np.divmod(pairs[enough], width)
    return frozen(pre), frozen(post), frozen(totals[enough])


def _listed(path: Path) -> tuple[Ints, Ints, Ints]:
    table = read_table(path, _EDGE_LIST)
    synapses = table["synapses"] if "synapses" in table else np.ones(table.size)
    if not (
        whole := (synapses >= 0) & (synapses <= _MOST_SYNAPSES) & (synapses == synapses.round())
    ).all():
        row = int(whole.argmin())
        raise DataError(
            f"{table.where(row)}: {synapses[row]:g} is no count of synapses. Give a whole "
            "number, without a sign."
        )
    ends = table.coded["pre"], table.coded["post"]
    for codes, texts in ends:
        for code in (code for code, text in enumerate(texts) if _DAMAGED_ID.fullmatch(text)):
            raise DataError(
                f"{table.where(int(np.argmax(codes == code)))}: {texts[code]!r:.40} is what a "
                "spreadsheet left of a cell's id. Export the list again, with ids as text."
            )
    # Ids are read as text, since floats would round them. Shorter first puts numbers in order.
    ids = sorted({*ends[0].values, *ends[1].values}, key=lambda text: (len(text), text))
    number = {text: place for place, text in enumerate(ids)}
    pre, post = (
        np.array([number[text] for text in end.values], np.int64)[end.codes] for end in ends
    )
    return pre, post, synapses.astype(np.int64)
