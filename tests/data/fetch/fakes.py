"""Stand-ins for the clock, for the transport under yfinance, and for GDELT."""

import json
import socket
from collections import Counter
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import curl_cffi
import numpy as np
import pandas as pd
import yfinance as yf
from yfinance.data import YfData

from flytrader.data.fetch import clock

SATURDAY = datetime(2024, 3, 9, 12, tzinfo=UTC)
DAYS = pd.bdate_range("2023-12-01", "2024-04-30")
# Currency, zone, and the hours of opening and closing.
TOKYO = ("JPY", "Asia/Tokyo", 9, 15)
LONDON = ("GBp", "Europe/London", 8, 16.5)
NEW_YORK = ("USD", "America/New_York", 9.5, 16)
KUWAIT = ("KWF", "Asia/Kuwait", 9, 12.5)
RATES = {"JPY": 150.0, "GBP": 0.8, "EUR": 0.9, "SEK": 10.8, "DKK": 6.75, "VND": 25_000.0}
RATES |= {"KWD": 0.3}


def chart_error(status, code, description):
    return status, {"chart": {"result": None, "error": {"code": code, "description": description}}}


NOT_FOUND = chart_error(404, "Not Found", "No data found, symbol may be delisted")
TOO_MANY = 429, "Too Many Requests"


class Clock:
    def __init__(self):
        self.time = SATURDAY

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += timedelta(seconds=seconds)


class Listing:
    def __init__(self, closes, venue):
        self.closes, self.venue = closes, venue
        self.adjusted = closes * 0.9
        self.volumes = pd.Series(3e6, closes.index)
        self.dividends, self.splits = {}, {}  # by day

    def split(self, ratio):
        """Yahoo rescales the whole past at a split."""
        self.closes, self.adjusted = self.closes / ratio, self.adjusted / ratio
        self.volumes = self.volumes * ratio
        self.dividends = {day: paid / ratio for day, paid in self.dividends.items()}

    def chart(self, asked, now):
        currency, zone, opening, closing = self.venue
        today = pd.Timestamp(now).tz_convert(zone).normalize()
        opens = self.closes.index.tz_localize(zone) + pd.Timedelta(hours=opening)
        stamps = opens.as_unit("s").asi8
        shown = (stamps >= asked.get("period1", 0)) & (stamps < asked.get("period2", np.inf))
        shown &= stamps <= now.timestamp()
        period = {
            "start": int(today.timestamp() + 3600 * opening),
            "end": int(today.timestamp() + 3600 * closing),
            "timezone": "",
            "gmtoffset": 0,
        }
        meta = {
            "currency": currency,
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": zone,
            "currentTradingPeriod": {"regular": period},
        }
        result = {"meta": meta, "indicators": {"quote": [{}], "adjclose": [{}]}}
        if shown.any():
            closes = self.closes[shown]
            quote = {"open": closes * 0.995, "high": closes * 1.01, "low": closes * 0.99}
            quote |= {"close": closes, "volume": self.volumes[closes.index]}
            result["timestamp"] = stamps[shown].tolist()
            result["indicators"] = {
                "quote": [{name: values.tolist() for name, values in quote.items()}],
                "adjclose": [{"adjclose": self.adjusted[closes.index].tolist()}],
            }
        events = {
            "dividends": {day: {"amount": paid} for day, paid in self.dividends.items()},
            "splits": {day: {"numerator": n, "denominator": 1} for day, n in self.splits.items()},
        }
        for kind, by_day in events.items():
            for day, event in by_day.items():
                stamp = int(pd.Timestamp(day, tz=zone).timestamp() + 3600 * opening)
                result.setdefault("events", {}).setdefault(kind, {})[day] = event | {"date": stamp}
        return 200, {"chart": {"result": [result], "error": None}}


