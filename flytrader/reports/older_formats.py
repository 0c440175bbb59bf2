"""Gives the `run.json` of an older format the entries that this one has."""

from typing import Any

from flytrader.brains.companions.patterns.settings import PatternSettings
from flytrader.brains.settings import EARLIER_BRAIN_SETTINGS
from flytrader.core.settings.general import BookSettings, Costs
from flytrader.core.settings.optimal import OptimalSettings
from flytrader.reports.measures.statistics import FEWEST_TESTED_PERIODS

_LATER_SWITCHES = (
    *("paired_test", "small_samples", "fair_ties", "broad_start", "true_returns", "infer_splits"),
    *("monthly_benchmark", "own_calendars", "invariant_spreads"),
)
# Format 1 knew none of these settings, and ran as it does now with these values.
LATER_SETTINGS: dict[str, Any] = {
    **{f"rules.{switch}": False for switch in _LATER_SWITCHES},
    "costs.square_root": 0.0,
    "costs.max_volume_share": None,
    "ledger.resume_days": 0,
}
_PORTFOLIO_SWITCHES = ("market_rates", "obeyed_size", "neutral_currency", "whole_lots")
_LATER_FIGURES = (
    "annual_lead",
    "annual_lead_matched",
    "foresight_21_days",
    "foresight_63_days",
    "foresight_252_days",
    "outside_membership",
    "total_return_without_doubtful",
    "annual_return_without_doubtful",
)
_AGAINST_BENCHMARK = (
    *("beta", "alpha", "alpha_t", "tracking_error", "information_ratio", "cash_share"),
)
_OLD_SWEEP = (
    "An earlier flytrader made this sweep, and both of its tests of the picks are too eager: it "
    "drew pickers, and deflated the Sharpe ratio of the whole return, the market's rise included. "
    "Run it again."
)


def upgrade(document: dict[str, Any]) -> None:
    """`format_version` stays as it was stored."""
    if document["format_version"] < 2:
        _from_format_1(document)
    if document["format_version"] < 3:
        _from_format_2(document)
    if document["format_version"] < 4:
        _from_format_3(document)


def _from_format_3(document: dict[str, Any]) -> None:
    if settings := document.get("settings"):
        settings["rules"] |= {"true_tolls": False, "valued_paper": False}
        for key, value in EARLIER_BRAIN_SETTINGS.items():
            section, _, name = key.partition(".")
            settings[section].setdefault(name, value)


def _from_format_2(document: dict[str, Any]) -> None:
    request = document.get("request", {})
    if "market_brain" in request:
        request["portfolio"] = "book"
    if settings := document.get("settings"):
        settings["patterns"] = PatternSettings().model_dump()
        settings["rules"] |= dict.fromkeys(_PORTFOLIO_SWITCHES, False)
        settings["rules"]["checked_currencies"] = False
        settings["ledger"]["currency"] = "USD"
        settings["costs"]["margin"] = Costs().margin if settings["costs"]["borrow"] else 0.0
        settings["costs"] |= {"buy_tax": 0.0, "fixed_fee": 0.0}
        settings["ledger"] |= {"cash_rate": None, "max_leverage": 2.0}
        if request.get("brain") == "weights":  # longs of 1 beside shorts of up to 10
            settings["ledger"]["max_leverage"] = 11.0
        settings["book"] = BookSettings().model_dump() | settings["book"]
        settings["optimal"] = OptimalSettings().model_dump()
        settings["params"] = {}
    if document["kind"] == "sweep":
        tests = ("pbo", "pbo_excess", "p_best", "p_best_matched", "p_best_excess")
        document["summary"] |= dict.fromkeys(tests)
    if document["kind"] in ("backtest", "train"):
        for summary in (document["summary"], *document.get("stages", {}).values()):
            summary |= {"cost_margin": 0.0, "interest": 0.0, "cash_rate": 0.0}
            summary |= dict.fromkeys(_AGAINST_BENCHMARK) | {"currency": "USD"}


def _from_format_1(document: dict[str, Any]) -> None:
    if settings := document.get("settings"):
        for key, value in LATER_SETTINGS.items():
            section, _, name = key.partition(".")
            settings[section][name] = value
        settings["luck"]["seeds"] = 0
        if settings["book"]["size"] == 20:  # the default, which was stored as if it had been set
            settings["book"]["size"] = None
    if document["kind"] == "sweep":
        document["limits"].insert(0, _OLD_SWEEP)
    if document["kind"] in ("backtest", "train"):
        for summary in (document["summary"], *document.get("stages", {}).values()):
            summary |= dict.fromkeys(_LATER_FIGURES) | {"other_seeds": []}
            if summary["weeks"] < FEWEST_TESTED_PERIODS:
                summary |= dict.fromkeys(("p_excess", "annual_return_low", "annual_return_high"))
                if summary is document["summary"]:
                    document.get("holm", {}).pop("excess", None)
    for horizon in document.get("foresight", ()):
        horizon["limit"] = 0.15
