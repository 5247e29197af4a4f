"""What `train` promises, whatever the algorithm."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree import InputError
from fasttree.training import fit_data
from tests.support.random_tables import random_table

SEEDS = st.integers(0, 10**6)


def test_dml_loan(examples):
    target = pd.read_csv(examples / "dml_loan.csv").columns[-1]
    for categorical in ["x0", "x1", "x2", "x3"], [0, 1, 2, 3]:
        tree = fasttree.train(
            examples / "dml_loan.csv", target, categorical_features=categorical, pruning="none"
        )
        assert tree.predict([(0, 0, 0, 0, 3.0), (2, 1, 0, 1, 2)]).tolist() == [0, 1]
        assert [bool(c.categories) for c in tree.model.schema.features] == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("y", "regression"),
    [
        (["a", "b", "c"], False),
        ([True, False], False),
        ([-3.5, 17], False),
        (range(31), False),
        (np.arange(1.0, 31), False),
        (pd.Categorical([10, 20, 50]), False),
        ([0.5, 1, 2], True),
        (range(0, 202, 2), True),
        ([*[1] * 2000, *range(101)], True),
    ],
)
def test_task_follows_the_target(y, regression):
    tree = fasttree.train({"x": range(len(y))}, y, max_depth=1)
    assert (tree.classes is None) == regression


@pytest.mark.parametrize("y", [[1, 2, 4], [2, 3, 4], range(32), range(100)])
def test_an_unclear_target_asks_for_the_task(y):
    data = {"x": range(len(y)), "y": y}
    with pytest.raises(InputError, match="task="):
        fasttree.train(data, "y")
    assert fasttree.train(data, "y", criterion="poisson").classes is None
    assert fasttree.train(data, "y", algorithm="id3").classes.tolist() == list(y)


@pytest.mark.parametrize(
    ("y", "parameters", "message"),
    [
        ([1.5, 2.5, np.inf], {}, "infinity"),
        ([0, 1, np.inf], {"task": "classification"}, "infinity"),
        ([1.5, 2.5, 1e200], {}, "beyond"),
        (list("abc"), {"task": "regression"}, "numeric target"),
        ([0.1, 0.2, 0.3], {"algorithm": "c45"}, "continuous"),
        ([1, -1, 3], {"criterion": "poisson"}, "negative"),
        ([0, 0, 0], {"criterion": "poisson"}, "positive sum"),
        ([None] * 3, {}, "No row has a value"),
        ([0, 1], {}, "2 values, but the data has 3"),
        (np.zeros((3, 2)), {}, "Multi-output"),
        ([[0, 1]] * 3, {}, "Multi-output"),
        ("z", {}, "no column 'z'"),
    ],
)
def test_bad_targets(y, parameters, message):
    with pytest.raises(InputError, match=message):
        fasttree.train({"x": [1, 2, 3]}, y, **parameters)


def test_an_identifier_as_the_target_is_refused():
    with pytest.raises(InputError, match="class of their own"):
        fasttree.train({"x": range(2000), "id": [f"r{i}" for i in range(2000)]}, "id")


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_saved_model_is_the_same_for_any_number_of_threads(n_classes):
    X, y, weights = random_table(1, 60_000, n_classes, missing=0.05, weights="real")
    task = "classification" if n_classes else "regression"
    settings = {"sample_weight": weights, "task": task, "max_depth": 12}
    saved = {pickle.dumps(fasttree.train(X, y, n_jobs=n, **settings)) for n in (1, 2, 8)}
    assert len(saved) == 1


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_the_default_pruned_model_is_the_same_for_any_number_of_threads(algorithm):
    X, y, _ = random_table(2, 12_000, missing=0.05)
    trees = [fasttree.train(X, y, algorithm=algorithm, n_jobs=n) for n in (1, 2, 8)]
    assert len(set(map(pickle.dumps, trees))) == 1


@given(SEEDS, st.sampled_from(["cart", "id3"]))
def test_whole_weights_are_repeated_rows(seed, algorithm):
    X, y, weights = random_table(seed, 60, 3, weights="whole")
    repeats = np.repeat(np.arange(60), weights.astype(int) - 1)
    settings = {"algorithm": algorithm, "pruning": "none"}
    weighted = fasttree.train(X, y, sample_weight=weights - 1, **settings)
    assert weighted.to_dict() == fasttree.train(X.iloc[repeats], y[repeats], **settings).to_dict()


@given(SEEDS, st.sampled_from(["cart", "id3", "c45"]))
def test_row_order_decides_nothing(seed, algorithm):
    X, y, _ = random_table(seed, 50, 3)
    settings = {"algorithm": algorithm, "pruning": "none"}
    forwards, backwards = (fasttree.train(X[::s], y[::s], **settings) for s in (1, -1))
    assert pickle.dumps(forwards) == pickle.dumps(backwards)


def test_rows_without_target_or_weight_leave_no_trace():
    data = {"c": list("aabbzq"), "y": ["P", "P", "Q", "Q", None, "R"], "w": [1, 1, 1, 1, 1, 0]}
    fit = fit_data(data, "y", sample_weight="w", algorithm="id3")
    assert fasttree.Tree(fit.model).to_dict() == {"c": {"a": "P", "b": "Q"}}
    assert (fit.model.schema.classes, fit.target.n_missing) == (("P", "Q"), 1)


def test_c45_scales_up_small_weights():
    X, y, weights = random_table(3, weights="real")
    small, plain = (
        fasttree.train(X, y, algorithm="c45", sample_weight=weights / weights.mean() * scale)
        for scale in (1e-3, 1)
    )
    assert small.to_dict() == plain.to_dict()
    assert plain.n_leaves > 3


def test_c45_reads_a_least_share_of_the_weight_as_m():
    X, y, _ = random_table(3, 200)
    by_share = fasttree.train(X, y, algorithm="c45", min_weight_fraction_leaf=0.125).to_dict()
    assert by_share == fasttree.train(X, y, algorithm="c45", min_samples_leaf=25).to_dict()
    assert by_share != fasttree.train(X, y, algorithm="c45").to_dict()


def test_class_ties_follow_sorted_or_declared_order():
    assert fasttree.train({"x": [1, 1]}, ["b", "a"]).to_dict() == "a"
    tree = fasttree.train({"x": [1, 1]}, pd.Categorical(["a", "b"], ["c", "b", "a"]))
    assert tree.predict({"x": 1}).tolist() == ["b"]
    assert tree.classes.tolist() == ["a", "b", "c"]
    assert tree.predict_proba({"x": 1}).tolist() == [[0.5, 0.5, 0]]


def test_a_declared_category_gets_a_branch_that_counts():
    column = pd.Categorical(list("zzza"), list("zma"))
    tree = fasttree.train({"c": column}, list("PPPQ"), algorithm="id3")
    assert list(tree.to_dict()["c"].items()) == [("z", "P"), ("m", "P"), ("a", "Q")]
    assert (tree.n_leaves, tree.n_nodes, len(tree.nodes)) == (3, 4, 3)
    assert tree.predict_proba({"c": "m"}).tolist() == [[0.75, 0.25]]


def test_ordered_categories_split_by_their_order():
    sizes = pd.Categorical(list("sml"), list("sml"), ordered=True)
    assert fasttree.train({"c": sizes}, [0, 1, 0], pruning="none").n_leaves == 3
    assert fasttree.train({"c": sizes.as_unordered()}, [0, 1, 0], pruning="none").n_leaves == 2


def test_a_files_row_counter_is_left_out(examples):
    path = examples / "watermelon3_en.csv"
    for data in path, pd.read_csv(path):
        with pytest.warns(UserWarning, match="'Idx' is left out: it only counts the rows"):
            assert "Idx" not in fasttree.train(data, "label", algorithm="id3").feature_names
    assert fasttree.train(path, "label", features=["Idx"]).feature_names == ["Idx"]
    assert "Idx" in fasttree.train(path, "label", categorical_features=["Idx"]).feature_names


def test_labels_of_a_file_that_look_alike_are_pointed_out(tmp_path):
    (tmp_path / "typed.csv").write_text("x,y\n5,late.\n3,late\n9,early\n")
    with pytest.warns(UserWarning, match=r"both 'late' and 'late\.'"):
        assert len(fasttree.train(tmp_path / "typed.csv", "y").classes) == 3


def test_a_text_identifier_is_left_out():
    data = pd.DataFrame({"id": [f"r{i}" for i in range(20)], "x": range(20)})
    y = data.x > 9
    with pytest.warns(UserWarning, match="'id' is left out"):
        tree = fasttree.train(data, y)
    assert tree.feature_names == ["x"]
    assert (tree.predict(data.to_numpy()) == y).all()
    assert fasttree.train(data[8:12], y[8:12]).feature_names == ["id", "x"]
    assert fasttree.train(data, y, features=["x", "id"]).feature_names == ["x", "id"]
    assert fasttree.train(data, y, categorical_features="id").feature_names == ["id", "x"]
    with pytest.raises(InputError, match=r"no column to learn from\. 'id' is left out"):
        fasttree.train(data, y, ignore="x")


def test_columns_by_name_in_any_case_or_by_number():
    data = {"A": [1, 2], "B": [3, 4], "W": [1, 2], "Late": [0, 1]}
    assert fasttree.train(data, "late", ignore=["a"], sample_weight="w").feature_names == ["B"]
    assert fasttree.train(data, -1, features=[1, 0]).feature_names == ["B", "A"]
    with pytest.raises(InputError, match="'Late' is the target"):
        fasttree.train(data, "Late", features=list(data))


@pytest.mark.parametrize("y", [[0, 0, 1], ["a", "b", None]])
def test_a_target_taken_from_the_table_is_no_feature(y):
    data = pd.DataFrame({"x": [1, 2, 3], "y": y})
    assert fasttree.train(data, data.y).feature_names == ["x"]
    assert fasttree.train(data, data.x > 1).feature_names == ["x", "y"]


def test_an_array_with_columns_left_out_is_matched_in_either_layout():
    X = np.array([[5, 0, 1], [5, 0, 2]])
    tree = fasttree.train(X, [0, 1], features=[2, 0], pruning="none")
    assert tree.predict(X).tolist() == tree.predict(X[:, [2, 0]]).tolist() == [0, 1]


def test_two_columns_with_one_name_are_refused():
    for cells in [[1, 2]], [[1, "b"]]:
        with pytest.raises(InputError, match="each named 'a'"):
            fasttree.train(pd.DataFrame(cells, columns=["a", "a"]), [0])


def test_validation_data_in_each_form(tmp_path):
    X, y, _ = random_table(5, 400, kinds=("normal", "text", "tied"))
    held_out = X[300:].assign(y=y[300:])
    held_out.to_csv(tmp_path / "held_out.csv", index=False)
    forms = (X[300:], y[300:]), [X[300:], y[300:]], held_out, tmp_path / "held_out.csv"
    trees = [
        fasttree.train(X[:300], y[:300], pruning="reduced_error", validation_data=form)
        for form in forms
    ]
    whole = fasttree.train(X[:300], y[:300], pruning="none")
    trees += [whole.prune("reduced_error", form) for form in forms]
    trees.append(whole.prune("reduced_error", validation_data=forms[0]))
    assert all(tree.to_dict() == trees[0].to_dict() for tree in trees)
    assert 1 < trees[0].n_leaves < whole.n_leaves


def test_training_is_quiet_and_leaves_its_input_alone(capfd):
    X, y, weights = random_table(4, missing=0.2, weights="real")
    before = pickle.dumps((X, y, weights / 10))
    X, y, weights = pickle.loads(before)
    fasttree.train(X, y, sample_weight=weights, class_weight="balanced", algorithm="c45").predict(X)
    X_before, y_before, weights_before = pickle.loads(before)
    assert X.equals(X_before)
    assert y.equals(y_before)
    assert (weights == weights_before).all()
    assert weights.flags.writeable
    assert capfd.readouterr() == ("", "")


def table_with_target(kind):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((60, 2)), columns=["a", "b"])
    codes = random.integers(2, size=60)
    words = np.array(["yes", "no"])[codes]
    targets = {
        "number": codes,
        "gaps": np.where(np.arange(60) % 7, codes, np.nan),
        "boolean": codes == 1,
        "text": words,
        "category": pd.Categorical(words, ["maybe", "no", "yes"]),
    }
    return table.assign(y=targets[kind])


@pytest.mark.parametrize("kind", ["number", "gaps", "boolean", "text", "category"])
def test_the_column_that_the_target_came_from_is_no_feature(kind):
    table = table_with_target(kind)
    for target in table.y, table[["y"]]:
        tree = fasttree.train(table, target, max_depth=1)
        assert (tree.feature_names, tree.model.schema.target.name) == (["a", "b"], "y")
    for target in table.y.to_numpy(), table.y.values, table.y.tolist(), table.y.rename("z"):
        with pytest.warns(UserWarning, match="'y' is left out: it repeats the target"):
            assert fasttree.train(table, target, max_depth=1).feature_names == ["a", "b"]
        asked = fasttree.train(table, target, features=["a", "y"], max_depth=1)
        assert asked.feature_names == ["a", "y"]


@pytest.mark.parametrize("kind", ["number", "text"])
def test_a_column_that_differs_from_the_target_in_its_last_row_is_a_feature(kind):
    table = table_with_target(kind)
    target = table.y.tolist()
    target[-1] = next(label for label in target if label != target[-1])
    assert fasttree.train(table, target, max_depth=1).feature_names == ["a", "b", "y"]


def test_a_few_numbers_may_equal_the_target_by_chance():
    table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    assert fasttree.train(table, [0, 0, 1, 1]).feature_names == ["a", "b"]


def test_held_out_rows_of_unknown_classes_do_not_prune_to_a_leaf():
    X, y, misspelled = {"x": [1, 2, 3, 4]}, ["no", "no", "yes", "yes"], [0, 0, 1, 1]
    with pytest.raises(InputError, match="No row is of a class that the tree knows"):
        fasttree.train(X, y, pruning="reduced_error", validation_data=(X, misspelled))
    with pytest.raises(InputError, match="No row is of a class that the tree knows"):
        fasttree.train(X, y, pruning="none").prune("reduced_error", X, misspelled)


@pytest.mark.parametrize("name", ["dml_loan", "watermelon2", "watermelon3", "weather"])
def test_a_table_too_small_for_folds_gets_the_plain_tree(examples, name):
    table = pd.read_csv(examples / f"{name}.csv").astype("category")
    plain = fasttree.train(table, table.columns[-1], pruning="none")
    assert fasttree.train(table, table.columns[-1]).to_dict() == plain.to_dict()


def test_a_refusal_says_when_the_method_was_only_the_default():
    with pytest.raises(InputError, match=r"would ignore confidence.* The default means 'none'"):
        fasttree.train({"x": [1, 2]}, ["a", "b"], max_depth=2, confidence=0.1)
