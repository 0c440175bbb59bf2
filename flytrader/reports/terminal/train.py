"""A training run as text."""

from collections.abc import Mapping
from typing import Any

from flytrader.reports.pages import verdict
from flytrader.reports.pages.verdict import number, percent
from flytrader.reports.render.text import bullets, hanging, page, table

CLAIMS = {
    "excess": "Beats the benchmark",
    "selection": "Picks beat chance",
    "selection_matched": "Picks beat matched stocks",
    "timing": "Timing beats shifted timing",
    "no_news": "News helps",
    "no_school": "School helps",
    "no_love": "Love helps",
    "never_short": "Shorting helps",
}


def _stages(stages: Mapping[str, Mapping[str, Any]]) -> list[str]:
    head = ("Stage", "From", "To", "Weeks", "A year", "Benchmark", "Sharpe", "Drawdown", "Short")
    rows = (
        (
            name,
            stage["start"],
            stage["end"],
            f"{stage['weeks']:,}",
            percent(stage["annual_return"]),
            percent(stage["benchmark_annual_return"]),
            number(stage["sharpe"]),
            percent(stage["max_drawdown"], signed=False),
            percent(stage["share_short"], False, 0),
        )
        for name, stage in stages.items()
    )
    return table([head, *rows], text_columns=3)


def _threshold(threshold: Mapping[str, Any], market_brain: str) -> list[str]:
    if tried := threshold["validation_t"]:
        scores = ", ".join(f"t = {number(t)} at {theta}" for theta, t in tried.items())
        how = f"was chosen on validation ({scores}) before any test day was read"
    elif threshold["fixed"]:
        how = "was fixed by brain.short_threshold"
    else:
        how = "is the default: validation had nothing to choose"
    sentence = f"The shorting threshold, {threshold['chosen']:g}, {how}."
    return [hanging("", sentence)] if market_brain == "fly" else []


def _learning(changes: Mapping[str, Mapping[str, float | None]]) -> list[str]:
    if all(change is None for brains in changes.values() for change in brains.values()):
        return []
    rows = (
        (stage, *(number(change, 4) for change in brains.values()))
        for stage, brains in changes.items()
    )
    return table([("Mean change of a synapse", "Stock brain", "Market brain"), *rows])


def _ablations(ablations: Mapping[str, Mapping[str, float | None]]) -> list[str]:
    rows = [
        (
            name.replace("_", " "),
            percent(figures["annual_return"]),
            number(figures["sharpe"]),
            percent(figures["full_minus_this"]),
        )
        for name, figures in ablations.items()
    ]
    return table([("Ablation", "A year", "Sharpe", "Full minus this"), *rows]) if rows else []


def _holm(tests: Mapping[str, Mapping[str, float]]) -> list[str]:
    rows = [
        (CLAIMS[name], number(test["p"], 3), number(test["p_holm"], 3))
        for name, test in tests.items()
    ]
    left = sum(test["p_holm"] < verdict.SIGNIFICANT for test in tests.values())
    meaning = f"Holm's correction allows for making several tests. Significant after it: {left}."
    return [*table([("Claim", "p", "After Holm"), *rows]), f"  {meaning}"] if len(rows) > 1 else []


def _published(document: Mapping[str, Any]) -> list[str]:
    def subjects(held: bool | None) -> str:
        checks = (check for check in document["published_checks"] if check["held"] is held)
        return " and ".join(dict.fromkeys(check["name"].split(":")[0].lower() for check in checks))

    state = {
        True: "true. Every check against the published figures held.",
        False: f"false, since this run's {subjects(False)} did not match.",
        None: f"null, since the {subjects(None)} could not be compared.",
    }[reproduces := document["reproduces_published_result"]]
    note = "" if reproduces else f" {document['published_note']}"
    return [hanging("", f"reproduces_published_result: {state}{note}")]


def training_text(document: Mapping[str, Any]) -> str:
    summary, request = document["summary"], document["request"]
    title = f"{request['brain']} on {document['market']['name']}, {document['rules']} rules"
    stage = "the blind test" if summary["stage"] == "test" else f"{summary['stage']} (not blind)"
    warning = verdict.leak_warning(summary)
    judged = verdict.stored_verdict(document)
    return page(
        [hanging("!! ", warning)] if warning else [],
        [title, f"In {stage}, {summary['start']} to {summary['end']}"],
        [hanging("", sentence) for sentence in judged.answer],
        _stages(document["stages"]),
        _threshold(document["threshold"], request["market_brain"]),
        _learning(document["weight_change"]),
        _ablations(document["ablations"]),
        bullets(f"Skill or luck, in {stage}", judged.reasons),
        _holm(document["holm"]),
        _published(document),
        bullets("What limits this result", document["limits"]),
    )
