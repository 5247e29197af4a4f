"""Counts of events over unequal exposures, such as claims over the years that each policy ran.

A tree learns each row's rate, its count over its exposure, with the exposure as its weight. A
node's weight is then its exposure, its mean is its rate, and their product is its events. The
Poisson deviance of the rates under those weights equals that of the counts.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.coder import Coder
from fasttree.encode.targets import encode_quantities
from fasttree.encode.values import Numbers, Values
from fasttree.errors import InputError
from fasttree.model.schema import Column, Schema


def exposure_amounts(values: Values) -> NDArray[np.float64]:
    return np.ascontiguousarray(Coder(Column("exposure")).encode(values), np.float64)


def as_rates(
    name: str,
    target: Values,
    exposures: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    first_row: int = 0,
) -> tuple[Numbers, NDArray[np.float64]]:
    """Each row's rate and weight. A row with no exposure and no events gets no weight."""
    counts = encode_quantities(name, target)
    exposures = np.where(counts == counts, exposures, 0.0)
    faults = {
        "exposure must be finite and not negative": ~((exposures >= 0) & (exposures < np.inf)),
        "A count of events cannot be negative": counts < 0,
        "Events need an exposure above 0": (counts > 0) & (exposures == 0),
    }
    for rule, is_broken in faults.items():
        if is_broken.any():
            row = int(is_broken.argmax())
            raise InputError(
                f"{rule}, but row {first_row + row:,}, counted from 0, has {counts[row]:g} in "
                f"{name!r} and an exposure of {exposures[row]:g}. Correct it, or leave it out."
            )
    with np.errstate(over="ignore"):  # An infinite rate or weight is refused with the others.
        rates = counts / np.where(exposures > 0, exposures, 1.0)
        return Numbers(rates), exposures if weights is None else exposures * weights


def exposure_to_score(schema: Schema, given: Any) -> Any:
    """The exposure of further rows: what the user gave, or else the column of training."""
    if given is not None and schema.exposure is None:
        raise InputError("The tree was trained without exposure, so it does not predict rates.")
    return schema.exposure if given is None else given
