"""`Sample`: factors on their decision days and stocks, and what is measured at each decision."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from flytrader.brains.inputs.own import known_groups
from flytrader.brains.inputs.ranks import Ranks, ranks_among, ranks_of, shared_correlations
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.core.limits import LARGE_MARKET, make_room
from flytrader.core.pickling import Portable
from flytrader.core.pool import ahead, chunks, in_chunks
from flytrader.costs.model import charges_of
from flytrader.data.panel.panel import Panel
from flytrader.studies.factor.later_returns import later_returns, price_tape
from flytrader.studies.factor.quantiles import (
    FEWEST_STOCKS,
    NO_EARLIER,
    TURNOVER,
    add_up_trades,
    mean_returns,
    quantiles_of,
)

LIQUIDITY = ("low", "middle", "high")
_CELLS = 1 << 16  # a block's tables stay in the processor's cache
MOST_CLASS_CELLS = 20_000_000  # of the factors that are ranked again together
T = TypeVar("T")


def in_blocks(work: Callable[[slice], T], decisions: int, stocks: int) -> list[T]:
    return in_chunks(lambda *ends: work(slice(*ends)), decisions, max(_CELLS // stocks, 16))


def usual_gap(rows: Ints) -> float:
    """The days for which the last of these decisions stands."""
    return float(np.median(np.diff(rows))) if len(rows) > 1 else 1.0


class Ranked(NamedTuple):
    """One factor, as decisions by stocks: rank codes, and quantiles."""

    codes: Array
    members: Array
    neutral: Array  # by decision: the code of a score of 0 among events of both signs, or else 0

    @staticmethod
    def empty(shape: tuple[int, ...]) -> "Ranked":
        codes, members = np.zeros(shape, np.uint16), np.zeros(shape, np.uint8)
        return Ranked(codes, members, np.zeros(shape[0], np.uint16))

    def put(self, decisions: slice | Ints, ranks: Ranks, quantiles: int) -> None:
        self.codes[decisions], self.members[decisions] = ranks.codes, quantiles_of(ranks, quantiles)

    def centre(self, quantiles: int) -> None:
        """Move the neutral stocks to the middle quantile, if there is one."""
        for row in np.flatnonzero(self.neutral) if quantiles > 2 else ():
            if self.members[row].any():
                self.members[row, self.codes[row] == self.neutral[row]] = (quantiles + 1) // 2

    @property
    def decided(self) -> Bools:
        """The decisions at which it tells enough stocks apart."""
        return np.asarray(self.members.max(axis=1) > 0)


class Gross(NamedTuple):
    """Factors by horizons by decisions. `returns` also has quantiles, where 0 is all of them."""

    ic: Floats
    returns: Floats


@dataclass(frozen=True, eq=False)
class Sample(Portable):
    """`chosen` is decision `rows` by `stocks`: where one counts. No price after `last` does."""

    panel: Panel
    settings: Settings
    horizons: tuple[int, ...]
    quantiles: int
    last: int
    rows: Ints
    stocks: Ints
    chosen: Bools
    factors: Mapping[str, Ranked]

    def over_returns(
        self, work: Callable[[slice, Floats], T], horizons: tuple[int, ...], settings: Settings
    ) -> list[T]:
        """Call `work` with each block of decisions and its `later_returns`."""
        tape, days = price_tape(self.panel, settings), np.array(horizons)

        def block(part: slice) -> T:
            rows, chosen = self.rows[part], self.chosen[part]
            return work(part, later_returns(tape, rows, self.stocks, chosen, days, self.last))

        return in_blocks(block, *self.chosen.shape)

    def ic_with(self, part: slice, returns: Floats) -> Floats:
        """Factors by tables of `returns` by decisions."""
        later = [ranks_of(table).codes for table in returns]
        return np.array(
            [
                [shared_correlations(factor.codes[part], codes, FEWEST_STOCKS) for codes in later]
                for factor in self.factors.values()
            ]
        )

    @cached_property
    def gross(self) -> Gross:
        def block(part: slice, returns: Floats) -> tuple[Floats, Floats]:
            members = (factor.members[part] for factor in self.factors.values())
            means = [mean_returns(table, returns, self.quantiles) for table in members]
            return self.ic_with(part, returns), np.array(means)

        blocks = self.over_returns(block, self.horizons, self.settings)
        return Gross(*(np.concatenate(parts, axis=2) for parts in zip(*blocks, strict=True)))

    @cached_property
    def decay(self) -> Floats:
        """Like the IC, with only the return that each horizon adds to the one before it."""

        @np.errstate(all="ignore")
        def block(part: slice, returns: Floats) -> Floats:
            returns[1:] = (1 + returns[1:]) / (1 + returns[:-1]) - 1
            return self.ic_with(part, returns)

        return np.concatenate(self.over_returns(block, self.horizons, self.settings), axis=2)

    def _replaced(self, factor: Ranked, days: int) -> Ints:
        """For each decision, the factor's own of `days` earlier, give or take a quarter.

        Where it decides more often than that, give or take a half, so that there always is one.
        """
        if not len(own := np.flatnonzero(factor.decided)):
            return np.full(len(self.rows), NO_EARLIER)
        rows, due = self.rows[own], self.rows - days
        nearest = np.searchsorted((rows[1:] + rows[:-1]) / 2, due)
        often = self.rows - rows[np.maximum(rows.searchsorted(self.rows) - 1, 0)] <= days
        near = abs(rows[nearest] - due) <= np.where(often, days // 2, days // 4)
        return np.where(near & (due >= rows[0]), own[nearest], NO_EARLIER)

    def _each(self, work: Callable[[Ranked, int], Floats]) -> Floats:
        pairs = [(factor, days) for factor in self.factors.values() for days in self.horizons]
        tables = np.array(list(ahead(lambda pair: work(*pair), pairs)))
        return tables.reshape(len(self.factors), len(self.horizons), *tables.shape[1:])

    @cached_property
    def trades(self) -> Floats:
        """Shaped like the gross returns, with what `add_up_trades` gives on one more axis."""
        charges, capital = charges_of(self.panel, self.settings)[0], self.settings.ledger.capital
        if self.panel.close.size > LARGE_MARKET and self.settings.rules.positions_ledger:
            self.panel.forget_returns()  # after the costs, only a tape for weights needs them

        def traded(factor: Ranked, days: int) -> Floats:
            replaced, width = self._replaced(factor, days), self.quantiles + 1
            out, scratch = np.zeros((len(self.rows), width, 3)), np.empty((2, width))
            held = factor.members, self.rows, self.stocks, replaced
            add_up_trades(charges, *held, capital, days / TRADING_DAYS_PER_YEAR, scratch, out)
            out[replaced == NO_EARLIER, :, TURNOVER] = np.nan
            return out

        trades = self._each(traded)
        trades[np.isnan(self.gross.returns)] = np.nan
        return trades

    @cached_property
    def autocorrelation(self) -> Floats:
        """Like the IC, with the factor's own ranks of a horizon earlier."""

        def lagged(factor: Ranked, days: int) -> Floats:
            replaced = self._replaced(factor, days)
            return np.where(replaced < 0, np.nan, self._likeness(factor, factor, replaced.clip(0)))

        return self._each(lagged)

    def _likeness(self, one: Ranked, other: Ranked, decisions: Ints) -> Floats:
        def block(part: slice) -> Floats:
            return shared_correlations(one.codes[part], other.codes[decisions[part]], FEWEST_STOCKS)

        return np.concatenate(in_blocks(block, *self.chosen.shape))

    def _standing(self, one: Ranked, other: Ranked) -> tuple[float, Floats]:
        """When `one` decides: the mean age of the other's latest ranks, and their likeness."""
        own = np.flatnonzero(other.codes.max(axis=1))
        rows = self.rows[own]
        latest = own[np.maximum(rows.searchsorted(self.rows, "right") - 1, 0)]
        stands = one.decided & (self.rows >= rows[0]) & (self.rows < rows[-1] + usual_gap(rows))
        if not stands.any():
            return np.inf, np.empty(0)
        age = float((self.rows - self.rows[latest])[stands].mean())
        return age, self._likeness(one, other, latest)[stands]

    @cached_property
    def correlations(self) -> Floats:
        """Factors by factors: their mean rank correlation, whichever way has fresher ranks."""
        factors = list(self.factors.values())

        def likeness(pair: tuple[int, int]) -> Floats:
            one, other = factors[pair[0]], factors[pair[1]]
            age, values = self._standing(one, other)
            if age and (back := self._standing(other, one))[0] < age:
                values = back[1]
            return known_mean(values)

        table, pairs = np.eye(len(factors)), list(combinations(range(len(factors)), 2))
        for pair, mean in zip(pairs, ahead(likeness, pairs), strict=True):
            table[pair] = table[pair[::-1]] = mean
        return table

    def among(self, kept: Bools, names: list[str]) -> "Sample":
        """These factors on fewer stocks, which are ranked and sorted among themselves."""
        kept = kept & self.chosen
        places = np.flatnonzero(kept.any(axis=0))
        kept = kept.take(places, axis=1)

        def ranked(factor: Ranked) -> Ranked:
            fewer = Ranked.empty(kept.shape)

            def block(part: slice) -> None:
                codes = factor.codes[part].take(places, axis=1)
                fewer.put(part, ranks_among(codes, kept[part]), self.quantiles)
                if (neutral := factor.neutral[part, np.newaxis]).any():
                    fewer.neutral[part] = (fewer.codes[part] * (codes == neutral)).max(axis=1)

            in_blocks(block, *kept.shape)
            fewer.centre(self.quantiles)
            return fewer

        factors = {name: ranked(self.factors[name]) for name in names}
        return replace(self, stocks=self.stocks[places], chosen=kept, factors=factors)

    def _classes(self, names: Array, classes: list[Array]) -> Iterator[tuple[str, "Sample"]]:
        """Each class, in several parts if all factors at once would take much memory."""
        table, factors = np.concatenate(classes), list(self.factors)
        for number, name in enumerate(names.tolist()):
            kept = (table == number) & self.chosen
            if np.count_nonzero(kept, axis=1).max() >= FEWEST_STOCKS:
                cells = len(kept) * int(np.count_nonzero(kept.any(axis=0)))
                for first, stop in chunks(len(factors), max(MOST_CLASS_CELLS // cells, 1)):
                    make_room(3 * cells * len(factors))
                    yield name, self.among(kept, factors[first:stop])

    def by_group(self) -> Iterator[tuple[str, "Sample"]]:
        if self.panel.market.groups is not None:
            names = known_groups(self.panel, self.rows[:1])[0][:-1]

            def block(part: slice) -> Array:
                return known_groups(self.panel, self.rows[part])[1].astype(np.int16)

            yield from self._classes(names, in_blocks(block, *self.chosen.shape))

    def by_liquidity(self) -> Iterator[tuple[str, "Sample"]]:
        """Thirds of each decision's stocks, by their median value traded."""
        if self.panel.market.volume is not None:
            turnover = self.panel.median_turnover

            def block(part: slice) -> Array:
                ranks = ranks_of(np.where(self.chosen[part], turnover[self.rows[part]], np.nan))
                return quantiles_of(ranks, len(LIQUIDITY)).astype(np.int8) - 1

            yield from self._classes(np.array(LIQUIDITY), in_blocks(block, *self.chosen.shape))


@np.errstate(invalid="ignore")
def known_mean(values: Floats, axis: int = 0) -> Floats:
    """The mean without NaN, which is NaN if there is nothing else."""
    mean: Floats = np.nansum(values, axis) / np.sum(~np.isnan(values), axis)
    return mean
