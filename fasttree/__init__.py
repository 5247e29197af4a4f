"""Exact ID3, C4.5 and CART decision trees, fast, on tables as they come."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fasttree.errors import InputError

if TYPE_CHECKING:
    from fasttree import reference
    from fasttree.estimators import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
    from fasttree.model.nodes import Nodes
    from fasttree.read.table import read_table
    from fasttree.training import train
    from fasttree.training.cross_validation import cross_validate
    from fasttree.training.dataset import Dataset
    from fasttree.tree import Tree, load

__version__ = "0.2.0"
__all__ = [
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "Dataset",
    "ID3Classifier",
    "InputError",
    "Nodes",
    "Tree",
    "cross_validate",
    "load",
    "read_table",
    "reference",
    "train",
]

# Imported at first use: scikit-learn alone takes longer to load than most trees take to grow.
_MODULES = {
    "C45Classifier": "estimators",
    "CARTClassifier": "estimators",
    "CARTRegressor": "estimators",
    "Dataset": "training.dataset",
    "ID3Classifier": "estimators",
    "Nodes": "model.nodes",
    "Tree": "tree",
    "cross_validate": "training.cross_validation",
    "load": "tree",
    "read_table": "read.table",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name == "reference":
        return import_module("fasttree.reference")
    if name not in _MODULES:
        raise AttributeError(f"module 'fasttree' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fasttree.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
