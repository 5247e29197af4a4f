"""The clusters that fasttree starts admit their own client alone, and leave nothing behind."""

import os
import signal
import ssl
import stat
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import dask
import psutil
import pytest
from distributed import Security, rpc
from distributed.comm import CommClosedError

from fasttree.cluster import local
from fasttree.cluster.configuration import ClusterConfiguration
from fasttree.cluster.spill import SpillFiles
from fasttree.cluster.workers import TASK_SHARE, Workers
from fasttree.errors import InputError
from tests.cluster.partitioning import wait_until


def listening(processes):
    return {
        f"{connection.laddr.ip}:{connection.laddr.port}"
        for process in processes
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }


@pytest.fixture(scope="module", params=[None, 1], ids=["threads", "processes"])
def started(request):
    """A client, and every address that its cluster listens on."""
    before = listening([psutil.Process()])
    with ClusterConfiguration(workers=request.param).connected() as workers:
        pids = {os.getpid(), *workers.client.run(os.getpid).values()}
        yield workers.client, listening(map(psutil.Process, pids)) - before


def test_it_listens_on_loopback_with_tls_and_serves_no_http(started):
    client, addresses = started
    servers = {client.scheduler.address}
    for address, worker in client.scheduler_info()["workers"].items():
        servers |= {address, worker["nanny"] or address}
    assert {f"tls://{address}" for address in addresses} == servers
    assert all(address.startswith("127.0.0.1:") for address in addresses)


@pytest.mark.parametrize("credentials", ["its own", "no TLS", "no key", "another cluster's"])
def test_only_its_own_key_is_answered(started, credentials):
    client, addresses = started
    if credentials == "no key":
        context = ssl.create_default_context(cadata=client.security.tls_ca_file)
        context.check_hostname = False
        options = {"ssl_context": context}
    else:
        security = client.security if credentials == "its own" else Security.temporary()
        security.tls_ca_file = client.security.tls_ca_file  # so that only the server can object
        options = security.get_connection_args("client")
    protocol = "tcp" if credentials == "no TLS" else "tls"

    async def identity(address):
        arguments = {} if protocol == "tcp" else options
        patience = 30 if credentials == "its own" else 0.3
        async with rpc(
            f"{protocol}://{address}", timeout=patience, connection_args=arguments
        ) as to:
            return await to.identity()

    for address in addresses:
        if credentials == "its own":
            assert "id" in client.sync(identity, address)
        else:
            with pytest.raises((OSError, CommClosedError)):
                client.sync(identity, address)


@pytest.mark.parametrize("n_workers", [None, 1])
def test_its_files_are_private_and_it_leaves_the_process_as_it_was(
    tmp_path, monkeypatch, n_workers
):
    for name in "OMP_NUM_THREADS", "PYTHONHASHSEED":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MKL_NUM_THREADS", "3")
    environment, import_path = dict(os.environ), list(sys.path)
    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        ClusterConfiguration(workers=n_workers).connected() as workers,
    ):
        (folder,) = tmp_path.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        used = [
            *workers.client.run(lambda dask_worker: dask_worker.local_directory).values(),
            workers.client.cluster.scheduler.local_directory,
            *set(sys.path) - set(import_path),
        ]
        assert all(Path(path).is_relative_to(folder) for path in used)
    assert not folder.exists()
    assert (dict(os.environ), sys.path) == (environment, import_path)


def test_its_address_alone_does_not_connect(started):
    configuration = ClusterConfiguration(scheduler=started[0].scheduler.address)
    with pytest.raises(InputError, match="needs a TLS certificate"), configuration.connected():
        pass


def test_ctrl_c_cannot_catch_it_half_started(monkeypatch):
    start, handler = local.SpecCluster, signal.getsignal(signal.SIGINT)

    def interrupted(**options):
        signal.raise_signal(signal.SIGINT)
        return start(**options)

    monkeypatch.setattr(local, "SpecCluster", interrupted)
    with ClusterConfiguration(workers=1).connected() as workers:
        assert signal.getsignal(signal.SIGINT) is handler
        handlers = workers.client.run(signal.getsignal, signal.SIGINT)
    assert list(handlers.values()) == [signal.SIG_IGN]


def test_a_worker_that_is_slow_to_restart_is_not_given_up():
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"}),
        ClusterConfiguration(workers=1).connected() as workers,
    ):
        ((address, pid),) = workers.client.run(os.getpid).items()
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: workers.client.nthreads().keys() - {address})
        assert workers.fetch(workers.once(abs, -1)) == 1


def test_spilled_results_outlive_another_cluster_in_the_same_process():
    def spill_all(dask_worker):
        while dask_worker.data.fast:
            dask_worker.data.evict()

    with ExitStack() as first:
        first.enter_context(local.local_client(None, 10**10)).register_plugin(SpillFiles())
        with local.local_client(None, 10**10) as client:
            client.register_plugin(SpillFiles())
            workers = Workers(client)
            result = workers.once(abs, -1)
            workers.finished_sizes([result])
            client.run(spill_all)
            (folder,) = client.run(lambda dask_worker: dask_worker.local_directory).values()
            assert len(list(Path(folder).glob("fasttree-spill-*"))) == 1
            first.close()
            assert workers.fetch(result) == 1


def test_tasks_are_sized_for_the_smallest_of_many_workers():
    def scheduler_info(n_workers=5):  # the default of Dask 2025.5
        limits = [8e9] * 7 + [1e9]
        listed = limits if n_workers == -1 else limits[:n_workers]
        return {"workers": {k: {"memory_limit": m, "nthreads": 1} for k, m in enumerate(listed)}}

    assert Workers(SimpleNamespace(scheduler_info=scheduler_info)).task_bytes == TASK_SHARE * 1e9
