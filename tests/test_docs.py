"""Runs the manual's examples, page by page, and checks its links and the names that it gives."""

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

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"(?:`(\w+\.csv)`:\n\n)?^```(sh|python|toml|csv|text)\n(.*?)^```", re.MULTILINE | re.DOTALL
)


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def links_of(page):
    """Each as the file and the heading that it points to."""
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        yield (page.parent / file).resolve() if file else page, heading


def headings_of(page):
    prose = re.sub(r"^```.*?^```", "", text_of(page), flags=re.MULTILINE | re.DOTALL)
    titles = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def unwrapped(text):
    return " ".join(text.split())


def commands():
    app = build()
    return [[command.name] for command in app.registered_commands] + [
        [group.name, inner.callback.__name__]
        for group in app.registered_groups
        for inner in group.typer_instance.registered_commands
    ]


@pytest.fixture(scope="module")
def prices():
    days = pd.bdate_range("2019-01-01", "2025-12-31", name="date")
    market = exchangeable_market(0, 60, len(days))
    names = ["AAPL", "GLD", "MSFT", "SPY", *(f"S{number:02}" for number in range(56))]
    fields = {
        name: pd.DataFrame(getattr(market, name), days, pd.Index(names, name="ticker")).stack()
        for name in ("open", "high", "low", "close", "volume")
    }
    return pd.DataFrame(fields).round(4).reset_index()


@each_of([page for page in PAGES if BLOCK.search(text_of(page))])
def test_examples_run_and_print_what_is_shown(page, prices, cli, capsys, tmp_path, monkeypatch):
    prices.to_csv("prices.csv", index=False)
    prices.groupby("date")["close"].mean().to_csv("sp500.csv")
    (tmp_path / "market").mkdir()
    save_market(ft.load_market("prices.csv"), tmp_path / "market")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "example", script := ModuleType("example"))
    printed = ""
    for table, language, text in BLOCK.findall(text_of(page)):
        assert not re.search(r"fetch|yfinance\.|--scheduler", text), "this needs the network"
        if table:
            Path(table).write_text(text, "utf-8")
        elif named := re.match(r"# (\S+\.(py|toml))\n", text):
            Path(named[1]).write_text(text, "utf-8")
        elif language == "text":
            assert unwrapped(text) in unwrapped(printed)
        elif language == "python":
            exec(compile(text, page.name, "exec"), vars(script))
            printed = capsys.readouterr().out
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                if words := shlex.split(line, comments=True):
                    status, printed, error = cli(*words[1:])
                    assert words[0] == "flytrader" and status == 0, f"{line}\n{error}"


@each_of(PAGES)
def test_links_and_settings_exist(page):
    for file, heading in links_of(page):
        assert file.exists() and (not heading or heading in headings_of(file)), (file, heading)
    known = ft.Settings.described()
    sections = "|".join({key.partition(".")[0] for key in known if "." in key})
    for key in re.findall(rf"(?<![\w./-])((?:{sections})\.\w+)(?=[`=\"])", text_of(page)):
        assert key in known or key.endswith((".csv", ".py", ".toml", ".md", ".bin")), key


def test_every_page_is_listed_in_the_readme_or_the_reference():
    indexes = [ROOT / "README.md", ROOT / "docs/reference/README.md"]
    listed = {file for index in indexes for file, _ in links_of(index)}
    assert {*PAGES} - {ROOT / "README.md"} <= listed


def test_the_reference_has_every_command_cost_and_switch():
    for words in commands():
        assert f"`{' '.join(words)}" in text_of("docs/reference/commands.md")
    for key in ft.Settings.described():
        section, _, name = key.partition(".")
        if section == "costs":
            assert f"`{key}`" in text_of("docs/reference/costs.md")
        elif section == "rules":
            assert f"| `{name}` |" in text_of("docs/reference/rules.md")


def test_every_command_has_help_with_an_example(cli):
    for words in commands():
        status, output, _ = cli(*words, "--help")
        assert status == 0 and f"flytrader {' '.join(words)} " in output.partition("Example")[2]
