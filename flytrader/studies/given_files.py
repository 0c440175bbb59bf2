"""Given weights or scores as a run stores them, so that it can be replayed without their file."""

import json
from pathlib import Path

import numpy as np

from flytrader.brains.checkpoint import read_state, state_bytes
from flytrader.core.errors import DataError, some
from flytrader.data.market import Market
from flytrader.data.targets import Targets


def given_bytes(targets: Targets, market: Market) -> bytes:
    used, columns = np.unique(targets.columns, return_inverse=True)
    tickers = json.dumps([market.tickers[column] for column in used]).encode()
    return state_bytes(
        {
            "days": targets.dates.astype(np.int64),
            "starts": targets.starts,
            "columns": columns.astype(np.int32),
            "values": targets.values,
            "tickers": np.frombuffer(tickers, np.uint8),
        }
    )


def read_given(path: Path, market: Market) -> Targets:
    stored = read_state(path)
    try:
        tickers = json.loads(stored["tickers"].tobytes())
        if absent := [ticker for ticker in tickers if ticker not in market.column_of]:
            raise DataError(f"The run traded {some(absent)}, which {market.name} lacks.")
        columns = np.array([market.column_of[ticker] for ticker in tickers], np.int64)
        dates, starts = stored["days"].astype("datetime64[D]"), stored["starts"]
        return Targets(dates, starts, columns[stored["columns"]], stored["values"], ())
    except (KeyError, IndexError, json.JSONDecodeError) as error:
        raise DataError(f"{path} is damaged ({error!r}). Copy it again.") from None
