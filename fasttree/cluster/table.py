"""A table that is encoded partition by partition against one schema, and stays on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from fasttree.cluster.inference import SchemaInference
from fasttree.cluster.parts import RawPartition
from fasttree.cluster.workers import Workers
from fasttree.encode.coder import Coder
from fasttree.encode.preparation import Target, new_schema
from fasttree.encode.summary import CellSummary, cell_counts
from fasttree.encode.table import Sample, Table
from fasttree.encode.targets import (
    counted_rows,
    encode_classes,
    encode_quantities,
)
from fasttree.encode.values import as_labels
from fasttree.model._cells import Cells
from fasttree.model.schema import Schema
from fasttree.progress import Progress


@dataclass(frozen=True, eq=False)
class DistributedTable:
    workers: Workers
    schema: Schema
    shared_schema: Future
    tables: list[Future]  # a `Table` for each partition
    row_bytes: int  # of its cells and target
    n_rows: list[int]

    @property
    def sizes(self) -> list[int]:
        """Each partition's bytes, with the one for each cell that binning adds."""
        return [n_rows * (self.row_bytes + len(self.schema.features)) for n_rows in self.n_rows]


@dataclass(frozen=True, eq=False)
class DistributedSample:
    samples: list[Future]  # a `Sample` for each partition
    sizes: list[int]
    weight: float
    squares: float  # the sum of the squared weights

    def __len__(self) -> int:
        return sum(self.sizes)


class Measures(NamedTuple):
    """Of one partition's sample: its rows, and the sum, squares and greatest of their weights."""

    n_rows: int
    weight: float
    squares: float
    heaviest: float


def measures(sample: Sample) -> Measures:
    n_rows, weights = len(sample), sample.weights
    if weights is None or n_rows == 0:
        return Measures(n_rows, n_rows, n_rows, min(n_rows, 1))
    return Measures(n_rows, sample.weight, float(np.square(weights).sum()), float(weights.max()))


def distributed_sample(samples: list[Future], found: Sequence[Measures]) -> DistributedSample:
    sizes, weights, squares, _ = zip(*found, strict=True)
    return DistributedSample(samples, list(sizes), float(sum(weights)), float(sum(squares)))


def prepare(
    workers: Workers, parts: list[Future], inference: SchemaInference, progress: Progress
) -> tuple[DistributedTable, DistributedSample, Target, dict[str, str]]:
    """The table, the rows to learn from, the target, and what was left out."""
    inferred = inference.run(workers, parts, progress)  # It may replace the parts.
    options, features = inference.features, tuple(inferred.features.columns.values())
    schema = new_schema(options, features, inferred.target, inferred.features.spelling)
    index_of = {position: index for index, position in enumerate(options.candidates)}
    kept = [index_of[position] for position in inferred.features.columns]
    factors = inferred.target.factors
    table, sample = encode(workers, parts, schema, kept, factors)
    counts = workers.fetch_all(workers.each(_count_cells, table.tables, sample.samples))
    summary = CellSummary.of(features, np.sum(counts, axis=0), len(sample))
    table = replace(table, schema=replace(schema, **summary._asdict()))
    target = Target(inferred.target, inferred.n_missing, inferred.labels)
    return table, sample, target, inferred.features.left_out


def encode(
    workers: Workers,
    parts: list[Future],
    schema: Schema,
    kept: Sequence[int | None],
    factors: tuple[float, ...],
) -> tuple[DistributedTable, DistributedSample]:
    """`kept` says where each feature is among a part's, or is None for one that is not needed.

    Partitions with no row to learn from are dropped.
    """
    shared = workers.constant(schema)
    tables = workers.each(partial(_encode, kept), parts, repeat(shared))
    samples = workers.each(partial(_weigh, factors), parts, tables)
    parts.clear()  # Dask frees each as soon as it is encoded.
    found, lengths, row_bytes, any_labelled = zip(
        *workers.fetch_all(workers.each(_measure, tables, samples)), strict=True
    )
    heaviest = np.array([max(m.heaviest for m in found)], np.float64)
    counted_rows(schema.target.name, np.array([any(any_labelled)]), heaviest)
    useful = [m.n_rows > 0 for m in found]
    tables, n_rows = [*compress(tables, useful)], [*compress(lengths, useful)]
    return (
        DistributedTable(workers, schema, shared, tables, max(compress(row_bytes, useful)), n_rows),
        distributed_sample([*compress(samples, useful)], [*compress(found, useful)]),
    )


def _encode(kept: Sequence[int | None], part: RawPartition, schema: Schema) -> Table:
    arrays = [
        None if index is None else Coder(column, schema.spelling).encode(part.features[index])
        for index, column in zip(kept, schema.features, strict=True)
    ]
    targets: Any
    if schema.is_regression:
        targets = encode_quantities(schema.target.name, part.target)
    else:
        targets = encode_classes(schema.target, as_labels(part.target))
    return Table(schema, Cells(arrays, schema.features, len(targets)), targets, **part.row_arrays)


def _weigh(factors: tuple[float, ...], part: RawPartition, table: Table) -> Sample:
    return part.sample(np.array([*factors, 1.0])[table.targets] if factors else None)


def _count_cells(table: Table, sample: Sample) -> NDArray[np.int64]:
    return cell_counts(table.cells, sample.rows_unless_all(len(table.cells)))


def _measure(table: Table, sample: Sample) -> tuple[Measures, int, int, bool]:
    """Also the table's rows, the bytes of one, and whether any row may have a target."""
    arrays = [array for array in [*table.cells.arrays, table.targets] if array is not None]
    row_bytes = sum(array.itemsize for array in arrays)
    known = table.targets == table.targets if table.schema.is_regression else table.targets >= 0
    return measures(sample), len(table.cells), row_bytes, bool(len(sample) or known.any())
