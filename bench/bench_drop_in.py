"""scikit-learn's parameters and ensembles"""

import numpy as np
import pytest

import fasttree
from bench import workloads
from bench.results import OURS

WHO = [OURS, "scikit-learn"]
# At depth 10 unless the case sets the tree's size itself.
CASES = {
    "entropy": {"criterion": "entropy"},
    "max_leaf_nodes": {"max_leaf_nodes": 1000, "max_depth": None},
    "max_features": {"max_features": "sqrt"},
    "min_samples_leaf": {"min_samples_leaf": 100, "max_depth": None},
    "min_weight_fraction_leaf": {"min_weight_fraction_leaf": 0.001, "max_depth": None},
    "min_impurity_decrease": {"min_impurity_decrease": 1e-4, "max_depth": None},
    "class_weight": {"class_weight": "balanced"},
    "monotonic_cst": {"monotonic_cst": [0] * 6 + [1] * 8 + [0] * 14},
    "ccp_alpha": {"ccp_alpha": 1e-4},
    "squared_error": {"criterion": "squared_error"},
    "poisson": {"criterion": "poisson"},
    "absolute_error": {"criterion": "absolute_error"},
}
REGRESSIONS = ("squared_error", "poisson", "absolute_error")


def estimator(who, regression=False, **parameters):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    if who != OURS:
        kind = DecisionTreeRegressor if regression else DecisionTreeClassifier
        return kind(random_state=0, **parameters)
    kind = fasttree.CARTRegressor if regression else fasttree.CARTClassifier
    return kind(pruning="auto" if "ccp_alpha" in parameters else "none", **parameters)


@pytest.mark.parametrize("who", WHO)
@pytest.mark.parametrize("case", CASES)
def test_parameter(measure, sized, who, case):
    data = workloads.dense(sized(200_000), regression=case in REGRESSIONS)
    y = np.random.default_rng(0).poisson(np.exp(data.y / 2)) if case == "poisson" else data.y
    model = estimator(who, case in REGRESSIONS, **{"max_depth": 10} | CASES[case])
    target = 5 if case == "absolute_error" else 10
    measure(f"dense, 200,000 rows, {case}", lambda: model.fit(data.X, y), {"scikit-learn": target})
    measure.note(leaves=int(model.get_n_leaves()))


@pytest.mark.parametrize("who", WHO)
def test_adaboost(measure, sized, who):
    from sklearn.ensemble import AdaBoostClassifier

    data = workloads.dense(sized(50_000))
    model = AdaBoostClassifier(estimator(who, max_depth=1), n_estimators=100, random_state=0)
    work = "AdaBoost, 100 stumps, dense, 50,000 rows"
    measure(work, lambda: model.fit(data.X, data.y), {"scikit-learn": 5})
    measure.note(held_out_accuracy=model.score(data.X_test, data.y_test))
