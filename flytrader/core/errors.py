"""Errors that a user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class FlytraderError(ValueError):
    """Bad input of any kind. The command line prints it and exits with status 2."""


class DataError(FlytraderError):
    """A file or table that cannot be used as it is."""


class SettingsError(FlytraderError):
    """An unknown, implausible or contradictory setting or option."""


class BrainError(FlytraderError):
    """A user's brain, input or cost model raised, or returned something unusable."""


def nearest(word: str, known: Iterable[str]) -> str:
    """The known word that is most like `word`, in any letter case."""
    spellings = {name.casefold(): name for name in known}
    return spellings[get_close_matches(word.casefold(), spellings, n=1, cutoff=0.0)[0]]


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


class SavedElsewhere(OSError):
    """A run could not be written where it was asked for. It is whole in `folder`."""

    folder: Path

    @classmethod
    def of(cls, asked: object, cause: Exception, folder: Path) -> "SavedElsewhere":
        reason = str(cause).rstrip(".")
        error = cls(f"{asked} could not be written: {reason}. The run is saved in {folder}.")
        error.folder = folder
        return error
