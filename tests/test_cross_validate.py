"""`cross_validate` scores what `train` and `evaluate` would give by hand, and nothing leaks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeRegressor

import fasttree
from fasttree import InputError, cross_validate


@pytest.fixture
def rows():
    rng, n = np.random.default_rng(0), 600
    x, years = rng.normal(size=n), rng.uniform(0.1, 2, n)
    columns = {"x": x, "shop": rng.choice([*"abcd"], n), "years": years}
    return pd.DataFrame(columns).assign(
        bad=np.where(x + rng.normal(size=n) > 1, "yes", "no"),
        claims=rng.poisson(np.exp(x) * years),
    )


@pytest.mark.parametrize(
    ("target", "given"),
    [
        ("bad", {}),
        ("bad", {"class_weight": "balanced", "sample_weight": "years"}),
        ("bad", {"costs": {"yes": 5}}),
        ("bad", {"cutoff": 0.2, "max_depth": 3}),
        ("bad", {"algorithm": "c45", "sample_weight": "tenths"}),
        ("bad", {"pruning": "reduced_error"}),
        ("claims", {"exposure": "years"}),
        ("claims", {"task": "regression", "min_samples_leaf": 0.1}),
    ],
)
def test_each_fold_scores_as_by_hand(rows, target, given):
    rows, given = rows.assign(tenths=rows.years / 10), given | {"features": ["x", "shop"]}
    splits = list(KFold(3, shuffle=True, random_state=0).split(rows))
    found = cross_validate(rows, target, splits, **given)
    assert found.index.tolist() == [1, 2, 3]
    for (train, test), scores in zip(splits, found.to_dict("records"), strict=True):
        tree = fasttree.train(rows.iloc[train], target, **given)
        expected = tree.evaluate(rows.iloc[test], sample_weight=given.get("sample_weight"))
        assert scores.pop("n_leaves") == tree.n_leaves
        assert {"n_rows", "accuracy" if target == "bad" else "rmse"} <= scores.keys()
        assert scores == pytest.approx({name: expected[name] for name in scores})


def test_scores_equal_those_of_scikit_learn(rows):
    X, y = rows[["x", "years"]].astype(np.float32), rows.x**2 + rows.years
    expected = cross_val_score(DecisionTreeRegressor(max_depth=2), X, y, cv=KFold(4))
    assert cross_validate(X, y, KFold(4), max_depth=2).r2.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("related_by", ["copies", "groups"])
def test_related_rows_do_not_leak(related_by):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(300), 5)
    X, y = rng.normal(size=(300, 3))[person], rng.integers(0, 2, 300)[person]
    given = {"groups": person} if related_by == "groups" else {}
    X = X + 1e-6 * rng.normal(size=X.shape) * bool(given)
    found = cross_validate(X, y, pruning="none", **given)
    assert (len(found), found.n_rows.sum()) == (5, 1500)
    assert found.accuracy.mean() < 0.6
    leaky = KFold(5, shuffle=True, random_state=0)
    assert cross_validate(X, y, leaky, pruning="none").accuracy.mean() > 0.95


def test_folds_by_time_never_see_the_future():
    day = np.arange(400)
    rows = pd.DataFrame({"day": day, "y": day + 0.5})
    found = cross_validate(rows, "y", time="day", features=["day"], pruning="none")
    assert found.n_rows.tolist() == [40] * 5
    assert found.mae.tolist() == [20.5] * 5  # Each predicts the last day that it saw.


@pytest.mark.parametrize("given", [{}, {"class_weight": "balanced"}, {"costs": {"rare": 9}}])
def test_a_fold_may_lack_a_class(rows, given):
    rows.loc[0, "bad"] = "rare"
    found = cross_validate(rows, "bad", features=["x"], **given)
    assert found.n_rows.sum() == len(rows)
    assert found.accuracy.between(0.5, 1).all()


def test_a_fold_may_train_and_test_on_one_class_each():
    X, y = np.arange(60.0)[:, None], np.arange(60) >= 30
    found = cross_validate(X, y, KFold(2), class_weight="balanced")
    assert (found.accuracy.tolist(), found.n_leaves.tolist()) == ([0, 0], [1, 1])


def test_a_file_gives_the_same_and_a_seed_changes_the_folds(rows, tmp_path):
    rows.to_parquet(path := tmp_path / "rows.parquet")
    found = cross_validate(rows, "bad", max_depth=2)
    assert cross_validate(path, "bad", max_depth=2).equals(found)
    assert not cross_validate(rows, "bad", max_depth=2, random_state=1).equals(found)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (1, "folds must be"),
        (None, "folds must be"),
        (601, "folds=601 asks"),
        ([], "folds gives no"),
    ],
)
def test_bad_folds_are_refused(rows, folds, message):
    with pytest.raises(InputError, match=message):
        cross_validate(rows, "bad", folds)


def test_a_cutoff_is_for_one_class_in_every_fold():
    y = np.array(["a"] * 10 + ["b"] * 20 + ["a"] * 21 + ["b"] * 10)  # Each half has another rarer.
    halves = [(range(30), range(30, 61)), (range(30, 61), range(30))]
    found = cross_validate(np.zeros((61, 1)), y, halves, cutoff=0.1, max_depth=1)
    assert found.accuracy.tolist() == pytest.approx([10 / 31, 20 / 30])  # Both predict "b".
