"""Random edges. Those into unit u come from `sources[starts[u]:starts[u + 1]]`."""

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel


@inlined
def _holds(sources: Array, first: int, stop: int, source: int) -> bool:
    found = False
    for held in sources[first:stop]:
        found |= held == source
    return found


@kernel
def draw_partners(starts: Ints, choices: int, uniforms: Floats, sources: Array) -> None:
    """Give each unit distinct sources below `choices`, all sets equally likely (Floyd's method)."""
    for unit in range(len(starts) - 1):
        first, stop = starts[unit], starts[unit + 1]
        for edge in range(first, stop):
            highest = choices - (stop - edge)
            drawn = int(uniforms[edge] * (highest + 1))
            sources[edge] = highest if _holds(sources, first, edge, drawn) else drawn


@kernel
def swap_partners(starts: Ints, targets: Array, pairs: Ints, sources: Array) -> None:
    """Let each pair of edges trade sources, unless that would repeat an edge."""
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        here, there = targets[one], targets[other]
        if not (
            _holds(sources, starts[here], starts[here + 1], sources[other])
            or _holds(sources, starts[there], starts[there + 1], sources[one])
        ):
            sources[one], sources[other] = sources[other], sources[one]
