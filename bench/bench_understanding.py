"""Rules, text, exports and SHAP values"""

from functools import cache

import pytest

import fasttree
from bench import workloads
from tests.support.shap_package import explainer_for


def fit(data, max_depth=None):
    return fasttree.train(data.X, target=data.y, pruning="none", max_depth=max_depth)


@cache
def tree_of_dense(n_rows, max_depth=None):
    return fit(workloads.dense(n_rows), max_depth)


@pytest.mark.parametrize("who", ["fasttree", "the fit"])
@pytest.mark.parametrize("method", ["rules", "to_text"])
def test_reading_the_full_tree(measure, sized, method, who):
    n_rows, work = sized(1_000_000), f"{method}(), dense at full depth"
    if who == "the fit":
        data = workloads.dense(n_rows)
        measure(work, lambda: fit(data))
    else:
        tree = tree_of_dense(n_rows)
        measure(work, getattr(tree, method), targets={"the fit": 1 / 2})
        measure.note(leaves=tree.n_leaves)


@pytest.mark.parametrize("method", ["to_sql", "to_python", "to_onnx", "to_pmml"])
def test_exporting_the_full_tree(measure, sized, method):
    if method == "to_onnx":
        pytest.importorskip("onnx")
    measure(f"{method}(), dense at full depth", getattr(tree_of_dense(sized(1_000_000)), method))


@pytest.mark.parametrize("who", ["fasttree", "shap"])
@pytest.mark.parametrize(("max_depth", "n_rows"), [(4, 100_000), (10, 5000), (None, 20)])
def test_shap_values(measure, sized, max_depth, n_rows, who):
    tree = tree_of_dense(sized(1_000_000), max_depth)
    rows = workloads.dense(sized(1_000_000)).X[:n_rows]
    explainer = tree if who == "fasttree" else explainer_for(tree)
    size = f"depth {max_depth}" if max_depth else "full depth"
    work = f"SHAP values of {len(rows):,} rows, dense at {size}"
    measure(work, lambda: explainer.shap_values(rows), targets={"shap": 2})
