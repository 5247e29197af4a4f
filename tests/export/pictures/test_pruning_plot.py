import numpy as np
import pytest

pytest.importorskip("matplotlib")

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import fasttree
from tests.support.random_tables import random_table


def charted(tree):
    """The axes, and each line by its label."""
    figure = Figure()
    ax = tree.plot_pruning(figure.add_subplot())
    FigureCanvasAgg(figure).draw()
    return ax, {line.get_label(): line for line in ax.lines}


def labelled(lines, start):
    return next(line for label, line in lines.items() if label.startswith(start))


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.filterwarnings("error")
def test_the_chart_shows_the_table(n_classes):
    X, y, _ = random_table(1, n_rows=600, n_classes=n_classes)
    task = "classification" if n_classes else "regression"
    tree = fasttree.train(X, y, task=task, se_rule=1)
    table, (ax, lines) = tree.pruning_table(), charted(tree)
    for start, column in (("training", "train_error"), ("held-out", "cv_error")):
        assert (labelled(lines, start).get_xydata() == table[["n_leaves", column]]).all(axis=None)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == (table["cv_error"] + table["cv_error_se"]).max()
    assert labelled(lines, "this tree").get_xdata()[0] == tree.n_leaves
    assert not any(label.startswith("least") for label in lines)  # The default's rule has no line.
    assert any(label.endswith("chosen by Brier score") for label in lines) == bool(n_classes)


def test_the_classical_rule_takes_the_smallest_tree_below_the_dotted_line():
    X, y, _ = random_table(1, n_rows=600, n_classes=3)
    tree = fasttree.train(X, y, pruning="cost_complexity", se_rule=1)
    table, (_, lines) = tree.pruning_table(), charted(tree)
    limit = labelled(lines, "least").get_ydata()[0]
    assert table["n_leaves"][table["cv_error"] <= limit].min() == tree.n_leaves


@pytest.mark.parametrize("y", [["a"] * 40, ["a", "b", "b", "a"] * 10])
@pytest.mark.filterwarnings("error")
def test_without_held_out_rows_there_is_only_the_training_curve(y):
    tree = fasttree.train(np.arange(40.0)[:, None], np.array(y), pruning="none")
    _, lines = charted(tree)
    assert [label.split()[0] for label in lines] == ["training", "this"]
