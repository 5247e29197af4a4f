"""`threshold_step`: cuts a column only at multiples of a step.

The grower sees each value of such a column as the number of the first multiple at or above it.
Every cut that it can make then lies on a multiple, and the best of them is still found exactly.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Table
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.nodes import Nodes, Test

Steps = tuple[float, ...]  # one for each feature, and 0 where any threshold will do

MOST_STEPS = 2.0**50  # Beyond this, neighbouring multiples are hardly different numbers.


def in_steps(steps: Steps, table: Table) -> Table:
    cells = table.cells
    arrays = list(cells.arrays.T if isinstance(cells.arrays, np.ndarray) else cells.arrays)
    for feature in np.flatnonzero(steps).tolist():
        values, step = cells.column(feature), steps[feature]
        counts = np.ceil(values / step)
        if (np.isfinite(values) & (np.abs(counts) > MOST_STEPS)).any():
            name = table.schema.feature_names[feature]
            raise InputError(f"threshold_step={step:g} is too fine for the values of {name!r}.")
        # The division rounds, so the count may be one off for a value that lies on a multiple.
        counts += values > multiples(counts, step)
        counts -= values <= multiples(counts - 1, step)
        arrays[feature] = counts
    return replace(table, cells=Cells(arrays, cells.features, cells.n_rows))


def on_multiples(steps: Steps, nodes: Nodes) -> Nodes:
    """A tree that was grown `in_steps`, with its thresholds in the columns' own units."""
    threshold, below, above = nodes.threshold.copy(), nodes.below.copy(), nodes.above.copy()
    is_cut = (nodes.test == Test.THRESHOLD) & (threshold < np.inf)
    for feature in np.flatnonzero(steps).tolist():
        at = is_cut & (nodes.feature == feature)
        counts = np.maximum(np.floor(threshold[at]), below[at])
        # With no room on either side, nothing will round the threshold to another number.
        threshold[at] = below[at] = multiples(counts, steps[feature])
        above[at] = np.nextafter(threshold[at], np.inf)
    return replace(nodes, threshold=threshold, below=below, above=above)


def multiples(counts: NDArray[np.float64], step: float) -> NDArray[np.float64]:
    """As people mean them: three steps of 0.1 are 0.3, not 0.30000000000000004."""
    exact = Fraction(repr(step))
    return counts * float(exact.numerator) / float(exact.denominator) + 0.0
