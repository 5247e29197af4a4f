"""The methods of a `Tree` that say why it answers as it does."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.encoder import Encoder
from fasttree.threads import thread_count
from fasttree.tree.base import TreeBase

if TYPE_CHECKING:
    import pandas as pd


class Explaining(TreeBase):
    def rules(self) -> "pd.DataFrame":
        """One row for each leaf: its conditions, merged by column, and what it predicts."""
        from fasttree.use.rules import rules

        return rules(self.model)

    def explain(self, row: Any, **options: Any) -> str:
        """One row's path through the tree, in words."""
        from fasttree.use.explain import explain

        return explain(self.model, self._one_row(row, options), 0)

    def shap_values(
        self, data: Any, *, n_jobs: int | None = None, **options: Any
    ) -> NDArray[np.float64]:
        """Exact path-dependent SHAP values: (rows, features), or (rows, features, classes)."""
        from fasttree.use.shap import shap_values

        cells = self._predictor.encoder.cells(data, n_jobs, **options)
        return shap_values(self.model, cells, thread_count(n_jobs))

    def candidate_splits(
        self,
        data: Any,
        node: int = 0,
        *,
        target: Any = None,
        sample_weight: Any = None,
        **options: Any,
    ) -> "pd.DataFrame":
        """Each column's best split of the rows of `data` that reach a node.

        Parameters
        ----------
        data : path, table or array
            Usually the training rows.
        node : int
            An index in `nodes`; the root is 0.
        target, sample_weight : str or array, optional
            As in `evaluate`.

        Returns
        -------
        DataFrame
            `feature`, `split`, `threshold`, `gain`, `split_info`, `gain_ratio` and `gini`, for
            each column that can be split there.
        """
        from fasttree.recipe import weighted_for
        from fasttree.use.candidates import candidate_table

        table, sample = self._weighted(
            Encoder(self.model.schema), data, target, sample_weight, options
        )
        return candidate_table(self.model, table, weighted_for(self.model.algorithm, sample), node)

    def pruning_table(self) -> "pd.DataFrame":
        """The cost-complexity sequence: each size with its alpha and its errors."""
        from fasttree.prune.table import pruning_table

        return pruning_table(self.model)
