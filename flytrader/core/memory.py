"""How much more memory this process could get at best, so that nothing which fits is refused."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_ROOT = Path("/")


class Room(NamedTuple):
    size: int  # bytes
    limit: str  # what sets it


def hand_back() -> None:
    """Return freed memory to the system. glibc would keep up to some 100 MB of it for a thread."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def least_room() -> Room:
    """Other processes are not counted: they may end, or be swapped out."""
    import psutil

    used, swap = psutil.Process().memory_info(), psutil.swap_memory().total
    held = used.rss - getattr(used, "shared", 0)  # pages of files can be dropped
    rooms = [Room(size - held, "the container's memory limit") for size in _cgroup_limits(swap)]
    if sys.platform != "darwin":  # which makes as much swap as it needs, and enforces no ulimit
        rooms.append(Room(psutil.virtual_memory().total + swap - held, "this machine's memory"))
    if sys.platform == "linux":
        import resource

        for kind, taken, option in (
            (resource.RLIMIT_AS, used.vms, "-v"),
            (resource.RLIMIT_DATA, used.data, "-d"),
        ):
            if (size := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                rooms.append(Room(size - taken, f"the process's limit (ulimit {option})"))
    return min(rooms, default=Room(sys.maxsize, "nothing"))


def _cgroup_limits(swap: int) -> Iterator[int]:
    """Of its group and those above, with the swap that each may use. A container sees the top."""
    with suppress(OSError, ValueError):
        for line in (_ROOT / "proc/self/cgroup").read_text("utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            for level in (group, *group.parents):
                if not controllers:
                    folder = _ROOT / "sys/fs/cgroup" / level
                    swapped = min(swap, _limit(folder / "memory.swap.max"))
                    yield _limit(folder / "memory.max") + swapped
                elif "memory" in controllers.split(","):
                    folder = _ROOT / "sys/fs/cgroup/memory" / level
                    yield _limit(folder / "memory.limit_in_bytes") + swap
                    yield _limit(folder / "memory.memsw.limit_in_bytes")


def _limit(file: Path) -> int:
    try:
        return int(file.read_bytes())
    except (OSError, ValueError):  # absent, or "max"
        return sys.maxsize
