from pathlib import Path

import pytest
from hypothesis import settings

from flytrader.cli import app

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real prices and reference values, which may not be shipped with the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the private reference data is not beside this checkout")
    return folder


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in a scratch folder; returns (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            app.run([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
