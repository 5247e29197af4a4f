"""Hands a worker's freed memory back to the system while that worker is short of it.

glibc and Arrow keep freed blocks, and Dask counts them as in use. Near its limit a worker then
spills what it is still working on, and at last pauses for good with nothing left to spill.
"""

import ctypes
import platform

import pyarrow as pa
from distributed import Worker, WorkerPlugin
from tornado.ioloop import PeriodicCallback

INTERVAL_MS = 200
SHORT_FROM = 0.6  # of the limit, where Dask starts to spill


class Trimmer(WorkerPlugin):
    name = "fasttree-trimmer"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        limit = worker.memory_manager.memory_limit or 0

        def trim() -> None:
            if worker.monitor.get_process_memory() > SHORT_FROM * limit:
                pa.default_memory_pool().release_unused()
                if platform.libc_ver()[0] == "glibc":
                    ctypes.CDLL(None).malloc_trim(0)

        self._timer = PeriodicCallback(trim, INTERVAL_MS)
        if limit:
            self._timer.start()

    def teardown(self, worker: Worker) -> None:
        self._timer.stop()
