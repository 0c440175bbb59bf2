"""The `flytrader` command."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated

import typer

from flytrader.cli import commands
from flytrader.cli.progress import showing_progress
from flytrader.core.errors import FlytraderError
from flytrader.core.limits import is_out_of_memory, out_of_memory
from flytrader.core.version import VERSION

BAD_INPUT = 2
_OBJECTS_PER_COLLECTION = 500_000


def _show_version(asked: bool) -> None:
    if asked:
        print(f"flytrader {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Backtest weekly stock pickers that learn as they trade.

    Example: flytrader backtest --start 2024-01-01
    """


def build(only: str | None = None) -> typer.Typer:
    """With all commands, unless `only` names one."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    names = [module.name for module in iter_modules(commands.__path__)]
    for name in [only] if only in names else names:
        command = import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _leave_at_once() -> None:
    """Skip taking the modules apart, unless a user's code may count on it to close a file."""
    from flytrader.core.user_code import has_loaded_code

    if not has_loaded_code():
        with suppress(OSError, ValueError, AttributeError):  # Python will report a broken stream
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)


def _has_the_process_to_itself() -> bool:
    """Not if a script or a tool runs the command: its files, status and exit handlers matter."""
    launcher = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    names = [Path(word).name.removesuffix(".exe") for word in launcher]
    return names in (["flytrader"], ["-m", "flytrader"]) and not atexit._ncallbacks()


def main() -> None:
    # Imports make some 300,000 objects that all live to the end. Looking for garbage among them,
    # again and again, would be much of a short command's time.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if sys.stderr is None:  # it was closed, and `print` would send its lines to stdout
        sys.stderr = io.StringIO()
    if _has_the_process_to_itself():
        atexit.register(_leave_at_once)  # the first to be registered is the last to run
    try:
        run(sys.argv[1:])
    except BaseException as stop:
        if not isinstance(stop, SystemExit) or stop.code:
            atexit.unregister(_leave_at_once)
        raise


def _escape_what_cannot_be_encoded() -> None:
    """Redirected output on Windows has the locale's encoding, which lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def run(arguments: list[str]) -> None:
    _escape_what_cannot_be_encoded()
    try:
        with showing_progress():
            build(*arguments[:1])(arguments, prog_name="flytrader")
    except (FlytraderError, OSError, MemoryError, ImportError) as error:
        if isinstance(error, ImportError) and not is_out_of_memory(error):
            raise
        from flytrader.core.text import printable

        message = out_of_memory(error) if is_out_of_memory(error) else str(error)
        print(f"Error: {printable(message)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
