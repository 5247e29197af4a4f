"""What ensembles and other libraries expect of a tree that they call."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from fasttree import CARTClassifier, CARTRegressor, InputError


@pytest.fixture
def rows():
    X = np.random.default_rng(0).normal(size=(300, 9))
    return X, X.sum(axis=1) > 0


def test_only_max_features_draws_fresh_randomness(rows):
    def n_trees(**parameters):
        return len({str(CARTClassifier(**parameters).fit(*rows).tree_) for _ in range(5)})

    assert n_trees(max_features="sqrt", max_depth=4) > 1
    assert n_trees(max_features="sqrt", max_depth=4, random_state=0) == 1
    assert n_trees() == 1


@pytest.mark.parametrize("estimator", [CARTClassifier, CARTRegressor])
def test_check_input_is_accepted(rows, estimator):
    X, y = rows
    model = estimator(max_depth=2).fit(X, y, check_input=False)
    for name in {"predict", "predict_proba", "apply", "decision_path"} & set(dir(model)):
        method = getattr(model, name)
        assert (method(X, check_input=False) != method(X)).sum() == 0
    assert "check_input" not in str(model.get_metadata_routing())


def test_integer_categories_inside_bagging():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 40, 800)
    X, y = pd.DataFrame({"x": rng.normal(size=800), "shop": pd.Categorical(shop)}), shop % 2

    def accuracy(X, **parameters):
        tree = CARTClassifier(max_depth=1, **parameters)
        return BaggingClassifier(tree, random_state=0).fit(X, y).score(X, y)

    assert accuracy(X, categorical_features=[1]) == 1
    assert accuracy(X.astype({"shop": str})) == 1
    with pytest.raises(InputError, match=r"names 'shop', but the data is an array.*number from 0"):
        accuracy(X, categorical_features=["shop"])


@pytest.mark.parametrize("requested", [False, True])
def test_groups_are_routed_to_fit_on_request(rows, requested):
    X, y = rows
    groups = np.arange(300.0) // 10
    received = []

    class Recording(CARTClassifier):
        def _fit(self, X, role_columns):
            received.append("groups" in role_columns)
            return super()._fit(X, role_columns)

    with sklearn.config_context(enable_metadata_routing=True):
        model = Recording().set_fit_request(groups=True) if requested else Recording()
        cross_val_score(model, X, y, cv=GroupKFold(2), params={"groups": groups})
    assert received == [requested] * 2
