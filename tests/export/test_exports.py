"""Every export, run by its real consumer, gives the answers of `predict`."""

import datetime

import numpy as np
import pandas as pd
import pytest

from fasttree.errors import InputError
from fasttree.export.pmml.document import MAX_DEPTH
from tests.export.consumers import kind_of
from tests.support.datasets import example_table
from tests.support.grown import RECIPES, grown
from tests.support.random_tables import MIXED_KINDS, random_table

SYNTAX = [
    "R&D",
    "<5",
    '9"',
    "C:\\",
    "kid's",
    "x,y",
    "温度",
    "`a`",
    "%s ?",
    "a  b",
    "{0}",
    "l\nf",
    "--",
]


def assert_same_answers(consumer, tree, frame):
    predictions, shares = consumer(tree, frame)
    expected = tree.predict(frame)
    if tree.nodes.class_weights is None:
        np.testing.assert_allclose(np.array(predictions, float), expected, rtol=1e-13)
        return
    assert list(predictions) == expected.tolist()
    if shares is not None:
        np.testing.assert_allclose(shares.astype(float), tree.predict_proba(frame), rtol=1e-10)


def hard_rows(tree, X, seed):
    """The training rows; rows on and beside each threshold; and shuffled rows with gaps and
    unseen categories."""
    rng = np.random.default_rng(seed)
    X = X.astype({name: object for name in X if kind_of(X[name]) == "string"})
    X = X.astype({name: float for name in X if X[name].dtype.kind in "fi"})
    X = X.astype({name: "boolean" for name in X if X[name].dtype.kind == "b"})
    nodes, parts = tree.nodes, [X]
    # A row whose leaf lies below a node reaches that node.
    reaching = {}
    for row, node in enumerate(tree.apply(X).tolist()):
        while node >= 0 and node not in reaching:
            reaching[node], node = row, nodes.parent[node]
    for feature, name in enumerate(tree.feature_names):
        at = np.flatnonzero((nodes.feature == feature) & (nodes.threshold < np.inf))
        if X[name].dtype == float and len(at):
            on, rows = nodes.threshold[at], X.iloc[[reaching.get(node, 0) for node in at]]
            beside = [np.nextafter(on, -np.inf), on, np.nextafter(on, np.inf)]
            parts += [rows.assign(**{name: values}) for values in beside]
    mixed = X.apply(lambda column: column.iloc[rng.permutation(len(X))].set_axis(X.index))
    for name in X:
        if X[name].dtype == object:
            mixed.loc[rng.random(len(X)) < 0.1, name] = "never seen"
    parts += [mixed, mixed.mask(rng.random(X.shape) < 0.3)]
    return pd.concat(parts, ignore_index=True).astype(X.dtypes)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("recipe", RECIPES)
def test_random_mixed_tables(consumer, recipe, n_classes):
    if n_classes == 0 and "algorithm" in RECIPES[recipe]:
        recipe = {"categorical_split": "multiway", "missing": "fractional", "max_depth": 3}
    else:
        recipe = RECIPES[recipe]
    seed = n_classes + 10 * len(str(recipe))
    missing, weights = 0.15 * (n_classes != 2), "real" if n_classes == 0 else None
    X, y, weights = random_table(seed, 90, n_classes, MIXED_KINDS, missing, weights, 11)
    task = "classification" if n_classes else "regression"
    tree = grown(X, y, sample_weight=weights, task=task, **recipe)
    assert tree.n_leaves > 3
    assert_same_answers(consumer, tree, hard_rows(tree, X, seed))


def test_row_on_the_threshold(consumer):
    tree = grown(pd.DataFrame({"x": [0.1, 0.2]}), [0, 1])
    t = tree.nodes.threshold[0]
    rows = pd.DataFrame({"x": [np.nextafter(t, 0), t, np.nextafter(t, 1)]})
    assert list(consumer(tree, rows)[0]) == [0, 0, 1]


def test_thresholds_of_every_size(consumer):
    rng = np.random.default_rng(0)
    x = np.sort(rng.choice([-1, 1], 150) * 10 ** rng.uniform(-322, 308, 150))
    X = pd.DataFrame({"x": x})
    tree = grown(X, np.arange(150.0), task="regression")
    assert_same_answers(consumer, tree, hard_rows(tree, X, 0))


def test_infinities(consumer, target):
    X = pd.DataFrame({"x": [-np.inf, -1.7976931348623157e308, 1, 2, np.inf, np.nan]})
    tree = grown(X, list("abcdef"))
    rows = X[~np.isinf(X.x)] if target == "mysql" else X  # which cannot store them
    assert_same_answers(consumer, tree, rows)


