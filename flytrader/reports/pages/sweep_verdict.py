"""A sweep's findings in plain sentences."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from statistics import median
from typing import Any

from flytrader.core.text import counted
from flytrader.reports.pages.earnings import Earnings, earnings_over
from flytrader.reports.pages.verdict import MIXED_CURRENCIES, SIGNIFICANT, leak_warning
from flytrader.reports.render.units import money, number, percent

Row = Mapping[str, Any]

_MULTIPLES = ("costs.spread_scale", "costs.impact_scale", "costs.square_root")
_SPREAD_NAMES = {"seed": "seeds", "schedule.offset": "starting days"}
_TESTS = {
    ("p_selection", "p_selection_matched"): "chance at picking, both plain and matched",
    ("p_timing",): "shifted timing",
    ("p_excess",): "the benchmark",
}


def currency_of(row: Row) -> str:
    """A cell's. Older sweeps have no such column, and were all in dollars."""
    return str(row.get("ledger.currency") or row.get("currency") or "USD").upper()


def currencies_of(rows: Sequence[Row]) -> list[str]:
    return sorted({currency_of(row) for row in rows if not row["error"]})


def value_text(key: str, row: Row) -> str:
    """The same whether a whole number is held as a float, or was read back as an integer."""
    if isinstance(value := row[key], bool) or not isinstance(value, int | float):
        return str(value)
    if key == "ledger.capital":
        return money(value, currency_of(row))
    return f"{value:z.6g}" if value % 1 else str(int(value))


def described(row: Row, keys: Sequence[str]) -> str:
    return ", ".join(f"{key}={value_text(key, row)}" for key in keys)


def changes(row: Row, centre: Row, varied: Sequence[str]) -> str:
    return described(row, [key for key in varied if row[key] != centre[key]])


def sweep_leak_warning(rows: Sequence[Row]) -> str | None:
    suspects = [row for row in rows if row["suspected_leak"]]
    if not suspects:
        return None
    return f"{leak_warning(suspects[0])} It concerns {len(suspects):,} of {len(rows):,} cells."


def resumed_limits(resumed: int, cells: int) -> list[str]:
    sentence = (
        f"{resumed:,} of {cells:,} cells come from an earlier run of this sweep. If your code "
        "reads files that have changed since, run it with --fresh."
    )
    return [sentence] if resumed else []


def earnings_of(rows: Sequence[Row]) -> Earnings:
    return earnings_over(row["years"] for row in rows)


def headline(rows: Sequence[Row]) -> str:
    key, _, period = earnings_of(rows)
    known = [row for row in rows if row[key] is not None]
    returns, hurdles = ([row[name] for row in known] for name in (key, f"benchmark_{key}"))
    ahead = sum(b is not None and a > b for a, b in zip(returns, hurdles, strict=True))
    if len(rows) == 1:
        return f"The one cell returned {percent(returns[0])} {period} after costs."
    return (
        f"The cells returned {_range(returns)} {period} after costs, with a median of "
        f"{percent(median(returns))}; {ahead:,} of {len(known):,} were ahead of the benchmark."
    ) + f" {MIXED_CURRENCIES}" * (len(currencies_of(rows)) > 1)


def lines_along(rows: Sequence[Row], varied: Sequence[str], key: str) -> dict[str, list[Row]]:
    """The sets of finished cells that differ in this number alone, by their other values."""
    lines: dict[str, list[Row]] = {}
    known = []
    for row in rows:
        if None not in (row["annual_return"], row["benchmark_annual_return"]):
            with suppress(TypeError, ValueError):  # beside a word, a number is stored as text
                known.append({**row, key: float(row[key])})
    for row in sorted(known, key=lambda row: row[key]):
        lines.setdefault(described(row, [one for one in varied if one != key]), []).append(row)
    return {others: line for others, line in lines.items() if len(line) > 1}


def whose(rows: Sequence[Row], varied: Sequence[str], key: str, curve: Mapping[str, Any]) -> str:
    """Words that say which line a curve is, if the sweep has several along that setting."""
    lines = lines_along(rows, varied, key)
    for others, line in lines.items() if len(lines) > 1 else ():
        if [row["annual_return"] for row in line] == curve["annual_returns"]:
            return f" with {others}"
    return ""


