"""Schema inference on a cluster: gathers statistics, and gives them to the rules for any table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from fasttree.cluster.parts import RawPartition
from fasttree.cluster.statistics import PartialStatistics
from fasttree.cluster.workers import Workers
from fasttree.encode.coder import Coder
from fasttree.encode.infer import (
    FeatureOptions,
    InferredFeatures,
    infer_features,
    may_match_by_chance,
)
from fasttree.encode.preparation import TargetOptions, empty_table
from fasttree.encode.statistics import LabelStatistics, NumberStatistics
from fasttree.encode.targets import (
    MOST_UNCLEAR_NUMBERS,
    InferredTarget,
    check_counts,
    class_labels,
    counted_rows,
    encode_quantities,
    infer_classes,
    task_of_numbers,
)
from fasttree.encode.text import TargetText
from fasttree.encode.values import Labels, Numbers, as_labels, object_labels, same_values
from fasttree.errors import InputError
from fasttree.limits import MAX_CLASSES
from fasttree.model.schema import Column, Kind
from fasttree.progress import Progress

TARGET = -1  # stands for the target among the positions of columns


@dataclass
class TableStatistics:
    """Of some partitions that have rows."""

    features: list[PartialStatistics]  # of each candidate, in the rows that are learned from
    target: PartialStatistics  # as it was read
    distinct: NDArray[Any]  # a numeric target's values, up to a limit, with the least and greatest
    classes: PartialStatistics  # the target as labels, unless it has too many values
    weighed_classes: PartialStatistics  # the same, in the rows that have a weight
    n_missing: int  # rows without a target
    repeats: frozenset[int]  # the columns that equal the target, if that was asked


@dataclass(frozen=True)
class InferredSchema:
    features: InferredFeatures
    target: InferredTarget
    n_missing: int  # rows without a target
    labels: LabelStatistics | None  # the classes in all rows, spelt as they were given


def _read_target(name: str, reading: TargetText, part: RawPartition) -> RawPartition:
    return part.with_target(reading.apply(name, part.target))


@dataclass(frozen=True)
class SchemaInference:
    """Its methods run on the workers: `of_partition`, then `total`, then `infer`."""

    features: FeatureOptions
    target: TargetOptions
    drops_target_copies: bool
    as_labels: frozenset[int] = frozenset()  # the columns on whose type the partitions differ

    def run(self, workers: Workers, parts: list[Future], progress: Progress) -> InferredSchema:
        each = workers.each(self.of_partition, parts)
        outcome = workers.once(self._outcome, workers.fold(self.total, each))
        for n_done, _ in enumerate(workers.finishing(each), 1):
            progress(n_done / len(parts))
        found = workers.fetch(outcome)
        if isinstance(found, TargetText):
            parts[:] = workers.each(partial(_read_target, self.target.name, found), parts)
            found = replace(self, target=replace(self.target, as_given=True))
        return found if isinstance(found, InferredSchema) else found.run(workers, parts, progress)

    def of_partition(self, part: RawPartition) -> TableStatistics | None:
        n_rows = len(part.has_target)
        if n_rows == 0:
            return None
        target = as_labels(part.target) if TARGET in self.as_labels else part.target
        rows = weighed = part.sample().rows_unless_all(n_rows)
        distinct = np.empty(0) if isinstance(target, Labels) else self._distinct(target, weighed)
        classes = weighed_classes = PartialStatistics(n_rows)
        if isinstance(target, Labels) or len(distinct) < self._most_distinct:
            labels = as_labels(target)
            classes = PartialStatistics.of(labels, LabelStatistics.of(labels))
            weighed_classes = PartialStatistics.of(labels, LabelStatistics.of(labels, weighed))
            rows = part.sample(self._has_class_weight(labels)).rows_unless_all(n_rows)
        as_read = classes
        if isinstance(target, Numbers):
            as_read = PartialStatistics.of(target, NumberStatistics(n_rows, target.kind))
        features, repeats = [], set()
        for position, values in zip(self.features.candidates, part.features, strict=True):
            if self.drops_target_copies and same_values(values, part.target):
                repeats.add(position)
            cells = as_labels(values) if position in self.as_labels else values
            statistics = self.features.statistics(position, cells, rows, is_partition=True)
            features.append(PartialStatistics.of(cells, statistics))
        n_missing = n_rows - int(np.count_nonzero(part.has_target))
        copies = frozenset(repeats - self.features.categorical)
        return TableStatistics(
            features, as_read, distinct, classes, weighed_classes, n_missing, copies
        )

    def total(self, parts: Sequence[TableStatistics | None]) -> TableStatistics | None:
        found, total = [part for part in parts if part is not None], PartialStatistics.total
        if not found:
            return None
        return TableStatistics(
            [total(column) for column in zip(*(part.features for part in found), strict=True)],
            total([part.target for part in found]),
            self._limited(np.unique(np.concatenate([part.distinct for part in found]))),
            total([part.classes for part in found]),
            total([part.weighed_classes for part in found]),
            sum(part.n_missing for part in found),
            frozenset.intersection(*(part.repeats for part in found)),
        )

    def _outcome(self, table: TableStatistics | None) -> Any:
        """The schema, or else what to change before counting again.

        That is an inference that counts mixed columns as labels, or another reading of the target.
        """
        if table is None:
            raise empty_table(0, len(self.features.names))
        columns = dict(zip(self.features.candidates, table.features, strict=True))
        mixed = {j for j, column in {TARGET: table.target, **columns}.items() if column.is_mixed}
        if not mixed <= self.as_labels:
            return replace(self, as_labels=self.as_labels | mixed)
        if table.target.has_labels:
            labels = table.classes.complete_labels(self.target.name)
            if reading := self.target.text_reading(labels):
                return reading
        return self.infer(table)

    def infer(self, table: TableStatistics) -> InferredSchema:
        target, labels = self._infer_target(table)
        names, columns = (
            self.features.names,
            zip(self.features.candidates, table.features, strict=True),
        )
        statistics = {position: column.complete(names[position]) for position, column in columns}
        by_chance = may_match_by_chance(list(table.target.counts), table.target.n_rows)
        features = infer_features(self.features, statistics, () if by_chance else table.repeats)
        return InferredSchema(features, target, table.n_missing, labels)

    def _infer_target(
        self, table: TableStatistics
    ) -> tuple[InferredTarget, LabelStatistics | None]:
        options, name, task = self.target, self.target.name, self.target.task
        any_labelled = table.n_missing < table.target.n_rows
        any_weighed = table.weighed_classes.n_rows > 0
        counted_rows(name, np.array([any_labelled]), np.array([float(any_weighed)]))
        if not table.target.has_labels:
            # These checks depend only on which values occur.
            distinct = Numbers(table.distinct, kind=table.target.kinds[0][0])
            has_few = len(distinct) < self._most_distinct
            if task == "auto":
                task = task_of_numbers(
                    name, table.classes.complete_labels(name) if has_few else None
                )
            if task == "regression":
                numbers = encode_quantities(name, distinct)
                if options.criterion == "poisson" and len(numbers):
                    check_counts(name, numbers)
                return InferredTarget(Column(name)), None
            class_labels(name, distinct, options.allow_fractions)
        if len(table.distinct) > MAX_CLASSES or table.classes.is_past_limit:
            raise InputError(
                f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
                "Group them, or use regression."
            )
        weighed = table.weighed_classes.complete_labels(name)
        target = infer_classes(name, weighed, options.class_weight, options.merge_spellings)
        return target, table.classes.complete_labels(name)

    @property
    def _most_distinct(self) -> int:
        """Past this many distinct target values, further ones change no decision."""
        limits = {"auto": MOST_UNCLEAR_NUMBERS, "classification": MAX_CLASSES}
        return 1 + limits.get(self.target.task, 0)

    def _distinct(self, target: Numbers, weighed: NDArray[np.uint32] | None) -> NDArray[Any]:
        numbers, most = target.with_nan(), self._most_distinct
        if self.target.task == "regression" and weighed is not None:
            numbers = numbers[weighed]
        numbers = numbers[numbers == numbers]
        if len(numbers) == 0:
            return numbers
        head = np.unique(np.r_[numbers[: 10 * most], numbers.min(), numbers.max()])
        return self._limited(head if len(head) >= most else np.unique(numbers))

    def _limited(self, distinct: NDArray[Any]) -> NDArray[Any]:
        return np.r_[distinct[:-1][: self._most_distinct], distinct[-1:]]

    def _has_class_weight(self, labels: Labels) -> NDArray[np.float64] | None:
        """0 for each row of a class to which `class_weight` gives no weight, and otherwise 1."""
        class_weight = self.target.class_weight
        if not isinstance(class_weight, Mapping):
            return None
        # Several of a partition's labels may be spellings of one class, so each is looked up.
        keys = object_labels(list(class_weight))
        coder = Coder(Column("", Kind.CATEGORY, tuple(keys.labels)))
        weighs = np.ones(len(keys.labels) + 1)
        weighs[keys.codes] = [weight != 0 for weight in class_weight.values()]
        return weighs[coder.encode(labels)]
