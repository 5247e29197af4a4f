"""From a user's table to lists of rows, and from a reference tree to the user's labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.encoder import Encoder
from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.schema import Kind, Schema
from fasttree.read.options import take_reading_keywords
from fasttree.reference.c45 import c45
from fasttree.reference.greedy import CART, ID3, grow
from fasttree.reference.tree import Data, Node, Row, predict
from fasttree.reference.wording import Wording, answer_of
from fasttree.training import checked_arguments, prepared

COLUMN_OPTIONS = ("task", "features", "ignore", "categorical_features")


@dataclass(frozen=True, eq=False)
class ReferenceTree:
    """An unpruned tree of the plain-Python implementation. `root` holds its nested nodes."""

    root: Node = field(repr=False)
    algorithm: str
    schema: Schema = field(repr=False)
    rows: list[Row] = field(repr=False)  # that it was grown on

    def predict(self, data: Any, **options: Any) -> NDArray[Any]:
        """Each row's class or estimate. It takes what `Tree.predict` takes in memory, or a path."""
        schema = self.schema
        cells = Encoder(schema, sorted(tested_columns(self.root))).cells(data, **options)
        rows = cell_lists(cells, tested_columns(self.root))
        answers = [answer_of(predict(self.root, x, schema.is_regression), schema) for x in rows]
        has_text = any(isinstance(label, str) for label in schema.classes)
        return np.array(answers, object if has_text else None)

    def to_dict(self) -> Any:
        """``{column: {branch: subtree or label}}``, worded as by `Tree.to_dict`."""
        return Wording(self.schema, self.algorithm, self.rows).subtree(self.root, self.rows, {})


def train(
    data: Any, target: Any, algorithm: str = "cart", max_depth: int | None = None, **options: Any
) -> ReferenceTree:
    """Grow, in plain Python, the tree that `fasttree.train` gives with ``pruning="none"``.

    The time grows with the square of the rows, so it suits up to a thousand or so.

    Parameters
    ----------
    data : path, table or list of rows
    target : str or array
        The column to predict, or its values.
    algorithm : {"cart", "c45", "id3"}
    max_depth : int, optional
    **options
        `task`, `features`, `ignore`, `categorical_features` and, for a file, the options of
        `read_table`.

    Returns
    -------
    ReferenceTree
    """
    columns = {name: options.pop(name) for name in COLUMN_OPTIONS if name in options}
    reading = take_reading_keywords(options)
    for name in options:
        raise InputError(f"The reference implementation has no parameter {name!r}.")
    arguments, place = checked_arguments(
        data, target, algorithm=algorithm, max_depth=max_depth, pruning="none", **columns, **reading
    )
    if place.is_cluster:
        raise InputError("The reference implementation does not take a Dask data frame.")
    with prepared(data, arguments, place) as training:
        part = training.rows.in_memory()
    return train_encoded(part.table, part.sample, algorithm, max_depth)


def train_encoded(
    table: Table, sample: Sample, algorithm: str, max_depth: int | None
) -> ReferenceTree:
    data = as_lists(table, sample)
    try:
        if algorithm == "c45":
            root = c45(data, pruned=False, max_depth=max_depth)
        else:
            recipe = ID3 if algorithm == "id3" else CART
            criterion = recipe.criterion if data.n_classes else "squared_error"
            root = grow(data, recipe._replace(criterion=criterion, max_depth=max_depth))
    except RecursionError:
        raise InputError(
            "The tree is too deep for the reference implementation's recursion. Set max_depth."
        ) from None
    return ReferenceTree(root, algorithm, table.schema, data.rows)


def as_lists(table: Table, sample: Sample) -> Data:
    schema = table.schema
    cells, targets = (
        cell_lists(table.cells, set(range(len(schema.features)))),
        table.targets.tolist(),
    )
    weights = [1.0] * len(sample) if sample.weights is None else sample.weights.tolist()
    rows = [
        Row(cells[i], targets[i], weight)
        for i, weight in zip(sample.rows.tolist(), weights, strict=True)
    ]
    n_categories = [len(c.categories) if c.kind is Kind.CATEGORY else 0 for c in schema.features]
    return Data(rows, n_categories, len(schema.classes))


def cell_lists(cells: Cells, used: set[int]) -> list[list[Any]]:
    """Each row's cells, with None for a missing one and for a column that is not used."""
    columns = [
        cells.column(j).tolist() if j in used else [None] * len(cells)
        for j in range(cells.n_columns)
    ]
    return [[cell if cell == cell else None for cell in row] for row in zip(*columns, strict=True)]


def tested_columns(node: Node) -> set[int]:
    if node.split is None:
        return set()
    return {node.split.column}.union(*map(tested_columns, node.children))
