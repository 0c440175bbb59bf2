"""A cost setting: one number, a table by ticker, or the user's own model."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import PlainSerializer, PlainValidator

from flytrader.core.text import spelled_number

Charge = float | Mapping[str, float] | Callable[..., Any]

OTHER_TICKERS = "*"
MODEL_MARK = "<model "


def charge_up_to(most: float) -> PlainValidator:
    """Accept a number, or a mapping or Series of numbers, from 0 to `most`; or a callable."""

    def number(value: Any) -> float:
        if isinstance(value, str) and value.startswith(MODEL_MARK):
            raise ValueError("a stored run cannot load code, so give that cost model again")
        try:
            parsed = float(spelled_number(value) if isinstance(value, str) else value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                "give a number without thousands marks, a table by ticker or a function"
            ) from None
        if isinstance(value, bool) or not 0 <= parsed <= most:
            raise ValueError(f"{value} is implausible; give a number from 0 to {most:g}")
        return parsed

    def validate(value: Any) -> Charge | None:
        if value is None or callable(value):
            return value  # type: ignore[no-any-return]
        if hasattr(value, "items"):
            return {str(ticker): number(rate) for ticker, rate in value.items()}
        return number(value)

    return PlainValidator(validate)


def _stored(value: Any) -> Any:
    if callable(value):
        return f"{MODEL_MARK}{getattr(value, '__name__', type(value).__name__)}>"
    return value


STORED_BY_NAME = PlainSerializer(_stored, when_used="json")
