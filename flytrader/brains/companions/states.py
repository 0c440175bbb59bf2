"""What the companion brains share: seeded draws, and states that belong to one wiring."""

import hashlib
import zlib
from typing import ClassVar

import numpy as np

from flytrader.brains.protocol import Brain
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array, State
from flytrader.core.errors import DataError, some


def generator(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """Draws that depend on the arguments alone, so that no state has to carry a generator."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *numbers, seed])


def wiring_generator(settings: Settings, purpose: str) -> np.random.Generator:
    """Draws for fixed wiring. Any `brain.wiring_seed` gives others than the run's seed does."""
    if settings.brain.wiring_seed is None:
        return generator(settings.seed, purpose)
    return generator(settings.brain.wiring_seed, f"rewired {purpose}")


def fingerprint(*parts: object) -> Array:
    """Sixteen bytes that stand for these arrays and plain values."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return np.frombuffer(hashed.digest()[:16], np.uint8)


class WiredBrain(Brain):
    """A brain that keeps all it learns in arrays, and takes up only a state of its own wiring."""

    seeded = True
    section: ClassVar[str]  # of the settings that shape it

    def _arrays(self) -> State:
        """The arrays themselves, not copies, and a `fingerprint` under "wiring"."""
        raise NotImplementedError

    def state(self) -> State:
        return {name: values.copy() for name, values in self._arrays().items()}

    def restore(self, state: State) -> None:
        own = self._arrays()
        remedy = (
            f"Use the brain, the seed, brain.wiring_seed, the {self.section}.* settings and any "
            "connectome that made it."
        )
        if missing := sorted(set(own) - set(state)):
            raise DataError(f"This state is another brain's: it lacks {some(missing)}. {remedy}")
        for name, values in own.items():
            if np.shape(state[name]) != values.shape:
                raise DataError(
                    f"This state is from a brain of other sizes: its {name} has the shape "
                    f"{np.shape(state[name])}, not {values.shape}. {remedy}"
                )
            if not np.isfinite(state[name]).all():
                raise DataError(f"This state is damaged: its {name} is not finite. Train again.")
        if not np.array_equal(state["wiring"], own["wiring"]):
            raise DataError(f"This state is from a brain with other wiring or inputs. {remedy}")
        for name, values in own.items():
            if name != "wiring":
                values[...] = state[name]
