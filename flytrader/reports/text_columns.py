"""Columns of text, made in one way whichever pandas is installed.

`dtype="str"` will not do: before pandas 3 it spells a gap out as "None", and no column has it.
"""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray


def text_column(values: Iterable[str | None]) -> ExtensionArray:
    """The values in pandas' default type for text, with gaps left as gaps."""
    whole = values if isinstance(values, pd.Series) else list(values)
    column: ExtensionArray = pa.array(whole, pa.string(), from_pandas=True).to_pandas().array
    return column


def with_text_columns(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """The table with those columns as text, even if they are empty or all gaps."""
    return table.assign(**{name: text_column(table[name]) for name in names})
