"""The wrapper in which Dask holds every result, so that it can measure, spill and move it."""

import pickle
from typing import Any

import numpy as np
from dask.typing import Key

ALIGNMENT = 8


class Pieces(list[Any]):
    """A result of which each task needs one item. If it spills, an item can be read alone."""


class Payload:
    """A task's result, with its size in bytes.

    Parameters
    ----------
    for_kernels : bool
        Whether compiled code will read its arrays, which must then be aligned.
    key : optional
        The key of the task.
    """

    def __init__(
        self,
        content: Any,
        for_kernels: bool = True,
        size: int | None = None,
        key: Key | None = None,
    ) -> None:
        self._content, self.for_kernels, self.key = content, for_kernels, key
        self.size = _SizePickler.size_of(content) if size is None else size

    @property
    def content(self) -> Any:
        return self._content

    def __sizeof__(self) -> int:
        return self.size

    def __reduce__(self) -> tuple[Any, ...]:
        stream, *buffers = pickled(self.content)
        arrays = [np.frombuffer(buffer, np.uint8) for buffer in buffers]
        return _unpack, (bytes(stream), arrays, self.for_kernels, self.size, self.key)


def pickled(content: Any) -> list[memoryview]:
    """The pickle's stream, and then the memory of each array, which is not copied."""
    buffers: list[pickle.PickleBuffer] = []
    stream = pickle.dumps(content, 5, buffer_callback=buffers.append)
    return [memoryview(stream), *(buffer.raw() for buffer in buffers)]


def _unpack(
    stream: bytes, arrays: list[Any], for_kernels: bool, size: int, key: Key | None
) -> Payload:
    """Dask receives the arrays back to back in one block, so they may not be aligned.

    If one is not, all are copied, because any that stayed would keep the whole block in memory.
    """
    if for_kernels and any(array.ctypes.data % ALIGNMENT for array in arrays):
        arrays = [array.copy() for array in arrays]
    content = pickle.loads(stream, buffers=[array.data for array in arrays])
    return Payload(content, for_kernels, size, key)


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
