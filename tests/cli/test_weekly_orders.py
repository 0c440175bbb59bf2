"""The newcomer's page: what its commands print, and the messages that mistakes on it bring."""

import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/weekly-orders.md").read_text("utf-8")
BLOCKS = re.findall(r"(?:`(\w+\.csv)`:\n\n)?^```(sh|csv|text)\n(.*?)^```", PAGE, re.M | re.S)
TERMS = (
    *("equity", "ledger", "eligible", "turnover", "brain", "basket", "book", "target", "leverage"),
    *("spread", "impact", "backtest", "stale", "mix", "score", "lot", "short", "weight", "long"),
    *("universe", "panel", "state", "drift", "checkpoint", "timeline", "stage", "gross", "fill"),
)
MIX = "funds.csv --weights FUND=0.6,BOND=0.4"
FILES = {
    "old.csv": "ticker,shares,price\nFUND,59,210\n",
    "plain.csv": "ticker,shares\nFUND,59\nFUDN,3\n",
    "bare.csv": "FUND,59\n",
    "words.csv": "ticker,shares\nFUND,many\n",
    "unclear.csv": 'ticker,shares\nFUND,"1,200"\n',
    "thin.csv": "date,ticker,close\n2025-04-10,FUND,198\n2025-04-11,FUND,200\n",
}
MISTAKES = {
    f"orders {MIX}": "Give --cash",
    "orders --cash 100": "Give MARKET",
    f"orders {MIX} --cash 20,000": "two ways",
    f"orders {MIX} --cash 0": "nothing to invest",
    f"orders {MIX} --cash 40": "buys no whole lot",
    f"orders {MIX} --cash 900 --end 2025-04-08": "later --end",
    f"orders {MIX} --cash 900 --end 2026-04-08": "outside the data",
    f"orders {MIX} --cash 900 --set lot=100": "ledger.lot",
    f"orders {MIX} --cash 900 --brain momentum": "Give one",
    f"orders {MIX} --cash 900 --out week": "--overwrite",
    f"orders {MIX} --cash 900 --holdings none.csv": "no file",
    f"orders {MIX} --cash 900 --holdings old.csv": "After a split",
    f"orders {MIX} --cash 900 --holdings plain.csv": "FUND split on 2025-04-23",
    f"orders {MIX} --cash 90000 --holdings plain.csv": "no digit too many",
    f"orders {MIX} --cash 900 --holdings bare.csv": "needs a header",
    f"orders {MIX} --cash 900 --holdings words.csv": "line 2",
    f"orders {MIX} --cash 900 --holdings unclear.csv": "--decimal",
    f"orders {MIX} --cash 900 --holdings week/orders.csv": "lists orders",
    "orders funds.csv --cash 900 --weights FUND=60,BOND=40": "write 60%",
    "orders funds.csv --cash 900 --weights FUND=0.8,BOND=0.4": "borrow",
    "orders funds.csv --cash 900 --weights FUND,BOND": "For a mix",
    "orders funds.csv --cash 900 --weights FUDN=1": "meant to be FUND",
    "orders funds.csv --cash 900 --brain momentum": "days of history",
    "orders funds.csv --cash 900 --brain momentum --start 2025-04-11": "No stock is eligible",
    "orders thin.csv --cash 900 --weights FUND=1": "no volume",
    "orders thin.csv --cash 900 --weights BOND=1": "only FUND",
    "orders tried --cash 900": "Write --run tried",
    "orders --run week --cash 900": "that a backtest",
    "orders --run tried --cash 900 --set book.size=3": "keeps its settings",
    "orders --run tried --cash 900 --weights FUND=1": "Leave out --weights",
    "orders --run tried --cash 900 --start 2025-04-11": "Leave out --start",
    "backtest funds.csv --weights FUND=60,BOND=40": "write 60%",
    "backtest funds.csv --brain momentum": "days of history",
}


def test_the_page_shows_what_its_commands_print(cli):
    shown, output = 0, ""
    for name, language, text in BLOCKS:
        if name:
            Path(name).write_text(text, "utf-8")
        elif language == "sh" and "funds.csv" in text:
            output = cli(*shlex.split(text.replace("\\\n", " "))[1:])[1]
        elif language == "text":
            assert f"Cost\n{text}  Sales first" in output, output
            shown += 1
    assert shown == 3


@pytest.fixture
def folder(cli):
    for name, text in (FILES | {"funds.csv": BLOCKS[0][2]}).items():
        Path(name).write_text(text, "utf-8")
    cli(*f"orders {MIX} --cash 900 --out week --no-report".split())
    cli(*f"backtest {MIX} --out tried --no-report".split())


def test_messages_name_real_options_and_explained_words(cli, folder):
    explained = {word.removesuffix("s") for word in re.findall(r"\*\*(\w+)\*\*", PAGE)}
    for line, expected in MISTAKES.items():
        command, *_ = words = line.split()
        message = " ".join("".join(cli(*words, "--no-report")[1:]).split())
        assert expected in message, (line, message)
        known = re.findall(r"^  (--[a-z-]+)", cli(command, "--help")[1], re.M)
        assert {*re.findall(r"(?<![\w-])--[a-z][a-z-]*", message)} <= {*known}, (line, message)
        used = {term for term in TERMS if re.search(rf"\b{term}s?\b", message)}
        assert used <= explained, (line, message)
