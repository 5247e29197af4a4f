"""The encoded table, and the sets of its rows that trees are grown, pruned and scored on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model.schema import Schema


@dataclass(frozen=True, eq=False)
class Table:
    """Encoded features and targets. It is read-only, so threads and folds can share one."""

    schema: Schema
    cells: Cells
    # Contiguous, one per row: int32 class indices, or float64. Read only at a sample's rows.
    # In held-out data, -1 is a class that training did not see.
    targets: NDArray[Any]
    # One per row, if the user gave them, and likewise read only at a sample's rows.
    groups: NDArray[np.uint64] | None = None  # a hash of the row's group; not evenly spread
    times: NDArray[np.float64] | None = None  # larger for a later row
    # With exposures, the targets are rates, and a sample's weights include the exposure.
    exposures: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of a table, ascending, each with a target and a positive weight."""

    rows: NDArray[np.uint32]
    weights: NDArray[np.float64] | None = None  # aligned with `rows`; None if all are 1

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def weight(self) -> float:
        return float(len(self.rows) if self.weights is None else self.weights.sum())

    def rows_unless_all(self, n_rows: int) -> NDArray[np.uint32] | None:
        """The rows, or None if they are all `n_rows` of the table, which saves indexing."""
        return None if len(self) == n_rows else self.rows

    def where(self, chosen: NDArray[np.bool_] | slice) -> "Sample":
        return Sample(self.rows[chosen], None if self.weights is None else self.weights[chosen])
