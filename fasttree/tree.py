"""`Tree`, the public interface of a fitted model. Each method imports what it needs when called."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.encoder import Encoder, refuse_options
from fasttree.encode.frames import DataKind, is_partitioned, kind_of
from fasttree.encode.gaps import Gaps
from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes, read_only
from fasttree.model.routing import arrivals
from fasttree.model.schema import Label
from fasttree.parameters import DEFAULTS, PRUNING_PARAMETERS, Parameters
from fasttree.prune.rows import LocalRows, Part
from fasttree.read.options import take_reading_keywords
from fasttree.recipe import weighted_for, with_class_weights
from fasttree.threads import thread_count
from fasttree.use import facts
from fasttree.use.evaluate import Scores, evaluate
from fasttree.use.predict import Predictor

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from onnx import ModelProto
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

# What tools that expect scikit-learn's `tree_` ask it for.
SKLEARN_TREE_ATTRIBUTES = frozenset(
    {"capacity", "children_left", "children_right", "compute_feature_importances"}
    | {"compute_node_depths", "compute_partial_dependence", "decision_path", "feature", "impurity"}
    | {"max_depth", "max_n_classes", "missing_go_to_left", "n_classes", "n_features", "n_outputs"}
    | {"n_node_samples", "node_count", "threshold", "value", "weighted_n_node_samples"}
)


class Tree:
    """A fitted decision tree. It is immutable and picklable, and threads may share it.

    `fasttree.train`, `fasttree.load` and an estimator's ``tree_`` give one.

    The methods that take `data` accept a path, a table, an array, or one row as a dict. They
    match columns by name and categories by label. With a path, they also take the options of
    `fasttree.read_table`. Given a Dask data frame, `predict`, `predict_proba` and `apply` return
    a lazy one, or a series, with the same index.
    """

    model: Model

    def __init__(self, model: Model) -> None:
        vars(self)["model"] = model

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Tree is immutable, so {name} cannot be set.")

    def __reduce__(self) -> tuple[Any, ...]:
        from fasttree.export.saving import to_json

        return _from_json, (to_json(self.model),)

    # skops, which MLflow saves with, ignores `__reduce__` and calls these two.
    def __getstate__(self) -> dict[str, bytes]:
        from fasttree.export.saving import to_json

        return {"saved": to_json(self.model)}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        vars(self)["model"] = _from_json(state["saved"]).model

    if not TYPE_CHECKING:  # Type checkers would otherwise accept any attribute.

        def __getattr__(self, name):
            if name in SKLEARN_TREE_ATTRIBUTES:
                raise AttributeError(
                    f"A fasttree Tree has no {name!r}, which belongs to scikit-learn's tree_. Give "
                    "the tool estimator.to_sklearn() or tree.to_sklearn(), or read the arrays in "
                    "tree.nodes."
                )
            return object.__getattribute__(self, name)  # Raises the usual error.

    def __deepcopy__(self, memo: object) -> "Tree":
        return self

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return (
            f"<Tree: {self.model.algorithm} for {self.model.schema.target.name!r}, "
            f"{self.n_leaves:,} {'leaf' if self.n_leaves == 1 else 'leaves'}, depth {self.depth}>"
        )

    def _repr_svg_(self) -> str:
        return self.to_svg()

    # Facts

    @property
    def nodes(self) -> Nodes:
        """The nodes as read-only arrays, breadth first. See `fasttree.Nodes`."""
        return self.model.nodes

    @cached_property
    def n_leaves(self) -> int:
        """The number of leaves. Empty branches of multiway splits count, as they do in J48."""
        return facts.count_leaves(self.model)

    @cached_property
    def n_nodes(self) -> int:
        """Splits and leaves. Empty branches count, though `nodes` does not store them."""
        return len(self.nodes) + facts.count_empty_branches(self.model)

    @property
    def depth(self) -> int:
        """The most tests on the way to a leaf: 1 for a stump."""
        return int(self.nodes.depth[-1])

    @property
    def feature_names(self) -> list[str]:
        """The columns that the tree could choose from. An array's are x0, x1, ..."""
        return list(self.model.schema.feature_names)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The classes, sorted, as the columns of `predict_proba` are. None for regression."""
        return None if self.model.schema.is_regression else self._predictor.classes

    @cached_property
    def feature_importances(self) -> NDArray[np.float64]:
        """Each feature's share of the impurity that the splits remove."""
        return read_only(facts.feature_importances(self.model))

    @property
    def expected_value(self) -> Any:
        """The answer when nothing is known of a row, to which its `shap_values` add."""
        from fasttree.use.shap import expected_value

        return expected_value(self.model)

    # Use

    def predict(self, data: Any, *, n_jobs: int | None = None, **options: Any) -> NDArray[Any]:
        """Each row's class or, for regression, its estimate. One row gives an array of one."""
        return self._answer("predict", data, n_jobs, options)

    def predict_proba(
        self, data: Any, *, n_jobs: int | None = None, **options: Any
    ) -> NDArray[np.float64]:
        """Each row's probability of each of `classes`."""
        if self.model.schema.is_regression:
            raise InputError("A regression tree has no classes or probabilities. Use predict.")
        return self._answer("answers", data, n_jobs, options)

    def apply(self, data: Any, *, n_jobs: int | None = None, **options: Any) -> NDArray[np.intp]:
        """The index in `nodes` of each row's leaf.

        A row that takes an empty branch, or that a missing value spreads over several branches,
        gets the node at which that happens.
        """
        return self._answer("stops", data, n_jobs, options)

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

    # Understand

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
        from fasttree.use.candidates import candidate_table

        table, sample = self._weighted(
            Encoder(self.model.schema), data, target, sample_weight, options
        )
        return candidate_table(self.model, table, weighted_for(self.model.algorithm, sample), node)

    def pruning_table(self) -> "pd.DataFrame":
        """The cost-complexity sequence: each size with its alpha and its errors."""
        from fasttree.prune.table import pruning_table

        return pruning_table(self.model)

    def prune(
        self,
        method: str,
        data: Any = None,
        target: Any = None,
        *,
        sample_weight: Any = None,
        **parameters: Any,
    ) -> "Tree":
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
        return Tree(prune(model, settled, rows, thread_count(settled.n_jobs)))

    # Show

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented text, down to `max_depth` if given."""
        from fasttree.export.text import to_text

        return to_text(self.model, max_depth)

    def to_svg(self, max_depth: int | None = None, row: Any = None, direction: str = "auto") -> str:
        """A picture of the tree.

        Parameters
        ----------
        max_depth : int, optional
            By default a large tree is cut where it stays readable.
        row : dict, table or array, optional
            A row whose path is highlighted.
        direction : {"auto", "down", "right"}
        """
        from fasttree.export.pictures.svg import to_svg

        return to_svg(self.model, max_depth, self._ends(row), direction=direction)

    def to_html(self, max_depth: int | None = None, row: Any = None) -> str:
        """An offline page for exploring the whole tree, open to `max_depth` at first."""
        from fasttree.export.pictures.html import to_html

        return to_html(self.model, max_depth, self._ends(row))

    def to_dot(self, max_depth: int | None = None, row: Any = None, direction: str = "auto") -> str:
        """The picture of `to_svg` in Graphviz's language."""
        from fasttree.export.pictures.dot import to_dot

        return to_dot(self.model, max_depth, self._ends(row), direction=direction)

    def to_png(
        self, max_depth: int | None = None, row: Any = None, direction: str = "auto"
    ) -> bytes:
        """The picture of `to_svg` as a PNG file's bytes. Needs matplotlib."""
        from fasttree.export.pictures.plot import to_png

        return to_png(self.model, max_depth, self._ends(row), direction=direction)

    def plot(
        self,
        ax: "Axes | None" = None,
        max_depth: int | None = None,
        row: Any = None,
        direction: str = "auto",
    ) -> "Axes":
        """Draw the picture of `to_svg` on matplotlib axes, and return them."""
        from fasttree.export.pictures.plot import plot

        return plot(self.model, ax, max_depth, self._ends(row), direction=direction)

    def plot_pruning(self, ax: "Axes | None" = None) -> "Axes":
        """Draw `pruning_table` on matplotlib axes, and return them."""
        from fasttree.export.pictures.pruning_plot import plot_pruning

        return plot_pruning(self.model, ax)

    # Ship

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tree as versioned JSON, for `fasttree.load`. A failure leaves no half file."""
        from fasttree.export.saving import to_json
        from fasttree.output import replacing

        with replacing(path) as file:
            file.write(to_json(self.model))

    def to_dict(self) -> Any:
        """The textbook's nested form, ``{column: {branch: subtree or label}}``."""
        from fasttree.export.nested import to_dict

        return to_dict(self.model)

    def to_sql(
        self,
        dialect: str = "sqlite",
        probability_of: Label | None = None,
        *,
        output: str = "prediction",
    ) -> str:
        """One SQL expression for the prediction, or for the probability of one class.

        With ``output="leaf"`` it gives the number that `apply` gives.
        """
        from fasttree.export.sql import to_sql

        return to_sql(self.model, dialect, probability_of, output)

    def to_python(self) -> str:
        """Source that defines ``predict(row: dict)`` with the standard library alone."""
        from fasttree.export.python import to_python

        return to_python(self.model)

    def to_onnx(self) -> "ModelProto":
        """An ``onnx.ModelProto`` that takes the original columns. Needs the onnx package."""
        from fasttree.export.onnx import to_onnx

        return to_onnx(self.model)

    def to_pmml(self) -> str:
        """A PMML TreeModel."""
        from fasttree.export.pmml import to_pmml

        return to_pmml(self.model)

    def to_sklearn(self) -> "DecisionTreeClassifier | DecisionTreeRegressor":
        """A fitted scikit-learn tree that predicts the same on float32 input.

        Its columns are `feature_names`. A tree that scikit-learn cannot hold, such as one that
        splits on categories, raises `InputError` with the reason.
        """
        from fasttree.export.sklearn import to_sklearn

        return to_sklearn(self.model)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.model)

    def _answer(self, method: str, data: Any, n_jobs: int | None, options: dict[str, Any]) -> Any:
        """What that method of the `Predictor` gives for the rows, wherever they are."""
        kind, predictor = kind_of(data), self._predictor
        answer, encoder = getattr(predictor, method), predictor.encoder
        if kind is DataKind.FILES:  # Answered batch by batch, so only the answers are held whole.
            gaps, batches = Gaps(), encoder.batches(data, options, n_jobs=n_jobs)
            answers = [answer(encoder.read_cells(batch, n_jobs, gaps), n_jobs) for batch in batches]
            gaps.warn(self.model.schema)
            return np.concatenate(answers)
        if options:
            refuse_options(options)
        if kind is DataKind.IN_MEMORY:
            return answer(encoder.memory_cells(data, n_jobs), n_jobs)
        from fasttree.cluster.frames import lazy_answers

        schema = self.model.schema
        labels = {"predict": schema.target.name, "answers": self.classes, "stops": "node"}[method]
        # Dask's own threads work on the partitions, so each partition gets one.
        return lazy_answers(
            partial(self._answer, method, n_jobs=1, options={}), data, schema, labels
        )

    def _weighted(
        self, encoder: Encoder, data: Any, target: Any, sample_weight: Any, options: dict[str, Any]
    ) -> tuple[Table, Sample]:
        rows = encoder.labelled(data, target, sample_weight, **options)
        return with_class_weights(rows, self.model.class_factors)

    def _one_row(self, row: Any, options: dict[str, Any]) -> Cells:
        cells = self._predictor.encoder.cells(row, **options)
        if len(cells) != 1:
            raise InputError(f"Expected one row, such as a dict, but got {len(cells):,}.")
        return cells

    def _ends(self, row: Any) -> Sequence[int] | NDArray[np.intp]:
        return () if row is None else arrivals(self.nodes, self._one_row(row, {}))[1]


def load(path: str | os.PathLike[str]) -> Tree:
    """Read a tree that `Tree.save` wrote.

    The file is checked in full and nothing in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Tree

    Raises
    ------
    InputError
        If the file is not a model, is damaged, or has a newer format.
    """
    from fasttree.export.loading import from_json

    with open(os.path.expanduser(path), "rb") as file:
        return Tree(from_json(file.read(), os.fspath(path)))


def _from_json(saved: bytes) -> Tree:
    """Pickles name this function, so it must keep its name and its module."""
    from fasttree.export.loading import from_json

    return Tree(from_json(saved, "The pickle"))
