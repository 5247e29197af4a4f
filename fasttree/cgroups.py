"""The limits that Linux control groups put on this process, as in a container or a batch job."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def cgroup_folders(controller: str) -> list[Path]:
    """The folders of this process's groups and of their ancestors, whose limits apply too.

    Some may not exist: a container often sees its own group mounted in the root's place.
    """
    folders = []
    with suppress(OSError, ValueError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            # Version 2 has one hierarchy and names no controller. Version 1 has one for each.
            if not controllers or controller in controllers.split(","):
                root = MOUNT / controller if controllers else MOUNT
                group = PurePosixPath(path.lstrip("/"))
                folders += [root / each for each in (group, *group.parents)]
    return folders


@cache
def cpu_quota() -> int | None:
    """How many cores' worth of time the process may use, rounded up. None if there is no limit."""
    quotas = []
    for folder in cgroup_folders("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # "No limit" is written as "max" in version 2, and as -1 in version 1.
            with suppress(OSError, ValueError):
                words = " ".join((folder / name).read_text() for name in files).split()
                quota, period = map(int, words)
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)
