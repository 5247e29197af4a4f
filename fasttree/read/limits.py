"""The largest files that are read, and the check that a table will fit in memory."""

from contextlib import suppress
from pathlib import Path

from fasttree.errors import InputError

MAX_COLUMNS = 200_000
MAX_ROW_BYTES = 64 << 20  # and so the most for a cell

# Training holds the table, the engine's buckets of it and a few arrays of one entry per row.
TRAINING_OVERHEAD = 1.5
ALWAYS_FITS = 64 << 20
ENOUGH_TO_PROJECT = 2 << 20


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit")


def usable_memory() -> int:
    """The bytes that this process can still take: the machine's, or its container's if fewer."""
    import psutil

    process = psutil.Process()
    used = process.memory_info().rss
    room = [psutil.virtual_memory().available]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):  # cgroup v2, v1
        with suppress(OSError, ValueError):
            room.append(int(Path("/sys/fs/cgroup", limit).read_text()) - used)
    if hasattr(psutil, "RLIMIT_AS") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(most - used)
    return max(min(room), 0)


class MemoryGuard:
    """Projects a table's size from the share read so far, and refuses it before it is held."""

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
