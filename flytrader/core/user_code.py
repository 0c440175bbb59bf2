"""Reports a failure in a user's own code: a brain, an input or a cost model."""

import traceback
from pathlib import Path

from flytrader.core.errors import BrainError

_PACKAGE = Path(__file__).parent.parent


def user_failure(what: str, error: Exception | SystemExit) -> BrainError:
    """An error that says `what` failed, with the traceback of the user's own frames.

    `what` is a subject, such as "The input 'value'". Raise the result `from error`.
    """
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(_PACKAGE)
    ]
    own = [frame for frame in frames if "site-packages" not in Path(frame.filename).parts]
    # A user's code may itself be an installed package.
    lines = traceback.format_list(own or frames) + traceback.format_exception_only(error)
    return BrainError(f"{what} failed:\n{''.join(lines).rstrip()}")
