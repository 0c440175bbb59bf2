"""The two sets of rules, as one switch per difference between them."""

from flytrader.core.settings.section import Section, setting


class Rules(Section):
    """Every switch is on under `realistic` rules, and off under `published` ones."""

    next_day_fills: bool = setting(True, "fill at the next open, not the signal's close")
    positions_ledger: bool = setting(
        True, "keep positions and cash, not weights that re-balance free"
    )
    actual_order_size: bool = setting(
        True, "impact on the actual order, and a daily size cap, not always $10,000"
    )
    dated_spreads: bool = setting(True, "the spread known that day, not one per stock")
    book_gaps: bool = setting(True, "count gaps, large moves and thin weeks")
    rolling_calendar: bool = setting(
        True, "judge a trading day against the previous 20, not against all columns"
    )
    strict_eligibility: bool = setting(
        True, "require today's close and membership; shrink the book in a small market"
    )
    lagged_clock: bool = setting(
        True, "decide on the benchmark and FX values struck before the close"
    )
    raw_turnover: bool = setting(
        True, "value traded from the unadjusted close, at that day's exchange rate"
    )
    causal_scaling: bool = setting(True, "scale market inputs from the past only")
    continuous_stages: bool = setting(True, "one account through all stages")
    basket_borrow: bool = setting(True, "the short basket pays the borrow fee")
    calendar_years: bool = setting(
        True, "annualise by calendar time, and measure drawdown on daily equity"
    )
    all_shifts: bool = setting(
        True, "test timing against every shift, not only those of 8 weeks or more"
    )
    paired_test: bool = setting(
        True, "test the picks' lead over the average picker among members, not drawn pickers"
    )
    small_samples: bool = setting(True, "allow for few periods in the test against the benchmark")
    fair_ties: bool = setting(
        True, "hold every true stock, settle ties by holding and by lot, never buy -inf"
    )
    broad_start: bool = setting(True, "a market's thin first days do not count as history")
    true_returns: bool = setting(
        True, "apply the vendor's splits and dividends, and drop jumps that nobody was paid"
    )
    infer_splits: bool = setting(True, "mend unlisted splits, and changes between pence and pounds")
    monthly_benchmark: bool = setting(
        True, "re-weight the default benchmark monthly, and leave doubtful moves out of it"
    )
    own_calendars: bool = setting(
        True, "allow for closed days: of the market, and of each exchange in it"
    )
    invariant_spreads: bool = setting(True, "estimate spreads by Kyle and Obizhaeva's formula")
    market_rates: bool = setting(True, "cash earns the interest in the market's rates.csv")
    obeyed_size: bool = setting(True, "a book.size that is set holds, even in a small market")
    neutral_currency: bool = setting(True, "book.sides=both hedges its currencies")
    whole_lots: bool = setting(
        True, "with lots, dividends come as cash, and a book passes over a lot that is too dear"
    )
    true_tolls: bool = setting(
        True, "gated reads its holdings, costs and taxes from the account, not its last outcome"
    )
    valued_paper: bool = setting(
        True, "paper trading in a foreign market knows its equity, not only its capital"
    )
    checked_currencies: bool = setting(
        True, "refuse inverted exchange rates, and a local index that would be read as dollars"
    )

    @property
    def label(self) -> str:
        """`realistic`, `published`, or `mixed`: for display only."""
        return next((name for name, rules in RULE_SETS.items() if rules == self), "mixed")


REALISTIC = Rules()
PUBLISHED = Rules(**dict.fromkeys(Rules.model_fields, False))
RULE_SETS = {"realistic": REALISTIC, "published": PUBLISHED}
