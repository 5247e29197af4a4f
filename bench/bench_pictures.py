"""Pictures"""

import io

import pytest

import fasttree
from bench import workloads


@pytest.mark.parametrize("who", ["fasttree", "scikit-learn"])
def test_png(measure, sized, who):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    data = workloads.dense(sized(100_000))
    if who == "fasttree":
        draw = fasttree.train(data.X, data.y, max_depth=4).to_png
    else:
        from sklearn.tree import DecisionTreeClassifier, plot_tree

        model = DecisionTreeClassifier(max_depth=4).fit(data.X, data.y)

        def draw():
            figure, ax = pyplot.subplots(figsize=(14, 6), dpi=200)
            plot_tree(model, filled=True, ax=ax)
            figure.savefig(io.BytesIO(), format="png")
            pyplot.close(figure)

    measure("PNG, depth 4", draw)


@pytest.mark.parametrize("form", ["svg", "html"])
def test_large_tree(measure, sized, form):
    data = workloads.dense(sized(1_000_000))
    tree = fasttree.train(data.X, data.y, pruning="none")
    text = measure(f"{form.upper()}, dense at full depth", getattr(tree, f"to_{form}"))
    measure.note(leaves=tree.n_leaves, megabytes=round(len(text) / 1e6, 2))
