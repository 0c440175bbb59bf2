"""A summary's figures in plain sentences, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any

from flytrader.reports.earnings import earnings_over

SIGNIFICANT = 0.05
FEWEST_TESTED_PERIODS = 20  # on fewer, Newey-West and the bootstrap are far too confident


def percent(value: float | None, signed: bool = True, digits: int = 1) -> str:
    if value is None or value != value:
        return "n/a"
    return f"{value:{'+' if signed else ''},.{digits}%}"


def number(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None or value != value else f"{value:,.{digits}f}"


def dollars(value: float) -> str:
    return f"{'-' if round(value) < 0 else ''}${abs(value):,.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def leak_warning(summary: Mapping[str, Any]) -> str | None:
    if not summary["suspected_leak"]:
        return None
    one_day, five_days = number(summary["foresight_1_day"]), number(summary["foresight_5_days"])
    return (
        "Suspected leak: these weights line up with the following returns too well (foresight "
        f"{one_day} over one day and {five_days} "
        "over five; honest strategies stay under 0.15). They were probably made from later "
        "prices. Do not believe this result until their dates are checked."
    )


def headline(summary: Mapping[str, Any], benchmark: str) -> str:
    """The return against the benchmark. Under a year it is not annualised."""
    key, _, period = earnings_over([summary["years"]])
    own, other = summary[key], summary[f"benchmark_{key}"]
    return (
        f"It returned {percent(own)} {period} in USD after costs, against {percent(other)} for "
        f"the benchmark ({benchmark})."
    )


def luck_sentences(summary: Mapping[str, Any], draws: int) -> list[str]:
    if not draws:
        return ["Luck was not tested (luck.draws = 0)."]
    sentences = [_picks(summary["p_selection"], summary["p_selection_matched"], summary["pickers"])]
    if (p := summary["p_timing"]) is not None:
        meaning = "better than chance" if p < SIGNIFICANT else "no better than luck allows"
        sentences.append(f"Its timing of short weeks was {meaning} ({p_value(p)}).")
    if summary["weeks"] < FEWEST_TESTED_PERIODS:
        sentences.append(
            "There are too few decisions to test its lead over the benchmark; that takes "
            f"{FEWEST_TESTED_PERIODS}."
        )
    elif summary["annual_return_low"] is not None:
        p = summary["p_excess"]
        lead = "beat" if p < SIGNIFICANT else "cannot be said to beat"
        sentences.append(
            f"It {lead} the benchmark ({p_value(p)}). With other luck its annual return could "
            f"have been from {percent(summary['annual_return_low'])} to "
            f"{percent(summary['annual_return_high'])} (95%)."
        )
    return sentences


def _picks(p: float | None, matched: float | None, draws: int) -> str:
    if p is None or matched is None:
        return "Random pickers do not apply: it never chose some stocks over others."
    share = max(p * (draws + 1) - 1, 0) / draws
    compared = (
        f"{percent(share, False, 1 if share < 0.1 else 0)} of {draws:,} random pickers did as well "
        f"({p_value(p)}; {p_value(matched)} against pickers matched on volatility and cost)."
    )
    if p >= SIGNIFICANT:
        return f"Luck can explain its picks: {compared}"
    if matched >= SIGNIFICANT:
        return f"A tilt in volatility or trading cost can explain its picks: {compared}"
    return f"Luck is unlikely to explain its picks, if this was your only try: {compared}"
