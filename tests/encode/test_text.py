"""A frame's text is understood as the same text in a file would be."""

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import InputError

N = 300
RNG = np.random.default_rng(0)
AMOUNTS = RNG.gamma(2, 900, N).round(2)
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(AMOUNTS // 20, "D")
TEXTS = {
    "plain": [f"{amount}" for amount in AMOUNTS],
    "money": [f"${amount:,.2f}" for amount in AMOUNTS],
    "comma": [f"{amount:.2f}".replace(".", ",") for amount in AMOUNTS],
    "percent": [f"{amount / 100:.1f}%" for amount in AMOUNTS],
    "iso": list(DAYS.strftime("%Y-%m-%d")),
    "day first": list(DAYS.strftime("%d/%m/%Y")),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_gives_the_tree_and_the_answers_of_the_file(form, tmp_path):
    frame = pd.DataFrame({"x": TEXTS[form], "y": np.where(AMOUNTS // 700 % 2, "odd", "even")})
    frame.loc[::40, "x"] = " "
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    forms = [tmp_path / "t.csv", frame, tmp_path / "t.parquet"]
    trees = [fasttree.train(data, "y", max_depth=5) for data in forms]
    leaves = trees[0].apply(forms[0]).tolist()
    assert len(set(leaves)) > 4
    for tree in trees:
        assert str(tree) == str(trees[0])
        assert all(tree.apply(data).tolist() == leaves for data in forms)
        assert [tree.apply({"x": cell})[0] for cell in frame["x"][:50]] == leaves[:50]


def test_text_of_whole_numbers_and_named_columns_stay_categories():
    data = {"zip": ["75001", "10115"] * 3, "version": ["1.1", "1.10"] * 3}
    tree = fasttree.train(data, [0, 1] * 3, categorical_features=["version"])
    assert [len(column.categories) for column in tree.model.schema.features] == [2, 2]


def test_a_question_mark_is_no_target(tmp_path):
    frame = pd.DataFrame({"x": range(6), "y": ["no", "?", "no", "yes", "N/A", "yes"]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for data in frame, tmp_path / "t.csv":
        tree = fasttree.train(data, "y", pruning="none")
        assert tree.classes.tolist() == ["no", "yes"]
        assert (tree.evaluate(data)["n_rows"], tree.evaluate(data)["accuracy"]) == (4, 1)


def test_a_target_of_many_numbers_as_text_is_a_quantity():
    frame = pd.DataFrame({"x": AMOUNTS, "y": ["?", *TEXTS["plain"][1:]]})
    expected = fasttree.train(frame[1:].astype(float), "y", max_depth=3)
    tree = fasttree.train(frame, "y", max_depth=3)
    assert str(tree) == str(expected)
    assert tree.evaluate(frame)["n_rows"] == N - 1


def test_numbers_given_for_percentages_are_refused():
    tree = fasttree.train({"rate": ["10%", "20%", "50%", "60%"]}, list("PPQQ"), pruning="none")
    assert tree.predict({"rate": [0.1, 0.6]}).tolist() == ["P", "Q"]
    for rates in {"rate": [10, 60]}, {"rate": ["10", "60"]}, {"rate": 60.0}, np.array([[60.0]]):
        with pytest.raises(InputError, match="rate"):
            tree.predict(rates)
