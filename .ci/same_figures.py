"""Fails unless two summaries agree: bit for bit, but for the last digits of p-values."""

import json
import math
import sys
from pathlib import Path
from typing import Any


def agree(name: str, one: Any, other: Any) -> bool:
    if name.startswith("p_") and isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-12)  # builds of Python may round lgamma apart
    return bool(one == other)


if __name__ == "__main__":
    first, second = (json.loads(Path(path).read_bytes()) for path in sys.argv[1:])
    if differing := [
        f"{name}: {first.get(name)} against {second.get(name)}"
        for name in first | second
        if not agree(name, first.get(name), second.get(name))
    ]:
        sys.exit("\n".join(["The default backtest depends on the versions:", *differing]))
    print(f"The default backtest gives the same {len(first)} figures on both.")
