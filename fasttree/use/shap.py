"""How much each column moves a row's answer away from the average answer."""

import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.threads import thread_map
from fasttree.use._shap import Walk
from fasttree.use.facts import branch_shares

# Visits to a node in one task: some tens of milliseconds, so that Ctrl-C is heard.
TASK_VISITS = 1_000_000


def shap_values(model: Model, cells: Cells, n_threads: int = 1) -> NDArray[np.float64]:
    """Shape (rows, columns) for regression, and (rows, columns, classes) for classification.

    A row's values add up to its estimate or probabilities, less `expected_value`.
    """
    nodes, n_rows, n_columns = model.nodes, len(cells), len(model.schema.features)
    if cells.n_columns != n_columns:
        raise ValueError(f"expected {n_columns} columns, got {cells.n_columns}")
    # A constant changes no SHAP value, and a large one would cost digits.
    answers = model.answers - model.answers[0]
    values = np.zeros((n_rows, n_columns, answers.shape[1]))
    # Probabilities add up to 1, so the first of two classes mirrors the second.
    first = int(answers.shape[1] == 2)
    answers = np.ascontiguousarray(answers[:, first:])

    columns_on_path = min(int(nodes.depth[-1]), len(np.unique(nodes.feature)) - 1)
    points, weights = np.polynomial.legendre.leggauss(max(1, (columns_on_path + 1) // 2))
    shares, step = branch_shares(nodes), max(1, TASK_VISITS // (len(nodes) * answers.shape[1]))

    def explain_rows(start: int) -> None:
        walk = Walk(nodes, shares, answers, (points + 1) / 2, weights / 2, n_columns)
        walk.add_values(cells, start, min(start + step, n_rows), values[:, :, first:])

    thread_map(explain_rows, range(0, n_rows, step), n_threads)
    if first:
        values[:, :, 0] -= values[:, :, 1]
    return values[:, :, 0] if model.schema.is_regression else values


def expected_value(model: Model) -> NDArray[np.float64] | float:
    """The leaves' mean answer, by training weight: where SHAP values start from."""
    leaves = model.nodes.n_children == 0
    mean = np.average(model.answers[leaves], axis=0, weights=model.nodes.weight[leaves])
    return float(mean[0]) if model.schema.is_regression else mean
