"""What a factor's figures amount to, and the sentence that says it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from flytrader.core.errors import some
from flytrader.reports.measures.foresight_limits import Foresight, days_text
from flytrader.reports.measures.statistics import FEWEST_WINDOWS, holm
from flytrader.reports.pages.earnings import earnings_over, shown_sum
from flytrader.reports.pages.verdict import SIGNIFICANT
from flytrader.reports.render.units import CORRELATION, p_value, percent
from flytrader.reports.run_folder import Rows

LEAK, SIGNAL, RANKS_ONLY, NONE, UNTESTED = "leak", "signal", "ranks only", "none", "untested"
_TRADES = {"net_spread": "long and short", "net_lead": "long only, over the average stock"}


def _least(rows: Rows, *keys: str) -> dict[str, Any]:
    return min(rows, key=lambda row: [np.nan_to_num(row[key], nan=2.0) for key in keys])


def _lasts(rows: Rows) -> int | None:
    """The longest horizon whose own added days still show the signal."""
    tested = [row for row in rows if not np.isnan(row["p_added"])]
    shown = holm([row["p_added"] for row in tested]) < SIGNIFICANT
    return max((row["horizon"] for row, ok in zip(tested, shown, strict=True) if ok), default=None)


def _opposite(rows: Rows) -> list[tuple[int, int]]:
    """The first and last of the added days that go against the signal, by a two-sided test."""
    spans = pairwise([0, *(row["horizon"] for row in rows)])
    tested = [(span, row) for span, row in zip(spans, rows, strict=True) if row["p_added"] >= 0]
    shown = holm([2 * (1 - row["p_added"]) for _, row in tested]) < SIGNIFICANT
    return [(span[0] + 1, span[1]) for (span, _), ok in zip(tested, shown, strict=True) if ok]


def finding_of(rows: Rows, direction: int, foresight: Sequence[Foresight]) -> dict[str, Any]:
    """Of one factor. `rows` have their corrected p-values."""
    best = _least(rows, "p_signal", "p_ranks", "p")
    if any(horizon.suspect for horizon in foresight):
        verdict = LEAK
    elif best["p_signal"] < SIGNIFICANT:
        verdict = SIGNAL
    elif (best := _least(rows, "p_ranks", "p"))["p_ranks"] < SIGNIFICANT:
        verdict = RANKS_ONLY
    else:
        verdict = UNTESTED if np.isnan(best["p_ranks"]) else NONE
    trades = [(row, key) for row in rows for key in _TRADES if not np.isnan(row[key])]

    def weakness(trade: tuple[dict[str, Any], str]) -> tuple[bool, float, float]:
        row, key = trade
        return not row[key] > 0, np.nan_to_num(row[f"p_{key}"], nan=2.0), -row[key]

    traded, key = min(trades or [(best, "net_spread")], key=weakness)
    trade = {"kind": key, "horizon": traded["horizon"], "net": traded[key]}
    lasts = _lasts(rows) if verdict == SIGNAL else None
    return {
        "verdict": verdict,
        "direction": direction,
        **{name: best[name] for name in ("horizon", "ic", "t", "p_ranks", "p_signal")},
        "lasts": lasts,
        "first_days_only": lasts == rows[0]["horizon"],
        "opposite": _opposite(rows) if verdict == SIGNAL else [],
        "longest_tested": max((r["horizon"] for r in rows if r["p_added"] >= 0), default=None),
        "pays": bool(verdict == SIGNAL and traded["p_pays"] < SIGNIFICANT),
        "best_trade": trade | {"tested": not np.isnan(traded[f"p_{key}"])},
        "suspected_leak": verdict == LEAK,
        "foresight": [horizon._asdict() | {"suspect": horizon.suspect} for horizon in foresight],
    }


def _duration(found: Mapping[str, Any]) -> str:
    if found["lasts"] is None:
        return "it is too faint to tell how long it lasts"
    if found["first_days_only"]:
        first = "day" if found["lasts"] == 1 else days_text(found["lasts"])
        return f"it shows within the first {first}"
    if found["lasts"] == found["longest_tested"]:
        return f"it still shows at {days_text(found['lasts'])}, the longest horizon tested"
    return f"it lasts up to {days_text(found['lasts'])}"


def _reversal(found: Mapping[str, Any]) -> str:
    spans = [f"day {a}" if a == b else f"days {a} to {b}" for a, b in found["opposite"]]
    return f", the opposite holds on {' and '.join(spans)}" if spans else ""


def _payment(found: Mapping[str, Any], years: float) -> str:
    trade = found["best_trade"]
    earned = f"{percent(shown_sum(trade['net'], years))} {earnings_over([years]).period}"
    how = f"{earned}, {_TRADES[trade['kind']]}"
    how += f", held for {days_text(trade['horizon'])}"
    if found["pays"]:
        return f"it pays its costs ({how})"
    if trade["net"] > 0:
        doubt = "could be luck" if trade["tested"] else "covers too few periods to test"
        return f"it is not shown to pay its costs (its best result, {how}, {doubt})"
    return "it does not pay its costs at any horizon"


def sentence_of(name: str, found: Mapping[str, Any], years: float) -> str:
    name = f'The factor "{name}"'
    ic = f"IC {CORRELATION(found['ic'])} at {days_text(found['horizon'])}"
    if found["verdict"] == LEAK:
        worst = max((one for one in found["foresight"] if one["suspect"]), key=lambda f: f["mean"])
        return (
            f"{name} seems to know the future: its foresight over {days_text(worst['days'])} is "
            f"{worst['mean']:.2f}, and honest signals stay under {worst['limit']:.2f}, so check "
            "its dates before believing any figure."
        )
    if found["verdict"] == UNTESTED:
        return (
            f"{name} cannot be tested: its decisions cover under {FEWEST_WINDOWS} whole periods "
            "of any horizon."
        )
    if found["verdict"] == NONE:
        return (
            f"{name} shows no signal that luck would not explain (at best {ic}, "
            f"{p_value(found['p_ranks'])}), so nothing is shown to last or to pay its costs."
        )
    side = "high" if found["ic"] > 0 else "low"
    if found["verdict"] == RANKS_ONLY:
        return (
            f"{name} shows no signal that can be earned: stocks with {side} scores rank better "
            f"({ic}, {p_value(found['p_ranks'])}), but their lead in mean return could be luck, "
            "even before costs."
        )
    return (
        f"{name} has a signal: {side} scores do better ({ic}, {p_value(found['p_signal'])}), "
        f"{_duration(found)}{_reversal(found)}, and {_payment(found, years)}."
    )


def headline_of(findings: Mapping[str, Mapping[str, Any]], strongest: str) -> str:
    if len(findings) == 1:
        return str(findings[strongest]["sentence"])

    def those(verdict: str) -> list[str]:
        return [name for name, found in findings.items() if found["verdict"] == verdict]

    def said(names: list[str], one: str, many: str) -> str:
        listed = f" ({some(names)})" if names else ""
        return f"{len(names) or 'none'} {many if len(names) > 1 else one}{listed}"

    if len(those(UNTESTED)) == len(findings):
        return f"None of the {len(findings)} factors has enough decisions to be tested."
    parts = [said(those(SIGNAL), "shows a signal", "show a signal")]
    if those(SIGNAL):
        paying = [name for name, found in findings.items() if found["pays"]]
        parts.append(said(paying, "is shown to pay its costs", "are shown to pay their costs"))
    if those(LEAK):
        parts.append(said(those(LEAK), "seems to know the future", "seem to know the future"))
    headline = f"Of {len(findings)} factors, allowing for their number, {' and '.join(parts)}."
    if ranking := those(RANKS_ONLY):
        ranked = said(ranking, "ranks stocks beyond luck", "rank stocks beyond luck")
        headline += f" {ranked}, without a clear lead in mean return."
    return f"{headline} {findings[strongest]['sentence']}" if those(SIGNAL) else headline
