"""Every run in `tests/stored`, with the market that it was made on."""

from pathlib import Path

import pytest

for_each_stored_run = pytest.mark.parametrize(
    ("run", "market"),
    [
        pytest.param(
            run,
            run.with_name("yen_market" if run.name == "yen_run" else "market"),
            id=f"{run.parent.name}-{run.name}",
        )
        for run in sorted(Path(__file__).parent.glob("stored/*/*run"))
    ],
)
