"""False alarms and power, counted from a table with a row for each copy of a market."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from flytrader.data.market import Market
from flytrader.data.parts import whole_currency
from flytrader.reports.measures.statistics import binomial_interval, binomial_tail
from flytrader.reports.pages.verdict import SIGNIFICANT
from flytrader.reports.render.units import percent

TESTS = {"": "p_selection", "matched_": "p_selection_matched", "timing_": "p_timing"}
GOOD_POWER = 0.8


def _share(p_values: "pd.Series[float]") -> tuple[int, float, float, float]:
    """How many are significant, their share of the tests that applied, and its 95% interval."""
    hits, tried = int((p_values < SIGNIFICANT).sum()), int(p_values.count())
    return hits, hits / tried if tried else float("nan"), *binomial_interval(hits, tried)


def power_table(markets: pd.DataFrame) -> pd.DataFrame:
    """A row per strength. The first is the placebos', whose power is the false-alarm rate."""
    rows = []
    for strength, copies in markets.groupby("strength"):
        row: dict[str, Any] = {"strength": strength, "markets": len(copies)}
        for prefix in ("", "matched_"):
            names = (prefix + name for name in ("detected", "power", "low", "high"))
            row |= zip(names, _share(copies[TESTS[prefix]]), strict=True)
        rows.append(row | {"rank_ic": copies["rank_ic"].mean()})
    return pd.DataFrame(rows)


def summary_of(markets: pd.DataFrame, power: pd.DataFrame, signal: str) -> dict[str, Any]:
    placebos = markets[markets["strength"] == 0]
    summary: dict[str, Any] = {
        name: markets[name].tolist()[0] for name in ("start", "end", "weeks")
    }
    for prefix, test in TESTS.items():
        names = ("false_alarms", "false_alarm_rate", "false_alarm_low", "false_alarm_high")
        summary |= zip((prefix + name for name in names), _share(placebos[test]), strict=True)
        summary[f"{prefix}placebos"] = int(placebos[test].count())
    details = [f"Against pickers matched on volatility and cost: {_alarms(summary, 'matched_')}"]
    if summary["timing_placebos"]:
        details.append(f"Its timing seemed skilled in {_alarms(summary, 'timing_')}")
    if len(power) > 1:
        details.append(_reach(power.iloc[1:], signal))
    return summary | {
        "signal": signal,
        "power": power.to_dict("records"),
        "headline": f"With nothing to find, its picks seemed skilled in {_alarms(summary, '')}",
        "details": details,
    }


def _alarms(summary: Mapping[str, Any], prefix: str) -> str:
    rate, low, high = (summary[f"{prefix}false_alarm_{name}"] for name in ("rate", "low", "high"))
    alarms, placebos = summary[f"{prefix}false_alarms"], summary[f"{prefix}placebos"]
    promised = f"the {SIGNIFICANT:.0%} that the test promises"
    # After a few tries, Wilson's interval alone would accuse an honest test too often.
    if low > SIGNIFICANT and binomial_tail(alarms, placebos, SIGNIFICANT) < SIGNIFICANT:
        meaning = f"That is more than {promised}, so ask for a smaller p before you believe it."
    elif high < SIGNIFICANT:
        meaning = f"That is less than {promised}: it is cautious here."
    elif high > 3 * SIGNIFICANT:
        meaning = f"It takes more placebos to tell that from {promised}."
    else:
        meaning = f"That fits {promised}."
    return (
        f"{alarms:,} of {placebos:,} placebo markets "
        f"({percent(rate, False)}; 95% interval {percent(low, False)} to {percent(high, False)}). "
        + meaning
    )


def _reach(planted: pd.DataFrame, signal: str) -> str:
    """The weakest strength from which every row is found often enough."""
    reliable = planted[planted["power"].iloc[::-1].cummin().iloc[::-1] >= GOOD_POWER]
    row = reliable.iloc[0] if len(reliable) else planted.iloc[-1]
    found = (
        f"{signal} signal of strength {row['strength']:g} was found in {row['detected']:,.0f} of "
        f"{row['markets']:,.0f} markets"
    )
    if not len(reliable):
        return f"Even a planted {found}, so a high p-value here does not rule such a signal out."
    weaker = " Weaker ones were often missed." if len(reliable) < len(planted) else ""
    return f"A planted {found}.{weaker}"


def limits_of(market: Market, signal: str | None) -> list[str]:
    limits = ["The market is simulated."] if market.simulated else []
    limits.append(
        "The copies keep the market's gaps, trading costs and the sizes of its moves. They cannot "
        "show a leak, missing failed firms, or the luck of trying many strategies."
    )
    if signal:
        limits.append(
            f"Power is that of this brain on a planted {signal} signal. A brain that does not "
            "learn or follow that signal will miss it however good the test is."
        )
    if len({whole_currency(currency) for currency in market.currencies}) > 1:
        limits.append(
            "Exchange rates are the real ones in every copy, so a lasting bet on one currency "
            "can raise or lower the false alarms."
        )
    return limits
