"""From inputs to codes: the part of the mushroom body that never learns."""

from typing import NamedTuple, Self

import numpy as np

from flytrader.brains.fly.tuning import Tuning
from flytrader.brains.sparse.encoder import fill_active_cells
from flytrader.brains.sparse.wiring import Wiring
from flytrader.core.arrays import Array, Floats
from flytrader.core.errors import BrainError


class Codes(NamedTuple):
    """The activity of some rows: active cells (uint16), and the neurons' responses (float32)."""

    cells: Array
    responses: Array


class Encoder:
    """Tuning curves, wiring and sparsity. Encoders with equal `key` give equal codes."""

    def __init__(self, tuning: Tuning, wiring: Wiring, active: int) -> None:
        self.tuning, self.wiring, self.active = tuning, wiring, active
        self.key = ("fly codes", wiring.key, tuning.centres.tobytes(), active)
        self.row_bytes = 2 * active + 4 * wiring.neurons

    def __deepcopy__(self, copies: object) -> Self:
        return self  # it never changes

    def empty(self, rows: int) -> Codes:
        return Codes(
            np.empty((rows, self.active), np.uint16),
            np.empty((rows, self.wiring.neurons), np.float32),
        )

    def fill(self, inputs: Floats, codes: Codes, first: int) -> None:
        """Write the codes of `inputs` from row `first` on."""
        rows = slice(first, first + len(inputs))
        responses = codes.responses[rows]
        if inputs.size * len(self.tuning.centres) != responses.size:
            raise BrainError(
                f"This fly reads {self.wiring.neurons // len(self.tuning.centres)} inputs, but was "
                f"given {inputs.shape[1]}. Build it with the run's input names."
            )
        self.tuning.fill(inputs, responses)
        fill_active_cells(self.wiring, responses, 1.0, codes.cells[rows], signed=False)

    def __call__(self, inputs: Floats) -> Codes:
        codes = self.empty(len(inputs))
        self.fill(inputs, codes, 0)
        return codes
