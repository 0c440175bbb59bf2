"""Each stock's currency. It is stated, or else USD where nothing speaks against that."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from flytrader.core.errors import DataError, some
from flytrader.data.market import HUNDREDTHS, Finding

# Yahoo's exchange suffixes, with some of Stooq's and Reuters'. Share classes (BRK.B) are not here.
_FOREIGN_SUFFIXES = (
    "T L V F S AS AT AX BA BD BE BK BO BR CA CL CN CO CR DE DU HA HE HK HM HN IC IL IR IS JK JO JP "
    "KL KQ KS KW LS MC ME MI MU MX NE NS NZ OL PA PR PS QA RG RO SA SG SH SI SN SR SS ST SW SZ TA "
    "TL TO TW TWO UK VI VN VS VX WA"
)
_FOREIGN = re.compile(rf".\.(?:{_FOREIGN_SUFFIXES.replace(' ', '|')})$", re.I | re.MULTILINE)
_EAST_ASIAN = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
_SPELLINGS = {code: code for code in HUNDREDTHS} | {"GBX": "GBp", "ZAC": "ZAc"}
_DOLLARS = frozenset({"$", "US$", "USD"})
_REMEDY = 'Give --currency CODE, or write currency = "CODE" in market.toml.'


def currency_code(text: Any, place: str = "The currency") -> str:
    """Three capitals, or GBp or ZAc."""
    code = str(text).strip()
    if not re.fullmatch("[A-Za-z]{3}", code):
        raise DataError(f"{place}: {code[:40]!r} is not a currency code such as USD, JPY or GBp.")
    return _SPELLINGS.get(code) or _SPELLINGS.get(code.upper(), code.upper())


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
    shown = some(sorted(set(signs) - _DOLLARS))
    if not unstated:
        if shown and set(currencies) == {"USD"}:
            detail = f"{origin} shows {shown}, but its prices are read as USD, as stated."
            return currencies, [Finding("doubtful_currency", detail)]
        return currencies, []
    if shown:
        raise DataError(f"{origin} states no currency, and shows {shown}, not USD. {_REMEDY}")
    if foreign := [ticker for ticker in unstated if "." in ticker and _FOREIGN.search(ticker)]:
        raise DataError(
            f"{origin} states no currency, and has tickers of exchanges outside the US: "
            f"{some(foreign, 3)}. {_REMEDY}"
        )
    if asian := [header for header in headers if _EAST_ASIAN.search(header)]:
        raise DataError(
            f"{origin} states no currency, and headers such as {asian[0]} suggest that it is not "
            f"USD. {_REMEDY}"
        )
    whose = "" if len(unstated) == len(tickers) else f" for {some(unstated)}"
    detail = f"No currency is stated{whose}, so USD was assumed. {_REMEDY}"
    return currencies, [Finding("assumed_currency", detail)]
