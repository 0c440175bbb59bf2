"""The page of a school."""

from collections.abc import Iterator

from flytrader.reports.pages.parts import LIMITS, SCHOOL, outcome
from flytrader.reports.pages.sections.learner import exams_table, progress_chart
from flytrader.reports.render.blocks import Figures, Page, Section, Tile
from flytrader.reports.render.units import CORRELATION, in_words
from flytrader.reports.run_folder import Run


def school_page(run: Run) -> Page:
    document, exams = run.document, run.rows("exams")
    finals, table = [exam for exam in exams if not exam["lesson"]], exams_table("Exams", exams)

    def sections() -> Iterator[Section]:
        yield Section("Exams", [progress_chart(run.tables["exams"]), table])

    summary = Figures(document).within("summary")
    tiles = [
        Tile(
            f"{in_words(exam['world'])} world",
            summary.cell(exam["world"], CORRELATION),
            [
                outcome(exam["passed"], ("pass", "fail", "")),
                f"; oracle {CORRELATION(exam['oracle_ic'])}",
            ],
        )
        for exam in finals
    ]
    limit = "The prices are simulated, so a pass says nothing about any real market."
    return Page(
        kind="School",
        title=f"{document['request']['brain']} at school",
        facts=[f"seed {document['settings']['seed']}", f"{len(exams) - len(finals)} lessons"],
        answer=[
            f"It passed {sum(exam['passed'] for exam in finals)} of {len(finals)} final exams.",
            SCHOOL,
        ],
        notes={LIMITS: [limit]},
        tiles=tiles,
        tables=[table],
        sections=sections(),
    )
