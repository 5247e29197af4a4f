"""A file that is scored in batches is checked as a whole."""

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.encode.encoder import Encoder

ROWS = pd.DataFrame({"x": np.arange(60.0), "weight": 1.0, "y": ["a", "b"] * 30})


def batches(folder, *tables):
    for number, table in enumerate(tables):
        table.to_parquet(folder / f"{number}.parquet")
    encoder = Encoder(fasttree.train(ROWS, "y", features=["x"]).model.schema)
    return list(encoder.labelled_batches(folder, sample_weight="weight"))


def test_a_batch_may_lack_targets_weights_or_known_classes(tmp_path):
    tables = ROWS.assign(y="new"), ROWS.assign(y=pd.array([None] * 60, "string"))
    found = batches(tmp_path, *tables, ROWS.assign(weight=0.0), ROWS)
    assert [table.targets[sample.rows].tolist() for table, sample in found] == [
        [-1] * 60,
        [0, 1] * 30,
    ]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"y": "new"}, {"y": "other"}, "No row is of a class that the tree knows"),
        ({"weight": 0.0}, {"weight": 0.0}, "Every weight is zero"),
        ({}, {"weight": -1.0}, "at row 60"),
    ],
)
def test_errors_speak_of_the_whole_file(tmp_path, first, second, message):
    with pytest.raises(fasttree.InputError, match=message):
        batches(tmp_path, ROWS.assign(**first), ROWS.assign(**second))
