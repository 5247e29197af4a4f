"""Gathers the parts of a column."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

FEWEST_ROWS_TO_JOIN = 1 << 19
SPARE_ROOM = 1.1  # Pages that are never written cost no memory.


class Chunks:
    """Copies a long column of numbers into one buffer as its parts arrive.

    Training needs it in one piece, and joining the parts afterwards would hold it twice. If the
    buffer proves too short, or a part has nulls, the rest is kept as it comes.
    """

    def __init__(self) -> None:
        self.later: list[pa.Array] = []
        self.buffer: pa.Buffer | None = None
        self.type, self.n_joined = pa.null(), 0

    def append(self, array: pa.Array, expected_rows: float) -> None:
        joinable = (
            not self.later and not array.null_count and array.type in (pa.float64(), pa.int64())
        )
        if joinable and self.buffer is None and expected_rows >= FEWEST_ROWS_TO_JOIN:
            self.type, self.buffer = (
                array.type,
                pa.allocate_buffer(8 * int(SPARE_ROOM * expected_rows)),
            )
        end = self.n_joined + len(array)
        if joinable and self.buffer is not None and 8 * end <= self.buffer.size:
            values = np.frombuffer(array.buffers()[1], np.int64, len(array), 8 * array.offset)
            np.frombuffer(self.buffer, np.int64)[self.n_joined : end] = values
            self.n_joined = end
        else:
            self.later.append(array)

    def __iter__(self) -> Iterator[pa.Array]:
        if self.n_joined:
            yield pa.Array.from_buffers(self.type, self.n_joined, [None, self.buffer])
        yield from self.later
