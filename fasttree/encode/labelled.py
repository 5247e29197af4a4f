"""The targets and weights of further rows, by the schema of a tree that is already trained."""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.exposure import as_rates
from fasttree.encode.frames import Frame
from fasttree.encode.roles import role_values, row_arrays
from fasttree.encode.statistics import LabelStatistics
from fasttree.encode.table import Sample, Table
from fasttree.encode.targets import (
    check_classes,
    class_labels,
    counted_rows,
    encode_classes,
    encode_quantities,
    is_column_key,
    read_weights,
)
from fasttree.encode.text import without_unlabelled
from fasttree.encode.values import missing_cells
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Label, Schema


@dataclass
class Labeller:
    """Gives the rows of a table, or of each batch of a file in turn, their targets and weights."""

    schema: Schema
    target: Any  # This and the next two are each a column or an array.
    sample_weight: Any
    exposure: Any

    def __post_init__(self) -> None:
        self._has_any_target = self._has_any_weight = False
        self._class_rows = Counter[Label]()

    @property
    def is_in_table(self) -> bool:
        """Whether the table's own columns say everything, so that it can be read in batches."""
        others = self.sample_weight, self.exposure
        return isinstance(self.target, str) and all(
            isinstance(x, str | Real | None) for x in others
        )

    def file_columns(self) -> list[Column]:
        """Those to read from a file beside the features, with the target last."""
        target, column = self.target, self.schema.target
        more = [Column(x) for x in (self.sample_weight, self.exposure) if isinstance(x, str)]
        if isinstance(target, str):
            return [*more, Column(target, column.kind, column.categories)]
        if is_column_key(target):
            raise InputError("Give the target's column in a file by its name, not its number.")
        return more

    def label(self, frame: Frame, cells: Cells) -> tuple[Table, Sample] | None:
        """None if no row has both a target and a weight."""
        column, exposure = self.schema.target, self.exposure
        values = role_values(frame, "target", self.target)
        weights, arrays = read_weights(self.sample_weight, frame), {}
        if exposure is not None:
            if exposure is self.schema.exposure and not frame.index.matches(str(exposure)):
                raise InputError(
                    f"The tree predicts rates, but the data has no column {exposure!r} with each "
                    "row's exposure. Add it, or say where it is with exposure."
                )
            arrays = row_arrays(frame, {"exposure": exposure}, ~missing_cells(values))
            exposures = arrays["exposures"]
            values, weights = as_rates(column.name, values, exposures, weights, frame.first_row)
        targets: NDArray[Any]
        if self.schema.is_regression:
            targets = encode_quantities(column.name, values)
            has_target = targets == targets
        else:
            labels = without_unlabelled(column, class_labels(column.name, values, True))
            targets, has_target = encode_classes(column, labels), labels.codes >= 0
        self._has_any_target |= bool(has_target.any())
        if not (has_target if weights is None else has_target & (weights > 0)).any():
            return None
        self._has_any_weight = True
        sample = counted_rows(column.name, has_target, weights)
        if not self.schema.is_regression:
            rows = sample.rows_unless_all(len(labels))
            self._class_rows.update(LabelStatistics.of(labels, rows).present())
        return Table(self.schema, cells, targets, **arrays), sample

    def finish(self) -> None:
        """Makes the checks that concern all the rows together."""
        column, rows = self.schema.target, self._class_rows
        if not self._has_any_weight:  # This raises the error that says which is lacking.
            counted_rows(column.name, np.array([self._has_any_target]), np.zeros(1))
        if not rows.keys() <= set(column.categories):
            counts = np.array(list(rows.values()), np.intp)
            check_classes(column, LabelStatistics(rows.total(), list(rows), counts))
