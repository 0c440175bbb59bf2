"""The settings of the costs, the account, the schedule and the tests: all but the brains' own."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import field_validator, model_validator

from flytrader.core.settings.charge import STORED_BY_NAME, Charge, charge_up_to
from flytrader.core.settings.money import IN_DOLLARS, Money
from flytrader.core.settings.optimal import OptimalSettings
from flytrader.core.settings.params import checked_params
from flytrader.core.settings.rules import Rules
from flytrader.core.settings.section import Section, setting

LARGEST_SEED = 10**12
NEVER = "never"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Costs(Section):
    """What trading costs. Rates are fractions of the value traded: 0.001 is 0.1%.

    A `Charge` is a number, a table by ticker (`"*"` stands for the others), or a model: a
    function from the market to a number, one per ticker, or a table of dates by tickers.
    """

    commission: Annotated[Charge, charge_up_to(0.05), STORED_BY_NAME] = setting(
        0.001, "commission on each trade, as a fraction"
    )
    min_commission: float = setting(0.0, "least commission, in ledger.currency", ge=0, le=10**6)
    fixed_fee: float = setting(0.0, "a sum on each order, beside the commission", ge=0, le=10**6)
    half_spread: Annotated[Charge | None, charge_up_to(0.25), STORED_BY_NAME] = setting(
        None, "half the bid-ask spread, as a fraction; quoted or estimated if unset"
    )
    spread_scale: float = setting(1.0, "a multiple of the spread", ge=0, le=100)
    impact: Annotated[Charge | None, charge_up_to(1.0), STORED_BY_NAME] = setting(
        None, "price impact of a $10,000 order, as a fraction; estimated if unset"
    )
    impact_scale: float = setting(1.0, "a multiple of the impact", ge=0, le=1000)
    square_root: float = setting(
        0.5,
        "the least estimated impact, as a multiple of volatility × sqrt(order/value traded)",
        ge=0,
        le=10,
    )
    max_impact: float = setting(0.05, "the cap on one trade's impact", ge=0, le=0.5)
    buy_tax: Annotated[Charge, charge_up_to(0.05), STORED_BY_NAME] = setting(
        0.0, "tax on each purchase, such as stamp duty, as a fraction"
    )
    sell_tax: Annotated[Charge, charge_up_to(0.05), STORED_BY_NAME] = setting(
        0.0, "tax on the sale of a long position, as a fraction"
    )
    borrow: Annotated[Charge, charge_up_to(2.0), STORED_BY_NAME] = setting(
        0.03, "yearly fee on a short position, as a fraction"
    )
    margin: float = setting(
        0.015, "what a loan costs a year beyond the cash rate, as a fraction", ge=0, le=1
    )
    basket_fee: float = setting(
        0.001, "fee to enter or leave the short basket, as a fraction", ge=0, le=0.05
    )
    min_turnover: Annotated[Charge, charge_up_to(1e12), STORED_BY_NAME] = setting(
        100_000.0, "the median daily value traded, in USD, that makes a stock eligible"
    )
    max_participation: float | None = setting(
        0.1, "the share of median value traded that can fill in a day, or none", gt=0, le=1
    )
    max_volume_share: float | None = setting(
        0.25, "the share of a day's own volume that can fill under that cap, or none", gt=0, le=1
    )

    @model_validator(mode="after")
    def _only_estimates_may_be_unset(self) -> Self:
        for name in ("commission", "buy_tax", "sell_tax", "borrow", "min_turnover"):
            if getattr(self, name) is None:
                raise ValueError(f"{name} cannot be unset; 0 turns it off")
        return self

    @property
    def count_dollars(self) -> bool:
        """Whether the turnover filter, the spread or the impact rests on a sum of dollars."""
        spread = self.spread_scale and not isinstance(self.half_spread, float)
        impact = self.impact_scale and self.max_impact and self.impact != 0
        return bool(self.min_turnover != 0 or spread or impact)


COST_PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "none": {
        "commission": 0,
        "half_spread": 0,
        "impact": 0,
        "borrow": 0,
        "margin": 0,
        "basket_fee": 0,
        "min_turnover": 0,
        "max_participation": None,
    },
}


class LedgerSettings(Section):
    currency: str = setting("USD", "the currency of capital, cash, fees and every figure")
    capital: float = setting(200_000.0, "starting cash, in ledger.currency", gt=0, le=1e13)
    cash_rate: float | None = setting(
        None, "yearly interest on cash, as a fraction; rates.csv or 0 if unset", ge=-0.05, le=0.5
    )
    max_leverage: float = setting(
        2.0, "the most that longs and shorts may add up to, in times equity", ge=1, le=20
    )
    lot: int = setting(0, "shares per lot; 0 allows fractions", ge=0, le=1_000_000)
    delisting_return: float = setting(
        0.0, "the return on a holding that is written off", ge=-1, le=1
    )
    write_off_days: int = setting(
        60, "trading days without a traded price before a write-off", ge=1, le=10_000
    )
    resume_days: int = setting(
        250, "trading days within which a written-off stock's return is booked", ge=0, le=10_000
    )

    @field_validator("currency")
    @classmethod
    def _whole_currency(cls, value: str) -> str:
        # Pence and cents are written GBp and ZAc, and must not pass for a hundred times as much.
        if not re.fullmatch("[A-Za-z]{3}", code := value.strip()) or code in ("GBp", "ZAc"):
            raise ValueError("give the code of a whole currency, such as EUR, GBP or JPY")
        return code.upper()


class FillSettings(Section):
    at: Literal["next_open", "next_close", "close"] | None = setting(
        None, "next_open, next_close or close; set by the rules if unset"
    )


class ScheduleSettings(Section):
    every: int | str = setting(5, "a number of trading days, a weekday, month_end, or never")
    offset: int = setting(0, "trading days by which to delay the start", ge=0, le=1000)

    @field_validator("every", mode="before")
    @classmethod
    def _known_schedule(cls, value: Any) -> int | str:
        word = str(value).strip().lower().replace("-", "_").replace(" ", "_")
        if word.isdecimal() and 1 <= int(word) <= 10_000:
            return int(word)
        if word in ("month", "monthly", "month_end"):
            return "month_end"
        if word == NEVER:
            return NEVER
        for weekday in WEEKDAYS:
            if word in (weekday, weekday[:3]):
                return weekday
        raise ValueError("give a number of trading days from 1, a weekday, month_end, or never")

    @property
    def usual_days(self) -> int:
        """The trading days of a period. What is bought once practises weekly."""
        return self.every if isinstance(self.every, int) else 21 if self.every == "month_end" else 5


class BookSettings(Section):
    size: int | None = setting(
        None,
        "stocks in the book, which is what the account holds; 20 if unset, or every true stock of "
        "a true/false signal",
        ge=1,
        le=100_000,
    )
    keep: float = setting(3.0, "a member stays while in the best keep × size scores", ge=1, le=1000)
    drift: float | None = setting(
        None,
        "how far off target a kept name may be; if unset, 0.25 in a book and otherwise 0",
        ge=0,
        le=100,
    )
    short: Literal["basket", "names", "cash"] = setting(
        "basket", "a short call sells a basket, sells names, or goes to cash"
    )
    sides: Literal["timed", "long", "both"] = setting(
        "timed", "timed by the market brain, always long, or both (market-neutral)"
    )
    weighting: Literal["equal", "score", "inverse_volatility"] = setting(
        "equal", "equal, score or inverse_volatility"
    )
    max_weight: float | None = setting(
        None, "the most in one stock, as a fraction of equity", gt=0, le=1
    )
    max_group_weight: float | None = setting(
        None, "the most in one group, long and short, as a fraction of equity", gt=0, le=1
    )
    neutral: bool = setting(False, "rank each stock within its group")
    target_volatility: float | None = setting(
        None, "scale the book to this yearly volatility, as a fraction", gt=0, le=1
    )

    @model_validator(mode="after")
    def _has_a_short_side(self) -> Self:
        if self.sides == "both" and self.short == "cash":
            raise ValueError("sides=both needs a short side, so short cannot be cash")
        return self

    @property
    def is_shaped(self) -> bool:
        """Whether a book is other than equal weights in the best of all scores."""
        limits = self.max_weight or self.max_group_weight or self.target_volatility
        return bool(limits or self.neutral or self.weighting != "equal")

    @property
    def usual_size(self) -> int:
        """The size of a book that is chosen by rank."""
        return self.size or 20


class InputSettings(Section):
    news: bool = setting(True, "false sets the news inputs to zero")
    features: tuple[str, ...] = setting(
        (), "columns of the market's features file to add to the inputs"
    )

    @field_validator("features", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value


class LearningSettings(Section):
    school: bool = setting(True, "first teach a brain that can learn on simulated prices")
    warm_up: bool = setting(True, "let a brain that learns paper-trade the history")
    online: bool = setting(True, "false freezes the brains once the run starts")


class LuckSettings(Section):
    draws: int = setting(
        2000,
        "draws for the timing test and the interval; 0 skips all luck tests",
        ge=0,
        le=1_000_000,
    )
    seeds: int = setting(4, "further seeds to run, if the seed shapes a brain", ge=0, le=1000)


class GeneralSettings(Section):
    seed: int = setting(0, "seed of wiring, school and all draws", ge=0, le=LARGEST_SEED)
    rules: Rules = Rules()
    costs: Costs = Costs()
    ledger: LedgerSettings = LedgerSettings()
    fills: FillSettings = FillSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    book: BookSettings = BookSettings()
    optimal: OptimalSettings = OptimalSettings()
    inputs: InputSettings = InputSettings()
    learning: LearningSettings = LearningSettings()
    luck: LuckSettings = LuckSettings()
    params: dict[str, Any] = setting(
        {}, "params.NAME is the keyword NAME of your own function, or of your class's constructor"
    )

    @field_validator("params")
    @classmethod
    def _storable(cls, value: dict[str, Any]) -> dict[str, Any]:
        return checked_params(value)

    @property
    def money(self) -> Money:
        if (account := self.ledger.currency) == "USD":
            return IN_DOLLARS
        return Money(account, "USD" if self.costs.count_dollars else account)

    @property
    def fills_at(self) -> str:
        if not self.rules.positions_ledger:
            return "close"
        return self.fills.at or ("next_open" if self.rules.next_day_fills else "close")

    @property
    def sides(self) -> str:
        """`book.sides`, but a book that is bought once is not timed."""
        untimed = self.schedule.every == NEVER and self.book.sides == "timed"
        return "long" if untimed else self.book.sides

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.optimal.gross > self.ledger.max_leverage:
            raise ValueError(
                f"optimal.gross ({self.optimal.gross:g}) is beyond ledger.max_leverage "
                f"({self.ledger.max_leverage:g}). To borrow so much, raise that setting."
            )
        if not self.rules.positions_ledger:
            for key, unsupported in (
                ("fills.at", self.fills.at not in (None, "close")),
                ("ledger.lot", self.ledger.lot),
                ("ledger.delisting_return", self.ledger.delisting_return),
                ("costs.min_commission", self.costs.min_commission),
                ("costs.fixed_fee", self.costs.fixed_fee),
                ("book.drift", self.book.drift),
                ("schedule.every=never", self.schedule.every == NEVER),
            ):
                if unsupported:
                    raise ValueError(
                        f"{key} needs a ledger of positions, and the published rules keep only "
                        "weights. Leave it out, or use the realistic rules."
                    )
        return self
