"""A pytest plugin that runs scikit-learn's own tree tests on our estimators.

`make test-sklearn` loads it. The tests come from the installed package. In their modules,
`DecisionTreeClassifier` and `DecisionTreeRegressor` are replaced by classes that fit and predict
with ours, and whose `tree_` comes from `to_sklearn`.
"""

import re

import pytest
import sklearn.tree

import fasttree
import fasttree.export.sklearn  # It must bind scikit-learn's real classes before they are replaced.

# Patterns of the names of tests that must fail, by reason. docs/migrating.md lists each difference.
DIFFERENCES = {
    "multi-output targets": [
        r".*multilabel",
        r"test_min_weight_fraction_leaf_.*on_sparse_input",
        r"test_multioutput",
        r"test_classes_shape",
        r"test_class_weights",
        r"test_no_sparse_y_support",
        r"test_graphviz_toy",
    ],
    'splitter="random"': [r"test_apply_path_readonly_all_trees\[.*random"],
    "the wording or class of an error": [
        r"test_error$",
        r"test_sample_weight_invalid",
        r"test_class_weight_errors",
        r"test_min_sample_split_1_error",
        r"test_(multiclass|multiple_output|bad_monotonic_cst)_raises",
    ],
    "float64 precision": [r"test_almost_constant_feature", r"test_big_input"],
    "equally good splits go to the lowest column": [r"test_export_text(_feature_class_names.*)?$"],
    "a sparse matrix may hold NaN": [r"test_missing_value_errors\[tree0"],
    "a huge max_leaf_nodes is no error": [r"test_huge_allocations"],
}


def delegated(name):
    def method(self, X, check_input=True):
        return getattr(self._ours(), name)(X)

    return method


class Ours:
    def fit(self, X, y, sample_weight=None, check_input=True):
        self.ours_ = self._unfitted().fit(X, y, sample_weight)
        converted = vars(self.ours_.to_sklearn())
        vars(self).update({name: value for name, value in converted.items() if name.endswith("_")})
        self.max_features_ = self.ours_.max_features_
        return self

    def cost_complexity_pruning_path(self, X, y, sample_weight=None):
        return self._unfitted().cost_complexity_pruning_path(X, y, sample_weight)

    def _unfitted(self):
        """scikit-learn's default is a fully grown tree."""
        parameters = self.get_params()
        if not parameters["ccp_alpha"]:
            parameters |= {"ccp_alpha": None, "pruning": "none"}
        return self.our_class(**parameters)

    def _ours(self):
        return self.ours_ if hasattr(self, "ours_") else self._unfitted()

    predict = delegated("predict")
    apply = delegated("apply")
    decision_path = delegated("decision_path")
    feature_importances_ = property(lambda self: self._ours().feature_importances_)


class DecisionTreeClassifier(Ours, sklearn.tree.DecisionTreeClassifier):
    our_class = fasttree.CARTClassifier
    predict_proba = delegated("predict_proba")
    predict_log_proba = delegated("predict_log_proba")


class DecisionTreeRegressor(Ours, sklearn.tree.DecisionTreeRegressor):
    our_class = fasttree.CARTRegressor


def pytest_configure():
    sklearn.tree.DecisionTreeClassifier = DecisionTreeClassifier
    sklearn.tree.DecisionTreeRegressor = DecisionTreeRegressor


def pytest_collection_modifyitems(config, items):
    others = [item for item in items if re.search("ExtraTree|Forest", item.name)]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]
    for item in items:
        for reason, patterns in DIFFERENCES.items():
            if any(re.match(pattern, item.name) for pattern in patterns):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
