"""A summary's figures in plain sentences, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flytrader.core.text import counted
from flytrader.reports.measures.foresight_limits import HONEST_LIMITS, days_text, summary_key
from flytrader.reports.measures.statistics import FEWEST_BLOCKS, FEWEST_TESTED_PERIODS
from flytrader.reports.pages.earnings import earnings_over, shown_growth, shown_sum
from flytrader.reports.render.units import money, number, p_value, percent

SIGNIFICANT = 0.05
MIXED_CURRENCIES = (
    "The accounts are in different currencies, so their returns and sums are not like for like: "
    "exchange rates alone can set them apart."
)
EAGER_PICKERS = (
    "Drawn pickers are the published study's test, and it is too eager: a portfolio that leans on "
    "one style passes it far more often than 5% of the time without any edge. A new run under the "
    "realistic rules gets a paired test."
)
_MOST_SEEDS_LISTED = 6
_ROUND_OFF = 1e-9


def leak_warning(summary: Mapping[str, Any]) -> str | None:
    if not summary["suspected_leak"]:
        return None
    found = {days: summary[summary_key(days)] or 0 for days in HONEST_LIMITS}
    days = max(found, key=lambda days: found[days] - HONEST_LIMITS[days])
    return (
        "Suspected leak: these weights line up with the following returns too well (foresight "
        f"{number(found[days])} over {days_text(days)}, where honest strategies stay under "
        f"{HONEST_LIMITS[days]}). They were probably made from later prices. Do not believe this "
        "result until their dates are checked."
    )


def headline(summary: Mapping[str, Any], benchmark: str) -> str:
    """The return against the benchmark. Under a year it is not annualised."""
    key, _, period = earnings_over([summary["years"]])
    own, other = summary["total_return"], summary["benchmark_total_return"]
    gain, place = _sign(own), _sign(own - other)
    made = ("lost money", "broke even", "made money")[gain + 1]
    led = ("trailed", "matched", "led")[place + 1]
    return (
        f"It {made} {'but' if gain * place < 0 else 'and'} {led} the benchmark: "
        f"{percent(summary[key])} {period} in {summary['currency']} after costs, against "
        f"{percent(summary[f'benchmark_{key}'])} ({benchmark})."
    )


def _sign(value: float) -> int:
    return int(value > _ROUND_OFF) - int(value < -_ROUND_OFF)


def carried_over(summary: Mapping[str, Any], began: float) -> list[str]:
    """Of a later stage, whose account `began` with another sum."""
    if round(began) == round(summary["capital"]):
        return []
    first, then, last = (
        money(value, summary["currency"])
        for value in (began, summary["capital"], summary["final_equity"])
    )
    return [
        f"The account began with {first}. Earlier stages took it to {then}, where these figures "
        f"start, and it ended with {last}."
    ]


class Verdict(NamedTuple):
    """`answer` is the verdict itself, a sentence a question; `reasons` are the tests behind it."""

    answer: list[str]
    reasons: list[str]


class _Tests:
    """A run's p-values, after Holm's correction where its study makes one."""

    def __init__(self, summary: Mapping[str, Any], holm: Mapping[str, Any]) -> None:
        self._summary, self._holm = summary, holm

    def p(self, test: str) -> float | None:
        p: float | None = self._holm.get(test, {}).get("p_holm", self._summary[f"p_{test}"])
        return p

    def passes(self, test: str) -> bool:
        return (p := self.p(test)) is not None and p < SIGNIFICANT

    def shown(self, test: str) -> str:
        raw, p = self._summary[f"p_{test}"], self.p(test) or 0.0
        return p_value(p) if p == raw else f"{p_value(p)} after Holm's correction"


def verdict_of(
    summary: Mapping[str, Any],
    benchmark: str,
    draws: int,
    holm: Mapping[str, Any] | None = None,
    lacks_dividends: bool = False,
) -> Verdict:
    tests = _Tests(summary, holm or {})
    answer, reasons = [headline(summary, benchmark), *_drag(summary)], []
    answer += _doubts(summary, lacks_dividends)
    answer += _seeds(summary)
    if not draws:
        answer.append("Luck was not tested (luck.draws = 0).")
    elif tests.p("selection") is None or tests.p("selection_matched") is None:
        answer.append(_untested(summary))
    else:
        answer.append(_picks(summary, tests))
        reasons += _pick_reasons(summary, tests)
    if tests.p("timing") is not None:
        meaning = "better than chance" if tests.passes("timing") else "no better than luck allows"
        reasons.append(f"Its timing of short weeks was {meaning} ({tests.shown('timing')}).")
    return Verdict(answer, reasons + _benchmark_reasons(summary, tests) * bool(draws))


def stored_verdict(document: Mapping[str, Any]) -> Verdict:
    """That of a backtest's or a training run's `run.json`."""
    draws = document["settings"]["luck"]["draws"]
    holm, lacks = document.get("holm"), document["market"].get("lacks_dividends", False)
    return verdict_of(document["summary"], document["benchmark"], draws, holm, lacks)


def _drag(summary: Mapping[str, Any]) -> list[str]:
    """A mean lead over the benchmark that was lost in compounding."""
    behind = _sign(summary["total_return"] - summary["benchmark_total_return"]) < 0
    if not (behind and (excess := summary["annual_excess"] or 0) > _ROUND_OFF):
        return []
    earnings = earnings_over([summary["years"]])
    lead = percent(shown_sum(excess, summary["years"]))
    beta = f" (its beta was {number(summary['beta'])})" * ((summary["beta"] or 0) > 1)
    return [
        f"Its mean return led the benchmark's by {lead} {earnings.period}, but wider swings "
        f"cost more than that in compounding{beta}."
    ]


def _doubts(summary: Mapping[str, Any], lacks_dividends: bool) -> list[str]:
    key, _, period = earnings_over([summary["years"]])
    doubts = []
    if (other := summary[f"{key}_without_doubtful"]) is not None:
        doubts.append(
            f"It held moves that may be faults of the data: with them it returned "
            f"{percent(summary[key])} {period}, and without them {percent(other)}."
        )
    if lacks_dividends:
        doubts.append("Its prices lack dividends, which a total-return benchmark has.")
    return doubts


def _seeds(summary: Mapping[str, Any]) -> list[str]:
    if not (others := [rate for rate in summary["other_seeds"] if rate is not None]):
        return []
    earnings, own = earnings_over([summary["years"]]), summary["annual_return"]
    rank = ""
    if own is not None and len(others) > 1 and not min(others) <= own <= max(others):
        rank = f" This seed was the {'luckiest' if own > others[0] else 'unluckiest'}."
    others = [shown_growth(rate, summary["years"]) for rate in others]
    listed = ", ".join(map(percent, others))
    if len(others) > _MOST_SEEDS_LISTED:
        listed = f"from {percent(min(others))} to {percent(max(others))}"
    mean = f" (mean {percent(sum(others) / len(others))})" * (len(others) > 1)
    seeds = counted(len(others), "other seed")
    return [f"With {seeds} it returned {listed} {earnings.period}{mean}.{rank}"]


def _untested(summary: Mapping[str, Any]) -> str:
    if summary["annual_lead"] is None:
        return "There are no picks to test: it never chose some stocks over others."
    return (
        f"Its picks cannot be tested: that takes {FEWEST_BLOCKS} weeks or periods with a position."
    )


def _picks(summary: Mapping[str, Any], tests: _Tests) -> str:
    if summary["suspected_leak"]:
        return "Its picks earn no credit while a leak is suspected."
    if not tests.passes("selection"):
        return "Luck can explain its picks."
    if not tests.passes("selection_matched"):
        return "A tilt in volatility or trading cost can explain its picks."
    if summary["pickers"]:
        return "Its picks pass the published test, which is too eager to show skill."
    if summary["total_return"] <= max(summary["benchmark_total_return"], 0):
        missed = "make money" if summary["total_return"] <= 0 else "lead the benchmark"
        return f"Its picks beat chance before costs, but that was not enough to {missed}."
    return "Luck is unlikely to explain its picks, if this was your only try."


def _pick_reasons(summary: Mapping[str, Any], tests: _Tests) -> list[str]:
    plain, matched = tests.shown("selection"), tests.shown("selection_matched")
    if draws := summary["pickers"]:
        share = max(summary["p_selection"] * (draws + 1) - 1, 0) / draws
        return [
            f"{percent(share, False, 1 if share < 0.1 else 0)} of {draws:,} random pickers did as "
            f"well ({plain}; against pickers matched on volatility and cost, {matched}).",
            EAGER_PICKERS,
        ]
    earnings = earnings_over([summary["years"]])
    own, like = (
        percent(shown_sum(summary[key], summary["years"]))
        for key in ("annual_lead", "annual_lead_matched")
    )
    return [
        f"Before costs, its lead over the average picker was {own} {earnings.period} ({plain}), "
        f"and over stocks of like volatility and cost {like} ({matched}). The average picker "
        "spreads the same money over every stock that could have been chosen."
    ]


def _benchmark_reasons(summary: Mapping[str, Any], tests: _Tests) -> list[str]:
    if tests.p("excess") is None:
        return [
            "There are too few decisions to test its lead over the benchmark; that takes "
            f"{FEWEST_TESTED_PERIODS}."
        ]
    ahead = summary["total_return"] > summary["benchmark_total_return"]
    lead = "beat" if ahead and tests.passes("excess") else "cannot be said to beat"
    sentence = f"It {lead} the benchmark ({tests.shown('excess')})."
    if summary["annual_return_low"] is not None:
        years = summary["years"]
        low, high = (
            percent(shown_growth(summary[f"annual_return_{end}"], years)) for end in ("low", "high")
        )
        earned = earnings_over([years]).title.lower()
        sentence += f" With other luck its {earned} could have been from {low} to {high} (95%)."
    return [sentence]
