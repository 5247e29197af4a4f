import inspect

import numpy as np
import pytest

import fasttree
from fasttree import InputError
from fasttree.parameters import DEFAULTS, Parameters

DATA = {"x": [1, 2, 3, 4], "c": list("aabb"), "y": [0, 0, 1, 1]}
ESTIMATORS = ["CARTClassifier", "CARTRegressor", "C45Classifier", "ID3Classifier"]


@pytest.mark.parametrize(
    ("given", "method"),
    [
        ({}, "cost_complexity"),
        ({"max_depth": 3}, "none"),
        ({"max_leaf_nodes": 3}, "none"),
        ({"max_depth": 3, "ccp_alpha": 0.0}, "cost_complexity"),
        ({"max_depth": 3, "pruning": "pessimistic"}, "pessimistic"),
        ({"max_leaf_nodes": 3, "se_rule": 1}, "cost_complexity"),
        ({"algorithm": "id3"}, "none"),
        ({"algorithm": "id3", "ccp_alpha": 0.1}, "cost_complexity"),
        ({"algorithm": "id3", "cv": 3}, "cost_complexity"),
        ({"algorithm": "c45"}, "error_based"),
        ({"algorithm": "c45", "max_depth": 3}, "error_based"),
    ],
)
def test_what_auto_means(given, method):
    assert Parameters(**given).settled(regression=False).pruning == method


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"max_dept": 3}, "Did you mean 'max_depth'"),
        ({"algorithm": "c50"}, "algorithm"),
        ({"task": "ranking"}, "task"),
        ({"max_depth": 0}, "max_depth"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"max_depth": True}, "max_depth"),
        ({"min_samples_split": 1}, "min_samples_split"),
        ({"min_impurity_decrease": np.nan}, "min_impurity_decrease"),
        ({"cv": "5"}, "cv"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"confidence": 0.1}, "confidence"),
        ({"pruning": "none", "ccp_alpha": 0.1}, "ccp_alpha"),
        ({"algorithm": "id3", "se_rule": 1}, "se_rule"),
        ({"ccp_alpha": 0.1, "cv": 3}, "cv would be ignored"),
        ({"pruning": "optimal", "n_leaves": 2, "validation_fraction": 0.3}, "validation_fraction"),
        ({"algorithm": "c45", "criterion": "gini"}, "criterion"),
        ({"algorithm": "c45", "max_leaf_nodes": 4}, "max_leaf_nodes"),
        ({"algorithm": "id3", "task": "regression"}, "only classifies"),
        ({"criterion": "gini", "task": "regression"}, "criterion"),
        ({"criterion": "poisson", "task": "classification"}, "criterion"),
        ({"criterion": "absolute_error", "categorical_split": "multiway"}, "categorical_split"),
        ({"task": "regression", "class_weight": "balanced"}, "class_weight"),
        ({"class_weight": {0: 1, 2: 3}}, "class_weight names 2"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"monotonic_cst": [1]}, "monotonic_cst has 1"),
        ({"monotonic_cst": [2, 0]}, "monotonic_cst"),
        ({"monotonic_cst": {"c": 1}}, "no order"),
        ({"categorical_features": ["z"]}, "'z'"),
        ({"categorical_features": [7]}, "number 7"),
        ({"separator": ";"}, "not a file"),
    ],
)
def test_nonsense_is_refused_by_name(given, named):
    with pytest.raises(InputError, match=named):
        fasttree.train(DATA, "y", **given)


def test_huge_limits_are_no_limits():
    tree = fasttree.train(DATA, "y", max_depth=10**30, max_leaf_nodes=10**30, max_features=10**30)
    assert tree.n_leaves == 2


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimators_have_and_document_each_parameter_with_its_default(name):
    estimator = getattr(fasttree, name)
    defaults = {n: p.default for n, p in inspect.signature(estimator).parameters.items()}
    assert all(f"\n{parameter} : " in estimator.__doc__ for parameter in defaults)
    regression = name == "CARTRegressor"
    settled = Parameters(algorithm=estimator._algorithm).settled(regression)
    expected = vars(settled) | {"pruning": "auto", "random_state": None, "splitter": "best"}
    absent = {"algorithm", *(["class_weight", "positive", "costs", "cutoff"] if regression else [])}
    assert defaults == {n: expected[n] for n in [*DEFAULTS, "splitter"] if n not in absent}


def test_the_manual_lists_each_parameter(examples):
    page = (examples.parent / "docs" / "python.md").read_text()
    assert [name for name in DEFAULTS if f"`{name}`" not in page] == []
