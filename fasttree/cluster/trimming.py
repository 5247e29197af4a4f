"""Returns a worker's freed memory to the system when the worker nears its memory limit.

glibc and Arrow keep freed blocks, and Dask counts them as in use. Near its limit a worker then
spills what it is still working on, and at last pauses for good with nothing left to spill.
"""

import ctypes
import platform

import pyarrow as pa
from distributed import Worker, WorkerPlugin
from tornado.ioloop import PeriodicCallback

INTERVAL_MS = 200
SPILL_SHARE = 0.6  # Dask starts to spill at this share of the memory limit.


class Trimmer(WorkerPlugin):
    name = "fasttree-trimmer"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        limit = worker.memory_manager.memory_limit or 0

        def trim() -> None:
            if worker.monitor.get_process_memory() > SPILL_SHARE * limit:
                pa.default_memory_pool().release_unused()
                if platform.libc_ver()[0] == "glibc":
                    ctypes.CDLL(None).malloc_trim(0)

        self._timer = PeriodicCallback(trim, INTERVAL_MS)
        if limit:
            self._timer.start()

    def teardown(self, worker: Worker) -> None:
        self._timer.stop()
