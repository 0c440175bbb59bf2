"""The options that date the stages of the study."""

from typing import Annotated

from typer import Option

_RANGE = "FIRST:LAST"

Pretrain = Annotated[
    str | None, Option(metavar=_RANGE, help="Pre-training; 2017-03-01:2021-12-31 if left out.")
]
Validation = Annotated[
    str | None, Option(metavar=_RANGE, help="Validation; 2022-01-01:2023-12-31 if left out.")
]
Test = Annotated[
    str | None, Option(metavar=_RANGE, help="The blind test; 2024-01-01:2026-10-23 if left out.")
]
