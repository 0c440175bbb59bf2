"""A run as a page."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from flytrader.reports import verdict
from flytrader.reports.run_folder import Run


def render(run: Run) -> str:
    document = run.document
    summary, sentences = document["summary"], []
    if "suspected_leak" in summary and "benchmark" in document:
        sentences = [
            verdict.leak_warning(summary) or "",
            verdict.headline(summary, document["benchmark"]),
            *verdict.luck_sentences(summary, document["settings"]["luck"]["draws"]),
        ]
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    template = Environment(loader=loader, autoescape=True).get_template("page.html")
    sentences += document.get("limits", [])
    return template.render(kind=document["kind"], sentences=sentences, summary=summary)
