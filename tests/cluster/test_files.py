"""Files that workers read in parts give the tree that the whole file gives."""

import gzip
import subprocess
import sys

import dask
import numpy as np
import psutil
import pytest

import fasttree
from fasttree import InputError
from fasttree.cli import main
from fasttree.cluster.configuration import ClusterConfiguration
from fasttree.read import delimited
from tests.cluster.partitioning import assert_identical, partitioned, small_tasks, table
from tests.support.datasets import ROOT


@pytest.fixture
def scheduler(client, monkeypatch):
    """The test cluster's address, with its credentials configured as a user would."""
    monkeypatch.setattr(delimited, "PART_BYTES", 8000)
    monkeypatch.setattr(delimited, "PART_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(delimited, "PART_BYTES_PER_SKIPPED", 1)
    keys = client.security
    tls = {
        "distributed.comm.tls.ca-file": keys.tls_ca_file,
        "distributed.comm.tls.client.cert": keys.tls_client_cert,
        "distributed.comm.tls.client.key": keys.tls_client_key,
    }
    with small_tasks("200kB"), dask.config.set(tls):
        yield client.scheduler.address


def awkward_table():
    """Only the last rows show what several columns are."""
    n = 1500
    frame = table(0, n, missing=0.05, kinds=("normal", "text", "boolean"))
    frame.insert(0, "row", np.arange(1, n + 1))
    return frame.assign(
        whole_then_real=[*map(str, range(n - 1)), "0.5"],
        number_then_code=[str(i % 5) for i in range(n - 1)] + ["007"],
        day=[f"0{1 + i % 9}/03/2024" for i in range(n - 1)] + ["25/03/2024"],
        note=["two\nlines, quoted", "Total", "é"] * (n // 3),
    )


def assert_same_from(source, scheduler, **options):
    tree = fasttree.train(source, "y", pruning="none", scheduler=scheduler, **options)
    assert_identical(tree, fasttree.train(source, "y", pruning="none", **options))
    return tree


@pytest.mark.parametrize("form", ["plain", "gzip", "utf-16", "several"])
def test_csv(tmp_path, scheduler, form):
    frame, path = awkward_table(), tmp_path / "data.csv"
    text = frame.to_csv(index=False)
    if form == "several":
        for number, rows in enumerate([slice(900), slice(0), slice(900, None)]):
            frame[rows].to_csv(tmp_path / f"part{number}.csv", index=False)
        path = tmp_path / "part*.csv"
    else:
        data = text.encode("utf-16" if form == "utf-16" else "utf-8-sig")
        path.write_bytes(gzip.compress(data) if form == "gzip" else data)
    tree = assert_same_from(path, scheduler)
    assert "row" not in tree.feature_names
    assert tree.model.schema.spelling.date_order == "dmy"


@pytest.mark.parametrize("group_rows", [70, 1500])
def test_parquet(tmp_path, scheduler, group_rows):
    path = tmp_path / "data.parquet"
    table(1, weights="whole").to_parquet(path, row_group_size=group_rows)
    assert_same_from(path, scheduler, sample_weight="w", ignore=["tied2"])


@pytest.mark.parametrize("form", ["folder", "json lines"])
def test_other_stored_formats(tmp_path, scheduler, form):
    frame = table(1).assign(region=lambda rows: np.where(rows["normal0"] > 0, "east", "west"))
    if form == "folder":
        frame.to_parquet(tmp_path / "data", partition_cols=["region"])
    else:
        frame.to_json(tmp_path / "data", orient="records", lines=True)
    assert "region" in assert_same_from(tmp_path / "data", scheduler).feature_names


def test_a_bad_cell_is_named_by_its_line(tmp_path, scheduler):
    frame, path = table(0).astype({"normal0": object}), tmp_path / "data.csv"
    frame.loc[1400, "normal0"] = "oops"
    frame.to_csv(path, index=False)
    with pytest.raises(InputError, match="line 1402: 'oops' in column 'normal0'"):
        fasttree.train(path, "y", scheduler=scheduler)


def test_the_command_says_what_it_says_without_a_cluster(tmp_path, scheduler, capfd):
    path = tmp_path / "data.csv"
    awkward_table().to_csv(path, index=False)
    command = ["train", str(path), "--target", "y", "--max-depth", "3"]
    assert main(command) == 0
    expected = capfd.readouterr()
    assert main([*command, "--scheduler", scheduler]) == 0
    found = capfd.readouterr()
    assert found.out == expected.out
    assert found.err.splitlines()[0] == "1,500 rows, 9 columns."
    assert found.err.splitlines()[-3:] == expected.err.splitlines()[-3:]


def test_the_command_starts_its_own_workers(tmp_path):
    path, model = tmp_path / "data.csv", tmp_path / "model.json"
    table(2).to_csv(path, index=False)
    flags = ["--target", "y", "--max-depth", "4", "--workers", "2", "--memory-limit", "1GB"]
    done = subprocess.run(
        [sys.executable, "-m", "fasttree", "train", path, *flags, "-o", model, "--quiet"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert_identical(fasttree.load(model), fasttree.train(path, "y", max_depth=4))


def test_without_a_client_threads_of_this_process_do_the_work():
    frame = table(3, 300)
    tree = fasttree.train(partitioned(frame), "y", max_depth=3)
    assert_identical(tree, fasttree.train(frame, "y", max_depth=3))
    with ClusterConfiguration().connected() as workers:
        assert set(workers.client.run(lambda: psutil.Process().pid).values()) == {
            psutil.Process().pid
        }
