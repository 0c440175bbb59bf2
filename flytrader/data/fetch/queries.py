"""What GDELT is asked: defaults, kept in a file of the market folder that the user can edit."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from flytrader.core.errors import SettingsError
from flytrader.core.files import write_atomically
from flytrader.core.settings.section import Section

QUERIES_FILE = "news_queries.toml"
THE_MARKET = ""  # the subject that is no ticker
GENERAL_QUERY = '("stock market" OR "share prices" OR equities)'
BULLISH = '(rally OR surge OR soar OR rebound OR bullish OR upgrade OR "record high")'
BEARISH = "(plunge OR slump OR tumble OR selloff OR bearish OR downgrade OR crash)"

_TEMPLATE = """\
# Queries for GDELT. Edit them, then run: flytrader fetch --into THIS_FOLDER --news
# Quote phrases. Put brackets around each list of ORs, and nowhere else.
market = '{market}'

# Each is added to the market's query, and to each company's.
bullish = '{bullish}'
bearish = '{bearish}'

# A company's name, or a whole query for it. Each company takes four requests, about 25 s.
[companies]
# "7203.T" = "Toyota Motor"
"""


class Queries(Section):
    market: str = GENERAL_QUERY
    bullish: str = BULLISH
    bearish: str = BEARISH
    companies: Mapping[str, str] = {}


class NewsTopic(NamedTuple):
    """The query behind each count."""

    total: str
    bullish: str
    bearish: str


def read_queries(folder: Path) -> Queries:
    path = folder / QUERIES_FILE
    if not path.exists():
        return Queries()
    try:
        return Queries(**tomllib.loads(path.read_text("utf-8-sig")))
    except ValueError as error:
        raise SettingsError(
            f"{path} cannot be used: {str(error).rstrip('.')}. Mend it, or delete it for defaults."
        ) from None


def offer_queries(folder: Path, market: str) -> None:
    """Write the default queries, unless the folder has its own."""
    if not (folder / QUERIES_FILE).exists():
        text = _TEMPLATE.format(market=market, bullish=BULLISH, bearish=BEARISH)
        write_atomically(folder / QUERIES_FILE, text)


def subjects_of(queries: Queries, companies: Mapping[str, str]) -> dict[str, NewsTopic]:
    named = {**companies, **queries.companies}
    terms = {THE_MARKET: queries.market} | {key: _term(named[key]) for key in sorted(named)}
    return {
        key: NewsTopic(term, f"{term} {queries.bullish}", f"{term} {queries.bearish}")
        for key, term in terms.items()
    }


def _term(name: str) -> str:
    """Several words are one phrase. GDELT refuses a short word in quotes, so one stays bare."""
    name = name.strip()
    is_query = '"' in name or name.startswith("(")
    return name if is_query or name.isalnum() else f'"{name}"'
