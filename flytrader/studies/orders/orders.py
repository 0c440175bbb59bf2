"""`orders`: what to buy and sell next, given what is really held."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flytrader.brains.settings import Settings
from flytrader.core.errors import DataError, SettingsError
from flytrader.core.keywords import spelled_out
from flytrader.core.settings.general import NEVER
from flytrader.core.text import plain
from flytrader.data.loading.holdings import Holdings, read_holdings
from flytrader.data.panel.panel import panel_of
from flytrader.engine.ledger.arrays import IDLE
from flytrader.engine.portfolio.portfolio import DIRECTION_NAMES
from flytrader.engine.record import Record
from flytrader.reports.measures.orders import orders_table, positions_table
from flytrader.reports.render import units
from flytrader.reports.run_folder import DOCUMENT, Rows, Run
from flytrader.studies.configure import changed
from flytrader.studies.orders import doubts, remarks
from flytrader.studies.orders.account import Valued, cash_of
from flytrader.studies.orders.decision import decide
from flytrader.studies.run.choices import BacktestChoices, keys_of, table_options
from flytrader.studies.run.date_range import last_row
from flytrader.studies.run.job import Job
from flytrader.studies.run.stages import one_stage
from flytrader.studies.study import Study, provenance
from flytrader.studies.update.past import JoinedPast
from flytrader.studies.update.update import continued_job


@spelled_out
def orders(
    market: Any = None,
    holdings: Any = None,
    cash: Any = None,
    *,
    run: str | Path | Study | None = None,
    **choices: Unpack[BacktestChoices],
) -> "Orders":
    """Decide on the last day of `market`, or on `end`, for an account at a broker.

    `holdings` is a file or a DataFrame of tickers and shares, or a dict or Series of shares by
    ticker; without it, this is a first purchase. `cash` is in the account's currency. The strategy
    is given as to `backtest`, or is that of `run`, a run folder or a `Result`. Orders are in whole
    shares unless ledger.lot is set. Nothing is written until `Orders.save`.
    """
    cash, keys = cash_of(cash), keys_of(choices)
    job, past, notes = _job(market, run, choices, keys)
    if not job.settings.rules.positions_ledger:
        raise SettingsError(
            "The published rules count no shares, so they cannot size orders for real holdings. "
            "Give a strategy, or a --run, under the realistic rules."
        )
    if (account := job.settings.money.account) != "USD" and job.market.assumes_dollars:
        raise DataError(
            f"The account is in {account}, and nothing states the currency of the prices in "
            f"{job.market.name}. Give --currency {account} or --currency USD, whichever they are "
            "in (currency= in Python)."
        )
    panel = past.panel if past else panel_of(job.market, job.settings.rules, job.settings.money)
    if (row := last_row(panel, choices["end"])) < 0:
        raise SettingsError(f"The prices begin on {panel.dates[0]}. Give a later --end.")
    panel.require_cover(row, row)
    held = read_holdings(holdings, panel.market, **table_options(choices))
    valued = Valued(held, cash, panel, row, job.settings.ledger.write_off_days)
    doubts.require_same_shares(valued)
    if not valued.equity > 0:
        raise SettingsError(
            "The holdings that have a price and --cash add up to nothing or less, so there is "
            "nothing to invest. Check both. With shorts, the cash includes what their sale brought."
        )
    settings = _real_terms(job.settings, keys, held, run is not None)
    record = decide(job, past, panel, row, valued, settings)
    alarms = doubts.old_prices(panel.bar_ends[row]) if choices["end"] is None else []
    if "ledger.currency" not in keys:
        alarms += doubts.assumed_currency(panel, run is not None)
    if panel.currencies != (panel.money.account,):
        notes += panel.exchange.notes(panel.dates[row])
    return Orders(job, record, valued, alarms, notes)


def _of_the_broker(key: str, value: Any) -> bool:
    """Whether a setting may differ from a run's, since it only sizes and prices these orders."""
    is_cost = key.startswith("costs.") and key != "costs.min_turnover" and not callable(value)
    return is_cost or key == "ledger.lot"


def _job(
    market: Any, run: str | Path | Study | None, choices: Mapping[str, Any], keys: dict[str, Any]
) -> tuple[Job, JoinedPast | None, list[str]]:
    if run is None:
        if market is None:
            raise SettingsError("Give MARKET, your file or folder of prices; or give --run.")
        if isinstance(market, str | Path) and Path(market, DOCUMENT).is_file():
            raise SettingsError(f"{market} holds a run, not prices. Write --run {market}.")
        job = Job.of(market, one_stage(choices), choices)
        if job.strategy.weights:  # given weights never read the benchmark
            job = replace(job, market=job.market.without_benchmark())
        return job, None, []
    for name in ("start", "checkpoint"):
        if choices[name] is not None:
            raise SettingsError(f"--run brings its own past. Leave out --{name}, or --run.")
    kept = {key: value for key, value in keys.items() if not _of_the_broker(key, value)}
    return continued_job(run, market, choices, kept, compares=False)


