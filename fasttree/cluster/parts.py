"""A partition's columns as they were read, and its report on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.cluster.census import Census, add_censuses, take_census
from fasttree.encode.coder import Coder
from fasttree.encode.frames import Frame
from fasttree.encode.roles import row_arrays
from fasttree.encode.table import Sample
from fasttree.encode.targets import MOST_UNCLEAR_NUMBERS, encode_quantities, read_weights
from fasttree.encode.values import Labels, Numbers, Values, as_labels, missing_cells, same_values
from fasttree.errors import InputError
from fasttree.limits import MAX_CLASSES
from fasttree.model.schema import Column, Kind


@dataclass
class RawPartition:
    features: list[Values]
    target: Values
    has_target: NDArray[np.bool_]
    weights: NDArray[np.float64] | None
    row_arrays: dict[str, NDArray[Any]] = field(default_factory=dict)  # fields of its `Table`

    def sample(self, factors: NDArray[np.float64] | None = None) -> Sample:
        """The rows with a target and a weight. `factors` has one for each row."""
        weights = self.weights
        if factors is not None:
            weights = factors if weights is None else factors * weights
        counted = self.has_target if weights is None else self.has_target & (weights > 0)
        rows = counted.nonzero()[0].astype(np.uint32)
        if weights is None or ((weights := weights[rows]) == 1).all():
            return Sample(rows)
        return Sample(rows, weights)


@dataclass(frozen=True)
class Selection:
    """Where a table's columns are, by position."""

    features: Sequence[int]
    target: int
    others: Mapping[str, int | float]  # for the other `ROLES`; a float is every row's value
    categorical: frozenset[int] = frozenset()
    task: str = "auto"

    @property
    def positions(self) -> list[int]:
        others = [place for place in self.others.values() if isinstance(place, int)]
        return sorted({*self.features, self.target, *others})

    def read(self, frame: Frame) -> RawPartition:
        features = [
            as_labels(frame.values(j)) if j in self.categorical else frame.values(j)
            for j in self.features
        ]
        target = frame.values(self.target)
        if self.task == "regression":
            target = Numbers(encode_quantities(frame.names[self.target], target))
        has_target = ~missing_cells(target)
        # A frame of just these columns, named by their roles, as the user's names may repeat.
        places = {key: place for key, place in self.others.items() if isinstance(place, int)}
        columns = [frame.values(place) for place in places.values()]
        by_role = Frame(tuple(places), frame.n_rows, columns.__getitem__)
        given = {**self.others, **{key: key for key in places}}
        try:
            weights = read_weights(given.get("sample_weight"), by_role)
            arrays = row_arrays(by_role, given, has_target)
        except InputError as error:
            raise InputError(f"In one partition, {error}") from None
        return RawPartition(features, target, has_target, weights, arrays)


@dataclass
class Report:
    """Of some partitions that have rows."""

    features: list[Census]  # of the rows that are learned from
    target: Census  # as it was read
    distinct: NDArray[Any]  # a numeric target's values, up to a limit, with the least and greatest
    classes: Census  # the target as labels, unless it has too many values
    weighed_classes: Census  # the same, in the rows that have a weight
    n_missing: int  # rows without a target
    repeats: frozenset[int]  # the features that equal the target, if that was asked


@dataclass(frozen=True)
class Reporter:
    task: str
    class_weight: Any
    first_in_file: int | None  # among the features
    seeks_repeats: bool
    as_labels: frozenset[int] = frozenset()  # features; the target is -1

    @property
    def most_distinct(self) -> int:
        """One more than can make a difference."""
        return 1 + {"auto": MOST_UNCLEAR_NUMBERS, "classification": MAX_CLASSES}.get(self.task, 0)

    def report(self, part: RawPartition) -> Report | None:
        n_rows = len(part.has_target)
        if n_rows == 0:
            return None
        target = as_labels(part.target) if -1 in self.as_labels else part.target
        rows = weighed = part.sample().rows_unless_all(n_rows)
        distinct = np.empty(0) if isinstance(target, Labels) else self._distinct(target, weighed)
        classes = weighed_classes = Census(n_rows, [])
        if isinstance(target, Labels) or len(distinct) < self.most_distinct:
            labels = as_labels(target)
            classes, weighed_classes = take_census(labels, None), take_census(labels, weighed)
            rows = part.sample(self._kept(labels)).rows_unless_all(n_rows)
        features = [
            take_census(as_labels(v) if j in self.as_labels else v, rows, j == self.first_in_file)
            for j, v in enumerate(part.features)
        ]
        as_read = take_census(target, None) if isinstance(target, Numbers) else classes
        n_missing = n_rows - int(np.count_nonzero(part.has_target))
        sought = enumerate(part.features if self.seeks_repeats else ())
        repeats = frozenset(j for j, values in sought if same_values(values, part.target))
        return Report(features, as_read, distinct, classes, weighed_classes, n_missing, repeats)

    def add_reports(self, reports: Sequence[Report | None]) -> Report | None:
        found = [report for report in reports if report is not None]
        if not found:
            return None
        return Report(
            [add_censuses(column) for column in zip(*(r.features for r in found), strict=True)],
            add_censuses([r.target for r in found]),
            self._limited(np.unique(np.concatenate([r.distinct for r in found]))),
            add_censuses([r.classes for r in found]),
            add_censuses([r.weighed_classes for r in found]),
            sum(r.n_missing for r in found),
            frozenset.intersection(*(r.repeats for r in found)),
        )

    def for_mixed(self, report: Report) -> "Reporter":
        """One that counts as labels the columns on whose type the partitions differ."""
        censuses = [(-1, report.target), *enumerate(report.features)]
        mixed = {j for j, census in censuses if census.is_mixed}
        return replace(self, as_labels=self.as_labels | mixed)

    def _distinct(self, target: Numbers, weighed: NDArray[np.uint32] | None) -> NDArray[Any]:
        numbers = target.with_nan()
        if self.task == "regression" and weighed is not None:
            numbers = numbers[weighed]
        numbers = numbers[numbers == numbers]
        if len(numbers) == 0:
            return numbers
        head = np.unique(np.r_[numbers[: 10 * self.most_distinct], numbers.min(), numbers.max()])
        return self._limited(head if len(head) >= self.most_distinct else np.unique(numbers))

    def _limited(self, distinct: NDArray[Any]) -> NDArray[Any]:
        return np.r_[distinct[:-1][: self.most_distinct], distinct[-1:]]

    def _kept(self, labels: Labels) -> NDArray[np.float64] | None:
        """0 for each row of a class that is given no weight, else 1."""
        if not isinstance(self.class_weight, Mapping):
            return None
        coder = Coder(Column("", Kind.CATEGORY, tuple(labels.labels)))
        kept = np.ones(len(labels.labels) + 1)
        for label, weight in self.class_weight.items():
            kept[coder.code(label)] = weight != 0
        return kept[labels.codes]
