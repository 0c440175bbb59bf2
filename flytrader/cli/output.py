"""How a command runs: it calls its Python twin, saves the result, and prints text or JSON."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from flytrader.cli.options import SavingOptions
from flytrader.core.text import printable, to_json

if TYPE_CHECKING:
    from flytrader.studies.study import Study

S = TypeVar("S", bound="Study")


@contextmanager
def keeping_stdout_clean(as_json: bool) -> Iterator[None]:
    """With `--json`, whatever a user's code prints goes to standard error."""
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        yield


def twin_choices(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as the command's Python twin takes them."""
    from flytrader.cli.choices import assignments

    choices = {
        name: value for name, value in options.items() if name not in SavingOptions.__annotations__
    }
    return choices | (
        {"settings": assignments(options["settings"])} if "settings" in options else {}
    )


def perform(
    twin: Callable[..., S],
    options: Mapping[str, Any],
    payload: Callable[[S], Any] = attrgetter("summary"),
) -> S:
    """Call a study's Python twin, save the result, and print it or its `payload` as JSON."""
    from flytrader.reports.run_folder import claim

    with keeping_stdout_clean(options["as_json"]):
        claim(options["out"], options["overwrite"])  # refuse a bad folder before slow work
        study = twin(**twin_choices(options))
    folder = study.keep(options["out"], not options["no_report"], options["overwrite"])
    show(study, payload(study), options, folder)
    return study


def show(
    study: object, payload: Any, options: Mapping[str, Any], folder: Path | None = None
) -> None:
    """Print the payload as JSON or else the study's own text, and where it was saved."""
    print(to_json(payload) if options["as_json"] else study)
    if folder is not None:
        saved = f"Saved in {folder}" + (
            "" if options["no_report"] else f"; open {folder / 'report.html'}"
        )
        print(f"\n{printable(saved)}", file=sys.stderr if options["as_json"] else sys.stdout)
