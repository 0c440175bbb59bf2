"""How a figure is written: in a sentence, in a table and on an axis."""

import math
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any, NamedTuple

_MULTIPLES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_TOO_LONG = 1e15


def is_known(value: Any) -> bool:
    return value is not None and math.isfinite(value)


def percent(value: float | None, signed: bool = True, digits: int = 1) -> str:
    if value is None or value != value:
        return "n/a"
    return f"{value:{'+' if signed else ''}z,.{digits}%}"


def number(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None or value != value else f"{value:z,.{digits}f}"


def _symbol(currency: str) -> str:
    """No other sign than the dollar's can be printed in every terminal's encoding."""
    return "$" if currency == "USD" else f"{currency} "


def money(value: float, currency: str, signed: bool = False, digits: int = 0) -> str:
    sign = "-" if round(value, digits) < 0 else "+" * signed
    return f"{sign}{_symbol(currency)}{abs(value):,.{digits}f}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if round(p, 3) < 0.1 else 2}f}"


def _short(value: float) -> str:
    for size, letter in _MULTIPLES:
        if size <= abs(value) < _TOO_LONG:
            return f"{value / size:g}{letter}"
    return f"{value:zg}"


def _short_percent(value: float) -> str:
    return f"{_short(100 * value)}%"


def _short_money(value: float, currency: str) -> str:
    """An axis names its currency, so a tick needs no code."""
    return f"{'-' * (value < 0)}{'$' * (currency == 'USD')}{_short(abs(value))}"


class Unit(NamedTuple):
    write: Callable[[float], str]
    tick: Callable[[float], str] = _short
    plotly_format: str = ""

    def __call__(self, value: Any) -> str:
        if not is_known(value):
            return "n/a"
        return self.write(value) if abs(value) < _TOO_LONG else self.tick(float(f"{value:.3g}"))


def _percentage(signed: bool, digits: int) -> Unit:
    return Unit(partial(percent, signed=signed, digits=digits), _short_percent, "~%")


def money_unit(currency: str) -> Unit:
    write, tick = (partial(each, currency=currency) for each in (money, _short_money))
    return Unit(write, tick, "$,.0f" if currency == "USD" else ",.0f")


RETURN = _percentage(True, 1)
SMALL_RETURN = _percentage(True, 2)
SHARE = _percentage(False, 1)
SMALL_SHARE = _percentage(False, 3)
RATIO = Unit(number)
COUNT = Unit(partial(number, digits=0))
CORRELATION = Unit("{:+z.3f}".format)
PROBABILITY = Unit(lambda p: "< 0.001" if p < 0.001 else number(p, 3))
GENERAL = Unit("{:z,.4g}".format)
GROWTH = Unit("×{:z,.2f}".format, lambda value: f"×{_short(value)}")


def as_text(value: Any) -> str:
    """A setting of any type, the same whether it is in memory or read back from a file."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:z,.12g}" if math.isfinite(value) else "none"
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, list | tuple):
        return ", ".join(map(as_text, value)) or "none"
    return "none" if value in (None, "") else str(value)


def in_words(name: str) -> str:
    return name.replace("_", " ").capitalize()
