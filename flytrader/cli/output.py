"""How a command ends: it saves its study, and prints text or JSON."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flytrader.core.text import printable, to_json

if TYPE_CHECKING:
    from flytrader.studies.study import Study


@contextmanager
def keeping_stdout_clean(as_json: bool) -> Iterator[None]:
    """With `--json`, whatever a user's code prints goes to standard error."""
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        yield


def finish(
    study: "Study", payload: Any, out: Path | None, no_report: bool, overwrite: bool, as_json: bool
) -> None:
    """Save the study, then print `payload` as JSON, or else the study's own text."""
    folder = study.save(out, report=not no_report, overwrite=overwrite)
    print(to_json(payload) if as_json else study)
    saved = f"Saved in {folder}" + ("" if no_report else f"; open {folder / 'report.html'}")
    print(f"\n{printable(saved)}", file=sys.stderr if as_json else sys.stdout)
