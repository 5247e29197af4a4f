"""Collects the parts of a column."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

FEWEST_ROWS_TO_JOIN = 1 << 19
PARTS_TO_PROJECT = 4  # After this many parts, the estimate of the number of rows is trusted.
SPARE_ROOM = 1.2  # Pages that are never written cost no memory.


class ColumnBuilder:
    """Copies a long column of numbers into one buffer as its parts arrive.

    Training needs it in one piece, and joining the parts afterwards would hold it twice. If the
    buffer proves too short, or a part has nulls, the rest is kept as it comes.
    """

    def __init__(self) -> None:
        self.later: list[pa.Array] = []
        self.buffer: pa.Buffer | None = None
        self.type, self.n_joined = pa.null(), 0

    def append(self, array: pa.Array, expected_rows: float) -> None:
        self.later.append(array)
        is_long = len(self.later) == PARTS_TO_PROJECT and expected_rows >= FEWEST_ROWS_TO_JOIN
        if is_long and self.buffer is None and array.type in (pa.float64(), pa.int64()):
            self.type = array.type
            self.buffer = pa.allocate_buffer(8 * int(SPARE_ROOM * expected_rows))
        while self.buffer is not None and self.later:
            first = self.later[0]
            end = self.n_joined + len(first)
            if first.null_count or 8 * end > self.buffer.size:
                return
            values = np.frombuffer(first.buffers()[1], np.int64, len(first), 8 * first.offset)
            np.frombuffer(self.buffer, np.int64)[self.n_joined : end] = values
            self.n_joined = end
            del self.later[0]

    def __iter__(self) -> Iterator[pa.Array]:
        if self.n_joined:
            yield pa.Array.from_buffers(self.type, self.n_joined, [None, self.buffer])
        yield from self.later
