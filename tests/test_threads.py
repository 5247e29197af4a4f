"""Threads give results in order, and an error in any of them reaches the caller."""

import threading
import time

import pytest

from fasttree import cgroups
from fasttree.grow.building.pool import WorkerPool
from fasttree.grow.building.task import Task, root_context
from fasttree.grow.common._signals import Signals
from fasttree.threads import thread_count, thread_map


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_each_item_is_called_once_on_no_more_threads_than_asked(n_threads):
    calls = []

    def square(k):
        calls.append((k, threading.get_ident()))
        time.sleep(0.001)
        return k * k

    assert thread_map(square, range(40), n_threads) == [k * k for k in range(40)]
    items, threads = zip(*calls, strict=True)
    assert sorted(items) == [*range(40)]
    assert len(set(threads)) <= n_threads


def test_the_earliest_item_s_error_is_raised_though_a_later_one_fails_first():
    def fail(k):
        time.sleep({0: 0.02, 1: 0.1}.get(k, 0))
        if k > 0:
            raise ValueError(f"item {k}")

    with pytest.raises(ValueError, match="item 1"):
        thread_map(fail, range(4), 2)


@pytest.mark.parametrize("report", [None, lambda weight: None], ids=["brief", "long"])
@pytest.mark.parametrize("failing", [0, 1])
def test_a_builder_s_error_stops_its_pool(failing, report):
    both_started = threading.Barrier(2, timeout=10)

    class Builder:
        weight_done = 0

        def start(self, task):
            both_started.wait()

        def advance(self):
            if self is builders[failing]:
                raise MemoryError("no room")
            return False

    builders = [Builder(), Builder()]
    pool = WorkerPool(builders, [Task([0], None, None, root_context(0))] * 2, Signals())
    with pytest.raises(MemoryError, match="no room"):
        pool.run(report)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/jobs/7", {"jobs/7/cpu.max": "max 100000", "jobs/cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        (
            "3:cpuset:/\n2:cpu,cpuacct:/docker/7",
            {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        (None, {}, 16),
    ],
)
def test_a_container_s_quota_limits_the_threads(tmp_path, monkeypatch, membership, files, expected):
    for name, text in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("fasttree.threads.cpu_quota", cgroups.cpu_quota.__wrapped__)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(16), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert (thread_count(), thread_count(-1), thread_count(20)) == (expected, expected, 20)
