import shutil
from functools import cache

import pytest

from tests.reports.html.studies import STUDIES

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A study of `STUDIES` by name, and its run folder. Each is made once."""

    @cache
    def make(name):
        study = STUDIES[name]()
        return study, study.save(tmp_path_factory.mktemp("runs") / name)

    return make


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def opened(browser):
    """Opens a local file. The test fails if the page asks for anything else, or logs anything."""
    page, requests, complaints, files = browser.new_page(), [], [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", complaints.append)
    page.on("pageerror", complaints.append)

    def open_file(path):
        files.append(path.resolve().as_uri())
        page.goto(files[-1])
        return page

    yield open_file
    page.close()
    assert requests == files
    assert not complaints
