"""The fly as a stock brain and as a market brain."""

import copy
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from flytrader.brains.fly.ahead import Located, MarketCodes, StockCodes
from flytrader.brains.fly.brain import FlyBrain
from flytrader.brains.protocol import Brain, Outcome, Week, timeline_behind
from flytrader.brains.settings import Settings
from flytrader.brains.state_files import MARKET_BRAIN, STOCK_BRAIN
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, State


class _Fly(Brain):
    """A mushroom body that reads its codes from timelines, and keeps no activity of its own."""

    schooled = True
    explores = True
    seeded = True
    _codes_class: ClassVar[type[StockCodes | MarketCodes]]

    def __init__(self, body: FlyBrain) -> None:
        self.body = body
        self._latest: tuple[Timeline | None, Any] = (None, None)  # saves a look-up each week

    def _carried(self) -> dict[str, Any]:
        return super()._carried() | {"_latest": (None, None)}

    def prepare(self, timeline: Timeline) -> None:
        if len(timeline):
            self._locate(Week(timeline, 0), read_on=True)

    def release(self, timeline: Timeline) -> None:
        timeline.memo.forget((self.body.name, self.body.encoder.key))

    def learn(self, outcome: Outcome) -> None:
        body = self.body
        codes, first, count = self._locate(outcome.week, False)
        love = outcome.love * body.settings.love
        body.learn_codes(codes, first, count, outcome.position, outcome.excess, outcome.cost, love)

    def feelings(self) -> dict[str, float]:
        vital = self.body.vital
        return {
            "fast_pain": vital("pain_fast"),
            "slow_pain": vital("pain_slow"),
            "happiness": vital("happiness"),
            "love": vital("love"),
        }

    def preferences(self) -> Callable[[], Floats]:
        return copy.deepcopy(self.body).preferences

    def synapses(self) -> Floats:
        state = self.body.state()
        return np.stack((state["w_long"], state["w_short"]))

    def described(self) -> dict[str, Any]:
        return self.body.config()

    def state(self) -> State:
        return self.body.state()

    def restore(self, state: State) -> None:
        self.body.restore(state)
        self._latest = (None, None)  # the wiring may have changed

    def _locate(self, week: Week, read_on: bool) -> Located:
        latest, codes = self._latest
        if (timeline := timeline_behind(week)) is not latest:
            encoder = self.body.encoder
            key = (self.body.name, encoder.key)
            codes = timeline.memo.keep(key, lambda: self._codes_class(encoder, timeline))
            self._latest = timeline, codes
        located: Located = codes.locate(timeline, week.number, read_on)
        return located


class FlyPicker(_Fly):
    """Scores each eligible stock from its inputs."""

    _codes_class = StockCodes

    def __init__(self, settings: Settings, input_names: tuple[str, ...]) -> None:
        inputs = len(input_names)
        super().__init__(FlyBrain(settings.brain, STOCK_BRAIN, inputs=inputs, seed=settings.seed))

    def __call__(self, week: Week) -> Floats:
        codes, first, count = self._locate(week, True)
        return self.body.score_codes(codes, first, count)

    @property
    def keep_factor(self) -> float:  # type: ignore[override]
        """Above 1 while recent pain exceeds the usual, so that a cautious fly trades less."""
        body = self.body
        if not body.settings.caution or not (usual := body.vital("pain_slow")):
            return 1.0
        return 1 + body.settings.caution * min(max(body.vital("pain_fast") / usual - 1, 0), 2)


class FlyTimer(_Fly):
    """Goes short when the market looks `short_threshold` deviations worse than of late."""

    _codes_class = MarketCodes

    def __init__(self, settings: Settings, input_names: tuple[str, ...]) -> None:
        super().__init__(FlyBrain(settings.brain, MARKET_BRAIN, seed=settings.seed))

    def __call__(self, week: Week) -> float:
        body = self.body
        codes, first, count = self._locate(week, True)
        score = body.score_codes(codes, first, count).item()
        return body.view(score) + body.settings.short_threshold
