"""The methods of a `Tree` that give a changed copy of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fasttree.encode.encoder import Encoder, data_and_target
from fasttree.encode.frames import as_frame
from fasttree.encode.table import Table
from fasttree.errors import InputError
from fasttree.model.schema import Label
from fasttree.read.options import is_source, take_reading_keywords
from fasttree.threads import thread_count
from fasttree.tree.base import TreeBase

if TYPE_CHECKING:
    from fasttree.prune.rows import Part


class Editing(TreeBase):
    """Where a method takes `data`, that holds the target's column or is a pair (X, y). `target`,
    `sample_weight`, `exposure` and the options for reading a file are as in `evaluate`.
    """

    def prune(self, method: str, data: Any = None, target: Any = None, **parameters: Any) -> Self:
        """A pruned copy of the tree, without growing it again.

        Parameters
        ----------
        method : str
            Any value of the `pruning` parameter but "auto".
        data : path, table or array, optional
            Held-out rows, for the methods that need them; ``validation_data=(X, y)`` says the
            same. For "error_based" with subtree raising, the training rows.
        target : str or array, optional
            As in `evaluate`.
        **parameters
            The method's own, such as `ccp_alpha` or `n_leaves`; and `sample_weight`.

        Returns
        -------
        Tree
        """
        from fasttree.parameters import DEFAULTS, PRUNING_PARAMETERS, Parameters
        from fasttree.prune.methods import prune
        from fasttree.prune.rows import LocalRows

        model, options = self.model, _take_data_keywords(parameters)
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
        rows = None if data is None else LocalRows(self._part(data, target, options))
        return type(self)(prune(model, settled, rows, thread_count(settled.n_jobs)))

    def split(
        self, node: int, feature: Any, data: Any, at: Any = None, target: Any = None, **options: Any
    ) -> Self:
        """A copy in which one split takes the place of all that is below a node.

        Parameters
        ----------
        node : int
            An index in `nodes`. Pictures and `leaf_table` show it.
        feature : str or int
            The column to test.
        data : path, table or pair (X, y)
            Usually the training rows. The whole tree takes its counts and answers from them.
        at : value or list, optional
            The highest value of the first branch, or its categories. By default, the best place.

        Returns
        -------
        Tree
        """
        from fasttree.edit.answers import checked_node
        from fasttree.edit.splits import split

        node, (column,) = checked_node(self.model, node), self._features([feature])
        part = self._part(data, target, options, also=[column])
        return type(self)(split(self.model, node, column, at, part))

    def collapse(self, node: int) -> Self:
        """A copy in which the node is a leaf."""
        from fasttree.edit.answers import collapse

        return type(self)(collapse(self.model, node))

    def regrow(
        self,
        node: int,
        data: Any,
        target: Any = None,
        *,
        features: Any = None,
        ignore: Any = (),
        **parameters: Any,
    ) -> Self:
        """A copy in which what is below a node is grown and pruned again.

        Parameters
        ----------
        node : int
        data : path, table or pair (X, y)
            Usually the training rows. The whole tree takes its counts and answers from them.
        features, ignore : list of str or int, optional
            Which of the tree's features the new splits may test, and which they may not.
        **parameters
            Those of `train` that shape or prune a tree, with `groups` and `time`. `max_depth` and
            `max_leaf_nodes` count from the node. The recipe, leaf size, steps and constraints are
            the tree's.

        Returns
        -------
        Tree
        """
        from fasttree.edit.answers import checked_node
        from fasttree.edit.splits import regrow

        node, options = checked_node(self.model, node), _take_data_keywords(parameters)
        roles = {key: parameters.pop(key, None) for key in ("groups", "time")}
        roles = {key: column for key, column in roles.items() if column is not None}
        allowed = self._features(self.feature_names if features is None else features)
        allowed = sorted(set(allowed).difference(self._features(ignore)))
        part = self._part(data, target, options, also=allowed)
        if roles:
            part = part._replace(table=_with_roles(part, data, roles, options))
        part = part._replace(n_threads=thread_count(parameters.get("n_jobs")))
        return type(self)(regrow(self.model, node, part, allowed, parameters))

    def refit(self, data: Any, target: Any = None, **options: Any) -> Self:
        """A copy with the same tests, and with counts and answers from these rows.

        A node that none of them reaches answers as its parent does.
        """
        from fasttree.edit.splits import refit

        return type(self)(refit(self.model, self._part(data, target, options)))

    def with_values(self, values: ArrayLike) -> Self:
        """A copy with other answers: an array with the shape of ``nodes.value``."""
        from fasttree.edit.answers import with_values

        return type(self)(with_values(self.model, values))

    def with_costs(self, costs: Mapping[Any, float] | None) -> Self:
        """A copy that predicts the class of least expected cost; with None, the most probable."""
        from fasttree.edit.answers import with_decision

        return type(self)(with_decision(self.model, None, costs, None))

    def with_cutoff(self, cutoff: float, positive: Label | None = None) -> Self:
        """A copy that predicts the positive class from this probability up."""
        from fasttree.edit.answers import with_decision

        if cutoff is None:
            raise InputError("cutoff must be a probability. with_costs(None) takes a cutoff away.")
        return type(self)(with_decision(self.model, positive, None, cutoff))

    def with_intervals(self, data: Any, target: Any = None, **options: Any) -> Self:
        """A copy whose `predict_interval` rests on these rows. They must not have grown it."""
        from fasttree.prune.intervals import with_residuals
        from fasttree.prune.rows import LocalRows

        if not self.model.schema.is_regression:
            raise InputError("Intervals are for regression. A classifier has predict_proba.")
        rows = LocalRows(self._part(data, target, options))
        return type(self)(with_residuals(self.model, [(self.model, rows)]))

    def _features(self, keys: Any) -> list[int]:
        from fasttree.encode.preparation import find_columns
        from fasttree.read.names import Names

        return find_columns(Names(self.model.schema.feature_names, "the tree's features"), keys)

    def _part(
        self, data: Any, target: Any, options: dict[str, Any], also: list[int] | None = None
    ) -> "Part":
        """Weighted as training was. Only the tested columns are read, and those in `also`."""
        from fasttree.prune.rows import Part
        from fasttree.recipe import weighted_for

        encoder = self._predictor.encoder
        if also is not None:
            encoder = Encoder(self.model.schema, sorted({*encoder.coders, *also}))
        options = dict(options)
        weights = options.pop("sample_weight", None)
        table, sample = self._weighted(encoder, data, target, weights, options)
        return Part(table, weighted_for(self.model.algorithm, sample))


def _with_roles(part: "Part", data: Any, roles: dict[str, Any], options: dict[str, Any]) -> Table:
    """The table with the groups and times of `data`, which the tree's own columns leave out."""
    from fasttree.encode.roles import row_arrays
    from fasttree.read.table import read_table

    data = data_and_target(data, None)[0]
    if is_source(data):
        data = read_table(data, **take_reading_keywords(dict(options)))
    is_used = np.zeros(len(part.table.cells), np.bool_)
    is_used[part.sample.rows] = True
    return replace(part.table, **row_arrays(as_frame(data), roles, is_used))


def _take_data_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    """Takes out those that describe the data, and leaves the parameters."""
    roles = {name: keywords.pop(name) for name in ("sample_weight", "exposure") if name in keywords}
    return roles | take_reading_keywords(keywords)
