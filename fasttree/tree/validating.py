"""The methods of a `Tree` that say how well it does on other rows."""

from typing import TYPE_CHECKING, Any

from fasttree.encode.encoder import refuse_options
from fasttree.encode.frames import is_partitioned
from fasttree.prune.rows import LocalRows, Part
from fasttree.threads import thread_count
from fasttree.tree.base import TreeBase
from fasttree.use.evaluate import Scores, evaluate

if TYPE_CHECKING:
    pass


class Validating(TreeBase):
    def evaluate(
        self, data: Any, target: Any = None, *, sample_weight: Any = None, **options: Any
    ) -> Scores:
        """Score the tree on rows whose targets are known.

        Parameters
        ----------
        data : path, table or array
        target : str or array, optional
            By default, the column with the name of the training target.
        sample_weight : str or array, optional

        Returns
        -------
        dict
            It prints as a report. `n_rows`, with `rmse`, `mae` and `r2` for regression, or else
            `accuracy`, `classes`, `confusion_matrix` (a row for each actual class), `per_class`
            (precision, recall, f1 and support) and `unseen_class_weight`, that of the rows whose
            class training did not see. They count as wrong.
        """
        if is_partitioned(data):
            from fasttree.cluster.scoring import scored_frame

            refuse_options(options)
            with scored_frame(self._predictor.encoder, data, target, sample_weight) as frame:
                return evaluate(self.model, frame)
        rows = self._predictor.encoder.labelled(data, target, sample_weight, **options)
        return evaluate(self.model, LocalRows(Part(*rows, n_threads=thread_count())))
