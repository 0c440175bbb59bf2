import shutil
from functools import cache

import pytest

from tests.reports.render.reading import drawn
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
def tabs():
    """A tab for each set of options, since opening one takes longer than most tests."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET.split())
        yield cache(lambda **options: browser.new_page(locale="en-US", **options))


@pytest.fixture
def opened(tabs):
    """Opens a local file. The test fails if the page asks for anything else, or logs anything."""
    requests, complaints, files, used = [], [], [], set()
    listeners = {
        "request": lambda request: requests.append(request.url),
        "console": lambda message: complaints.append(message),
        "pageerror": lambda error: complaints.append(error),
    }

    def open_file(path, width=1400, **options):
        if (tab := tabs(**options)) not in used:
            used.add(tab)
            for event, listener in listeners.items():
                tab.on(event, listener)
        files.append(path.resolve().as_uri())
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(files[-1])
        return drawn(tab) if options.get("java_script_enabled", True) else tab

    yield open_file
    for tab in used:
        tab.evaluate("0")  # delivers the events that are still on their way
        for event, listener in listeners.items():
            tab.remove_listener(event, listener)
    assert requests == files
    assert not complaints
