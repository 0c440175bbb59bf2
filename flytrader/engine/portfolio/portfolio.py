"""The seam between a brain's scores and the ledger's orders."""

from flytrader.brains.protocol import Brain, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, State
from flytrader.costs.charges import Charges
from flytrader.engine.ledger.arrays import Target
from flytrader.engine.ledger.ledger import Placement

LONG, SHORT, BOTH, CASH = 1, -1, 0, 2
DIRECTION_NAMES = {LONG: "long", SHORT: "short", BOTH: "both", CASH: "cash"}
BOOK_DRIFT = 0.25
_ROUNDING = 1.0025  # weights that were rounded may add up to a little more than was meant


def exceeds(gross: float, limit: float) -> bool:
    return gross > limit * _ROUNDING


def too_levered(gross: float, settings: Settings, cause: str | None = None) -> str:
    """The end of a message about weights."""
    cause = cause or "Most likely they are percentages: give 0.05 for five percent."
    return (
        f"add up to {gross:.4g} times equity, longs and shorts together, which is beyond "
        f"ledger.max_leverage ({settings.ledger.max_leverage:g}). {cause} To borrow so much, raise "
        "that setting."
    )


class Portfolio:
    """Turns each decision's scores into a target. An account gets a new one, from week `first`.

    `brain` is the user's own code for it, if there is any, and otherwise the stock brain.
    """

    sees_account = False  # it reads the account in the week
    expected_entries = 0  # of all its targets; the plan grows if there are more
    optimises = False  # the `optimal` settings are its own

    def __init__(
        self, timeline: Timeline, first: int, brain: Brain, settings: Settings, charges: Charges
    ) -> None:
        pass

    def __call__(self, week: Week, scores: Floats, direction: int) -> Target:
        raise NotImplementedError

    def take_back(self, kept: int) -> None:
        """Its account was ruined at decision `kept - 1`, and it will be called no more."""

    def state(self) -> State:
        """All that it keeps from one decision to the next."""
        return {}

    def restore(self, state: State, where: Placement) -> None:
        """Take up a `state()`, whose stocks may now have other columns."""
