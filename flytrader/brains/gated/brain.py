"""The gated brain: a forecast over the holding time, less what trading on it costs."""

import numpy as np

from flytrader.brains.companions.states import WiredBrain, fingerprint, wiring_generator
from flytrader.brains.gated.gates import COMPARTMENTS, Gates
from flytrader.brains.gated.lasting import Lasting
from flytrader.brains.gated.readouts import Readouts
from flytrader.brains.gated.tolls import account_tolls, tolls_of
from flytrader.brains.inputs.ranks import normal_scores
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints, State, frozen, prefixed, under

_FROZEN = (
    "Without rules.true_tolls the gated brain hears of its costs with each outcome, so with "
    "learning.online=false it trades as if trading were free. A larger book.keep slows it."
)


def _stock_keys(timeline: Timeline) -> Ints:
    """A number per ticker that stays the same when a market gains or loses columns."""
    hashes = [fingerprint(str(ticker))[:8] for ticker in timeline.panel.market.tickers]
    return frozen(np.concatenate(hashes).view(np.int64))


class Gated(WiredBrain):
    """Forecasts the normal scores of a stock's returns while it is held, and adds a toll to trade.

    A day that is earlier than the last, or shares no stock with it, starts another market.
    """

    schooled = True
    section = "gated"
    _stocks: Ints  # those of the last decision, which both kinds of toll follow
    _tolls: Floats  # added to that decision's scores, unless the account is seen
    _next_tolls: Floats  # from its outcome, for the next decision alone

    def __init__(self, settings: Settings, input_names: tuple[str, ...]) -> None:
        self._settings, self.sees_account = settings, settings.rules.true_tolls
        if not (settings.learning.online or self.sees_account):
            self.notes = (_FROZEN,)
        self.gates = Gates(settings.gated)
        random = wiring_generator(settings, "gated")
        self.readouts = Readouts(len(COMPARTMENTS), len(input_names), settings.gated, random)
        self.lasting = Lasting(len(input_names), settings.gated.horizon_days)
        self._looks_further = settings.gated.horizon_days > 0
        self._wiring = fingerprint(COMPARTMENTS, input_names)
        self._day = np.zeros(1, np.int64)
        self._make_room(0)

    def prepare(self, timeline: Timeline) -> None:
        timeline.inputs(0, 0)  # works out every week's
        self._keys = timeline.memo.keep("stock keys", lambda: _stock_keys(timeline))
        self._starts, self._columns = timeline.starts, timeline.columns
        self._days = timeline.panel.dates[timeline.rows].astype("datetime64[D]").astype(np.int64)

    def __call__(self, week: Week) -> Floats:
        if not len(week):
            return np.empty(0)
        inputs = self._arrive(week)
        scores = account_tolls(week, self._settings) if self.sees_account else self._tolls.copy()
        gates = self.gates.openings * self.lasting.readouts_share
        self.readouts.add_forecasts(inputs, gates, self.lasting.weights, scores)
        return scores

    def learn(self, outcome: Outcome) -> None:
        known = np.isfinite(outcome.excess)
        if not known.any():
            return
        inputs, targets = self._arrive(outcome.week), normal_scores(outcome.returns[known])
        moments = self.readouts.learn(frozen(inputs[known]), targets, self.gates.openings)
        if self._looks_further:
            self.lasting.learn(inputs, outcome.position, moments, len(targets))
        if not self.sees_account:
            terms = self._settings.gated.cost_weight, self._settings.book.short == "names"
            self._next_tolls = tolls_of(outcome.trade_cost, outcome.position, *terms)

    def feelings(self) -> dict[str, float]:
        openings = zip(COMPARTMENTS, self.gates.openings.tolist(), strict=True)
        return {f"{name}_gate": opening for name, opening in openings}

    def restore(self, state: State) -> None:
        self._make_room(np.size(state.get("stocks", ())))
        if not under("lasting", state):  # it had no horizon, and learns what lasts from here on
            self.lasting.forget(len(self._stocks))
            state = state | prefixed("lasting", self.lasting.arrays())
        super().restore(state)

    def _arrive(self, week: Week) -> Floats:
        """Move the gates and the tolls on to this week, unless they are there. Gives its inputs."""
        number, inputs = week.number, week.inputs
        stocks = self._keys[self._columns[self._starts[number] : self._starts[number + 1]]]
        days_passed = int(self._days[number] - self._day[0])
        same_stocks = np.array_equal(stocks, self._stocks)
        if same_stocks and not days_passed:
            return inputs
        places = None if same_stocks else self._places_of(stocks)
        if days_passed < 0 or (places is not None and places.max() < 0):
            self.gates.forget()
            self.readouts.leave_market()
            self.lasting.forget(len(stocks))
            tolls, days_passed = np.zeros(len(stocks)), 0
        else:
            tolls = self._next_tolls if places is None else self._tolls_at(places)
            if self._looks_further:
                self.lasting.arrive(places, days_passed)
        self.gates.see(inputs, days_passed)
        self._day[0], self._stocks = self._days[number], stocks
        self._tolls, self._next_tolls = tolls, np.zeros(len(stocks))
        return inputs

    def _places_of(self, stocks: Ints) -> Ints:
        """Each stock's place in the last decision, or -1."""
        _, now, before = np.intersect1d(stocks, self._stocks, True, return_indices=True)
        places = np.full(len(stocks), -1)
        places[now] = before
        return places

    def _tolls_at(self, places: Ints) -> Floats:
        """The last outcome's tolls, with their median for a newcomer."""
        return np.where(places < 0, np.median(self._next_tolls), self._next_tolls[places])

    def _make_room(self, stocks: int) -> None:
        self._stocks = np.zeros(stocks, np.int64)
        self._tolls = np.zeros(stocks)
        self._next_tolls = np.zeros(stocks)
        self.lasting.make_room(stocks)

    def _arrays(self) -> State:
        lasting = prefixed("lasting", self.lasting.arrays()) if self._looks_further else {}
        return lasting | {
            "wiring": self._wiring,
            "weights": self.readouts.weights,
            "present_evidence": self.readouts.present,
            "earlier_evidence": self.readouts.earlier,
            "payoff_sums": self.gates.sums,
            "gates": self.gates.openings,
            "day": self._day,
            "stocks": self._stocks,
            "tolls": self._tolls,
            "next_tolls": self._next_tolls,
        }
