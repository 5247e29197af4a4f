"""Ctrl-C stops a fit or a prediction within a second, and leaves no thread working."""

import subprocess
import sys

import pytest

from tests.support.datasets import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

SCRIPT = """
import os, signal, threading, time
import numpy as np
import fasttree

rng = np.random.default_rng(0)
X, y = {data}
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
tree = fasttree.train(X[:2000], y[:2000], {parameters})  # so that the signal meets no import
threads, delay = threading.active_count(), 0.4
timer = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT])
timer.daemon = True
start = time.monotonic()
timer.start()
try:
    {call}
except KeyboardInterrupt:
    print(time.monotonic() - start - delay)
    timer.join()
    assert threading.active_count() == threads
else:
    raise SystemExit("the call ended before it was interrupted")
"""
NOISE = "rng.random((1_500_000, 20), np.float32), rng.integers(0, {}, 1_500_000)"
# Each split takes off one row, so that nearly all the work is in one line of nodes.
STAIRS = "np.arange(200_000.0)[:, None].repeat(5, axis=1), np.arange(200_000) % 2"


@pytest.mark.parametrize(
    ("data", "parameters"),
    [
        pytest.param(NOISE.format(2), "pruning='none', n_jobs=1", id="one thread"),
        pytest.param(NOISE.format(20), "pruning='none', n_jobs=2", id="two threads"),
        pytest.param(NOISE.format(2), "n_jobs=2", id="cross-validation"),
        pytest.param(NOISE.format(2), "algorithm='c45', n_jobs=1", id="c45"),
        pytest.param(NOISE.format(999), "criterion='absolute_error', n_jobs=2", id="medians"),
        pytest.param(STAIRS, "pruning='none', n_jobs=1", id="deep"),
    ],
)
def test_interrupt(data, parameters):
    check(data, parameters, f"fasttree.train(X, y, {parameters})")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_interrupt_while_predicting_rows_that_reach_every_leaf(n_jobs):
    call = f"tree.predict(np.full((200_000, 20), np.nan), n_jobs={n_jobs})"
    check(NOISE.format(20), "algorithm='id3'", call)


def check(data, parameters, call):
    script = SCRIPT.format(data=data, parameters=parameters, call=call)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) < 1