@pytest.mark.parametrize(
    "values",
    [
        np.float32(0.1) + np.arange(8, dtype=np.float32) * np.spacing(np.float32(0.1)),
        np.arange(-4, 4),
        2**60 + 256 * np.arange(8) + 100,
    ],
    ids=["float32", "small integers", "large integers"],
)
def test_columns_that_are_not_doubles(consumer, values):
    X = pd.DataFrame({"x": values})
    assert_same_answers(consumer, grown(X, list("abababab")), X)


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_text_that_is_syntax(consumer, algorithm):
    rng = np.random.default_rng(1)
    # Each column varies in rows of its own, so that every name is tested somewhere.
    cells = np.full((4 * len(SYNTAX), len(SYNTAX)), SYNTAX[0], object)
    for row in range(len(cells)):
        cells[row, row // 4] = SYNTAX[1 + row % (len(SYNTAX) - 1)]
    X, y = pd.DataFrame(cells, columns=SYNTAX), rng.permutation(SYNTAX * 4)
    tree = grown(X, y, algorithm=algorithm)
    assert len(set(tree.nodes.feature.tolist()) - {-1}) >= len(SYNTAX) - 1
    assert_same_answers(consumer, tree, pd.concat([X, X.mask(rng.random(X.shape) < 0.1)]))


@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_labels_that_look_alike(consumer, missing):
    labels = ["a", "A", "a ", " a", "á", "007", "7", "7.0", "NA", "None", "nan", "true"]
    X = pd.DataFrame({"c": labels})
    y = [f"class {k}" for k in range(len(labels))]
    tree = grown(X, y, missing=missing, merge_spellings=False)
    assert tree.n_leaves == len(labels)
    assert_same_answers(consumer, tree, pd.DataFrame({"c": [*labels, "à", "b", None]}))


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_spellings_that_training_merged(consumer, algorithm):
    cities = [
        "Oslo",
        "Oslo",
        "OSLO",
        " Oslo",
        "Ｏｓｌｏ",
        "Bergen",
        "Bergen",
        "bergen",
        *["Bodø"] * 9,
    ]
    X = pd.DataFrame({"city": cities})
    tree = grown(X, list("aaaaabbb" + "c" * 9), algorithm=algorithm)
    assert tree.n_leaves == 3
    assert_same_answers(consumer, tree, X.reindex(range(-1, len(X))))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_leaf_beside_a_split_under_the_root(consumer, sign):
    X = pd.DataFrame({"x": sign * np.arange(1.0, 7)})
    assert list(consumer(grown(X, list("abcccc")), X)[0]) == list("abcccc")


@pytest.mark.parametrize("trained_as", [np.float32, np.float64])
def test_c45_thresholds_hold_in_either_precision(consumer, trained_as):
    values, y = np.arange(1, 10).repeat(40) / 10, np.arange(1, 10).repeat(40) % 2
    tree = grown({"x": values.astype(trained_as)}, y, algorithm="c45")
    for scored_as in np.float32, np.float64:
        assert list(consumer(tree, pd.DataFrame({"x": values.astype(scored_as)}))[0]) == list(y)


@pytest.mark.parametrize("classes", [[False, True], [3, 7], [0.5, 2.25]], ids=str)
@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_categories_and_classes_that_are_not_text(consumer, classes, missing):
    X = pd.DataFrame({"code": [1, 2, 5, 9, 9, 9], "size": [0.5, 0.5, 0.5, 1.5, 0.5, 2.5]})
    y = np.array(classes)[[0, 1, 0, 1, 0, 1]]
    tree = grown(X, y, categorical_features=list(X), task="classification", missing=missing)
    rows = pd.DataFrame({"code": [1, 2, 5, 9, 4] * 4, "size": [0.5, 1.5, 2.5, 8] * 5})
    assert_same_answers(consumer, tree, rows)


STEPS = pd.to_timedelta([0, 1, 2, 999_600, 999_999, 10**6, 3600 * 10**6, 80_000 * 10**6], unit="us")
START = pd.Timestamp("2024-03-10 00:00:00")
MOMENTS = {
    "timestamps": START + STEPS,
    "before 1970": pd.Timestamp("1931-12-31 23:59:59") + STEPS,
    "zoned": (START + STEPS).tz_localize("UTC").tz_convert("America/New_York"),
    "dates": [datetime.date(2024, 2, 25) + datetime.timedelta(days) for days in range(8)],
    "times": (START + STEPS).time,
    "durations": STEPS - pd.Timedelta(seconds=1),
}


@pytest.mark.parametrize("kind", MOMENTS)
@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_dates_and_times(consumer, target, kind, missing):
    X = pd.DataFrame({"when": MOMENTS[kind]}).reindex(range(9))
    tree = grown(X, list("ababababc"), missing=missing)
    assert tree.n_leaves >= 8
    if (target, kind) == ("sqlite", "durations"):
        with pytest.raises(InputError, match="no type for durations"):
            tree.to_sql("sqlite")
    else:
        assert_same_answers(consumer, tree, X)


@pytest.mark.parametrize(
    "column", [[7, 7, 7, np.nan, np.nan], ["a", "a", "a", None, None]], ids=str
)
def test_only_missingness_tells(consumer, column):
    X = pd.DataFrame({"x": column})
    assert list(consumer(grown(X, [0, 0, 0, 1, 1]), X)[0]) == [0, 0, 0, 1, 1]


def test_one_leaf(consumer):
    X = pd.DataFrame({"x": [1.0, 2.0]})
    assert list(consumer(grown(X, ["ok", "ok"]), X)[0]) == ["ok", "ok"]


def test_empty_branch_answers_as_its_parent_and_an_unseen_category_is_spread(consumer):
    X, y = example_table("watermelon2")
    X = X.astype(object)
    tree = grown(X, y, algorithm="id3")
    rows = X.iloc[[5, 5]].assign(色泽=["浅白", "金黄"])
    assert tree.nodes.n_children[tree.apply(rows)[0]] > 0
    assert_same_answers(consumer, tree, rows)


@pytest.mark.parametrize("order", ["ab", "ba", "abc", "cab", "bca"])
def test_a_spread_row_that_ties_goes_to_the_first_class(consumer, order):
    y = pd.Series(pd.Categorical(sorted(order) * 7, list(order)), name="y")
    X = pd.DataFrame({"x": np.arange(len(y), dtype=float)})
    tree = grown(X, y, missing="fractional")
    assert list(consumer(tree, X.reindex([0, -1]))[0]) == ["a", order[0]]


def test_monotonic_bounds(consumer):
    X, y, _ = random_table(3, 150, 0, ("normal", "tied", "normal"))
    tree = grown(X, y, task="regression", monotonic_cst=[1, -1, 0])
    assert_same_answers(consumer, tree, hard_rows(tree, X, 3))


def test_very_deep_tree(consumer, target):
    X = pd.DataFrame({"x": np.arange(3000.0)})
    tree = grown(X, np.arange(3000) % 2)
    assert tree.depth == 2999
    if target in ("pmml", "jpmml"):
        with pytest.raises(InputError, match="cannot nest 2,999 deep"):
            tree.to_pmml()
    elif target == "onnx_reference":
        pytest.skip("onnx.reference calls itself once for each level")
    else:
        assert_same_answers(consumer, tree, X[::37])


@pytest.mark.parametrize("split", ["subset", "multiway"])
def test_many_categories(consumer, split):
    X = pd.DataFrame({"c": [f"c{code}" for code in range(2000)]})
    tree = grown(X, np.arange(2000) % 3 % 2, categorical_split=split)
    assert_same_answers(consumer, tree, pd.concat([X[::41], pd.DataFrame({"c": ["new", None]})]))


def test_columns_named_like_the_outputs_and_helpers(consumer):
    names = ["prediction", "probabilities", "_0", "row", "class", "range", "true", "y"]
    X = pd.DataFrame(np.eye(len(names)), columns=names).reindex(range(len(names) + 1), fill_value=0)
    tree = grown(X, pd.Series(list("abcdefghi"), name="y"))
    assert_same_answers(consumer, tree, X)


@pytest.mark.parametrize(
    ("name", "label", "export", "reason"),
    [
        ("x", "a\x01", "to_pmml", "XML cannot hold"),
        ("", "a", "to_sql", "SQL cannot name"),
        ("", "a", "to_onnx", "ONNX cannot name"),
    ],
)
def test_a_name_that_a_format_cannot_hold_is_refused(name, label, export, reason):
    if export == "to_onnx":
        pytest.importorskip("onnx")
    with pytest.raises(InputError, match=reason):
        getattr(grown({name: [1, 2]}, [label, "b"]), export)()


@pytest.mark.parametrize(("depth", "operator"), [(2, "TreeEnsemble"), (6, "Loop")])
def test_onnx_avoids_the_nested_sets_that_old_runtimes_unroll(onnx, depth, operator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 40, (600, 3)), columns=list("abc")).map("c{}".format)
    tree = grown(X, rng.normal(size=len(X)), max_depth=depth)
    assert operator in {node.op_type for node in tree.to_onnx().graph.node}
    assert_same_answers(onnx, tree, hard_rows(tree, X, 0))


def test_the_deepest_pmml_loads(pmml):
    X = pd.DataFrame({"x": np.arange(MAX_DEPTH + 1.0)})
    tree = grown(X, np.arange(len(X)) % 2, missing="fractional")
    assert tree.depth == MAX_DEPTH
    assert_same_answers(pmml, tree, X.reindex(range(-1, len(X))))
