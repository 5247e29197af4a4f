"""The largest files that are read, and the check that a table will fit in memory."""

from contextlib import suppress

from fasttree.cgroups import cgroup_folders
from fasttree.errors import InputError

MAX_COLUMNS = 200_000
MAX_ROW_BYTES = 64 << 20  # and so the most for a cell

# Training holds the table, its binned copy, and a few arrays with one entry for each row.
TRAINING_OVERHEAD = 1.5
ALWAYS_FITS = 64 << 20  # bytes; below this, free memory is not looked up
ENOUGH_TO_PROJECT = 2 << 20  # bytes to hold before the whole size is estimated from them


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit")


def usable_memory() -> int:
    """The bytes that this process can still take, given the machine, its cgroups and its limit."""
    import psutil

    process = psutil.Process()
    used = process.memory_info().rss
    room = [psutil.virtual_memory().available]
    for folder in cgroup_folders("memory"):
        for limit in ("memory.max", "memory.limit_in_bytes"):  # in versions 2 and 1 of cgroups
            with suppress(OSError, ValueError):  # With no limit, the file is absent or says "max".
                room.append(int((folder / limit).read_text()) - used)
    if hasattr(psutil, "RLIMIT_AS") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(most - used)
    return max(min(room), 0)


class MemoryGuard:
    """Estimates a table's size from the share read so far, and refuses early one too large."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.room: int | None = None

    def check(self, held: int, share: float) -> None:
        needed = TRAINING_OVERHEAD * held / share
        if needed < ALWAYS_FITS or held < ENOUGH_TO_PROJECT:
            return
        if self.room is None:
            self.room = usable_memory() + held
        if needed > self.room:
            raise InputError(
                f"{self.name} needs about {needed / 1e9:,.2f} GB of memory and "
                f"{self.room / 1e9:,.2f} GB is free; train on it in parts with --workers N or "
                "--scheduler ADDRESS, or leave columns out with --ignore"
            )
