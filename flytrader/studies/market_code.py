"""The user's functions of the market: inputs and cost models. A market keeps their answers."""

from dataclasses import replace
from typing import Any

from flytrader.brains.settings import Settings
from flytrader.data.market import Market


def cost_models(settings: Settings) -> dict[str, Any]:
    """By dotted key."""
    return {f"costs.{name}": cost for name, cost in vars(settings.costs).items() if callable(cost)}


def market_for(market: Market, inputs: object, *settings: Settings) -> Market:
    """For a new study. What they read may have changed since the last, so it gets its own copy."""
    return replace(market) if inputs or any(map(cost_models, settings)) else market
