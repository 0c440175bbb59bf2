"""The realistic ledger as docs/reference/ledger.md words it, in plain Python, for given weights."""

from bisect import bisect
from dataclasses import dataclass
from math import copysign, floor, isnan, sqrt

import numpy as np
import pandas as pd

ROUND_OFF = 1e-9


@dataclass
class Order:
    weight: float
    left: float | None = None  # units, once it is sized
    done: float = 0.0
    known: int = 0  # the last close known when it was sized
    lacks_cash: bool = False


class PlainAccount:
    """Holds units, whose price is adj_close. Takes a `rough_market` in USD, and a given spread."""

    def __init__(self, frames, settings):
        self.costs, self.terms, self.at = settings.costs, settings.ledger, settings.fills_at
        self.drift, self.dates = settings.book.drift, frames["close"].index
        close, raw, opens, volume = (
            frames[name].to_numpy() for name in ("adj_close", "close", "open", "volume")
        )
        self.close, self.volume, self.shares_per_unit = close, volume, close / raw
        first = opens * close / raw if self.at == "next_open" else close
        self.fill_price = np.where(volume > 0, first, np.nan)

        returns = pd.DataFrame(np.log(close)).ffill().diff().where(~np.isnan(close))
        turnover = pd.DataFrame(raw * volume)
        traded = turnover.where(turnover > 0)
        self.sigma = returns.rolling(60, 2).std().ffill().fillna(0.02).to_numpy()
        self.median = turnover.rolling(60, 1).median().ffill().fillna(np.inf).to_numpy()
        amihud = (returns.abs() / traded).rolling(60, 1).mean()
        self.amihud = amihud.fillna(0.02 / traded).ffill().fillna(1).to_numpy()

        self.cash, self.units = self.terms.capital, dict.fromkeys(range(close.shape[1]), 0.0)
        self.last_price, self.last_traded = dict(self.units), dict(self.units)
        self.orders, self.written_off, self.fills, self.shares = {}, {}, [], {}
        self.asked, self.credit, self.levered, self.fresh = 0.0, 0.0, False, False

    def follow(self, targets):
        """`targets` is {day: weights}. Returns the equity at each close after the first."""
        equity = []
        for day in range(min(targets), len(self.close)):
            self.day, self.known = day, day - (self.at != "close")
            if day > min(targets):
                self.pay_overnight()
            self.pay_dividends()
            self.resume()
            if day in targets and self.at == "close":
                self.orders = {}
                self.value_at_close()
                if self.equity(self.last_price) > 0:
                    self.decide(targets[day])
            self.trade()
            self.value_at_close()
            equity.append(max(self.equity(self.last_price), 0))
            if not equity[-1]:
                break
            if day in targets and self.at != "close":
                self.decide(targets[day])
        return equity[1:]

    def decide(self, weights):
        longs = sum(weight for weight in weights if weight > 0)
        self.asked, self.fresh = longs - 1 if longs > 1 + ROUND_OFF else 0.0, True
        self.orders = {
            stock: Order(weight)
            for stock, weight in enumerate(weights)
            if weight or self.units[stock]
        }

    def equity(self, prices):
        return self.cash + sum(units * prices[stock] for stock, units in self.units.items())

    def shorts(self, prices):
        return sum(max(-units, 0) * prices[stock] for stock, units in self.units.items())

    def loan(self, prices):
        return max(self.shorts(prices) - self.cash, 0)

    def pay_overnight(self):
        days = (self.dates[self.day] - self.dates[self.day - 1]).days
        yearly = self.cash * (self.terms.cash_rate or 0)
        yearly -= self.loan(self.last_price) * self.costs.margin * self.levered
        yearly -= self.shorts(self.last_price) * self.costs.borrow
        self.cash += yearly * days / 365

    def after_costs(self, equity):
        left = equity
        for _ in range(32):
            costs = 0
            for stock, order in self.orders.items():
                priced = not isnan(self.fill_price[self.day, stock])
                if priced and order.left is None and (units := self.size(stock, left)):
                    order.known = self.known
                    costs += sum(self.outlay(stock, units, True)) - units * self.price[stock]
            left = max(equity - costs, 0)
        return left

    def pay_dividends(self):
        """The rough markets have no splits, and adjust at the close before the ex-day."""
        for stock, units in self.units.items():
            if self.terms.lot and units and not isnan(self.close[self.day, stock]):
                kept = self.shares[stock] / self.shares_per_unit[self.day, stock]
                if abs(kept / units - 1) > 1e-4:
                    self.cash += (units - kept) * self.last_price[stock]
                    self.units[stock], order = kept, self.orders.get(stock)
                    if order and order.left is not None:
                        order.left = -kept if order.left == -units else order.left * kept / units

    def resume(self):
        for stock, (day, units, last, received) in list(self.written_off.items()):
            price = self.fill_price[self.day, stock]
            if not isnan(price):
                del self.written_off[stock]
                if self.day - day <= self.terms.resume_days and 1 / 8 < price / last < 8:
                    self.cash += units * price - received

    def value_at_close(self):
        for stock, units in self.units.items():
            if not isnan(self.close[self.day, stock]):
                self.last_price[stock] = self.close[self.day, stock]
            if not isnan(self.fill_price[self.day, stock]):
                self.last_traded[stock] = self.day
            if units and self.day - self.last_traded[stock] >= self.terms.write_off_days:
                received = units * self.last_price[stock] * (1 + self.terms.delisting_return)
                self.written_off[stock] = self.day, units, self.last_price[stock], received
                self.cash += received
                self.units[stock] = 0.0
                self.orders.pop(stock, None)

    def trade(self):
        today = self.fill_price[self.day]
        self.price = [self.last_price[s] if isnan(p) else p for s, p in enumerate(today)]
        equity, self.room = max(self.equity(self.price), 0), {}
        self.sold = self.sale_waits = False
        if not (self.fresh or self.orders):
            return
        if self.levered or self.asked:
            equity = self.after_costs(equity)
        if self.fresh:
            self.credit, self.fresh = self.asked * equity, False
        for stock, order in list(self.orders.items()):
            order.lacks_cash &= not isnan(today[stock])
            if isnan(today[stock]) and self.units[stock] <= 0:
                continue
            left = self.size(stock, equity) if order.left is None else order.left
            if not isnan(today[stock]) and not left:
                del self.orders[stock]
            elif isnan(today[stock]) or not self.cap(stock):
                self.sale_waits |= self.units[stock] > 0 > left
            else:
                self.room[stock] = self.cap(stock)
                if order.left is None:
                    order.left, order.known = left, self.known
        self.sell([stock for stock in self.room if self.orders[stock].left < 0])
        self.buy(covering=True)
        self.buy(covering=False)
        self.levered = self.asked > 0 or (
            self.levered and self.loan(self.price) > ROUND_OFF * equity
        )

    def size(self, stock, equity):
        held, target = self.units[stock], self.orders[stock].weight * equity / self.price[stock]
        kept = held * target > 0 and abs(target - held) <= max(self.drift, ROUND_OFF) * abs(target)
        return 0.0 if kept else target - held

    def cap(self, stock):
        """In units."""
        if self.costs.max_participation is None:
            return np.inf
        usual = self.costs.max_participation * self.median[self.known, stock] / self.price[stock]
        shares = self.costs.max_volume_share * self.volume[self.day, stock]
        return min(usual, shares / self.shares_per_unit[self.day, stock])

    def in_lots(self, stock, units):
        if not self.terms.lot or units == -self.units[stock]:
            return units
        lot = self.terms.lot / self.shares_per_unit[self.day, stock]
        return copysign(floor(abs(units) / lot + ROUND_OFF) * lot, units)

    def outlay(self, stock, units, last):
        """What a fill takes from cash before commission, and the commission."""
        costs, order, price = self.costs, self.orders[stock], self.price[stock]
        size = abs(units) * price
        if costs.impact is None:
            whole, then = (order.done + abs(units if last else order.left)) * price, order.known
            with np.errstate(divide="ignore"):
                share = whole / self.median[then, stock]
            root = costs.square_root * self.sigma[then, stock] * sqrt(share)
            impact = max(self.amihud[then, stock] * whole, root)
        else:
            impact = costs.impact * size / 10_000
        tax = costs.sell_tax * max(min(-units, self.units[stock]), 0) * price
        tax += costs.buy_tax * size * (units > 0)
        moved = size * (costs.half_spread + min(impact, costs.max_impact))
        commission = max(costs.commission * size, costs.min_commission)
        return units * price + moved + tax, commission, costs.fixed_fee * (order.done == 0)

    def fill(self, stock, units, last):
        order = self.orders[stock]
        if abs(self.units[stock] + units) <= ROUND_OFF * abs(units):
            units = -self.units[stock]
        self.cash -= sum(self.outlay(stock, units, last))
        self.units[stock] += units
        self.shares[stock] = round(self.units[stock] * self.shares_per_unit[self.day, stock])
        self.room[stock] -= abs(units)
        order.left, order.done = order.left - units, order.done + abs(units)
        self.sold |= units < 0
        self.fills.append((self.day, stock, units * self.shares_per_unit[self.day, stock]))

    def sell(self, stocks):
        sales = {}
        for stock in stocks:
            left, room = self.orders[stock].left, self.room[stock]
            sales[stock] = self.in_lots(stock, max(left, -room)), -left <= room
        needs = {s: sum(self.outlay(s, *sale)) if sale[0] else 0 for s, sale in sales.items()}
        for dear in (False, True):
            group = [stock for stock in stocks if (needs[stock] > 0) == dear]
            if dear and sum(needs[stock] for stock in group) > self.cash + self.credit:
                break
            for stock in group:
                units, last = sales[stock]
                if units:
                    self.fill(stock, units, last)
                if last:
                    del self.orders[stock]
                else:
                    self.sale_waits |= self.units[stock] > 0

    def buy(self, covering):
        asked = {}
        for stock, order in self.orders.items():
            if stock in self.room and order.left > 0 and (self.units[stock] < 0) == covering:
                if order.lacks_cash and self.sale_waits and not self.sold:
                    continue
                asked[stock] = min(order.left, -self.units[stock]) if covering else order.left
        wanted = {stock: min(units, self.room[stock]) for stock, units in asked.items()}
        last = {s: not self.sale_waits and wanted[s] == self.orders[s].left for s in asked}
        cash = self.cash + self.credit - (0 if covering else self.shorts(self.price))
        scale = self.scale(wanted, last, cash)
        for stock, units in wanted.items():
            order = self.orders[stock]
            if bought := self.in_lots(stock, scale * units):
                self.fill(stock, bought, last[stock])
            order.lacks_cash = scale < 1 - ROUND_OFF
            turns_long = covering and self.units[stock] == 0 and order.left > 0
            if not (turns_long or (self.sale_waits if order.lacks_cash else units < asked[stock])):
                del self.orders[stock]

    def scale_in_lots(self, wanted, last, cash):
        def fits(scale):
            buys = {stock: self.in_lots(stock, scale * units) for stock, units in wanted.items()}
            cost = sum(sum(self.outlay(s, units, last[s])) for s, units in buys.items() if units)
            return cost <= cash * (1 + 1e-13)

        return (bisect(range(2**24 + 1), False, key=lambda n: not fits(n / 2**24)) - 1) / 2**24

    def scale(self, wanted, last, cash):
        scale = 1.0
        if self.terms.lot and cash > ROUND_OFF * self.terms.capital:
            return self.scale_in_lots(wanted, last, cash)
        while cash > ROUND_OFF * self.terms.capital:
            parts = [self.outlay(s, scale * units, last[s]) for s, units in wanted.items() if units]
            cost = sum(map(sum, parts))
            aside = sum(fee * (fee == self.costs.min_commission) + fixed for _, fee, fixed in parts)
            if cost <= cash * (1 + 1e-13):
                return scale
            if aside >= cash:
                break
            scale *= (cash - aside) / (cost - aside)
        return 0.0
