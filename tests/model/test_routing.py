"""The routing kernel against a walk in plain Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree.encode.encoder import Encoder
from fasttree.model.nodes import EMPTY, FRACTIONAL, Test
from fasttree.model.routing import arrivals
from fasttree.use.predict import PIECE
from tests.support.random_tables import ALL_KINDS, random_table


def ends_of(nodes, row):
    """{node: share} of one encoded row."""
    ends, pending = {}, [(0, 1.0)]
    while pending:
        node, share = pending.pop()
        value, listed = row[nodes.feature[node]], nodes.listed_at(node).tolist()
        if nodes.test[node] == Test.LEAF:
            branch = EMPTY
        elif np.isnan(value):
            branch = nodes.missing_branch[node]
        elif nodes.test[node] == Test.THRESHOLD:
            branch = int(value > nodes.threshold[node])
        elif value not in listed:
            branch = nodes.other_branch[node]
        elif nodes.test[node] == Test.MULTIWAY:
            branch = listed.index(value)
        else:
            branch = 1 - nodes.other_branch[node]
        children = nodes.children(node)
        if branch == EMPTY:
            ends[node] = share
        elif branch == FRACTIONAL:
            pending += [(c, share * nodes.weight[c] / nodes.weight[node]) for c in children]
        else:
            pending.append((children[branch], share))
    return ends


@given(
    st.integers(0, 10**6),
    st.sampled_from(["subset", "multiway", "one_vs_rest"]),
    st.sampled_from(["learned", "fractional"]),
    st.sampled_from([ALL_KINDS, ("normal", "tied", "extreme")]),
    st.sampled_from([4, 90]),
)
def test_rows_end_where_a_plain_walk_does(seed, categorical_split, missing, kinds, n_categories):
    X, y, _ = random_table(seed, 270, 3, kinds, missing=0.1, n_categories=n_categories)
    settings = {"categorical_split": categorical_split, "missing": missing, "max_depth": 13}
    tree = fasttree.train(X[:200], y[:200], features=list(X), **settings)
    cells = Encoder(tree.model.schema).cells(X)
    encoded = np.column_stack([cells.column(j) for j in range(len(kinds))])
    rows = np.arange(130, 270, 2, dtype=np.uint32)
    positions, ends, shares = arrivals(tree.nodes, cells, rows)
    probabilities = tree.predict_proba(X)
    for position, row in enumerate(rows):
        expected, here = ends_of(tree.nodes, encoded[row]), positions == position
        assert dict(zip(ends[here], shares[here], strict=True)) == pytest.approx(expected)
        blend = sum(share * tree.model.answers[node] for node, share in expected.items())
        assert probabilities[row] == pytest.approx(blend)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, np.int16])
@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_arrays_in_a_deep_tree(order, dtype, missing):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 250, (1003, 5)).astype(dtype, order)
    tree = fasttree.train(X, rng.integers(0, 2, len(X)), pruning="none", missing=missing)
    assert tree.depth > 17
    if X.dtype.kind == "f":
        X[[500, 801], :2], X[300, :] = np.nan, [np.inf, -np.inf, np.inf, -np.inf, 0]
    walks = [ends_of(tree.nodes, row) for row in X.astype(float)]
    expected = [sum(s * tree.model.answers[node] for node, s in ends.items()) for ends in walks]
    np.testing.assert_allclose(tree.predict_proba(X), expected)


def test_categories_too_far_apart_to_tabulate():
    labels = np.repeat(np.arange(1000), 2)
    y = np.isin(labels, [3, 990])
    for split in "subset", "one_vs_rest":
        settings = {"categorical_features": [0], "categorical_split": split, "pruning": "none"}
        assert (fasttree.train(labels[:, None], y, **settings).predict(labels[:, None]) == y).all()


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_threads_and_pieces_change_no_answer(algorithm):
    X, y, _ = random_table(0, 1000, 3, missing=0.1)
    tree = fasttree.train(X, y, algorithm=algorithm, pruning="none")
    rows = np.arange(2 * PIECE + 77) % 1000
    for method in tree.predict, tree.predict_proba, tree.apply:
        assert (method(X.iloc[rows], n_jobs=3) == method(X)[rows]).all()
