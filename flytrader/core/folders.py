"""Folders that we write: all of one or nothing, and never at the cost of a user's file."""

import errno
import filecmp
import glob
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flytrader.core.errors import SettingsError, some
from flytrader.core.files import beside

_INCOMING = ".flytrader-incoming"  # holds `new` files, and an empty one for each that is `gone`


def contents(folder: Path) -> Iterator[str]:
    """The paths of its files, links and empty folders. A hidden folder is not entered."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        inside: list[str] = []
        if not (path.is_symlink() or path.name.startswith(".")):
            with suppress(PermissionError):  # such as a volume's lost+found
                inside = list(contents(path))
        yield from [f"{path.name}/{name}" for name in inside] or [path.name]


def visible_files(folder: Path) -> list[str]:
    paths = {name: folder / name for name in contents(folder)}
    return [
        name
        for name, path in paths.items()
        if not path.name.startswith(".") and (path.is_symlink() or not path.is_dir())
    ]


def require_writable(folder: Path) -> None:
    folder = folder.resolve()
    if not (nearest := next(filter(Path.exists, (folder, *folder.parents)), Path())).is_dir():
        raise SettingsError(f"{nearest} is a file. Give a new or empty folder to write to.")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise SettingsError(
            f"Cannot write in {nearest}: {error.strerror}. Give another folder."
        ) from None


def replaceable(
    folder: Path, is_ours: Callable[[str], bool], what: str, record: str, overwrite: bool
) -> list[str]:
    """The files that writing `what` there would replace. Call it before slow work too.

    Hidden files and empty folders stay. Any other file must be ours, and as we wrote it.
    """
    recover(folder)
    require_writable(folder)
    if folder.resolve() == Path.cwd():
        raise SettingsError(f"{what.capitalize()} needs a folder of its own, not the current one.")
    files = visible_files(folder)
    if others := [name for name in files if (folder / name).is_symlink() or not is_ours(name)]:
        raise SettingsError(
            f"{folder} holds other files than flytrader recorded in {record}, or changed ones: "
            f"{some(others)}. Move them away, or give a new or empty folder."
        )
    if files and not overwrite:
        raise SettingsError(f"{folder} holds {what}. Give another folder, or --overwrite.")
    return files


def recover(path: Path) -> None:
    """Finish, or else take back, a replacement that was killed."""
    if not path.exists():
        path = path.resolve()
        for previous in path.parent.glob(f".{glob.escape(path.name)}.previous-*"):
            previous.rename(path)
            break
    elif (path / _INCOMING).is_dir():
        _move_in(path)


@contextmanager
def atomic_folder(path: Path, old: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty draft, whose files take the place of the `old` ones if the block succeeds.

    All else in the folder stays, and is an `OSError` if the draft has a file of its name.
    """
    path = path.resolve()
    fixed = os.path.ismount(path) or path == Path.cwd() or not os.access(path.parent, os.W_OK)
    stays = fixed and path.is_dir()
    draft = beside(path / "flytrader" if stays else path, "draft")
    (new := draft / "new").mkdir(parents=True)
    try:
        yield new
        if stays or not set(contents(path)) <= set(old) or not _swapped(new, path, bool(old)):
            _merge(draft, path, old)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _swapped(new: Path, path: Path, has_files: bool) -> bool:
    """Whether the whole folder could be renamed. A mount point cannot."""
    previous = beside(path, "previous")
    try:
        with suppress(FileNotFoundError):
            shutil.copymode(path, new)
        if has_files and path.exists():
            path.rename(previous)
        new.rename(path)
    except OSError as error:
        if path.is_dir() and (error.errno == errno.EBUSY or not has_files):
            return False
        raise
    finally:
        recover(path)
    shutil.rmtree(previous, ignore_errors=True)
    return True


def _merge(draft: Path, path: Path, old: Collection[str]) -> None:
    """File by file. Once they wait in `_INCOMING`, whoever next opens the folder can finish."""
    written = list(contents(draft / "new"))
    for name in written:
        if name not in old and os.path.lexists(path / name):
            raise FileExistsError(errno.EEXIST, f"{name} is in the way", str(path))
    for name in set(old) - set(written):
        (marker := draft / "gone" / name).parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    inside, spare = (beside(path / name, "draft") for name in ("flytrader", "spare"))
    litter = [inside, spare]
    try:
        for name in filter(lambda name: (path / name).exists(), old):
            (spare / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path / name, spare / name)
        Path(shutil.move(draft, inside)).rename(path / _INCOMING)
        try:
            _move_in(path)
        except OSError:  # such as a file that is held open
            litter.remove(spare)  # it may hold the only copies, until they are back
            try:
                (path / _INCOMING).rename(inside)
                _put_back(spare, path, set(written) - set(old))
            except OSError as error:
                if not visible_files(spare):
                    raise
                reason = f"{error.strerror}. Earlier files that are not back are kept in {spare}"
                raise OSError(error.errno, reason, str(path)) from error
            litter.append(spare)
            raise
    finally:
        for folder in litter:
            shutil.rmtree(folder, ignore_errors=True)


def _move_in(path: Path) -> None:
    """A process that opens the folder meanwhile may do any of this first."""
    incoming = path / _INCOMING
    for side in ("gone", "new"):
        names: list[str] = []
        with suppress(FileNotFoundError):
            names = list(contents(incoming / side))
        for name in names:
            source, target = incoming / side / name, path / name
            if not (source.is_file() and target.parent.resolve().is_relative_to(path.resolve())):
                continue
            if side == "gone":
                _remove(target)
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                source.replace(target)
            except FileNotFoundError:
                if source.exists():
                    raise
    shutil.rmtree(incoming, ignore_errors=True)


def _put_back(spare: Path, path: Path, added: Collection[str]) -> None:
    for name in list(contents(spare)):
        target = path / name
        if not (target.exists() and filecmp.cmp(spare / name, target, shallow=False)):
            target.parent.mkdir(parents=True, exist_ok=True)
            (spare / name).replace(target)
    for name in added:
        _remove(path / name)


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(file.parent)  # up to the first that holds anything


@contextmanager
def new_folder(parent: Path, stem: str) -> Iterator[Path]:
    """An empty folder that no other process has, numbered if need be. It goes if it stays empty."""
    made, path, number = not parent.exists(), parent / stem, 1
    while True:
        try:
            path.resolve().mkdir(parents=True)  # `parent` may be a link to nowhere yet
            break
        except FileExistsError:
            if not os.path.lexists(path):
                raise
            path = parent / f"{stem}-{(number := number + 1)}"
    try:
        yield path
    finally:
        with suppress(OSError):
            for empty in (path, parent) if made else (path,):
                empty.rmdir()
