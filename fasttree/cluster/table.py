"""A table that is encoded partition by partition against one schema, and stays on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np
from distributed import Future

from fasttree.cluster.census import STAND_IN_ROWS, Census
from fasttree.cluster.parts import RawPartition, Report, Reporter
from fasttree.cluster.workers import Workers
from fasttree.encode.coder import Coder
from fasttree.encode.dataset import Roles, Target, empty_table, prepare_table
from fasttree.encode.frames import Frame
from fasttree.encode.infer import IDENTIFIES_ROWS, REPEATS_TARGET, may_match_by_chance
from fasttree.encode.table import Sample, Table
from fasttree.encode.targets import (
    check_counts,
    choose_task,
    class_factors,
    class_labels,
    counted_rows,
    encode_classes,
    encode_quantities,
    infer_classes,
)
from fasttree.encode.values import Labels, Numbers, as_labels
from fasttree.errors import InputError
from fasttree.limits import MAX_CLASSES
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Schema
from fasttree.model.spelling import Spelling
from fasttree.progress import Progress
from fasttree.recipe import design_effect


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
        """Each partition's bytes, with its codes."""
        return [n_rows * (self.row_bytes + len(self.schema.features)) for n_rows in self.n_rows]


@dataclass(frozen=True, eq=False)
class DistributedSample:
    samples: list[Future]  # a `Sample` for each partition
    sizes: list[int]
    weight: float
    squares: float  # of the weights

    def __len__(self) -> int:
        return sum(self.sizes)


@design_effect.register
def _distributed_design_effect(sample: DistributedSample) -> float:
    return len(sample) * (sample.squares / sample.weight) / sample.weight


class Measures(NamedTuple):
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


@dataclass(frozen=True)
class Judge:
    """Draws up the schema from the whole table's report, by the rules for a table in memory."""

    names: tuple[str, ...]  # of the user's table
    named: bool
    target_name: str
    roles: Roles
    task: str
    allow_fractions: bool
    class_weight: Any
    criterion: str | None
    spelling: Spelling
    guards_target: bool  # No feature may repeat it.

    def draw_schema(self, report: Report | None) -> tuple[Schema, Target, dict[str, str]]:
        if report is None:
            raise empty_table(0, len(self.names))
        names, target = self.names, self._target(report)
        censuses = dict(zip(self.roles.candidates, report.features, strict=True))
        dropped = self._identifiers(censuses) | self._repeats(report)
        roles = replace(self.roles, candidates=[j for j in censuses if j not in dropped])
        frame = Frame(names, STAND_IN_ROWS, lambda j: censuses[j].stand_in(names[j]), self.named)
        table, left_out = prepare_table(frame, roles, target, 1, self.spelling)
        return table.schema, target, left_out | {names[j]: why for j, why in dropped.items()}

    def _identifiers(self, censuses: dict[int, Census]) -> dict[int, str]:
        """Past the limit on categories a column is no feature in any case, so a bound will do."""
        return {
            j: IDENTIFIES_ROWS
            for j, census in censuses.items()
            if census.counts is None
            and 2 * census.n_single > census.n_rows
            and not (self.roles.chosen or j in self.roles.categorical or census.declarations)
        }

    def _repeats(self, report: Report) -> dict[int, str]:
        candidates, target = self.roles.candidates, report.target
        repeats = {candidates[k] for k in report.repeats} - self.roles.categorical
        is_meant = len(repeats) == len(candidates)
        if is_meant or may_match_by_chance(target.stand_in(self.target_name), target.n_rows):
            return {}
        return dict.fromkeys(sorted(repeats), REPEATS_TARGET)

    def _target(self, report: Report) -> Target:
        name = self.target_name
        any_labelled = report.n_missing < report.target.n_rows
        any_weighed = report.weighed_classes.n_rows > 0
        counted_rows(name, np.array([any_labelled]), np.array([float(any_weighed)]))
        values = report.target.stand_in(name)
        if isinstance(values, Numbers):
            values = replace(values, array=report.distinct)
        rows = Sample(np.arange(STAND_IN_ROWS, dtype=np.uint32))
        target = Target(Column(name), (), np.zeros(STAND_IN_ROWS), rows, report.n_missing)
        if (choose_task(name, values) if self.task == "auto" else self.task) == "regression":
            numbers = encode_quantities(name, values)
            if self.criterion == "poisson" and len(numbers):
                check_counts(name, numbers)
            return target
        class_labels(name, values, self.allow_fractions)
        if len(report.distinct) > MAX_CLASSES:
            raise InputError(
                f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
                "Group them, or use regression."
            )
        labels, weighed = report.classes.stand_in(name), report.weighed_classes.stand_in(name)
        assert isinstance(labels, Labels)
        assert isinstance(weighed, Labels)
        target.labels = labels
        target.column, target.tie_order = infer_classes(name, weighed, None)
        if self.class_weight is not None:
            counts = dict(zip(weighed.labels, weighed.counts().tolist(), strict=True))
            by_class = np.array([counts[label] for label in target.column.categories])
            target.class_factors = class_factors(self.class_weight, target.column, by_class)
        return target


def prepare(
    workers: Workers, parts: list[Future], judge: Judge, progress: Progress
) -> tuple[DistributedTable, Target, dict[str, str]]:
    """The table, its target with a `DistributedSample`, and what was left out."""
    candidates = list(judge.roles.candidates)
    first = judge.roles.first_in_file
    first_feature = candidates.index(first) if first in candidates else None
    reporter = Reporter(judge.task, judge.class_weight, first_feature, judge.guards_target)
    while True:
        reports = workers.each(reporter.report, parts)
        whole = workers.fold(reporter.add_reports, reports)
        verdict = workers.once(partial(_verdict, reporter, judge), whole)
        for n_done, _ in enumerate(workers.finishing(reports), 1):
            progress(n_done / len(parts))
        found = workers.fetch(verdict)
        if not isinstance(found, Reporter):
            break
        reporter = found
    schema, target, left_out = found
    indices = {judge.names[j]: index for index, j in enumerate(candidates)}
    kept = [indices[name] for name in schema.feature_names]
    table, target.sample = encode(workers, parts, schema, kept, target.factors)
    return table, target, left_out


def _verdict(reporter: Reporter, judge: Judge, report: Report | None) -> Any:
    """What the judge finds, or else the reporter that has to count again."""
    if report is not None and (again := reporter.for_mixed(report)) != reporter:
        return again
    return judge.draw_schema(report)


def encode(
    workers: Workers,
    parts: list[Future],
    schema: Schema,
    kept: Sequence[int],
    factors: tuple[float, ...],
) -> tuple[DistributedTable, DistributedSample]:
    """`kept` says which of a part's features the schema has. Partitions that add nothing go."""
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


def _encode(kept: Sequence[int], part: RawPartition, schema: Schema) -> Table:
    arrays = [
        Coder(column).encode(part.features[index])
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


def _measure(table: Table, sample: Sample) -> tuple[Measures, int, int, bool]:
    """Also the table's rows, the bytes of one, and whether any row may have a target."""
    row_bytes = sum(array.itemsize for array in [*table.cells.arrays, table.targets])
    known = table.targets == table.targets if table.schema.is_regression else table.targets >= 0
    return measures(sample), len(table.cells), row_bytes, bool(len(sample) or known.any())


# The former names, until the last import of them has moved.
SpreadTable = DistributedTable
SpreadSample = DistributedSample
spread_sample = distributed_sample
