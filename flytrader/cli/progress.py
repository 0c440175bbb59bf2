"""Shows the progress of slow work on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def showing_progress() -> Iterator[None]:
    yield
