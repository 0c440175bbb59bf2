"""JSON with arrays in it, as few bytes. `render/templates/unpack.js` is the inverse.

Run folders store such bytes, so this layout must stay readable. One zlib stream holds the JSON, a
line feed, and then each array by planes: all its lowest bytes, then all the next, and so on. In
the JSON, `{"packed": [kind, length, planes]}` stands for the next array. Floats are 64 bits wide,
integers have their sign in the lowest bit, and dates are the steps from day to day since 1970.
"""

import json
import zlib
from typing import Any

import numpy as np

from flytrader.core.arrays import Array


def _planes(array: Array) -> tuple[str, Array]:
    kind, width = "floats", 8
    if array.dtype.kind == "f":
        words = array.astype("<f8")
    else:
        kind, whole = "integers", array
        if array.dtype.kind == "M":
            kind, whole = (
                "dates",
                np.diff(array.astype("datetime64[D]").astype(np.int64), prepend=0),
            )
        whole = whole.astype(np.int64, copy=False)
        words = ((whole << 1) ^ (whole >> 63)).astype("<u8")
        width = (int(words.max(initial=0)).bit_length() + 7) // 8
    return kind, words.view(np.uint8).reshape(-1, 8)[:, :width].T


def packed(content: Any) -> bytes:
    arrays: list[bytes] = []

    def set_aside(array: Array) -> dict[str, Any]:
        kind, planes = _planes(array)
        arrays.extend(plane.tobytes() for plane in planes)
        return {"packed": [kind, len(array), len(planes)]}

    text = json.dumps(content, default=set_aside, separators=(",", ":"), allow_nan=False)
    # Planes hold runs but few repeats, and not looking for those is several times as fast.
    stream = zlib.compressobj(strategy=zlib.Z_RLE)
    return b"".join((*map(stream.compress, (f"{text}\n".encode(), *arrays)), stream.flush()))
