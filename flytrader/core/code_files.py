"""Loads `FILE.py:NAME`. Only a name that the user has just typed ever comes here."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from flytrader.core.errors import BrainError, some
from flytrader.core.user_code import user_failure


def names_code(text: object) -> bool:
    return isinstance(text, str) and (".py:" in text.lower() or text.lower().endswith(".py"))


def load_code(reference: str) -> Any:
    """Run the file afresh and return what it calls NAME. It can import the files beside it."""
    if reference.lower().endswith(".py"):
        raise BrainError(f"Say which function or class of {reference} to use: {reference}:NAME.")
    file, _, name = reference.rpartition(":")
    path = Path(file).resolve()
    if not path.is_file():
        raise BrainError(f"There is no file {file}. Give the path of a Python file: FILE.py:NAME.")
    module = ModuleType(f"_flytrader_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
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
