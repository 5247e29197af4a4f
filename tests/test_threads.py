"""Threads give results in order, and an error in any of them reaches the caller."""

import threading
import time

import pytest

from fasttree.grow.driving.crew import Crew
from fasttree.grow.driving.task import Task, root_place
from fasttree.grow.search._signals import Signals
from fasttree.threads import thread_map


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
def test_a_builder_s_error_stops_its_crew(failing, report):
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
    crew = Crew(builders, [Task([0], None, None, root_place(0))] * 2, Signals())
    with pytest.raises(MemoryError, match="no room"):
        crew.run(report)
