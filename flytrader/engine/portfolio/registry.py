"""Which portfolio a run has."""

from importlib import import_module

from flytrader.brains.own_weights import OwnWeights
from flytrader.brains.protocol import Brain
from flytrader.brains.registry import BrainChoice, is_built_in, label_of
from flytrader.brains.settings import Settings
from flytrader.core.errors import SettingsError, nearest
from flytrader.engine.portfolio.portfolio import Portfolio
from flytrader.engine.portfolio.shaped_books import ShapedBooks
from flytrader.engine.portfolio.top_books import TopBooks
from flytrader.engine.portfolio.weigher import AsAsked, FromScores

BOOK = "book"
PORTFOLIOS = {BOOK: "top_books:TopBooks", "optimal": "optimal.portfolio:Optimal"}


def checked_portfolio(choice: BrainChoice) -> BrainChoice:
    """The user's code, or a built-in portfolio's own name."""
    if not is_built_in(choice := BOOK if choice is None else choice):
        return choice
    if (name := label_of(choice)) not in PORTFOLIOS:
        raise SettingsError(
            f"There is no portfolio {choice!r}. Did you mean {nearest(name, PORTFOLIOS)}? "
            f"Choose {' or '.join(PORTFOLIOS)}, or give FILE.py:NAME."
        )
    return name


def portfolio_kind(choice: BrainChoice, picker: Brain, settings: Settings) -> type[Portfolio]:
    if isinstance(picker, OwnWeights):
        return AsAsked
    if not is_built_in(choice):
        return FromScores
    module, _, name = PORTFOLIOS[choice].partition(":")
    kind: type[Portfolio] = getattr(import_module(f"flytrader.engine.portfolio.{module}"), name)
    return ShapedBooks if kind is TopBooks and settings.book.is_shaped else kind
