"""The methods of a `Tree` that give a changed copy of it."""

from typing import TYPE_CHECKING, Any, Self

from fasttree.errors import InputError
from fasttree.parameters import DEFAULTS, PRUNING_PARAMETERS, Parameters
from fasttree.prune.rows import LocalRows, Part
from fasttree.read.options import take_reading_keywords
from fasttree.threads import thread_count
from fasttree.tree.base import TreeBase

if TYPE_CHECKING:
    pass


class Editing(TreeBase):
    def prune(
        self,
        method: str,
        data: Any = None,
        target: Any = None,
        *,
        sample_weight: Any = None,
        **parameters: Any,
    ) -> Self:
        """A pruned copy of the tree, without growing it again.

        Parameters
        ----------
        method : str
            Any value of the `pruning` parameter but "auto".
        data : path, table or array, optional
            Held-out rows, for the methods that need them; ``validation_data=(X, y)`` says the
            same. For "error_based" with subtree raising, the training rows.
        target, sample_weight : str or array, optional
            As in `evaluate`.
        **parameters
            The method's own, such as `ccp_alpha` or `n_leaves`.

        Returns
        -------
        Tree
        """
        from fasttree.prune.methods import prune

        model, options = self.model, take_reading_keywords(parameters)
        for name in sorted(parameters.keys() & DEFAULTS.keys() - PRUNING_PARAMETERS - {"n_jobs"}):
            raise InputError(f"{name} is for growing a tree, so prune would ignore it.")
        if method == "auto":
            raise InputError("Name the method to prune by: 'auto' is for training.")
        fixed = {"algorithm": model.algorithm, "criterion": model.criterion, "pruning": method}
        fixed.update(categorical_split=model.categorical_split, missing=model.missing)
        settled = Parameters.named(parameters | fixed).settled(model.schema.is_regression)
        if settled.validation_data is not None:
            if data is not None:
                raise InputError("Pass the held-out rows as data or as validation_data, not both.")
            data = settled.validation_data
        rows = None
        if data is not None:
            found = self._weighted(self._predictor.encoder, data, target, sample_weight, options)
            rows = LocalRows(Part(*found))
        return type(self)(prune(model, settled, rows, thread_count(settled.n_jobs)))
