"""Training on a Dask cluster"""

import os
from contextlib import contextmanager

import numpy as np
import pandas as pd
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


def test_larger_than_memory(measure, sized, tmp_path):
    """The driver's figure includes Dask's scheduler, which runs in its process."""
    n_rows = sized(33_000_000)
    write_dense(tmp_path, n_rows, sized(100_000))
    with ClusterConfiguration(workers=2, memory_limit=f"{LIMIT_MB}MB").connected() as workers:
        client = workers.client
        before = set(client.run(os.getpid).values())
        with client.as_current():
            frame = dd.read_parquet(tmp_path)
            work = "dense at three times the workers' memory, depth 10"
            tree = measure(work, lambda: fasttree.train(frame, "y", max_depth=10), once=True)
        peaks = client.run(memory_mb, "VmHWM")
        restarted = len(before - set(client.run(os.getpid).values()))
    for path in tmp_path.iterdir():
        path.unlink()
    assert (tree.depth, tree.nodes.n_rows[0]) == (10, n_rows)
    measure.note(leaves=tree.n_leaves, table_MB=n_rows * ROW_BYTES / 1e6)
    ratio = n_rows * ROW_BYTES / 1e6 / (2 * LIMIT_MB)
    measure.figure("table over the workers' combined memory limit", ratio, at_least=3)
    measure.figure("peak MB of a worker", max(peaks.values()), at_most=LIMIT_MB)
    measure.figure("workers that ran out of memory", restarted, at_most=0)
    measure.figure("peak MB of the driver", memory_mb("VmHWM"))
