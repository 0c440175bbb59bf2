from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

from flytrader.cli import options
from flytrader.cli.output import show, twin_choices
from flytrader.core.keywords import spelled_out
from flytrader.core.text import printable


class _Options(options.ReadingOptions):
    end: options.End
    as_json: options.Json


@spelled_out
def command(
    preset: Annotated[
        str | None,
        Argument(metavar="[PRESET]", help="tokyo, vietnam, nordic or aim.", show_default=False),
    ] = None,
    tickers: Annotated[
        str | None, Option(metavar="LIST|FILE", help="Yahoo symbols: AAPL,7203.T, or a file.")
    ] = None,
    into: Annotated[
        Path | None, Option(metavar="MARKET", help="Add the benchmark and FX to your own prices.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="DATE", help="First day; 2010-01-01 if left out.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder to make or refresh; PRESET or market if left out."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Seed of a preset's sample; 0 if left out.")
    ] = None,
    news: Annotated[bool, Option("--news", help="Add the market's news from GDELT.")] = False,
    company: Annotated[
        list[str] | None,
        Option(metavar="TICKER=NAME", help="Add one company's news too. Repeatable."),
    ] = None,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Start a fetched folder afresh, and replace your own benchmark, FX or news.",
        ),
    ] = False,
    **chosen: Unpack[_Options],
) -> None:
    """Download a market from Yahoo Finance, or refresh one.

    The folder gets prices, exchange rates, the S&P 500 total return and quoted spreads. Run the
    same command again to resume after an interruption, or to bring the folder up to date.

    Example: flytrader fetch tokyo --news
    """
    from dataclasses import asdict

    from flytrader.data.fetch.market import fetch

    fetched = fetch(
        preset,
        tickers=tickers,
        into=into,
        start=start,
        out=out,
        seed=seed,
        news=news,
        companies=dict(entry.partition("=")[::2] for entry in company or ()),
        overwrite=overwrite,
        **twin_choices(chosen),
    )
    show(printable(str(fetched)), asdict(fetched), chosen)
