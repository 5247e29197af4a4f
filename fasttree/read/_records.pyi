import numpy as np
from numpy.typing import NDArray

from fasttree.read.preview import Dialect

class UnclosedQuoteError(Exception): ...
class LongRowError(Exception): ...
class RaggedRowError(Exception): ...

def scan_records(
    data: bytes | memoryview, dialect: Dialect, final: bool, header: bytes, most_bytes: int
) -> tuple[int, int, int, bool]: ...
def first_records(
    data: bytes | memoryview, dialect: Dialect, final: bool, count: int
) -> list[tuple[int, int, int, int, list[str]]]: ...
def rewrite(
    data: bytes | memoryview,
    dialect: Dialect,
    n_lines: int,
    header: bytes,
    widths: tuple[int, int, int],
    ragged_rows: str,
    skipped: NDArray[np.uint8],
    keep_empty_rows: bool,
) -> tuple[NDArray[np.uint8], NDArray[np.int64], int]: ...
def byte_facts(data: bytes | memoryview, separator: str) -> tuple[bool, bool]: ...
