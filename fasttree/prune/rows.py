"""The rows that a tree is grown and scored on, in memory or on a cluster, behind one interface.

Code that holds `Rows` never touches a row itself. It passes a function of one `Part`, and the
rows apply it to each of their parts: to the whole table in memory, or to each partition on a
cluster. So folds and pruning are written once, and give the same tree in both places.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.grow.rules import Rules
from fasttree.model.nodes import Nodes
from fasttree.model.schema import Schema
from fasttree.progress import Progress

if TYPE_CHECKING:
    from fasttree.grow.binning.features import BinnedFeatures
    from fasttree.grow.grower import Grower

Total = TypeVar("Total")
Arrays = tuple[NDArray[Any], ...]  # each with one entry for each row of a sample


class Part(NamedTuple):
    """Some rows that one process holds."""

    table: Table
    sample: Sample
    marks: Any = None  # what the last `marked` or `marked_by_key` gave this part
    n_threads: int = 1  # how many a function of the part may use

    @property
    def targets(self) -> NDArray[Any]:
        return self.at_rows(self.table.targets)

    @property
    def weights(self) -> NDArray[np.float64]:
        weights = self.sample.weights
        return np.broadcast_to(1.0, len(self.sample)) if weights is None else weights

    def at_rows(self, column: NDArray[Any]) -> NDArray[Any]:
        """The sample's entries of an array that has one for each row of the table."""
        return column if len(column) == len(self.sample) else column.take(self.sample.rows)


class Rows(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def weight(self) -> float: ...

    @property
    def is_weighted(self) -> bool: ...

    @property
    def n_threads(self) -> int:
        """How many trees this process may grow at a time."""

    def __len__(self) -> int: ...

    def add_up(self, function: Callable[..., Total], *constants: Any) -> Total:
        """The sum, by ``+``, of ``function(part, *constants)`` over the parts that have rows."""

    def where(self, choose: Callable[[Part], NDArray[np.bool_]]) -> Self:
        """The chosen rows. They keep the marks and the grower."""

    def marked(self, mark: Callable[[Part], Any]) -> Self:
        """The same rows, with ``mark(part)`` as each part's marks."""

    def marked_by_key(
        self, read: Callable[[Part], Arrays], mark: Callable[..., Arrays], at_once: bool = False
    ) -> Self:
        """As `marked`, where a row's marks depend on other rows, which may be in other parts.

        The first array that `read` gives is a hash. `mark` takes those arrays for a set of rows
        that holds all of each hash's rows, or with `at_once` for all the rows there are.
        """

    def with_grower(
        self, rules: Rules, progress: Progress | None, prepare: Callable[[Table], Table] | None
    ) -> Self:
        """Rows that can `grow`. The grower sees the table as `prepare` gives it."""

    def grow(self, n_threads: int | None = None, rules: Rules | None = None) -> Nodes:
        """An unpruned tree on these rows, by the grower's rules unless others are given."""

    def cancel(self) -> None:
        """Stops every `grow` that shares these rows' grower."""

    def in_memory(self) -> Part:
        """All the rows as one part, for work that a cluster cannot do."""


@dataclass(frozen=True, eq=False)
class LocalRows:
    """`Rows` in memory."""

    part: Part
    grower: "Grower | None" = None
    features: "BinnedFeatures | None" = None  # bins that other fits of the same cells share

    @property
    def schema(self) -> Schema:
        return self.part.table.schema

    @property
    def weight(self) -> float:
        return self.part.sample.weight

    @property
    def is_weighted(self) -> bool:
        return self.part.sample.weights is not None

    @property
    def n_threads(self) -> int:
        return self.part.n_threads

    def __len__(self) -> int:
        return len(self.part.sample)

    def add_up(self, function: Callable[..., Total], *constants: Any) -> Total:
        return function(self.part, *constants)

    def where(self, choose: Callable[[Part], NDArray[np.bool_]]) -> "LocalRows":
        sample = self.part.sample.where(choose(self.part))
        return LocalRows(self.part._replace(sample=sample), self.grower, self.features)

    def marked(self, mark: Callable[[Part], Any]) -> "LocalRows":
        return LocalRows(self.part._replace(marks=mark(self.part)), self.grower, self.features)

    def marked_by_key(
        self, read: Callable[[Part], Arrays], mark: Callable[..., Arrays], at_once: bool = False
    ) -> "LocalRows":
        return self.marked(lambda part: mark(*read(part)))

    def with_grower(
        self, rules: Rules, progress: Progress | None, prepare: Callable[[Table], Table] | None
    ) -> "LocalRows":
        from fasttree.grow.grower import Grower  # Scoring rows must not have to load the engine.

        table = self.part.table if prepare is None else prepare(self.part.table)
        features = self.features if table.cells is self.part.table.cells else None
        grower = Grower(table, rules, self.part.n_threads, progress, features=features)
        return replace(self, grower=grower)

    def grow(self, n_threads: int | None = None, rules: Rules | None = None) -> Nodes:
        assert self.grower is not None
        return self.grower.grow(self.part.sample, n_threads, rules)

    def cancel(self) -> None:
        if self.grower is not None:
            self.grower.cancel()

    def in_memory(self) -> Part:
        return self.part
