"""What the running state of an older format lacks."""

import numpy as np

from flytrader.core.arrays import Floats, State, under
from flytrader.engine.corrections import by_stock, fills_of, prices_of, units_of
from flytrader.engine.ledger.arrays import WRITE_OFF
from flytrader.engine.ledger.ledger import Placement
from flytrader.engine.portfolio.portfolio import BOOK_DRIFT
from flytrader.engine.record import Record
from flytrader.engine.spells import fills_among, unit_prices

_CLOSED = 0.2  # of the last sale, left over from dividends or from prices that were revised


def with_drifts(state: State, record: Record) -> State:
    """Before format 3, one drift served a whole run."""
    if "plan.drifts" in state:
        return state
    if (drift := record.settings.book.drift) is None:
        drift = 0.0 if record.timeline is None else BOOK_DRIFT
    slots, entries = len(state["slots.stock"]), len(state["plan.weights"])
    return state | {"slots.drift": np.full(slots, drift), "plan.drifts": np.full(entries, drift)}


def find_entries(record: Record) -> None:
    """Give each restored slot the day and the mean price of its entry, from its fills."""
    ledger, keeps_positions = record.ledger, record.ledger.tape.terms.keeps_positions
    fills = ledger.entries[fills_among(ledger.entries)]
    for slot in ledger.slots:
        if not len(own := fills[fills["stock"] == slot["stock"]]):
            continue
        # A ledger of weights journals only the joining.
        turns = np.flatnonzero(own["held"] * np.append(0, own["held"][:-1]) <= 0)
        own = own[turns[-1] :]
        slot["entry_day"], slot["entry_price"] = own["row"][0], slot["price"]
        for place, price in enumerate(prices_of(record, own)[0] if keeps_positions else ()):
            value, held = own[["value", "held"]][place]
            if value * held > 0 and price > 0:
                slot["entry_price"] += (price - slot["entry_price"]) * (
                    value / held if place else 1
                )


def positions_from_trades(state: State, record: Record, where: Placement) -> Floats:
    """Each journal entry's `held`, from the stock's trades and the newer market's prices.

    Where that has none, the prices of the trades serve. The last sale of a dropped stock closes it.
    """
    entries = under("entries", state)
    held, fills = np.zeros(len(entries["row"])), fills_among(entries)
    if not record.ledger.tape.terms.keeps_positions:
        return held
    rows, columns = entries["row"][fills] + where.first, where.columns[entries["stock"][fills]]
    prices = unit_prices(record, rows, columns, where.first + len(state["calendar"]) - 1)
    prices[np.isnan(record.panel.close[rows, columns])] = np.nan
    starts, planned = state["plan.starts"], state["plan.stocks"][0]
    latest: dict[int, tuple[float, float, float]] = {}
    for place, price in zip(fills, prices, strict=True):
        stock, week, value = (entries[name][place] for name in ("stock", "week", "value"))
        quoted = value / entries["shares"][place]
        before, then, quoted_then = latest.get(stock, (0.0, 1.0, 1.0))
        growth = price / then if price / then > 0 else quoted / quoted_then
        now = np.nan_to_num(before * growth) + value
        dropped = stock not in planned[starts[week] : starts[week + 1]]
        spent = now * np.sign(value) > -_CLOSED * abs(value)
        held[place] = 0.0 if entries["kind"][place] == WRITE_OFF or (dropped and spent) else now
        latest[stock] = held[place], price, quoted or np.nan
    return held


@np.errstate(divide="ignore", invalid="ignore")
def units_beyond_trades(record: Record) -> Floats:
    """As `missing_units`, without stored prices: what a stock's fills now buy, less the held."""
    fills = fills_of(record)
    units = units_of(record, fills, prices_of(record, fills)[0])
    lasts = np.flatnonzero(np.diff(fills["stock"], append=-1))
    firsts = np.append(0, lasts[:-1] + 1)
    held = by_stock(record, record.ledger.slots["units"], 0)[fills["stock"][lasts]]
    lacking, missing = np.add.reduceat(units, firsts) - held, np.zeros(len(fills))
    notable = np.abs(lacking) > _CLOSED * np.maximum.reduceat(np.abs(units), firsts)
    missing[lasts] = np.where(notable, lacking, 0.0)
    return missing
