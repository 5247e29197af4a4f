"""Training on a Dask cluster"""

import os
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fasttree
from bench.measure import memory_mb
from bench.results import OURS
from bench.workloads import dense_signal
from fasttree.cluster.configuration import ClusterConfiguration

dd = pytest.importorskip("dask.dataframe")

IN_MEMORY = "fasttree in memory"
PART_ROWS = 500_000
LARGER_ROWS = 33_000_000
ROW_BYTES = 28 * 4 + 1
NAMES = [f"x{j}" for j in range(28)]
LIMIT_MB = 600  # of each of two workers


def dense_part(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((len(NAMES), n_rows), dtype=np.float32).T
    return pd.DataFrame(X, columns=NAMES, copy=False).assign(y=dense_signal(X, rng) > 0)


def write_dense(folder, n_rows, part_rows):
    for seed in range(-(-n_rows // part_rows)):
        part = pa.table(dense_part(seed, min(part_rows, n_rows - seed * part_rows)))
        pq.write_table(part, folder / f"{seed:03}.parquet", compression=None, use_dictionary=False)
    return folder


@pytest.fixture(scope="module")
def dense_files(tmp_path_factory, sized):
    folder = write_dense(tmp_path_factory.mktemp("dense"), sized(10_000_000), sized(PART_ROWS))
    yield folder
    for path in folder.iterdir():
        path.unlink()


@contextmanager
def in_memory(folder):
    frame = pd.read_parquet(folder)
    yield lambda: fasttree.train(frame, "y", max_depth=10, n_jobs=2).n_leaves


@contextmanager
def on_two_workers(folder):
    from distributed import wait

    with ClusterConfiguration(workers=2).connected() as workers, workers.client.as_current():
        frame = workers.client.persist(dd.read_parquet(folder))
        wait(frame)
        fasttree.train(frame.partitions[:2].sample(frac=0.01), "y", max_depth=1)  # for the imports
        yield lambda: fasttree.train(frame, "y", max_depth=10).n_leaves


@contextmanager
def on_spark(folder):
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]")
    for name, value in {
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "driver.memory": "12g",  # room for the cache, and for its own binned copy of the rows
        "ui.enabled": "false",
        "ui.showConsoleProgress": "false",
    }.items():
        builder = builder.config(f"spark.{name}", value)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with builder.getOrCreate() as spark:
        rows = VectorAssembler(inputCols=NAMES, outputCol="features").transform(
            spark.read.parquet(str(folder))
        )
        rows = rows.select("features", rows.y.cast("double").alias("label")).cache()
        rows.count()
        DecisionTreeClassifier(maxDepth=1).fit(rows.limit(10_000))  # for the class loader
        yield lambda: (DecisionTreeClassifier(maxDepth=10).fit(rows).numNodes + 1) // 2


CONTENDERS = {IN_MEMORY: in_memory, OURS: on_two_workers, "Spark MLlib": on_spark}


@pytest.mark.parametrize("who", CONTENDERS)
def test_ten_million_rows(measure, dense_files, who):
    """Each starts from data that it has cached, and has fitted a stump on a few rows.

    The peak memory is that of this process alone, without the workers or the JVM.
    """
    work = "dense at 10 million rows, depth 10, two Dask workers"
    with CONTENDERS[who](dense_files) as fit:
        leaves = measure(work, fit, {"Spark MLlib": 3, IN_MEMORY: 1 / 2.5})
    measure.note(leaves=leaves)


@pytest.fixture(scope="module")
def larger_files(tmp_path_factory, sized):
    folder = write_dense(tmp_path_factory.mktemp("larger"), sized(LARGER_ROWS), sized(100_000))
    yield folder
    for path in folder.iterdir():
        path.unlink()


def bytes_written():
    """By this process, to files and sockets."""
    return psutil.Process().io_counters().write_chars


@pytest.mark.parametrize("who", [OURS, IN_MEMORY])
def test_larger_than_memory(measure, larger_files, sized, who):
    """The cluster's time includes reading the files, and the time in memory does not.

    The driver's figure includes Dask's scheduler, which runs in its process.
    """
    work, targets = "dense at three times the workers' memory, depth 10", {IN_MEMORY: 1 / 10}
    if who == IN_MEMORY:
        with in_memory(larger_files) as fit:
            leaves = measure(work, fit, targets)
        measure.note(leaves=leaves)
        return
    with ClusterConfiguration(workers=2, memory_limit=f"{LIMIT_MB}MB").connected() as workers:
        client = workers.client
        before = set(client.run(os.getpid).values())
        with client.as_current():
            frame = dd.read_parquet(larger_files)
            tree = measure(work, lambda: fasttree.train(frame, "y", max_depth=10), targets, True)
        peaks, written = client.run(memory_mb, "VmHWM"), client.run(bytes_written)
        restarted = len(before - set(client.run(os.getpid).values()))
    assert (tree.depth, tree.nodes.n_rows[0]) == (10, sized(LARGER_ROWS))
    table_bytes = sized(LARGER_ROWS) * ROW_BYTES
    measure.note(leaves=tree.n_leaves, table_MB=table_bytes / 1e6)
    ratio = table_bytes / 1e6 / (2 * LIMIT_MB)
    measure.figure("table over the workers' combined memory limit", ratio, at_least=3)
    measure.figure("bytes spilled and sent, over the table", sum(written.values()) / table_bytes)
    measure.figure("peak MB of a worker", max(peaks.values()), at_most=LIMIT_MB)
    measure.figure("workers that ran out of memory", restarted, at_most=0)
    measure.figure("peak MB of the driver", memory_mb("VmHWM"))
