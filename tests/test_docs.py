"""Runs the manual's examples, page by page, and checks its links and the settings that it names."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest

import flytrader as ft
from flytrader.cli.app import build
from flytrader.data.loading.save import save_market
from flytrader.data.synthetic.simulated import exchangeable_market

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?:`(\w+\.csv)`:\n\n)?^```(sh|python|toml|csv)\n(.*?)^```", re.MULTILINE | re.DOTALL
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def prices():
    days = pd.bdate_range("2019-01-01", "2025-12-31", name="date")
    market = exchangeable_market(0, 60, len(days))
    tickers = pd.Index([f"S{number:02}" for number in range(60)], name="ticker")
    fields = {
        name: pd.DataFrame(getattr(market, name), days, tickers).stack()
        for name in ("open", "high", "low", "close", "volume")
    }
    return pd.DataFrame(fields).round(4).reset_index()


@each_page
def test_examples_run(page, prices, cli, tmp_path, monkeypatch):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    if not blocks:
        pytest.skip("no example on this page runs offline")
    prices.to_csv("prices.csv", index=False)
    (tmp_path / "market").mkdir()
    save_market(ft.load_market("prices.csv"), tmp_path / "market")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "example", script := ModuleType("example"))
    for table, language, text in blocks:
        assert not re.search(r"fetch|yfinance\.|--scheduler", text), "this needs the network"
        if table:
            Path(table).write_text(text, "utf-8")
        elif named := re.match(r"# (\S+\.(py|toml))\n", text):
            Path(named[1]).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), vars(script))
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                if words := shlex.split(line, comments=True):
                    status, _, error = cli(*words[1:])
                    assert words[0] == "flytrader" and status == 0, f"{line}\n{error}"


@each_page
def test_links_and_settings_exist(page):
    text, known = page.read_text("utf-8"), ft.Settings.described()
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    sections = "|".join({key.partition(".")[0] for key in known if "." in key})
    for key in re.findall(rf"(?<![\w./-])((?:{sections})\.\w+)(?=[`=\"])", text):
        assert key in known or key.endswith((".csv", ".py", ".toml", ".md")), key


def test_every_command_has_help_with_an_example(cli):
    app = build()
    commands = [[command.name] for command in app.registered_commands]
    for group in app.registered_groups:
        commands += [
            [group.name, inner.callback.__name__]
            for inner in group.typer_instance.registered_commands
        ]
    for words in commands:
        status, output, _ = cli(*words, "--help")
        assert status == 0 and f"flytrader {' '.join(words)} " in output.partition("Example")[2]
