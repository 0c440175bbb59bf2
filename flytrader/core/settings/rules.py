"""The two sets of rules, as one switch per difference between them."""

from pydantic import Field

from flytrader.core.settings.section import Section


class Rules(Section):
    """Every switch is on under `realistic` rules, and off under `published` ones."""

    next_day_fills: bool = Field(
        default=True, description="fill at the next open, not the signal's close"
    )
    positions_ledger: bool = Field(
        default=True, description="keep positions and cash, not weights that re-balance free"
    )
    actual_order_size: bool = Field(
        default=True,
        description="impact on the actual order, and a daily size cap, not always $10,000",
    )
    dated_spreads: bool = Field(
        default=True, description="the spread known that day, not one per stock"
    )
    book_gaps: bool = Field(default=True, description="book gaps, large moves and thin weeks")
    rolling_calendar: bool = Field(
        default=True,
        description="judge a trading day against the previous 20, not against all columns",
    )
    strict_eligibility: bool = Field(
        default=True,
        description="require today's close and membership; shrink the book in a small market",
    )
    lagged_clock: bool = Field(
        default=True, description="decide on the benchmark and FX values struck before the close"
    )
    raw_turnover: bool = Field(
        default=True, description="turnover from the unadjusted close, at that day's exchange rate"
    )
    causal_scaling: bool = Field(default=True, description="scale market inputs from the past only")
    continuous_stages: bool = Field(default=True, description="one book through all stages")
    basket_borrow: bool = Field(default=True, description="the short basket pays the borrow fee")
    calendar_years: bool = Field(
        default=True, description="annualise by calendar time, and measure drawdown on daily equity"
    )
    all_shifts: bool = Field(
        default=True,
        description="test timing against every shift, not only those of 8 weeks or more",
    )
    paired_test: bool = Field(
        default=True,
        description="test the picks' lead over the average picker among members, not drawn pickers",
    )
    small_samples: bool = Field(
        default=True, description="allow for few periods in the test against the benchmark"
    )
    fair_ties: bool = Field(
        default=True,
        description="hold every true stock, settle ties by holding and by lot, never buy -inf",
    )
    broad_start: bool = Field(
        default=True, description="a market's thin first days do not count as history"
    )
    true_returns: bool = Field(
        default=True,
        description="apply the vendor's splits and dividends, and drop jumps that nobody was paid",
    )
    infer_splits: bool = Field(
        default=True, description="mend unlisted splits, and changes between pence and pounds"
    )
    monthly_benchmark: bool = Field(
        default=True,
        description="re-weight the default benchmark monthly, and leave doubtful moves out of it",
    )
    own_calendars: bool = Field(
        default=True, description="allow for closed days: of the market, and of each exchange in it"
    )
    invariant_spreads: bool = Field(
        default=True, description="estimate spreads by Kyle and Obizhaeva's formula"
    )

    @property
    def label(self) -> str:
        """`realistic`, `published`, or `mixed`: for display only."""
        return next((name for name, rules in RULE_SETS.items() if rules == self), "mixed")


REALISTIC = Rules()
PUBLISHED = Rules(**dict.fromkeys(Rules.model_fields, False))
RULE_SETS = {"realistic": REALISTIC, "published": PUBLISHED}
