"""Times one contender on one piece of work, and keeps what the report needs."""

import ctypes
import gc
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.results import Figure, Results, Timing

# A call slower than this runs once. A quicker one is repeated for about this long.
ROUND_SECONDS = 1.0
MOST_ROUNDS = 300

# A child's peak memory starts from its parent's, so a small process must start the command.
LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - start
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss]))
"""


class Measure:
    """The `measure` fixture. A test times one call; its parameter `who` names the contender."""

    def __init__(self, benchmark: Any, results: Results, section: str, who: str, quick: bool):
        self.benchmark, self.results, self.section, self.who = benchmark, results, section, who
        self.budget = ROUND_SECONDS / 5 if quick else ROUND_SECONDS

    def __call__(
        self,
        work: str,
        call: Callable[[], Any],
        targets: Mapping[str, float] | None = None,
        once: bool = False,
    ) -> Any:
        """Times `call` and returns its result.

        `targets` says how many times faster fasttree should be than each named contender, or
        than FASTEST. 1 / 4 means that it may take four times as long.
        """
        before = reset_peak_memory()
        result = self.benchmark.pedantic(call)
        peak = None if before is None else memory_mb("VmHWM") - before
        stats = self.benchmark.stats
        first = stats["min"]
        # pytest-benchmark's own calibration would run a slow peer three times.
        if first < self.budget and not once:
            deadline = time.perf_counter() + self.budget
            for repeat in range(MOST_ROUNDS):
                start = time.perf_counter()
                if start > deadline and repeat >= 2:
                    break
                call()
                stats.update(time.perf_counter() - start)
        seconds = statistics.median(stats.stats.data)
        self.timing = Timing(self.section, work, self.who, seconds, peak, dict(targets or {}))
        self.results.add(self.timing)
        self.benchmark.group, self.benchmark.extra_info = work, self.timing.facts
        return result

    def process(
        self, work: str, command: Sequence[str | Path], targets: Mapping[str, float] | None = None
    ) -> None:
        """Times a whole process, and takes its whole peak memory."""
        runs = []
        launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
        self(work, lambda: runs.append(json.loads(subprocess.check_output(launch))), targets)
        self.timing.seconds = statistics.median(seconds for seconds, _ in runs)
        self.timing.peak_mb = runs[0][1] / (1e6 if sys.platform == "darwin" else 1e6 / 1024)

    def note(self, **facts: float | str | None) -> None:
        """Adds columns, such as leaves or accuracy, to the timing just taken."""
        self.timing.facts.update({name: fact for name, fact in facts.items() if fact is not None})

    def figure(
        self, name: str, value: float, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        """Records a target that is no ratio of times, such as one on memory or accuracy."""
        self.results.add(Figure(self.section, name, float(value), at_least, at_most))

    def table(self, title: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Adds a table of the file's own to the report."""
        self.results.tables[title] = [dict(row) for row in rows]

    def earlier(self, work: str, who: str) -> Timing | None:
        """A timing that this run has already taken."""
        return self.results.timings.get((work, who))


def reset_peak_memory() -> float | None:
    """Restarts the process's high-water mark and returns it, where the system allows that."""
    gc.collect()
    try:
        ctypes.CDLL(None).malloc_trim(0)  # or memory freed earlier would be reused unseen
        Path("/proc/self/clear_refs").write_text("5")
    except (OSError, AttributeError, TypeError):
        return None
    return memory_mb("VmHWM")


def memory_mb(field: str) -> float:
    kibibytes = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return int(kibibytes) * 1024 / 1e6
