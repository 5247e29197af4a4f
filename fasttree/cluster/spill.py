"""Spills each of our results to disk once, and lets tasks read only the parts that they use.

Left to itself, Dask reads a spilled result back whole, deletes the file, and writes it again when
memory is next short. A level of the tree needs only a few of a partition's raw cells, so nearly all
of that would be wasted. Results never change. So when Dask spills one, we write it to a file that
lasts as long as the result, and give Dask just a reference to store. A task then maps the file into
memory, and the system reads the pages that the task touches.
"""

import mmap
import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from dask.typing import Key
from distributed import Worker, WorkerPlugin, get_worker
from distributed.protocol import dask_deserialize, dask_serialize

from fasttree.cluster.payload import Payload, Pieces, pickled

CACHE_LINE = 64  # Each array starts at a multiple of this.
LEAST_MAPPED_BYTES = 1 << 20  # A smaller result is read whole.
MOST_MAPPINGS = 256  # Each holds a file descriptor, of which a process may have only 1,024.
# These tell a serializer when it is called for a transfer, which is how we tell that from a spill.
KNOWN_PROTOCOLS = ("tcp://", "tls://", "inproc://")

# Serializers are global, and one process may run several workers, so this state is per process.
_workers: list[Worker] = []
_files: dict[Key, "SpillFile"] = {}
_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class SpillFile:
    """Some pickled items, each of which can be loaded alone. The file goes with this object."""

    def __init__(self, items: Iterable[Any], folder: str) -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="fasttree-spill-", dir=folder)
        weakref.finalize(self, _remove, self.path)
        self._spans = []  # for each item, the start and end of its stream and of each array
        with open(descriptor, "wb") as file:
            for item in items:
                spans, end = [], file.tell()
                for buffer in pickled(item):
                    start = end + file.write(bytes(-end % CACHE_LINE))
                    end = start + file.write(buffer)
                    spans.append((start, end))
                self._spans.append(np.array(spans))
            self.size = file.tell()

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, index: int) -> Any:
        first = int(self._spans[index][0, 0])
        spans = (self._spans[index] - first).tolist()
        memory = self._bytes(first, spans[-1][1])
        stream, *buffers = (memory[start:end] for start, end in spans)
        return pickle.loads(stream, buffers=buffers)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another worker gets the items themselves."""
        return Pieces, ([self[index] for index in range(len(self))],)

    def _bytes(self, start: int, size: int) -> memoryview:
        """One of several items is always used whole, so only a file of one item is mapped."""
        with open(self.path, "rb") as file:
            if len(self) == 1 and size >= LEAST_MAPPED_BYTES and len(_mappings) < MOST_MAPPINGS:
                mapping = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY)
                _mappings.add(mapping)
                return memoryview(mapping)
            memory = np.empty(size, np.uint8).data
            file.seek(start)
            if file.readinto(memory) < size:
                raise OSError(f"The spill file {self.path} has been cut short.")
            return memory


def written_pieces(items: Iterable[Any]) -> Pieces | SpillFile:
    """As `Pieces`, but each item goes to disk as it comes, unless these files are turned off."""
    worker = get_worker()
    return SpillFile(items, worker.local_directory) if worker in _workers else Pieces(items)


def _holder(key: Key) -> Worker | None:
    return next((worker for worker in _workers if key in worker.data), None)


def _remove(path: str) -> None:
    with suppress(OSError):  # The worker's whole folder is removed when it closes.
        os.remove(path)


class SpilledPayload(Payload):
    """A payload whose content is in a file. It is in memory only while a task refers to it."""

    def __init__(self, file: SpillFile, has_pieces: bool, *fields: Any) -> None:
        super().__init__(None, *fields)
        self.file, self.has_pieces = file, has_pieces

    @property
    def content(self) -> Any:
        return self.file if self.has_pieces else self.file[0]


@dask_serialize.register(Payload)
def _spill(payload: Payload, context: Any = None) -> tuple[dict[str, Any], list[Any]]:
    """On NotImplementedError, Dask pickles the payload as it would any other object."""
    if context is not None or payload.key is None:
        raise NotImplementedError
    if isinstance(payload, SpilledPayload):
        has_pieces = payload.has_pieces
        _files.setdefault(payload.key, payload.file)
    elif (worker := _holder(payload.key)) is None:
        raise NotImplementedError
    else:
        has_pieces = isinstance(payload.content, Pieces)
        items = payload.content if has_pieces else [payload.content]
        try:
            _files[payload.key] = SpillFile(items, worker.local_directory)
        except OSError:  # Dask has its own handling of a full disk.
            raise NotImplementedError from None
    return {"fields": (has_pieces, payload.for_kernels, payload.size, payload.key)}, []


@dask_deserialize.register(Payload)
def _unspill(header: dict[str, Any], frames: list[Any]) -> Payload:
    return SpilledPayload(_files[header["fields"][-1]], *header["fields"])


class SpillFiles(WorkerPlugin):
    """Turns these files on in a worker, and drops each when the worker releases its result."""

    name = "fasttree-spill-files"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        self._worker = worker
        # A user's limit on the size of Dask's spill folder would not count our files.
        if not worker.memory_manager.max_spill and worker.address.startswith(KNOWN_PROTOCOLS):
            _workers.append(worker)

    def transition(self, key: Key, start: str, finish: str, **_: Any) -> None:
        if start == "memory" and _holder(key) is None:
            _files.pop(key, None)

    def teardown(self, worker: Worker) -> None:
        with suppress(ValueError):
            _workers.remove(worker)
        for key in worker.data:
            if _holder(key) is None:
                _files.pop(key, None)
