"""What the companion brains share: seeded draws, and states that belong to one wiring."""

import hashlib
import zlib

import numpy as np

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


def copied(state: State) -> State:
    return {name: values.copy() for name, values in state.items()}


def take_up(given: State, own: State, section: str) -> None:
    """Copy a state into a brain's own arrays, if it was made with the same `own["wiring"]`."""
    remedy = (
        f"Use the brain, the seed, brain.wiring_seed and the {section}.* settings that made it."
    )
    if missing := sorted(set(own) - set(given)):
        raise DataError(f"This state is another brain's: it lacks {some(missing)}. {remedy}")
    for name, values in own.items():
        if np.shape(given[name]) != values.shape:
            raise DataError(
                f"This state is from a brain of other sizes: its {name} has the shape "
                f"{np.shape(given[name])}, not {values.shape}. {remedy}"
            )
        if not np.isfinite(given[name]).all():
            raise DataError(f"This state is damaged: its {name} is not finite. Train again.")
    if not np.array_equal(given["wiring"], own["wiring"]):
        raise DataError(f"This state is from a brain with other wiring or inputs. {remedy}")
    for name, values in own.items():
        if name != "wiring":
            values[...] = given[name]
