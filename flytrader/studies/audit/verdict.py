"""An audit's answer to whether a strategy looks ahead, in plain sentences."""

from collections.abc import Sequence

from flytrader.core.errors import some
from flytrader.core.settings.rules import Rules
from flytrader.reports.measures.foresight_limits import FEWEST_DECISIONS, Foresight, days_text
from flytrader.studies.audit.look_ahead import Findings

BRAIN, RULES = "brain", "rules"
_HINDSIGHT = {
    "next_day_fills": "orders fill at the close that they were decided on",
    "dated_spreads": "each stock has one spread, taken from the whole sample",
    "rolling_calendar": "trading days are judged against stocks that list later",
    "lagged_clock": "a decision sees that date's benchmark and FX, which may be struck later",
    "raw_turnover": "value traded uses the last exchange rate and later dividends",
    "causal_scaling": "paper trading scales market inputs with data up to the start",
}
_ALTERED = {"cut": "cut", "replace": "replaced"}


def hindsight_of(rules: Rules) -> list[str]:
    """The ways in which these rules themselves use later data."""
    return [way for switch, way in _HINDSIGHT.items() if not getattr(rules, switch)]


def headline(found: Findings, foresight: Sequence[Foresight]) -> str:
    if guilty := [name for name in found.leaks if name != RULES]:
        causes = [name for name in guilty if name != BRAIN] or guilty
        return f"It looks ahead: later data changes the past of the {some(causes)}."
    if any(horizon.suspect for horizon in foresight):
        return "Suspected leak: its weights line up with the following returns too well."
    if found.leaks:
        return "The rules look ahead. No look-ahead was found in the strategy itself."
    if unjudged := [*found.erratic, *found.failures]:
        return f"Not settled: reruns could not judge the {some(unjudged)}."
    if found.cuts:
        return "No look-ahead was found."
    if max(horizon.decisions for horizon in foresight) < FEWEST_DECISIONS:
        return "Not settled: nothing could be rerun, and the run is too short for foresight."
    return "No sign of look-ahead, by foresight alone: nothing could be rerun."


def look_ahead_sentences(
    found: Findings, foresight: Sequence[Foresight], rules: Rules
) -> list[str]:
    sentences = [
        f"The {name}: with the data after {cut.date} {_ALTERED[cut.method]}, "
        f"{cut.first_difference} changes."
        for name, cut in found.leaks.items()
    ]
    if any(name not in (BRAIN, RULES) for name in found.leaks):
        sentences.append(
            "Look for a negative shift, a centred window, a backward fill, or a mean, deviation "
            "or fit over the whole sample."
        )
    sentences += [
        f"The {name} is not repeatable: {difference} differs between two runs on the same data. "
        "That is no look-ahead, but it hides any. Seed its random numbers, and keep nothing from "
        "one run to the next."
        for name, difference in found.erratic.items()
    ]
    sentences += [
        f"The {name} failed on altered data. {error}" for name, error in found.failures.items()
    ]
    if found.cuts and all(cut.identical for cut in found.cuts):
        days = len({cut.date for cut in found.cuts})
        sentences.append(
            f"At {days} decision day{'s' * (days > 1)}, all later data was cut, and then replaced. "
            "Every score, target, fill and equity value up to that day stayed the same."
        )
    if ways := hindsight_of(rules):
        sentences.append(
            f"The {rules.label} rules use hindsight, not all of which a rerun can show: "
            f"{'; '.join(ways)}. So a brain is judged under the realistic rules."
        )
    return [*sentences, _foresight_sentence(foresight)]


def _foresight_sentence(foresight: Sequence[Foresight]) -> str:
    if suspect := [horizon for horizon in foresight if horizon.suspect]:
        worst = max(suspect, key=lambda horizon: horizon.mean)
        return (
            f"Its foresight over {days_text(worst.days)} is {worst.mean:.2f}, "
            f"where honest strategies stay under {worst.limit}. Check that each weight, score "
            "and feature is dated on the day when it became known."
        )
    if (decisions := max(horizon.decisions for horizon in foresight)) < FEWEST_DECISIONS:
        return (
            f"Foresight needs {FEWEST_DECISIONS} decisions, and could be measured at {decisions}."
        )
    return "Its foresight is nowhere clearly above the limit for honest strategies."
