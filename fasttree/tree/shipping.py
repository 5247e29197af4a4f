"""The methods of a `Tree` that write it for other programs."""

import os
from typing import TYPE_CHECKING, Any

from fasttree.model.schema import Label
from fasttree.tree.base import TreeBase

if TYPE_CHECKING:
    from onnx import ModelProto
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


class Shipping(TreeBase):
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
