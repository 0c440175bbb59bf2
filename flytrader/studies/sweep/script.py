"""A cell's decisions, small enough to keep for thousands of cells."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Ints, State
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.record import Record

_REPETITIVE = ("weights", "drifts")


class Script(NamedTuple):
    plan: Plan
    directions: Ints


def packed_script(record: Record) -> State:
    plan = record.plan
    packed = plan._asdict() | {"directions": record.directions}
    packed["stocks"] = plan.stocks[0].astype(np.uint16)  # MOST_STOCKS fits
    for name in _REPETITIVE:
        values = packed[name]
        begins = np.append(True, values[1:] != values[:-1])[: len(values)]
        packed[name], packed[f"new_{name}"] = values[begins], np.packbits(begins)
    return {name: values.copy() for name, values in packed.items()}


def script_from(packed: State) -> Script:
    parts = {name: packed[name] for name in Plan._fields}
    parts["stocks"] = packed["stocks"].astype(np.int64)[np.newaxis]
    for name in _REPETITIVE:
        begins = np.unpackbits(packed[f"new_{name}"], count=len(packed["stocks"]))
        parts[name] = packed[name][begins.cumsum(dtype=np.int64) - 1]
    return Script(Plan(**parts), packed["directions"])