def details(
    rows: Sequence[Row], varied: Sequence[str], curves: Mapping[str, Any], centre: Row
) -> list[str]:
    currency, (earned, _, period) = currency_of(centre), earnings_of(rows)
    label = partial(whose, rows, varied)
    sentences = [
        f"Break-even {curve['setting']}{label(curve['setting'], curve)}: it "
        f"{', and '.join(break_evens(curve, currency))}."
        for curve in curves["cost_curves"]
    ]
    if curve := curves["capital_curve"]:
        capitals = [money(capital, currency) for capital in curve["capitals"]]
        found = _capacity(capitals, curve[f"{earned}s"], within_capacity(curve))
        sentences.append(f"Return against capital{label('ledger.capital', curve)}: {found}.")
    sentences += [
        _spread(f"{_SPREAD_NAMES[key]}{label(key, each)}", each[f"{earned}s"], period)
        for key, each in curves["spreads"].items()
    ]
    if sentences and len(varied) > 1:
        sentences.append(f"That varies one setting at a time, from {described(centre, varied)}.")
    return sentences + _corrections(rows, varied)


def _range(returns: Sequence[float]) -> str:
    return f"from {percent(min(returns))} to {percent(max(returns))}"


def charge_text(key: str, currency: str, value: float) -> str:
    if key in ("costs.min_commission", "costs.fixed_fee"):
        return money(value, currency, digits=2)
    return f"{value:.3g}×" if key in _MULTIPLES else f"{100 * value:.3g}%"


def break_evens(curve: Mapping[str, Any], currency: str) -> tuple[str, str]:
    """Against cash, and against the benchmark."""
    key, costs, cheapest = curve["setting"], curve["values"], curve["annual_returns"][0]

    def against(name: str, even: float | None, hurdle: float) -> str:
        if even is not None:
            return f"breaks even with {name} at about {charge_text(key, currency, even)}"
        if cheapest < hurdle:
            return f"trails {name} even at {charge_text(key, currency, costs[0])}"
        return f"still beats {name} at {charge_text(key, currency, costs[-1])}"

    cash = against("cash", curve["break_even_cash"], 0.0)
    other = against(
        "the benchmark", curve["break_even_benchmark"], curve["benchmark_annual_return"]
    )
    return cash, other


def within_capacity(curve: Mapping[str, Any]) -> int:
    """How many of a capital curve's first points could be filled. An older sweep did not check."""
    return len(curve["capitals"]) - sum(curve.get("past_capacity", ()))


def _capacity(capitals: Sequence[str], returns: Sequence[float], filled: int) -> str:
    parts = []
    if filled:
        shown = sorted({0, returns.index(max(returns[:filled])), filled - 1})
        parts.append(", ".join(f"{percent(returns[at])} on {capitals[at]}" for at in shown))
    if filled < len(capitals):
        parts.append(
            f"from {capitals[filled]} the portfolio is past its capacity, as it could not be filled"
        )
    return "; ".join(parts)


def _spread(what: str, returns: Sequence[float], period: str) -> str:
    across = f"Across {len(returns):,} {what}"
    if min(returns) == max(returns):
        return f"{across} the return is the same: {percent(returns[0])} {period}."
    return f"{across} it returned {_range(returns)} {period} (median {percent(median(returns))})."


def _corrections(rows: Sequence[Row], varied: Sequence[str]) -> list[str]:
    trials, counts, sentences = counted(len(rows), "trial"), [], []
    for tests, rival in _TESTS.items():
        if known := [row for row in rows if all(row[test] is not None for test in tests)]:
            raw, corrected = (
                sum(max(row[test + suffix] for test in tests) < SIGNIFICANT for row in known)
                for suffix in ("", "_holm")
            )
            counts.append(f"{corrected:,} beat {rival} ({raw:,} uncorrected)")
    if counts:
        sentences.append(f"After Holm's correction for {trials}, at 5%: {'; '.join(counts)}.")
    if rated := [row for row in rows if row["deflated_sharpe"] is not None]:
        best = max(rated, key=lambda row: row["deflated_sharpe"])
        sure = best["deflated_sharpe"] > 1 - SIGNIFICANT
        sentences.append(
            f"The surest lead over the average picker, before costs ({described(best, varied)}), "
            f"has a deflated Sharpe ratio of {number(best['deflated_sharpe'])}: the best of "
            f"{trials} without skill {'would seldom' if sure else 'could'} do as well."
        )
    return sentences
