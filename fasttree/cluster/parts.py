"""A partition's columns as they were read, before they are encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.exposure import as_rates
from fasttree.encode.frames import Frame
from fasttree.encode.roles import row_arrays
from fasttree.encode.table import Sample
from fasttree.encode.targets import encode_quantities, read_weights
from fasttree.encode.values import Numbers, Values, as_labels, missing_cells
from fasttree.errors import InputError


@dataclass
class RawPartition:
    features: list[Values]  # those of the `Selection`, in its order
    target: Values
    has_target: NDArray[np.bool_]
    weights: NDArray[np.float64] | None
    row_arrays: dict[str, NDArray[Any]] = field(default_factory=dict)  # fields of its `Table`

    def with_target(self, target: Values) -> "RawPartition":
        return replace(self, target=target, has_target=~missing_cells(target))

    def sample(self, factors: NDArray[np.float64] | None = None) -> Sample:
        """The rows with a target and a weight. `factors` multiplies each row's weight."""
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
    """The columns to read from each partition, by position, and how to read them."""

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
            if "exposures" in arrays:
                name = frame.names[self.target]
                target, weights = as_rates(name, target, arrays["exposures"], weights)
        except InputError as error:
            raise InputError(f"In one partition, {error}") from None
        return RawPartition(features, target, has_target, weights, arrays)
