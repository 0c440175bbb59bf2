from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Option

from flytrader.cli import options
from flytrader.cli.output import keeping_stdout_clean, perform, show, twin_choices
from flytrader.core.keywords import spelled_out


class _Options(options.SettingOptions):
    seed: options.Seed
    overwrite: options.Overwrite
    no_report: options.NoReport
    as_json: options.Json


@spelled_out
def command(
    brain: options.BrainName = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the exams and a checkpoint there.")
    ] = None,
    **chosen: Unpack[_Options],
) -> None:
    """Teach a brain in five synthetic worlds, and show its exams.

    Example: flytrader school --seed 101
    """
    from flytrader.studies.school.school import School, school

    def payload(result: School) -> dict[str, Any]:
        return {"brain": result.brain, "exams": [exam._asdict() for exam in result.records]}

    twin = partial(school, brain=brain or "fly")
    if out is not None:
        perform(twin, {**chosen, "out": out}, payload)
        return
    with keeping_stdout_clean(chosen["as_json"]):
        result = twin(**twin_choices(chosen))
    show(result, payload(result), chosen)
