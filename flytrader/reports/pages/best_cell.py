"""What a sweep's page and a tuning's say of the best cell.

Without `p_best` no cell chose some stocks over others, and `pbo` is then `pbo_excess`.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from flytrader.reports.pages.verdict import SIGNIFICANT
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Figures, Tile
from flytrader.reports.render.units import number, p_value

CELL = "A cell is one backtest, with one combination of the values tried."
_SELDOM, _OFTEN = 0.1, 0.3  # of halves in which the winner falls below the median


def _beyond_luck(p: float, matched: float | None) -> str:
    """Of picks that pass the plain test. As in a single run, credit takes the matched one too."""
    if matched is None:
        return (
            f"the best picks beat the average picker before costs ({p_value(p)}), but earn no "
            "credit, since they were not tested for a tilt in volatility or trading cost"
        )
    both = f"({p_value(p)}; against like stocks, {p_value(matched)})"
    if matched >= SIGNIFICANT:
        return f"a tilt in volatility or trading cost can explain the best picks {both}"
    return f"luck is unlikely to explain the best picks, before costs {both}"


def verdict(summary: Mapping[str, Any]) -> list[str]:
    picks = summary["p_best"] is not None
    p, pbo = summary["p_best" if picks else "p_best_excess"], summary["pbo"]
    sentences = []
    if summary["suspected_leak"]:
        return ["The best cell earns no credit while a leak is suspected."]
    if p is not None and summary["cells"] > 1:
        what = "picks, before costs" if picks else "lead over the benchmark"
        can = "is unlikely to" if p < SIGNIFICANT else "can"
        said = f"luck {can} explain the best {what} ({p_value(p)})"
        if picks and p < SIGNIFICANT:
            said = _beyond_luck(p, summary.get("p_best_matched"))
        sentences.append(f"Among {summary['cells']:,} tries, {said}.")
    if pbo is not None:
        stays = "seldom" if pbo < _SELDOM else "at times" if pbo < _OFTEN else "often"
        sentences.append(
            f"The cell that leads in half of the weeks {stays} falls below the median in the rest "
            f"(probability of overfitting {number(pbo)}; blind choice gives 0.50)."
        )
    return sentences


def reasons(tests: Mapping[str, Any]) -> list[str]:
    rivals = {
        "p_best": "the average picker before costs",
        "p_best_matched": "stocks of like volatility and cost",
        "p_best_excess": "the benchmark after costs",
    }
    sentences = []
    found = [f"{p_value(tests[key])} against {rivals[key]}" for key in rivals if tests.get(key)]
    if found:
        sentences.append(
            "Hansen's test of the best cell, which allows for cells that move together, gives "
            f"{'; '.join(found)}."
        )
    if tests["pbo_excess"] is not None and tests["p_best"] is not None:
        sentences.append(
            "Ranked by their lead over the benchmark after costs, and not by their picks, the "
            f"cells have a probability of overfitting of {number(tests['pbo_excess'])}. Lower "
            "costs alone can keep a cell ahead there."
        )
    return sentences


def tiles(summary: Figures) -> Iterator[Tile]:
    if summary.values["pbo"] is not None:
        yield Tile("Overfitting", summary.cell("pbo", units.RATIO), ["0.50 by chance"])
    for key, rival in (("p_best", "average picker"), ("p_best_excess", "benchmark")):
        if summary.values[key] is not None:
            yield Tile(
                "p, best cell", summary.cell(key, units.PROBABILITY), [f"against the {rival}"]
            )
            return
