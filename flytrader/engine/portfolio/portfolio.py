"""The seam between a brain's scores and the ledger's orders."""

from flytrader.brains.protocol import Brain, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, State
from flytrader.costs.charges import Charges
from flytrader.engine.ledger.arrays import Target
from flytrader.engine.ledger.ledger import Placement

LONG, SHORT, BOTH = 1, -1, 0
DIRECTION_NAMES = {LONG: "long", SHORT: "short", BOTH: "both"}


class Portfolio:
    """Turns each decision's scores into a target. An account gets a new one, from week `first`."""

    def __init__(
        self, timeline: Timeline, first: int, picker: Brain, settings: Settings, charges: Charges
    ) -> None:
        self.most_entries = int(timeline.starts[-1] - timeline.starts[first])  # of all its targets

    def __call__(self, week: Week, scores: Floats, direction: int) -> Target:
        raise NotImplementedError

    def state(self) -> State:
        """All that it keeps from one decision to the next."""
        return {}

    def restore(self, state: State, where: Placement) -> None:
        """Take up a `state()`, whose stocks may now have other columns."""
