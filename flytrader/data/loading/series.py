"""India's exchange lists a company's shares, bonds and block deals under one symbol."""

from dataclasses import replace

import numpy as np

from flytrader.core.errors import some
from flytrader.data.parts import Finding
from flytrader.data.tables import Table

# A share moves between these, and is in one of them on any day.
_SHARE_SERIES = ("EQ", "BE", "BZ", "SM", "ST", "SZ", "RR", "IV")


def shares_only(table: Table) -> Table:
    """Of a symbol with several series, only the rows of its shares."""
    if "series" not in table:
        return table
    (series, names), (stocks, tickers) = table.coded["series"], table.coded["ticker"]
    is_share = np.array([name.upper() in _SHARE_SERIES for name in names], bool)
    seen = np.zeros((len(tickers), len(names) + 1), bool)
    seen[stocks, series] = True
    dropped = ~np.append(is_share, True)[series] & (seen.sum(axis=1) > 1)[stocks]
    if not is_share.any() or not dropped.any():
        return table
    detail = (
        f"Dropped {np.count_nonzero(dropped):,} row(s) of series that are not ordinary shares "
        f"({some(names[np.unique(series[dropped])])}), where a symbol has several."
    )
    kept = table.kept(np.flatnonzero(~dropped))
    return replace(kept, findings=(*table.findings, Finding("other_series", detail)))
