"""Labels are matched and merged as a person would, and what cannot be matched is reported."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import InputError
from fasttree.encode.gaps import Gaps, suspect_features
from fasttree.model._cells import Cells
from fasttree.model.labels import LabelMatcher


@pytest.mark.parametrize(
    ("trained", "label", "code"),
    [
        (["No", "Yes"], "yes", 1),
        (["Bergen", "Oslo"], "ＯＳＬＯ", 1),
        (["New York", "Straße"], " new\xa0 york", 0),
        (["New York", "Straße"], "STRASSE", 1),
        (["café", "tea"], "cafe\u0301", 0),
        (["01234", "x"], "1234", 0),
        (["01234", "x"], 1234, 0),
        (["1234", "x"], "01234", 0),
        ([2.5, 3], "３.0", 1),
        (["AA", "Aa", "aa"], "Ａａ", 1),
        (["007", "7"], 7, 1),
        (["Aa", "aa"], "AA", -1),
        (["007", "07"], "7", -1),
        (["no", "yes"], "yes.", -1),
        (["1e5", "x"], "100000", -1),
        ([str(2**60), "x"], str(2**60 + 1), -1),
    ],
)
def test_a_label_matches_where_only_one_fits(trained, label, code):
    assert LabelMatcher(trained).code(label) == code


def categories(labels, **parameters):
    tree = fasttree.train({"c": labels}, np.arange(len(labels)) % 2, features="c", **parameters)
    return pickle.loads(pickle.dumps(tree)).model.schema.features[0].categories


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["OSLO", "Oslo", "Ｏｓｌｏ", "Oslo", "Oslo "], ["Oslo"]),
        (["no", "No", "NO", "NO", "yes", "YES"], ["NO", "yes"]),
        (["McDonald", "MCDONALD"], ["McDonald"]),
        (["Aa", "aa", "AA", "Ａａ", "Oslo", "oslo"], ["AA", "Aa", "Oslo", "aa"]),
        (["AaBb", "aabb", "mAh", "MAh"], ["AaBb", "MAh", "aabb", "mAh"]),
    ],
)
def test_spellings_become_the_commonest_one(labels, expected):
    assert list(categories(labels)) == expected
    assert set(categories(labels, merge_spellings=False)) == set(labels)
    assert set(categories(pd.Categorical(labels))) == set(labels)


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    contract, age = rng.choice(["Monthly", "Two year"], 2000), rng.normal(40, 9, 2000).round(1)
    churn = np.where((contract == "Monthly") & (age < 40), "yes", "no")
    income = np.where(rng.random(2000) < 0.25, np.nan, rng.normal(size=2000))
    return pd.DataFrame({"contract": contract, "age": age, "income": income, "churn": churn})


@pytest.fixture(scope="module")
def tree(customers):
    return fasttree.train(customers, "churn", max_depth=2)


def test_a_carelessly_typed_file_gives_the_clean_tree(customers, tree, tmp_path):
    typed = customers.copy()
    for name in ("contract", "churn"):
        typed.loc[::7, name] = typed.loc[::7, name].str.upper()
    typed.to_csv(tmp_path / "typed.csv", index=False)
    with warnings.catch_warnings(action="error"):
        for data in typed, tmp_path / "typed.csv":
            assert str(fasttree.train(data, "churn", max_depth=2)) == str(tree)
            assert tree.evaluate(data) == tree.evaluate(customers)


def test_an_estimator_has_the_classes_of_y():
    model = fasttree.CARTClassifier().fit([[1], [2], [3]], ["Late", "late", "early"])
    assert model.classes_.tolist() == ["Late", "early", "late"]


def test_one_warning_names_each_column_that_differs(customers, tree):
    later = customers.copy()
    later.loc[:499, "contract"], later.loc[1999, "contract"] = "2 year", "weekly"
    later.loc[1000:, "age"] = None
    with pytest.warns(UserWarning, match="differs from the training data") as warned:
        tree.predict(later)
    (warning,) = warned
    assert warning.filename == __file__
    assert "not see in 501 of 2,000 rows, most often '2 year'" in str(warning.message)
    assert "'age' is missing in 1,000 of 2,000 rows, against 0% in training" in str(warning.message)
    with pytest.warns(UserWarning, match="in 1 of 1 row, most often 'weekly'"):
        tree.predict({"contract": "weekly", "age": 30.0})


@pytest.mark.parametrize("n_rows", [20, 300, 100_000])
def test_a_blank_column_of_an_array_is_reported_but_usual_gaps_are_not(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 3))
    y = X[:, 0] + X[:, 1] > 0
    X[rng.random(len(X)) < 0.3, 1] = np.nan
    model = fasttree.CARTClassifier(max_depth=3).fit(X[:3000], y[:3000])
    X = X[:n_rows] * [1, 1, np.nan]
    with warnings.catch_warnings(action="error"):
        model.predict(X)
    for predict in model.predict, model.tree_.predict:
        with pytest.warns(UserWarning, match=f"'x0' is missing in {n_rows:,} of {n_rows:,} rows"):
            predict(X * [np.nan, 1, 1])


@pytest.mark.parametrize("seed", range(10))
def test_a_rise_in_gaps_just_over_the_limit_is_reported_and_a_smaller_is_not_counted(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(70_000, 2))
    tree = fasttree.train(X[:500], X[:500].sum(axis=1) > 0, max_depth=3)
    X[rng.random(X.shape) < [0.21, 0.08]] = np.nan
    with pytest.warns(UserWarning, match=f"'x0' is missing in {np.isnan(X[:, 0]).sum():,} of"):
        tree.predict(X)
    schema = tree.model.schema
    assert suspect_features(Cells(X, schema.features, len(X)), [0, 1], schema) == [0]


def test_gaps_are_counted_exactly_on_request(customers, tree):
    assert tree.model.schema.missing_shares == tuple(customers.isna().mean()[:3])
    later, gaps = customers[:10].copy(), Gaps()
    later.loc[:2, "contract"], later.loc[9, "age"] = ["other", " ", None], None
    for _ in range(2):
        tree._predictor.encoder.cells(later, gaps=gaps)
    found = [(c.name, c.n_rows, c.n_missing, c.n_unseen) for c in gaps.columns(tree.model.schema)]
    assert found == [("contract", 20, 4, 2), ("age", 20, 2, 0)]


@pytest.mark.parametrize("shares", [[0.5], [0, 0, 2], [0, 0, "x"]])
def test_damaged_missing_shares_are_refused(tree, tmp_path, shares):
    tree.save(path := tmp_path / "model.json")
    saved = json.loads(path.read_text())
    saved["schema"]["missing_shares"] = shares
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="missing_shares"):
        fasttree.load(path)


def test_only_the_tested_columns_are_needed(customers, tree):
    tested = customers[["age", "contract"]]
    assert tree.predict(tested).tolist() == tree.predict(customers).tolist()
    assert tree.predict(tested.iloc[0].to_dict()) == tree.predict(customers[:1])
    by_case = fasttree.train({"a": [1, 2], "A": [0, 0]}, [0, 1], pruning="none")
    with pytest.raises(InputError, match="no column 'a'"):
        by_case.predict({"A": [1]})


@pytest.mark.parametrize("respelt", [["no", "yes"], ["yes"]])
def test_a_target_in_another_spelling_is_refused(customers, tree, respelt):
    later = customers.replace({"churn": {label: f"{label}." for label in respelt}})
    with pytest.raises(InputError, match=r"'yes\.'.* where training had .*'yes'"):
        tree.evaluate(later)


def test_a_few_misspelt_targets_are_reported_and_a_new_class_counts_as_wrong(customers, tree):
    later = customers.copy()
    later.loc[:1, "churn"] = "yes.", "unsure"
    with pytest.warns(UserWarning, match=r"'yes\.' in 1 of its rows"):
        assert tree.evaluate(later)["unseen_class_weight"] == 2


def test_a_word_among_numbered_categories_of_a_file_is_an_unseen_label(tmp_path):
    data = {"plan": [1, 2, 2, 3]}
    tree = fasttree.train(data, list("PQQR"), categorical_features=["plan"], pruning="none")
    (tmp_path / "later.csv").write_text("plan,x\n1,0\n3.0,0\ngold,0\n")
    with pytest.warns(UserWarning, match="in 1 of 3 rows, most often 'gold'"):
        assert tree.predict(tmp_path / "later.csv").tolist()[:2] == ["P", "R"]
