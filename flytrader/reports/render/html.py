"""A run as one offline page, as a notebook's summary, or as a Plotly figure."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from flytrader.core.errors import DataError, FlytraderError, SettingsError
from flytrader.core.files import write_atomically
from flytrader.core.text import plain, printable
from flytrader.reports.packing import packed
from flytrader.reports.pages.index import page_of
from flytrader.reports.pages.parts import flattened, title_of
from flytrader.reports.render import plotly_figure, scripts
from flytrader.reports.render.blocks import PALETTE, Chart, Listing, Page, Section
from flytrader.reports.render.template_cache import TemplateCache
from flytrader.reports.run_folder import (
    GENERATOR,
    REPORT,
    Run,
    is_our_report,
    new_run_folder,
    read_run,
    signed,
)

COMPARISON = "comparison.html"
# No line of prose breaks within a command, an option, a date, a p-value or an estimate.
_UNBROKEN = re.compile(
    r"(`flytrader \w+`|--[a-z-]{3,20}|\d{4}-\d\d-\d\d|p [=<] [\d.]+|[\d.+-]+ ± [\d.]+)"
)
_MAIN_SETTINGS = (
    "seed",
    "costs",
    "ledger",
    "fills",
    "schedule",
    "book",
    "learning",
    "luck",
    "params",
)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("flytrader.reports.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=TemplateCache(),
    )
    templates.globals |= {"figures": plotly_figure, "palette": PALETTE, "signature": GENERATOR}
    templates.globals |= {"unbroken": _UNBROKEN, "last": slice(-1, None)}
    return templates


def _laid_out(sections: Iterable[Section]) -> dict[str, list[list[Any]]]:
    """Each section that has any blocks, as columns of one block or of several stacked ones."""
    laid_out: dict[str, list[list[Any]]] = {}
    for title, blocks in sections:
        for stacked, group in groupby(filter(None, blocks), lambda block: block.stacked):
            some = list(group)
            columns = [some] if stacked else [[block] for block in some]
            laid_out.setdefault(title, []).extend(columns)
    return laid_out


def _charts_content(charts: list[Chart]) -> bytes:
    """What `charts.js` draws, and the dark twin of each colour."""
    channels = plotly_figure.channels
    dark = {channels(light): channels(twin) for light, twin in PALETTE.values()}
    described = [
        plotly_figure.description(chart)
        | {"names": None if chart.dated else plotly_figure.place_names(chart)}
        for chart in charts
    ]
    return packed({"dark": dark, "figures": described})


def page_html(page: Page, document: Mapping[str, Any] | None = None) -> str:
    made = {}
    if document is not None:
        main = {name: document["settings"][name] for name in _MAIN_SETTINGS}
        made = flattened(document["versions"] | {"data": document.get("data_hash")} | main)
    sections = _laid_out(page.sections)
    blocks = [block for columns in sections.values() for column in columns for block in column]
    charts = [block for block in blocks if isinstance(block, Chart)]
    listings = [block for block in blocks if isinstance(block, Listing)]
    data = [scripts.data_element(listing.source, listing.content) for listing in listings]
    programs = [scripts.own_script()] if charts or listings else []
    if charts:
        data.append(scripts.data_element("charts", _charts_content(charts)))
        programs.append(scripts.plotly_script())
    filled = (
        _templates()
        .get_template("page.html")
        .render(
            page=page,
            sections=sections,
            made=made,
            policy=scripts.policy(programs),
            has_charts=bool(charts),
            has_dates=any(chart.dated for chart in charts),
        )
    )
    # The megabytes come last, so that the text shows at once, and skip the search for controls.
    text, end, rest = printable(filled).rpartition("</body>")
    return signed("".join((text, *data, *(program.element for program in programs), end, rest)))


def render(run: Run) -> str:
    """The content of `report.html`."""
    return page_html(page_of(run), run.document)


def summary_html(run: Run) -> str:
    """The top of the report, as a fragment that takes on a notebook's font and colours."""
    return printable(_templates().get_template("summary.html").render(page=page_of(run)))


def figure(run: Run) -> Any:
    """The report's first chart, as a Plotly figure."""
    for section in page_of(run).sections:
        for block in section.blocks:
            if block and isinstance(block, Chart):
                return plotly_figure.plotly_figure(block)
    raise DataError(f"This {run.document['kind']} has nothing to plot. Print it to see why.")


def _named(sources: Iterable[Any]) -> dict[str, Run]:
    """Folders go by their names and results by their titles, numbered where those repeat."""
    names, runs = [], []
    for source in sources:
        if isinstance(source, str | Path):
            runs.append(read_run(source))
            names.append(Path(source).resolve().name)
        elif isinstance(run := getattr(source, "run", source), Run):
            runs.append(replace(run, document=plain(run.document)))
            names.append(title_of(run.document))
        else:
            raise SettingsError(
                f"A report needs results or run folders, not a {type(run).__name__}."
            )
    if len(set(names)) < len(names):
        names = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    return dict(zip(names, runs, strict=True))


def _target(name: str, out: str | Path) -> Path:
    path = Path(out)
    if path.suffix.lower() not in (".html", ".htm"):
        if path.is_file():
            raise SettingsError(
                f"{path} is no HTML file. Give a name ending in .html, or a folder."
            )
        path /= name
    if path.exists() and not is_our_report(path.read_bytes()):
        raise SettingsError(
            f"{path} exists and is not a flytrader report, or was changed. Delete it, or give "
            "another name."
        )
    return path


def report(*runs: Any, out: str | Path | None = None) -> Path:
    """Write the report of one run, or a comparison of several, and return its path.

    A run is a result or a run folder. `out` is an HTML file or a folder. Without it, a folder's
    own report is rebuilt, and any other page goes to a new folder under `runs/`.
    """
    return written_report(runs, out)[0]


def written_report(runs: Sequence[Any], out: str | Path | None) -> tuple[Path, Page]:
    """As `report`, with the page that was written."""
    from flytrader.reports.pages.comparison import comparison_page

    if not runs:
        raise SettingsError("A report needs a run. Give one or more results or run folders.")
    name = REPORT if len(runs) == 1 else COMPARISON
    target = None if out is None else _target(name, out)
    if out is None and name == REPORT and isinstance(runs[0], str | Path):
        target = _target(name, Path(runs[0], name))
    try:
        named = _named(runs)
        run, *others = named.values()
        page = comparison_page(named) if others else page_of(run)
        content = page_html(page, None if others else run.document)
    except FlytraderError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DataError(
            f"A run's files are damaged or incomplete ({error!r}). Restore them, or run again."
        ) from error
    with nullcontext(target.parent) if target else new_run_folder(Path(name).stem) as folder:
        write_atomically(target := target or folder / name, content)
    return target, page
