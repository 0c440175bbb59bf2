"""The settings of the costs, the account, the schedule and the tests: all but the brains' own."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from flytrader.core.settings.charge import STORED_BY_NAME, Charge, charge_up_to
from flytrader.core.settings.rules import Rules
from flytrader.core.settings.section import Section

LARGEST_SEED = 10**12
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Costs(Section):
    """What trading costs. Rates are fractions of the value traded: 0.001 is 0.1%.

    A `Charge` is a number, a table by ticker (`"*"` stands for the others), or a model: a
    function from the market to a number, one per ticker, or a table of dates by tickers.
    """

    commission: Annotated[Charge, charge_up_to(0.05), STORED_BY_NAME] = Field(
        default=0.001, description="commission on each trade, as a fraction"
    )
    min_commission: float = Field(
        default=0.0, ge=0, le=10_000, description="least commission, in USD"
    )
    half_spread: Annotated[Charge | None, charge_up_to(0.25), STORED_BY_NAME] = Field(
        default=None,
        description="half the bid-ask spread, as a fraction; quoted or estimated if unset",
    )
    spread_scale: float = Field(default=1.0, ge=0, le=100, description="a multiple of the spread")
    impact: Annotated[Charge | None, charge_up_to(1.0), STORED_BY_NAME] = Field(
        default=None,
        description="price impact of a $10,000 order, as a fraction; Amihud's if unset",
    )
    impact_scale: float = Field(default=1.0, ge=0, le=1000, description="a multiple of the impact")
    square_root: float = Field(
        default=0.5,
        ge=0,
        le=10,
        description="the least estimated impact, as a multiple of σ·√(order/turnover)",
    )
    max_impact: float = Field(
        default=0.05, ge=0, le=0.5, description="the cap on one trade's impact"
    )
    sell_tax: Annotated[Charge, charge_up_to(0.05), STORED_BY_NAME] = Field(
        default=0.0, description="tax on the sale of a long position, as a fraction"
    )
    borrow: Annotated[Charge, charge_up_to(2.0), STORED_BY_NAME] = Field(
        default=0.03, description="yearly fee on a short position, as a fraction"
    )
    basket_fee: float = Field(
        default=0.001,
        ge=0,
        le=0.05,
        description="fee to enter or leave the short basket, as a fraction",
    )
    min_turnover: Annotated[Charge, charge_up_to(1e12), STORED_BY_NAME] = Field(
        default=100_000.0,
        description="the median daily turnover, in USD, that makes a stock eligible",
    )
    max_participation: float | None = Field(
        default=0.1,
        gt=0,
        le=1,
        description="the share of median turnover that can fill in a day, or none",
    )
    max_volume_share: float | None = Field(
        default=0.25,
        gt=0,
        le=1,
        description="the share of a day's own volume that can fill under that cap, or none",
    )

    @model_validator(mode="after")
    def _only_estimates_may_be_unset(self) -> Self:
        for name in ("commission", "sell_tax", "borrow", "min_turnover"):
            if getattr(self, name) is None:
                raise ValueError(f"{name} cannot be unset; 0 turns it off")
        return self


COST_PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "none": {
        "commission": 0,
        "half_spread": 0,
        "impact": 0,
        "borrow": 0,
        "basket_fee": 0,
        "min_turnover": 0,
        "max_participation": None,
    },
}


class LedgerSettings(Section):
    capital: float = Field(default=200_000.0, gt=0, le=1e13, description="starting cash, in USD")
    lot: int = Field(
        default=0, ge=0, le=1_000_000, description="shares per lot; 0 allows fractions"
    )
    delisting_return: float = Field(
        default=0.0, ge=-1, le=1, description="the return on a holding that is written off"
    )
    write_off_days: int = Field(
        default=60,
        ge=1,
        le=10_000,
        description="trading days without a traded price before a write-off",
    )
    resume_days: int = Field(
        default=250,
        ge=0,
        le=10_000,
        description="trading days within which a written-off stock's return to trading is booked",
    )


class FillSettings(Section):
    at: Literal["next_open", "next_close", "close"] | None = Field(
        default=None, description="next_open, next_close or close; set by the rules if unset"
    )


class ScheduleSettings(Section):
    every: int | str = Field(
        default=5, description="a number of trading days, a weekday, or month_end"
    )
    offset: int = Field(
        default=0, ge=0, le=1000, description="trading days by which to delay the start"
    )

    @field_validator("every", mode="before")
    @classmethod
    def _known_schedule(cls, value: Any) -> int | str:
        word = str(value).strip().lower().replace("-", "_").replace(" ", "_")
        if word.isdecimal() and 1 <= int(word) <= 10_000:
            return int(word)
        if word in ("month", "monthly", "month_end"):
            return "month_end"
        for weekday in WEEKDAYS:
            if word in (weekday, weekday[:3]):
                return weekday
        raise ValueError("give a number of trading days from 1, a weekday, or month_end")


class BookSettings(Section):
    size: int | None = Field(
        default=None,
        ge=1,
        le=100_000,
        description="stocks in a book; 20 if unset, or every true stock of a true/false signal",
    )
    keep: float = Field(
        default=3.0,
        ge=1,
        le=1000,
        description="a member stays while in the best keep × size scores",
    )
    drift: float | None = Field(
        default=None,
        ge=0,
        le=100,
        description="how far off target a kept name may be; 0.25 if unset, 0 with given weights",
    )
    short: Literal["basket", "names"] = Field(
        default="basket", description="short a basket or names"
    )
    sides: Literal["timed", "long", "both"] = Field(
        default="timed",
        description="timed by the market brain, always long, or both (market-neutral)",
    )

    @property
    def usual_size(self) -> int:
        """The size of a book that is chosen by rank."""
        return self.size or 20


class InputSettings(Section):
    news: bool = Field(default=True, description="false sets the news inputs to zero")
    features: tuple[str, ...] = Field(
        default=(), description="columns of the market's features file to add to the inputs"
    )

    @field_validator("features", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value


class LearningSettings(Section):
    school: bool = Field(default=True, description="send a brain that has a school there first")
    warm_up: bool = Field(
        default=True, description="let a brain that learns paper-trade the history"
    )
    online: bool = Field(default=True, description="false freezes the brains once the run starts")


class LuckSettings(Section):
    draws: int = Field(
        default=2000,
        ge=0,
        le=1_000_000,
        description="draws for the timing test and the interval; 0 skips all luck tests",
    )
    seeds: int = Field(
        default=4, ge=0, le=1000, description="further seeds to run, if the seed shapes a brain"
    )


class GeneralSettings(Section):
    seed: int = Field(
        default=0, ge=0, le=LARGEST_SEED, description="seed of wiring, school and all draws"
    )
    rules: Rules = Rules()
    costs: Costs = Costs()
    ledger: LedgerSettings = LedgerSettings()
    fills: FillSettings = FillSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    book: BookSettings = BookSettings()
    inputs: InputSettings = InputSettings()
    learning: LearningSettings = LearningSettings()
    luck: LuckSettings = LuckSettings()

    @property
    def fills_at(self) -> str:
        if not self.rules.positions_ledger:
            return "close"
        return self.fills.at or ("next_open" if self.rules.next_day_fills else "close")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.rules.positions_ledger:
            for key, unsupported in (
                ("fills.at", self.fills.at not in (None, "close")),
                ("ledger.lot", self.ledger.lot),
                ("ledger.delisting_return", self.ledger.delisting_return),
                ("costs.min_commission", self.costs.min_commission),
                ("book.drift", self.book.drift),
            ):
                if unsupported:
                    raise ValueError(
                        f"{key} needs a ledger of positions, and the published rules keep only "
                        "weights. Leave it out, or use the realistic rules."
                    )
        return self