def _real_terms(settings: Settings, keys: dict[str, Any], held: Holdings, of_run: bool) -> Settings:
    """Whole shares, unless a lot is set, or both a run and the account deal in fractions."""
    in_fractions = of_run and 2 * np.count_nonzero(held.shares % 1) > len(held.shares)
    terms = {
        "ledger.lot": settings.ledger.lot or int(not in_fractions),
        "rules.whole_lots": True,
        "fills.at": "next_close" if settings.fills_at == "close" else settings.fills.at,
    }
    return changed(settings, terms | {k: v for k, v in keys.items() if _of_the_broker(k, v)})


def _hold_on(job: Job, record: Record, valued: Valued) -> bool:
    """Cancel every order but those for a mix's stocks that are not held. Whether none is left."""
    slots, mix = record.ledger.slots, job.strategy.weights
    wanted = mix.columns[mix.values != 0] if mix and mix.fixed else []
    lacking = np.isin(slots["stock"], np.setdiff1d(wanted, valued.held.columns))
    slots["status"][~lacking], record.ledger.account["rolling"] = IDLE, lacking.any()
    return not lacking.any()


class Orders(Study):
    """`orders` is what to place. `positions` is the account now, and once they have filled."""

    def __init__(
        self, job: Job, record: Record, valued: Valued, alarms: list[str], notes: list[str]
    ) -> None:
        self.market, self.settings, self._request = job.market, record.settings, job.request
        buys_once = self.settings.schedule.every == NEVER and not valued.is_empty
        self._holds_on = buys_once and _hold_on(job, record, valued)
        if buys_once and not self._holds_on:
            notes = [*notes, "With schedule.every=never, only what you do not hold yet is bought."]
        self.orders = orders_table(record)
        self.positions = positions_table(record, self.orders)
        panel, plan, day = record.panel, record.plan, record.panel.dates[valued.row]
        stocks = np.union1d(valued.held.columns, plan.stocks[0])
        doubts.require_closes_in_bars(panel, valued.row, stocks)
        money = units.money_unit(currency := panel.money.account)
        target_cash = (1 - plan.weights.sum()) * valued.equity
        traded = self.orders[self.orders["shares"].notna()]
        too_small, passed_over = ([], []) if self._holds_on else remarks.dear_lots(record, money)
        self.alarms = [*alarms, *doubts.alarms_of(valued, stocks, target_cash, money)]
        if job.strategy.weights is None:
            self.alarms += remarks.dropped_unpriced(record, valued, self.positions)
        self.alarms += doubts.borrowing(plan.weights) + too_small
        self.alarms += remarks.beyond_cap(record, valued.row, traded, money)
        self.notes = [*valued.held.notes, *notes, *record.notes, *passed_over]
        self.notes += [f.detail for f in job.market.findings if f.kind == "assumed_currency"]
        self.notes += remarks.dates_used(job, record, day)
        bought, sold = (traded["value"][traded["side"] == side].sum() for side in ("buy", "sell"))
        cost = self.orders["cost"].sum()
        self.summary: dict[str, Any] = plain(
            {
                "decided": day,
                "direction": DIRECTION_NAMES[int(record.directions[-1])],
                "fills_at": self.settings.fills_at,
                "currency": currency,
                "lot": self.settings.ledger.lot,
                "equity": valued.equity,
                "cash": valued.cash,
                "bought": bought,
                "sold": sold,
                "cost": cost,
                "cash_after": valued.cash + sold - bought - cost,
                "target_cash": target_cash,
                "basket": plan.basket[-1] * valued.equity,
                "basket_stocks": record.choices(plan.rows).sum(),
                "first_purchase": valued.is_empty,
                "holds_on": self._holds_on,
                "unpriced": [*valued.held.unknown, *valued.unpriced],
                "stale": doubts.stale_prices(panel, valued.row, stocks),
                "alarms": self.alarms,
            }
        )

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"orders": self.orders, "positions": self.positions}

    def _rows(self) -> dict[str, Rows]:
        return {name: Run({}, self._tables).rows(name) for name in self._tables}

    def _contents(self) -> tuple[dict[str, pd.DataFrame], dict[str, bytes]]:
        return self._tables, {}

    @property
    def document(self) -> dict[str, Any]:
        own = {"request": self._request, "summary": self.summary, "limits": self.notes}
        return provenance("orders", self.market, self.settings) | own
