"""fasttree inside other programs: their imports, threads and processes."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed

import fasttree
from fasttree.threads import thread_count
from tests.support.random_tables import random_table

HEAVY = {"matplotlib", "pandas", "polars", "pyarrow", "scipy", "sklearn"}


def loaded_by(code, folder):
    report = f"import sys, fasttree\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", report], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return set(done.stdout.split())


def test_imports_wait_until_they_are_needed(examples, tmp_path):
    root, saved = examples.parent, str(tmp_path / "tree.json")
    assert loaded_by("", root) & {*HEAVY, "numpy"} == set()
    from_file = f"""
tree = fasttree.train("examples/weather_numeric.csv", "play", algorithm="id3")
tree.save({saved!r}), tree.predict("examples/weather_numeric.csv")
fasttree.train("examples/watermelon2_missing.csv", "好瓜")"""
    assert loaded_by(from_file, root) & HEAVY == {"pyarrow"}
    row = {"outlook": "sunny", "temperature": 70, "humidity": 90, "windy": True}
    assert loaded_by(f"fasttree.load({saved!r}).predict({row})", root) & HEAVY == set()


def test_concurrent_fits_and_predictions():
    X, y, _ = random_table(0, 3000, 3, missing=0.05)
    algorithms = ["cart", "c45", "id3"]

    def fitted(algorithm):
        return pickle.dumps(fasttree.train(X, y, algorithm=algorithm, n_jobs=2))

    expected = list(map(fitted, algorithms))
    shared = pickle.loads(expected[1])
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(fitted, algorithms * 3)) == expected * 3
        answers = list(pool.map(shared.predict_proba, [X] * 12))
    assert all((found == pickle.loads(expected[1]).predict_proba(X)).all() for found in answers)


def threaded_work():
    X = np.random.default_rng(0).normal(size=(100_000, 4))
    tree = fasttree.train(X, X[:, 0] * X[:, 1] > 0.1, max_depth=6, n_jobs=2)
    return pickle.dumps(tree), int(tree.predict(X, n_jobs=2).sum())


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_after_threads():
    expected = threaded_work()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded_work).get(timeout=60) == expected


def test_joblib_workers_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = Parallel(n_jobs=2)(delayed(thread_count)() for _ in range(2))
    assert max(counts) <= max(1, thread_count() // 2)
