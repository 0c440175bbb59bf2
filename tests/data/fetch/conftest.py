from threading import Thread

import pytest

from flytrader.data.fetch import gdelt as gdelt_client
from tests.data.fetch import fakes


@pytest.fixture(scope="module")
def gdelt_server():
    with fakes.Gdelt() as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def yahoo(monkeypatch, tmp_path, tmp_path_factory, gdelt_server):
    """Every test here is offline, on a clock of its own, with three Tokyo stocks listed."""
    host, port = gdelt_server.server_address
    service = fakes.install(monkeypatch, tmp_path_factory.mktemp("yfinance"), (host, port))
    monkeypatch.setattr(gdelt_client, "URL", f"http://{host}:{port}/doc")
    monkeypatch.chdir(tmp_path)
    gdelt_server.reset(service.clock)
    for symbol in ("1301.T", "130A.T", "7203.T"):
        service.add(symbol, fakes.TOKYO)
    return service


@pytest.fixture
def gdelt(gdelt_server):
    return gdelt_server
