"""The table of leaves, drift and the charts, against pandas, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import fasttree
from fasttree import InputError
from tests.use.test_evaluate import table

COLUMNS = ["node", "rule", "rows", "share", "rate", "low", "high", "lift", "gain"]


@pytest.mark.parametrize("n_classes", [2, 0])
def test_leaves_of_new_rows(n_classes):
    X, y, _ = table(0, n_classes)
    y = y if n_classes else y + 10
    about = {"positive": 1} if n_classes else {}
    tree = fasttree.train(X[:300], y[:300], max_depth=3, min_samples_leaf=20, **about)
    leaves, trained = tree.leaf_table(X[300:], y[300:]), tree.leaf_table()
    assert list(trained) == COLUMNS
    assert list(leaves) == [*COLUMNS, "train_share", "train_rate"]
    pd.testing.assert_frame_equal(tree.leaf_table((X[:300], y[:300]))[COLUMNS], trained)
    assert leaves["rate"].is_monotonic_decreasing
    rules, before, gained = tree.rules().set_index("leaf"), trained.set_index("node"), 0
    for leaf in leaves.itertuples():
        own = y[300:][tree.apply(X[300:]) == leaf.node]
        gained += own.sum() / y[300:].sum()
        if n_classes:
            interval = stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
        else:
            interval = stats.ttest_1samp(own, 0).confidence_interval()
        figures = [len(own), len(own) / 300, own.mean(), *interval, own.mean() / y[300:].mean()]
        in_training = before.loc[leaf.node, ["share", "rate"]]
        assert leaf[3:] == pytest.approx([*figures, gained, *in_training])
        assert leaf.rule == rules.loc[leaf.node, "conditions"]


@pytest.mark.parametrize("algorithm", ["c45", "id3"])
def test_shared_rows_count_in_part_as_they_did_in_training(algorithm):
    X, y, _ = table(1, 2)
    tree = fasttree.train(X, y, algorithm=algorithm, max_depth=3, pruning="none")
    scored, trained = (tree.leaf_table(*data).set_index("node") for data in [(X, y), ()])
    assert trained["rows"].sum() == pytest.approx(len(y))
    for column in ["rows", "rate", "low"]:
        assert scored[column].to_dict() == pytest.approx(trained[column].to_dict(), abs=1e-9)
    assert tree.drift(X)["psi"] == pytest.approx(0, abs=1e-12)


def test_empty_leaves_come_last_and_empty_branches_show_when_rows_take_them():
    data = {"a": list("xxxyyy"), "b": list("pqqrpq"), "y": list("ABBCCC")}
    tree = fasttree.train(data, "y", algorithm="id3")
    assert len(tree.leaf_table(positive="A")) == 3
    leaves = tree.leaf_table({"a": ["x"], "b": ["r"], "y": ["A"]}, positive="A")
    assert leaves["rule"][0] == "a = x and b = r"
    assert leaves["rows"].tolist() == [1, 0, 0, 0]
    assert leaves["gain"].tolist() == [1] * 4
    assert leaves[["rate", "low", "high"]][1:].isna().all(axis=None)


def test_class_weights_leave_the_rate_plain():
    X, y, weights = table(2, 2)
    tree = fasttree.train(X, y, max_depth=2, class_weight={1: 5}, positive=1, sample_weight=weights)
    for leaves in (tree.leaf_table(), tree.leaf_table(X, y, sample_weight=weights)):
        for leaf in leaves.itertuples():
            own = tree.apply(X) == leaf.node
            assert leaf.weight == pytest.approx(weights[own].sum())
            assert leaf.rate == pytest.approx(np.average(y[own], weights=weights[own]))
            assert leaf.weighted_rate == pytest.approx(tree.nodes.value[leaf.node, 1])


@pytest.mark.parametrize("scatter", [0, 1])
def test_intervals_of_rates_with_exposure_cover_the_true_rate(scatter):
    rng = np.random.default_rng(0)
    group, years = np.arange(300).repeat(200), rng.uniform(0.1, 2, 60_000)
    stand_in = pd.DataFrame({"group": group, "claims": group + 1, "years": 1.0})
    tree = fasttree.train(stand_in, "claims", exposure="years", pruning="none")
    claims = rng.poisson(0.4 * years * (rng.gamma(0.5, 2, len(years)) if scatter else 1))
    leaves = tree.leaf_table(stand_in.assign(claims=claims, years=years))
    assert (leaves["events"].sum(), leaves["rows"].sum()) == (claims.sum(), 60_000)
    np.testing.assert_allclose(leaves["events"] / leaves["exposure"], leaves["rate"])
    assert 0.9 <= ((leaves["low"] < 0.4) & (leaves["high"] > 0.4)).mean() <= 0.985


def test_drift():
    X, y, _ = table(3, 2)
    X["kind"] = X["kind"].fillna("p")
    tree = fasttree.train(X, y, max_depth=4, min_samples_leaf=30)
    later = X.assign(a=X["a"].mask(X.index % 2 == 0) + 0.3, kind=X["kind"].replace("q", "new"))
    found = tree.drift(later)
    new, old = (pd.Series(tree.apply(rows)).value_counts(normalize=True) for rows in (later, X))
    new = new.reindex(old.index, fill_value=0.5 / len(X))
    assert found["psi"] == pytest.approx(((new - old) * np.log(new / old)).sum())
    columns = found["columns"]
    assert list(columns) == ["missing", "train_missing", "unseen"]
    assert columns.loc["a"].tolist() == [later["a"].isna().mean(), X["a"].isna().mean(), 0]
    assert columns.loc["kind"].tolist() == [0, 0, (X["kind"] == "q").mean()]
    assert f"{found['psi']:.4f}" in str(found)


def test_a_single_leaf():
    tree = fasttree.train({"x": [1, 1], "y": ["a", "b"]}, "y")
    assert tree.leaf_table()[["rule", "rate", "lift"]].to_numpy().tolist() == [["always", 0.5, 1]]
    assert "PSI of the leaves: 0.0000" in str(tree.drift({"x": [3, 4]}))


@pytest.mark.parametrize(
    ("n_classes", "keywords", "message"),
    [
        (3, {}, r"Say which of \[0, 1, 2\]"),
        (2, {"positive": 7}, "not a class"),
        (0, {"positive": 1}, "not for regression"),
        (2, {"sample_weight": "w"}, "no data"),
    ],
)
def test_mistakes(n_classes, keywords, message):
    with pytest.raises(InputError, match=message):
        fasttree.train(*table(0, n_classes)[:2], max_depth=1).leaf_table(**keywords)


@pytest.fixture
def axes():
    return pytest.importorskip("matplotlib.figure").Figure().subplots(1, 3)


def test_charts_of_classes(axes):
    X, y, weights = table(4, 2)
    tree = fasttree.train(X[:300], y[:300], max_depth=2, positive=1, cutoff=0.3)
    given, probabilities = {"sample_weight": weights}, tree.predict_proba(X)[:, 1]
    false, true, cutoffs = metrics.roc_curve(y, probabilities, drop_intermediate=False, **given)
    scored, _, decided, _ = tree.plot_roc(X, y, ax=axes[0], **given).lines
    np.testing.assert_allclose(scored.get_xydata().T, [false, true])
    np.testing.assert_allclose(decided.get_xydata()[0], np.c_[false, true][cutoffs >= 0.3][-1])
    taken = [np.average(probabilities >= cutoff, weights=weights) for cutoff in cutoffs]
    gains = tree.plot_gains(X, y, ax=axes[1], **given).lines[0]
    np.testing.assert_allclose(gains.get_xydata().T, [taken, true])
    rates = [np.average(y, weights=weights * (probabilities == each)) for each in cutoffs[1:]]
    points = tree.plot_calibration(X, y, ax=axes[2], **given).lines[0]
    np.testing.assert_allclose(points.get_xydata().T, [cutoffs[1:], rates])


@pytest.mark.filterwarnings("error")
def test_charts_need_rows_of_the_class(axes):
    X, y, _ = table(4, 2)
    tree = fasttree.train(X, y, max_depth=2, positive=1)
    for plot in (tree.plot_roc, tree.plot_gains):
        with pytest.raises(InputError, match=r"needs rows .* y = 1"):
            plot(X, 0 * y, ax=axes[0])


def test_charts_of_a_quantity(axes):
    X, y, _ = table(4, 0)
    tree = fasttree.train(X, y + 10, max_depth=6)
    for data in [(), (X, y + 10)]:
        axes[0].clear()
        points = tree.plot_calibration(*data, ax=axes[0]).lines[0].get_xydata()
        np.testing.assert_allclose(*points.T)  # Plain means are right on their own rows.
    gains = tree.plot_gains(X, y + 10, ax=axes[1]).lines[0].get_ydata()
    np.testing.assert_allclose(gains[1:], tree.leaf_table()["gain"])
    with pytest.raises(InputError, match="no ROC"):
        tree.plot_roc()


@pytest.mark.parametrize("where", ["file", "dask"])
@pytest.mark.parametrize("n_classes", [3, 0])
def test_parts_add_up_to_the_whole(where, n_classes, tmp_path):
    X, y, weights = table(5, n_classes)
    frame, about = X.assign(y=y, w=weights), {"positive": 1} if n_classes else {}
    tree = fasttree.train(
        X[:300].assign(y=y[:300]), "y", missing="fractional", max_depth=4, **about
    )
    frame = frame.sort_values("y")  # So that each part lacks some classes.
    if where == "file":
        data = [tmp_path / f"{k}.csv" for k in range(10)]
        for k, path in enumerate(data):
            frame[60 * k : 60 * k + 60].to_csv(path, index=False)
    else:
        data = pytest.importorskip("dask.dataframe").from_pandas(frame, 10, sort=False)
    assert str(tree.evaluate(data, sample_weight="w")) == str(
        tree.evaluate(frame, sample_weight="w")
    )
    by_node = [tree.leaf_table(rows).set_index("node").sort_index() for rows in (data, frame)]
    pd.testing.assert_frame_equal(*(leaves.drop(columns="gain") for leaves in by_node))
    assert str(tree.drift(data)) == str(tree.drift(frame))
