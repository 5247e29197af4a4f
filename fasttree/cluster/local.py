"""Starts a Dask cluster on this machine that no other user of the machine can reach.

A Dask server runs any code that it is sent, and every user can connect to a loopback port. So:

- Every connection uses TLS, and both ends must hold a key that is made for this cluster alone.
- No HTTP server is started. Dask's has no authentication, and shows logs and task names.
- Spilled partitions go to a folder that only this user can enter. Dask's default folder is shared
  among users, and its servers import modules from it.
"""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, Nanny, Scheduler, Security, SpecCluster, Worker

from fasttree.threads import thread_count

LOOPBACK = "127.0.0.1"
WORKER_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
# Under Dask's own setting, glibc gives back every array as it is freed, and the system has to clear
# new pages for the next. trimming.py gives memory back when it is short.
KEEPING_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": 32 << 20, "MALLOC_TRIM_THRESHOLD_": 64 << 20}


class WithoutHTTP:
    """Dask has no option for this: with the dashboard off it still serves its other routes."""

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class PrivateScheduler(WithoutHTTP, Scheduler):
    pass


class PrivateWorker(WithoutHTTP, Worker):
    pass


@contextmanager
def local_client(n_processes: int | None, bytes_each: int) -> Iterator[Client]:
    """A client of a new cluster: `n_processes` workers, or with None one inside this process."""
    security, n_workers = Security.temporary(), n_processes or 1
    with ExitStack() as stack:
        settings = {
            # Only a dashboard would show what Dask's profiler finds.
            "distributed.worker.profile.enabled": False,
            # A nanny starts a dead worker again. But Dask closes the nanny for good if the worker
            # is absent this long after a death, as it can be after a slow start or a second death.
            "distributed.deploy.lost-worker-timeout": "1000 days",
            WORKER_ENVIRONMENT: dask.config.get(WORKER_ENVIRONMENT) | KEEPING_FREED_MEMORY,
        }
        stack.enter_context(dask.config.set(settings))
        stack.enter_context(restoring_environment())
        shared = {
            "host": LOOPBACK,
            "port": 0,
            "protocol": "tls",
            "security": security,
            "local_directory": stack.enter_context(private_folder()),
        }
        options = shared | {
            "nthreads": max(1, thread_count() // n_workers),
            "memory_limit": bytes_each,
            "silence_logs": logging.CRITICAL,
        }
        if n_processes is None:
            worker = {"cls": PrivateWorker, "options": options}
        else:
            worker = {"cls": Nanny, "options": options | {"worker_class": PrivateWorker}}
        with ignoring_ctrl_c():
            cluster = SpecCluster(
                scheduler={"cls": PrivateScheduler, "options": shared | {"dashboard": False}},
                workers=dict.fromkeys(range(n_workers), worker),
                security=security,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
            client = stack.enter_context(Client(cluster, set_as_default=False))
        yield client


@contextmanager
def private_folder() -> Iterator[str]:
    """A scratch folder for this user alone, inside Dask's `temporary-directory` if that is set."""
    if parent := dask.config.get("temporary-directory", None):
        os.makedirs(parent, exist_ok=True)
    with TemporaryDirectory(prefix="fasttree-", dir=parent or None) as name:
        folder = os.path.abspath(name)
        try:
            yield folder
        finally:
            # Dask can leave it on the import path, where another user could create it again.
            sys.path[:] = [entry for entry in sys.path if not str(entry).startswith(folder)]


@contextmanager
def restoring_environment() -> Iterator[None]:
    """Removes the variables that Dask sets in this process for its workers to inherit.

    One of them is OMP_NUM_THREADS=1, which would slow every later fit.
    """
    names = {"PYTHONHASHSEED", *dask.config.get(WORKER_ENVIRONMENT)}
    unset = names - os.environ.keys()
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


@contextmanager
def ignoring_ctrl_c() -> Iterator[None]:
    """Ignores SIGINT, because Dask can hang if it is interrupted while it starts.

    Worker processes inherit the setting, so they ignore Ctrl-C for good and this process stops
    them in order.
    """
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler or signal.SIG_DFL)
        yield
