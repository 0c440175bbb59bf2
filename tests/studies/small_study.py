"""A study small enough to run many times."""

from dataclasses import replace
from functools import cache

import numpy as np

import flytrader as ft
from flytrader.data.loading.save import save_market
from flytrader.data.parts import PRICE_FIELDS

SMALL = {"school.rounds": 1, "brain.cells": 200, "brain.active": 10, "luck.draws": 0}
FIXED = SMALL | {"brain.short_threshold": 1.5}


@cache
def market(start="2020-01-01", end="2024-12-31"):
    return ft.simulated_market(stocks=80, start=start, end=end)


def saved(market, folder):
    folder.mkdir()
    save_market(market, folder)
    return folder


def sets(settings):
    """The settings as options of the command line."""
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def scaled(market, factors):
    """The market with every price and volume multiplied by a table of days by stocks."""
    present = (name for name in PRICE_FIELDS if getattr(market, name) is not None)
    return replace(market, **{name: getattr(market, name) * factors for name in present})


def with_one_price_edited(market, day, ticker):
    factors = np.ones(market.close.shape)
    factors[market.dates.searchsorted(np.datetime64(day, "D")), market.column_of[ticker]] = 1.02
    return scaled(market, factors)
