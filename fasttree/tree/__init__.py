"""`Tree`, the public interface of a fitted model.

Its methods are in this folder by topic. Each imports what it needs when it is called.
"""

import os
from typing import TYPE_CHECKING, Any

from fasttree.tree.drawing import Drawing
from fasttree.tree.editing import Editing
from fasttree.tree.explaining import Explaining
from fasttree.tree.shipping import Shipping
from fasttree.tree.validating import Validating

# What tools that expect scikit-learn's `tree_` ask it for.
SKLEARN_TREE_ATTRIBUTES = frozenset(
    {"capacity", "children_left", "children_right", "compute_feature_importances"}
    | {"compute_node_depths", "compute_partial_dependence", "decision_path", "feature", "impurity"}
    | {"max_depth", "max_n_classes", "missing_go_to_left", "n_classes", "n_features", "n_outputs"}
    | {"n_node_samples", "node_count", "threshold", "value", "weighted_n_node_samples"}
)


class Tree(Validating, Explaining, Editing, Drawing, Shipping):
    """A fitted decision tree. It is immutable and picklable, and threads may share it.

    `fasttree.train`, `fasttree.load` and an estimator's ``tree_`` give one.

    The methods that take `data` accept a path, a table, an array, or one row as a dict. They
    match columns by name and categories by label. With a path, they also take the options of
    `fasttree.read_table`. Given a Dask data frame, `predict`, `predict_proba` and `apply` return
    a lazy one, or a series, with the same index.
    """

    def predict_interval(
        self, data: Any, level: float = 0.9, *, n_jobs: int | None = None, **options: Any
    ) -> Any:
        """For regression, each row's low and high end, between which its target lies at that level.

        The ends come from the residuals of rows that did not grow the tree. The default tree has
        them from its folds, and `with_intervals` gives them to any other.
        """
        from fasttree.use.intervals import interval_model

        ends = Tree(interval_model(self.model, level))._answer("answers", data, n_jobs, options)
        return ends.rename(columns={0: "low", 1: "high"}) if hasattr(ends, "rename") else ends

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
