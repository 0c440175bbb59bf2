"""The report of a school."""

from flytrader.reports.pages.parts import LIMITS, outcome
from flytrader.reports.pages.sections.learner import exam_blocks
from flytrader.reports.render.blocks import Figures, Page, Section, Tile
from flytrader.reports.render.units import CORRELATION, in_words
from flytrader.reports.run_folder import Run


def school_page(run: Run) -> Page:
    document, exams = run.document, run.tables["exams"]
    finals = exams[exams["lesson"] == 0]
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
        for exam in finals.to_dict("records")
    ]
    limit = "School is simulated, with planted signals. A pass says nothing about any real market."
    return Page(
        kind="School",
        title=f"{document['request']['brain']} at school",
        facts=[f"seed {document['settings']['seed']}", f"{len(exams) - len(finals)} lessons"],
        answer=[f"It passed {finals['passed'].sum()} of {len(finals)} final exams."],
        notes={LIMITS: [limit]},
        tiles=tiles,
        sections=[Section("Exams", exam_blocks(exams))],
    )
