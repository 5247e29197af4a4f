"""The largest files that are read, and the check that a table will fit in memory."""

from contextlib import suppress
from importlib.util import find_spec

from fasttree.cgroups import cgroup_folders
from fasttree.errors import InputError
from fasttree.threads import thread_count

MAX_COLUMNS = 200_000
MAX_ROW_BYTES = 64 << 20  # and so the most for a cell

# Training holds the table, its binned copy, and a few arrays with one entry for each row.
TRAINING_OVERHEAD = 1.5
ALWAYS_FITS = 64 << 20  # bytes; below this, free memory is not looked up
ENOUGH_TO_PROJECT = 2 << 20  # bytes to hold before the whole size is estimated from them

MIN_WORKER_BYTES = 400_000_000  # Python and its libraries alone take over half of this.
GOOD_WORKER_BYTES = 1_000_000_000  # Further workers are advised only if each can have this much.
WORKERS_SHARE = 0.7  # of the free memory. The rest is for the tree and the system's file cache.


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


def cluster_advice(room: int) -> str:
    """How to train in parts on this machine, which has `room` bytes free."""
    shared = int(WORKERS_SHARE * room)
    n_workers = max(1, min(thread_count(), shared // GOOD_WORKER_BYTES))
    megabytes = max(shared // n_workers, MIN_WORKER_BYTES) // 10**8 * 100
    steps = []
    if room < MIN_WORKER_BYTES:
        steps.append(f"make {MIN_WORKER_BYTES / 1e9} GB free")
    if not all(map(find_spec, ("distributed", "cryptography"))):
        steps.append("run pip install 'dask[dataframe,distributed]' cryptography")
    steps.append(f"add --workers {n_workers} --memory-limit {megabytes}MB")
    return (
        f"to train on it in parts on this machine, {', then '.join(steps)} "
        f"(in Python, workers={n_workers}, memory_limit='{megabytes}MB')"
    )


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
                f"{self.room / 1e9:,.2f} GB is free; {cluster_advice(self.room)}; or use a "
                "cluster with --scheduler ADDRESS, or leave columns out with --ignore"
            )
