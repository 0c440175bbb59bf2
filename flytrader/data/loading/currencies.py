"""Each stock's currency. It is stated, or else USD where nothing speaks against that."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flytrader.core.errors import DataError, some
from flytrader.data.parts import MINOR_UNITS, Finding, whole_currency

# Any suffix is another country's exchange, except share classes (BRK.B), warrants, units and
# preferred shares, and the US venues of Reuters, Stooq and Bloomberg.
_FOREIGN = re.compile(
    r".\.(?!(?:[ABCKNOPUW]|OQ|OB|PK|US|UN|WS|WT|RT|PR[A-Z])$)[A-Z]{1,3}$"
    r"| (?!U[AFNPQRSVW] )[A-Z]{2} Equity$"
    r"|^(?:SH|SZ|BJ|HK|SHSE|SZSE)[.:]?\d{5,6}$|\.(?:XSH[GE]|XBEI)$|^(?:NSE|BSE|TSE|LSE|HKEX):",
    re.IGNORECASE,
)
_AMERICAN = re.compile(r".\.(?:US|[KNOP]|OQ|OB|PK)$| U[AFNPQRSVW] Equity$", re.IGNORECASE)
_EAST_ASIAN = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
_SPELLINGS = {code: code for code in MINOR_UNITS} | {"GBX": "GBp", "ZAC": "ZAc"}
_DOLLARS = frozenset({"$", "U$", "US$", "USD"})
_SIGNS = {"£": "GBP", "p": "GBp", "GBX": "GBp", "€": "EUR", "円": "JPY", "₹": "INR", "₩": "KRW"}
_LONGEST_PLAIN = len("HK00700") - 1
_REMEDY = 'Give --currency CODE, or write currency = "CODE" in market.toml.'


def currency_code(text: Any, place: str = "The currency") -> str:
    """Three capitals, or GBp or ZAc."""
    code = str(text).strip()
    if not re.fullmatch("[A-Za-z]{3}", code):
        raise DataError(f"{place}: {code[:40]!r} is not a currency code such as USD, JPY or GBp.")
    return _SPELLINGS.get(code) or _SPELLINGS.get(code.upper(), code.upper())


def foreign_tickers(tickers: Iterable[str]) -> list[str]:
    """Those whose suffix or prefix names an exchange outside the US."""
    long_or_marked = [t for t in tickers if not t.isalnum() or len(t) > _LONGEST_PLAIN]
    return [*filter(_FOREIGN.search, long_or_marked)]


def foreign_signs(signs: Iterable[str]) -> list[str]:
    return sorted(set(signs) - _DOLLARS)


def _contradicts(sign: str, currencies: set[str]) -> bool:
    code = _SIGNS.get(sign, sign)
    is_code = len(code) == 3 and code.isalpha()
    return code not in currencies if is_code else currencies == {"USD"}


def shown_currency(origin: str, marks: Iterable[str], stated: str | None) -> str | None:
    """A benchmark's whole currency, by its signs or codes and by what is stated, which agree."""
    spelled = {  # a dozen currencies write $
        _SIGNS.get(mark, "USD" if mark in _DOLLARS else mark) for mark in marks if mark != "$"
    }
    codes = {code for code in spelled if re.fullmatch("[A-Z]{2}[A-Za-z]", code)}
    known = sorted({whole_currency(currency_code(code)) for code in (*codes, stated) if code})
    if len(known) > 1:
        raise DataError(
            f"{origin} cannot be in both {known[0]} and {known[1]}. Correct the file, or the "
            "benchmark currency that is given for it."
        )
    if known in ([], ["USD"]) and (foreign := foreign_signs(spelled)):
        raise DataError(
            f"{origin} shows {some(foreign)}, not USD. Give its code, such as JPY, in a currency "
            "column or as the benchmark currency."
        )
    return known[0] if known else None


def settle_currencies(
    origin: str,
    tickers: Sequence[str],
    own: Mapping[str, str],
    stated: str | None,
    signs: Iterable[str] = (),
    headers: Iterable[str] = (),
) -> tuple[tuple[str, ...], list[Finding]]:
    """A ticker's `own` currency comes before the one `stated` for the market."""
    default = "USD" if stated is None else currency_code(stated)
    currencies = tuple(own.get(t, default) for t in tickers) if own else (default,) * len(tickers)
    unstated = [] if stated else [t for t in tickers if t not in own] if own else tickers
    shown = foreign_signs(signs)
    if not unstated:
        if odd := [sign for sign in shown if _contradicts(sign, set(currencies))]:
            read_as = some(sorted(set(currencies)))
            detail = f"{origin} shows {some(odd)}, but its prices are read as {read_as}, as stated."
            return currencies, [Finding("doubtful_currency", detail)]
        return currencies, []
    if shown:
        raise DataError(f"{origin} states no currency, and shows {some(shown)}, not USD. {_REMEDY}")
    if foreign := foreign_tickers(unstated):
        raise DataError(
            f"{origin} states no currency, and has tickers of exchanges outside the US: "
            f"{some(foreign, 3)}. {_REMEDY}"
        )
    if asian := [header for header in headers if _EAST_ASIAN.search(header)]:
        raise DataError(
            f"{origin} states no currency, and headers such as {asian[0]} suggest that it is not "
            f"USD. {_REMEDY}"
        )
    if not (unstated := [t for t in unstated if t.isalnum() or not _AMERICAN.search(t)]):
        return currencies, []
    whose = "" if len(unstated) == len(tickers) else f" for {some(unstated)}"
    detail = f"No currency is stated{whose}, so USD was assumed. {_REMEDY}"
    return currencies, [Finding("assumed_currency", detail)]
