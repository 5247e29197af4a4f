"""The wrapper in which Dask holds every result, so that it can weigh, spill and move it."""

import pickle
from typing import Any

import numpy as np

ALIGNMENT = 8


class Payload:
    """`for_kernels` is False for arrays that only NumPy will read, which may lie anywhere."""

    def __init__(self, content: Any, for_kernels: bool = True, size: int | None = None) -> None:
        self.content, self.for_kernels = content, for_kernels
        self.size = _SizePickler.size_of(content) if size is None else size

    def __sizeof__(self) -> int:
        return self.size

    def __reduce__(self) -> tuple[Any, ...]:
        buffers: list[pickle.PickleBuffer] = []
        stream = pickle.dumps(self.content, 5, buffer_callback=buffers.append)
        arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        return _unpack, (stream, arrays, self.for_kernels, self.size)


def _unpack(stream: bytes, arrays: list[Any], for_kernels: bool, size: int) -> Payload:
    """Dask reads buffers back to back into one block, so they may start at odd addresses.

    Then all are copied: one that stayed would keep the whole block alive beside the copies.
    """
    if for_kernels and any(array.ctypes.data % ALIGNMENT for array in arrays):
        arrays = [array.copy() for array in arrays]
    return Payload(
        pickle.loads(stream, buffers=[array.data for array in arrays]), for_kernels, size
    )


class _SizePickler(pickle.Pickler):
    """Finds the size of a pickle without making it."""

    size = 0

    @classmethod
    def size_of(cls, content: Any) -> int:
        counter = _ByteCounter()
        pickler = cls(counter, 5, buffer_callback=counter.write)
        pickler.dump(content)
        return pickler.size + counter.size

    def reducer_override(self, item: Any) -> Any:
        if not isinstance(item, np.ndarray):
            return NotImplemented
        self.size += item.nbytes
        return tuple, ()


class _ByteCounter:
    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes
