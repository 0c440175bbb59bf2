"""What a factor's figures amount to, and the sentence that says it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from flytrader.core.errors import some
from flytrader.reports.measures.foresight_limits import Foresight, days_text
from flytrader.reports.measures.statistics import FEWEST_WINDOWS, holm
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
    traded, key = min(
        trades or [(best, "net_spread")],
        key=lambda pair: (np.nan_to_num(pair[0][f"p_{pair[1]}"], nan=2.0), -pair[0][pair[1]]),
    )
    return {
        "verdict": verdict,
        "direction": direction,
        **{name: best[name] for name in ("horizon", "ic", "t", "p_ranks", "p_signal")},
        "lasts": _lasts(rows) if verdict == SIGNAL else None,
        "longest_tested": max((r["horizon"] for r in rows if r["p_added"] >= 0), default=None),
        "pays": bool(verdict == SIGNAL and traded["p_pays"] < SIGNIFICANT),
        "best_trade": {"kind": key, "horizon": traded["horizon"], "net": traded[key]},
        "suspected_leak": verdict == LEAK,
        "foresight": [horizon._asdict() | {"suspect": horizon.suspect} for horizon in foresight],
    }


def _duration(found: Mapping[str, Any]) -> str:
    if found["lasts"] is None:
        return "it is too faint to tell how long it lasts"
    if found["lasts"] == found["longest_tested"]:
        return f"it still shows at {days_text(found['lasts'])}, the longest horizon tested"
    return f"it lasts up to {days_text(found['lasts'])}"


def _payment(found: Mapping[str, Any]) -> str:
    trade = found["best_trade"]
    how = f"{percent(trade['net'])} a year, {_TRADES[trade['kind']]}"
    how += f", held for {days_text(trade['horizon'])}"
    if found["pays"]:
        return f"it pays its costs ({how})"
    if trade["net"] > 0:
        return f"it is not shown to pay its costs (its best result, {how}, could be luck)"
    return "it does not pay its costs at any horizon"


def sentence_of(name: str, found: Mapping[str, Any]) -> str:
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
        f"{_duration(found)}, and {_payment(found)}."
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
