"""A tree's cost-complexity sequence, for people to read."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.prune.record import SCORE_COLUMNS, TABLE_COLUMNS, training_columns
from fasttree.prune.sequence import cost_complexity

if TYPE_CHECKING:
    import pandas as pd


def pruning_table(model: Model) -> "pd.DataFrame":
    """One row for each tree of the sequence, smallest first.

    If held-out rows chose the size, this is the grown tree's sequence with their scores.
    Otherwise it is the model's own, which ends with the model, and the cv_ columns are NaN.
    """
    import pandas as pd

    if "table" in model.pruning:
        return pd.DataFrame(model.pruning["table"], columns=TABLE_COLUMNS)
    sequence = cost_complexity(model, model.pruning.get("ccp_risk", "impurity"))
    table = pd.DataFrame(training_columns(sequence))
    table[list(SCORE_COLUMNS)] = np.nan
    return table.assign(chosen=table.index == len(table) - 1)


def cost_complexity_path(
    model: Model, risk: str = "impurity"
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The distinct alphas, rising from 0, and the impurity of the leaves at each."""
    sequence = cost_complexity(model, risk)
    return sequence.cutoffs[::-1].copy(), sequence.mean_risks(model.costs)[::-1].copy()