class Yahoo:
    """Answers in place of `curl_cffi.requests.Session.request`."""

    def __init__(self, clock):
        self.clock = clock
        self.listings, self.quotes, self.screener = {}, {}, {}
        self.faults = {}  # symbol, "screener", "quote" or "*": replies to give first, or to raise
        self.stalls = {}  # host: called with the timeout, before the request times out
        self.downloads = Counter()
        self.log, self.screens = [], []
        self.add("^SP500TR", NEW_YORK, 10_000.0)
        for code, rate in RATES.items():
            flat = pd.Series(rate, pd.bdate_range("2016-01-01", DAYS[-1]))
            self.listings[f"{code}=X"] = Listing(flat, (code, "Europe/London", 0, 23.98))

    def add(self, symbol, venue, level=1000.0, days=DAYS):
        steps = np.random.default_rng(list(symbol.encode())).normal(0, 0.01, len(days))
        closes = pd.Series(level * np.exp(steps.cumsum()), days).round(2)
        self.listings[symbol] = Listing(closes, venue)
        return self.listings[symbol]

    def request(self, method, url, params=None, data=None, timeout=None, **_):
        if stall := self.stalls.get(urlsplit(url).hostname):
            stall(timeout)
            raise curl_cffi.requests.exceptions.Timeout("timed out")
        status, body = self._answer(urlsplit(url).path, dict(params or {}), data)
        reply = curl_cffi.requests.Response()
        reply.status_code, reply.ok, reply.url = status, status < 400, url
        reply.content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return reply

    def _answer(self, path, asked, data):
        name = path.rpartition("/")[2]
        self.log.append((name, self.clock.now()))
        for key in ("*", name):
            if (fault := next(self.faults.get(key, iter(())), None)) is not None:
                if isinstance(fault, BaseException):
                    raise fault
                return fault
        if "/chart/" in path:
            self.downloads[name] += "events" in asked
            listing = self.listings.get(name)
            return listing.chart(asked, self.clock.now()) if listing else NOT_FOUND
        if name == "quote":
            rows = [
                {"symbol": symbol, **self.quotes[symbol]}
                for symbol in asked["symbols"].split(",")
                if symbol in self.quotes
            ]
            return 200, {"quoteResponse": {"result": rows, "error": None}}
        if name == "screener":
            return 200, {"finance": {"result": [self._screen(json.loads(data))]}}
        return {"getcrumb": (200, "crumb"), "consent": (200, "<html></html>")}.get(name, (404, ""))

    def _screen(self, asked):
        query = asked["query"]
        terms = query["operands"] if query["operator"] == "AND" else [query]
        wanted = dict(term["operands"] for term in terms)
        self.screens.append((wanted["exchange"], wanted.get("intradaymarketcap"), asked["offset"]))
        cap = wanted.get("intradaymarketcap", np.inf)
        rows = [row for row in self.screener[wanted["exchange"]] if row["marketCap"] < cap]
        return {"total": len(rows), "quotes": rows[asked["offset"] :][: asked["size"]]}


def install(monkeypatch, cache, own_server=None):
    """Replace the clock and the transport, and refuse every connection but to `own_server`."""

    def refuse(*arguments, **_):
        raise AssertionError(f"a test tried to reach the network: {arguments}")

    def only_own(real, address_of):
        return lambda *a, **k: (real if address_of(a) == own_server else refuse)(*a, **k)

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(curl_cffi.Curl, "perform", refuse)
    monkeypatch.setattr(socket.socket, "connect", only_own(socket.socket.connect, lambda a: a[1]))
    monkeypatch.setattr(socket, "getaddrinfo", only_own(socket.getaddrinfo, lambda a: a[:2]))
    time = Clock()
    monkeypatch.setattr(clock, "now", time.now)
    monkeypatch.setattr(clock, "sleep", time.sleep)
    yahoo = Yahoo(time)
    monkeypatch.setattr(curl_cffi.requests.Session, "request", staticmethod(yahoo.request))
    yf.set_tz_cache_location(str(cache))
    YfData(curl_cffi.requests.Session())  # whichever backend the environment would choose
    YfData.cache_get.cache_clear()
    for name, fresh in {"_cookie": None, "_crumb": None, "_cookie_strategy": "basic"}.items():
        monkeypatch.setattr(YfData(), name, fresh)
    return yahoo


class Gdelt(HTTPServer):
    """On each day of the month d: 100 + d articles, d bullish, 3 bearish, a tone of d / 10."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _GdeltHandler)
        self.reset(None)

    def server_bind(self):
        self.socket.bind(self.server_address)  # without HTTPServer's look-up of its own name
        self.server_address = self.socket.getsockname()

    def reset(self, clock):
        self.clock, self.asked, self.lacking = clock, [], []
        self.override = lambda asked: None

    def answer(self, asked):
        self.asked.append(asked | {"at": self.clock.now()})
        return self.override(asked) or self.timeline(asked)

    def timeline(self, asked, every=1, stated=None):
        days = pd.date_range(asked["startdatetime"][:8], asked["enddatetime"][:8])
        days = days.difference(pd.to_datetime(self.lacking))[::every]
        stamps = days.strftime("%Y%m%dT000000Z")
        if asked["mode"] == "timelinetone":
            series, values, extra = "Average Tone", days.day / 10, {}
        else:
            query = asked["query"]
            counts = days.day if "rally" in query else 100 + days.day
            values = [3] * len(days) if "plunge" in query else counts
            series, extra = "Article Count", {"norm": 50_000}
        data = [{"date": d, "value": v, **extra} for d, v in zip(stamps, values, strict=True)]
        details = {"query_details": {"date_resolution": stated}} if stated else {}
        return 200, json.dumps(details | {"timeline": [{"series": series, "data": data}]})


class _GdeltHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = dict(parse_qsl(urlsplit(self.path).query), agent=self.headers["User-Agent"])
        status, body = self.server.answer(asked)
        if status is not None:  # else hang up without a word
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
