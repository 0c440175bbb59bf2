from pathlib import Path
from typing import Annotated

from typer import Option

from flytrader.cli import options


def command(
    brain: options.BrainName = None,
    seed: options.Seed = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the exams and a checkpoint there.")
    ] = None,
    overwrite: options.Overwrite = False,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Teach a brain in five synthetic worlds, and show its exams.

    Example: flytrader school --seed 101
    """
    from flytrader.cli import choices, output
    from flytrader.core.text import to_json
    from flytrader.reports.run_folder import claim
    from flytrader.studies.school.school import school

    with output.keeping_stdout_clean(as_json):
        claim(out, "school", overwrite)
        result = school(
            seed, brain or "fly", settings=choices.assignments(assignments), config=config
        )
    payload = {"brain": result.brain, "exams": [exam._asdict() for exam in result.records]}
    if out is None:
        print(to_json(payload) if as_json else result)
    else:
        output.finish(result, payload, out, no_report, overwrite, as_json)
