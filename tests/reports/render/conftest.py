import shutil
from functools import cache

import pytest

from tests.reports.render.studies import STUDIES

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
def tab():
    """One page for all tests, since opening a new one takes longer than most of them."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split()).new_page()


@pytest.fixture
def opened(tab):
    """Opens a local file. The test fails if the page asks for anything else, or logs anything."""
    requests, complaints, files = [], [], []
    listeners = {
        "request": lambda request: requests.append(request.url),
        "console": lambda message: complaints.append(message),
        "pageerror": lambda error: complaints.append(error),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_file(path):
        files.append(path.resolve().as_uri())
        tab.set_viewport_size({"width": 1400, "height": 800})
        tab.goto(files[-1])
        return tab

    yield open_file
    tab.evaluate("0")  # delivers the events that are still on their way
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert requests == files
    assert not complaints
