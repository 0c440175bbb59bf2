"""Loads a user's brain, input or cost model, and reports its failures.

Only a `FILE.py:NAME` that the user has just typed is ever loaded.
"""

import hashlib
import sys
import sysconfig
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from flytrader.core.errors import BrainError, some

_PACKAGE = Path(__file__).parent.parent
_LOADED = "_flytrader_user_"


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


def names_code(text: object) -> bool:
    return isinstance(text, str) and (".py:" in text.lower() or text.lower().endswith(".py"))


@cache
def _libraries() -> tuple[Path, ...]:
    return Path(sysconfig.get_path("stdlib")), _PACKAGE


def is_installed(path: Path) -> bool:
    """Whether a file or folder belongs to Python, to a library or to this package."""
    among_packages = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(among_packages) or any(map(path.is_relative_to, _libraries()))


def is_users(module: ModuleType | None) -> bool:
    """Whether a module is a script, a notebook or a file of the user's, and not installed."""
    if module is None or module.__name__ == "__main__":
        return True
    if not isinstance(file := vars(module).get("__file__"), str):
        return False
    return Path(file).suffix == ".py" and not is_installed(Path(file))


def is_loaded(code: Any) -> bool:
    """Whether it is a function, a class or an object of a file that `load_code` ran."""
    return str(getattr(code, "__module__", "")).startswith(_LOADED)


def has_loaded_code() -> bool:
    return any(name.startswith(_LOADED) for name in list(sys.modules))


def load_code(reference: str) -> Any:
    """Run the file afresh and return what it calls NAME. It can import the files beside it."""
    if reference.lower().endswith(".py"):
        raise BrainError(f"Say which function or class of {reference} to use: {reference}:NAME.")
    file, _, name = reference.rpartition(":")
    if not file:
        raise BrainError(f"{reference} does not name a function or class. Write FILE.py:NAME.")
    path = Path(file).resolve()
    if not path.is_file():
        raise BrainError(f"There is no file {file}. Give the path of a Python file: FILE.py:NAME.")
    module = ModuleType(f"{_LOADED}{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise user_failure(f"Loading {file}", error) from error
    if not hasattr(module, name):
        defined = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        ]
        raise BrainError(f"{file} has no {name}. It defines: {some(defined) or 'nothing'}.")
    return getattr(module, name)
