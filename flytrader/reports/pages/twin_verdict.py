"""What a brain's twins say about it, in plain sentences."""

from collections.abc import Sequence
from typing import NamedTuple

from flytrader.reports.render.units import number

ITSELF = "itself"
STANDARD_ERRORS = 2
BEYOND_DOUBT = 3  # standard errors; one useless brain in forty reaches 2
SAME_RANKING = 0.9
OTHER_RANKING = 0.5
MOSTLY_LENGTH = 0.8


class Twin(NamedTuple):
    """Correlations are Spearman's among each week's eligible stocks, averaged over the weeks."""

    twin: str
    annual_return: float
    rank_ic: float  # of its scores with the next period's returns
    rank_ic_error: float
    length_correlation: float  # with the length of each stock's input vector
    score_correlation: float  # with the audited brain's scores
    shortfall: float  # the audited brain's `rank_ic` less this one's, week by week
    shortfall_error: float
    total_return: float


def with_error(mean: float, error: float | None) -> str:
    if error is None or error != error:
        return "n/a"
    digits = 4 if error < 0.0005 else 3
    return f"{mean:+z.{digits}f} ± {error:.{digits}f}"


def twin_sentences(twins: Sequence[Twin]) -> list[str]:
    """The verdict, then its reasons."""
    if not twins:
        return ["Given weights have no scores, so they have no twins."]
    by_name = {twin.twin: twin for twin in twins}
    own, untrained = by_name[ITSELF], by_name.get("untrained")
    if own.rank_ic != own.rank_ic:
        return ["Its scores rank no stocks, or for too few weeks, so there is no choice to judge."]
    skill = with_error(own.rank_ic, own.rank_ic_error)
    predicts = own.rank_ic > STANDARD_ERRORS * own.rank_ic_error
    unchanged = untrained is not None and untrained.score_correlation > SAME_RANKING
    if unchanged:
        verdict = "Its starting weights chose, not what it learned."
    elif not predicts:
        verdict = "Nothing shows that it chooses better than chance."
    elif untrained is not None and not _beats(untrained):
        verdict = "It ranks better than chance, but not clearly better than before it learned."
    elif own.rank_ic < BEYOND_DOUBT * own.rank_ic_error:
        verdict = "It may choose better than chance, but the evidence is weak."
    else:
        verdict = "The brain chose: it ranks better than chance, before costs."
    sentences = [
        f"{verdict} Its rank correlation with the next period's returns is {skill} (one standard "
        "error)."
    ]
    for name, gain in (("untrained", "Learning"), ("frozen", "Learning during the run")):
        if twin := by_name.get(name):
            effect = "adds" if _beats(twin) else "makes no clear gain:"
            likeness = (
                f"whose scores correlate at {number(twin.score_correlation)}"
                if twin.score_correlation == twin.score_correlation
                else "which scores all stocks alike"
            )
            sentences.append(
                f"{gain} {effect} {with_error(twin.shortfall, twin.shortfall_error)} over the "
                f"{name} twin, {likeness}."
            )
    if rewired := by_name.get("rewired"):
        sentences.append(
            f"With other wiring its scores correlate at {number(rewired.score_correlation)}: "
            + (
                "which stocks it holds depends much on the seed."
                if rewired.score_correlation < OTHER_RANKING
                else "the ranking does not come from the wiring's seed alone."
            )
        )
    if abs(own.length_correlation) > MOSTLY_LENGTH:
        sentences.append(
            f"Its scores mostly measure the length of the input vector (correlation "
            f"{number(own.length_correlation)}): how unusual a stock is, not in which direction."
        )
    return sentences


def _beats(twin: Twin) -> bool:
    return twin.shortfall > STANDARD_ERRORS * twin.shortfall_error
