"""The shap package, set to explain one of our trees."""

import numpy as np
import pytest


def explainer_for(tree):
    """It knows only two-way splits on numbers."""
    shap, nodes = pytest.importorskip("shap"), tree.nodes
    inner = nodes.n_children > 0
    if nodes.class_weights is None:
        answers = nodes.estimate[:, None]
    else:
        answers = nodes.class_weights / nodes.weight[:, None]
    arrays = {
        "children_left": np.where(inner, nodes.first_child, -1),
        "children_right": np.where(inner, nodes.first_child + 1, -1),
        "children_default": np.where(inner, nodes.first_child + nodes.missing_branch, -1),
        "features": nodes.feature,
        "thresholds": nodes.threshold,
        "values": answers,
        "node_sample_weight": nodes.weight,
    }
    return shap.TreeExplainer({"trees": [{name: array.copy() for name, array in arrays.items()}]})
