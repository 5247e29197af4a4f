"""Dask data frames: as tables to learn from, and as rows to predict."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import dask
import dask.dataframe as dd
import pandas as pd
from distributed import Future

from fasttree.cluster.parts import RawPartition, Selection
from fasttree.cluster.workers import Workers
from fasttree.encode.frames import Frame, as_frame, column_values, is_partitioned
from fasttree.encode.roles import ROLES, given_roles, role_positions
from fasttree.encode.values import same_values
from fasttree.errors import InputError
from fasttree.model.schema import Schema


class FrameSource:
    """A Dask data frame to learn from.

    Columns with a role that are given beside the frame come after its own columns.
    """

    def __init__(self, data: Any) -> None:
        self.data = dask_frame(data)
        self.outline = as_frame(self.data._meta)
        self.names = self.outline.names
        self.outline.named = isinstance(data, dd.DataFrame)
        self.beside: list[Any] = []

    def add(self, column: Any, role: str) -> int:
        """Adds a Dask series that is given beside the frame, and returns its position."""
        if not is_partitioned(column) or column.ndim != 1:
            raise InputError(
                f"{role} must be a column of the Dask data frame, or a Dask series with the same "
                "partitions."
            )
        series = column if isinstance(column, dd.Series) else dd.from_dask_array(column)
        if series.npartitions != self.data.npartitions:
            raise InputError(
                f"{role} has {series.npartitions:,} partitions, but the data has "
                f"{self.data.npartitions:,}. Take both from one data frame."
            )
        self.beside.append(series)
        return len(self.names) + len(self.beside) - 1

    def read(self, workers: Workers, selection: Selection) -> list[Future]:
        own = [j for j in selection.positions if j < len(self.names)]
        data = self.data if len(own) == len(self.names) else self.data.iloc[:, own]
        if self.beside:
            # In one expression, so that Dask's optimiser keeps the partitions in step.
            meta = _joined(data._meta, *(series._meta for series in self.beside))
            data = dd.map_partitions(_joined, data, *self.beside, meta=meta, enforce_metadata=False)
        names = (*self.names, *(str(series.name or "y") for series in self.beside))
        return workers.each_delayed(partial(read_part, selection, names), data.to_delayed())


def locate(
    source: Any, outline: Frame, target: Any, sample_weight: Any = None, **others: Any
) -> tuple[int, dict[str, int | float]]:
    """Where the target is, and the columns with other roles, as a `Selection` takes them."""
    given = given_roles(target, sample_weight=sample_weight, **others)
    places: dict[str, int | float] = {**role_positions(outline, given)}
    for key, column in given.items():
        if key not in places:
            role = ROLES[key]
            places[key] = (
                float(column) if role.is_constant(column) else source.add(column, role.noun)
            )
    return int(places.pop("target")), places


def is_own_column(target: Any, data: Any) -> bool:
    """Whether the target is ``data[name]``, which as a feature would give the answer away."""
    if not (isinstance(target, dd.Series) and isinstance(data, dd.DataFrame)):
        return False
    if not isinstance(target.name, str) or list(data.columns).count(target.name) != 1:
        return False
    if len(data.columns) == 1 or target.npartitions != data.npartitions:
        return False
    alike = dd.map_partitions(_alike, target, data[target.name], meta=(None, bool))
    return bool(alike.all().compute())


def _alike(first: pd.Series, second: pd.Series) -> pd.Series:
    if len(first) != len(second) or len(first) == 0:
        return pd.Series([len(first) == len(second)])
    return pd.Series([same_values(column_values(first), column_values(second))])


def dask_frame(data: Any) -> Any:
    """The data as a Dask data frame. An array's columns are named x0, x1, ..."""
    if isinstance(data, dd.DataFrame):
        return data
    if getattr(data, "ndim", None) != 2:
        raise InputError(f"Expected a Dask data frame or 2D array, not a {type(data).__name__}.")
    return dd.from_dask_array(data, columns=[f"x{j}" for j in range(data.shape[1])])


def _joined(partition: pd.DataFrame, *columns: pd.Series) -> pd.DataFrame:
    joined = partition.copy(deep=False)
    for column in columns:
        if len(column) != len(partition):
            raise InputError(
                f"A partition has {len(partition):,} rows, but {len(column):,} targets or "
                "other values are given beside it. Take them from one data frame."
            )
        width = joined.shape[1]
        joined.insert(width, f"fasttree {width}", column.array, allow_duplicates=True)
    return joined


def read_part(selection: Selection, names: tuple[str, ...], partition: Any) -> RawPartition:
    """Reads one partition, which holds just the selection's columns, in the table's order."""
    frame, place = as_frame(partition), {j: k for k, j in enumerate(selection.positions)}
    return selection.read(Frame(names, frame.n_rows, lambda j: frame.read(place[j])))


def lazy_answers(answer: Callable[[Any], Any], data: Any, schema: Schema, labels: Any) -> Any:
    """Applies `answer` to each partition lazily, and keeps the index.

    `labels` names the resulting series or, for probabilities, the columns of the resulting frame.
    """
    data, needed = dask_frame(data), schema.feature_names
    if data.columns.is_unique and set(needed) < set(data.columns):
        data = data[list(needed)]
    meta = _answers(data._meta, answer, labels)  # A missing column raises here, not at compute().
    # The tree is sent as bytes. Otherwise the scheduler would unpickle it, and pickle it again for
    # each task.
    load, key = dask.delayed(pickle.loads, pure=False), f"fasttree-model-{uuid4().hex}"
    sent_once = load(pickle.dumps(answer), dask_key_name=key)
    return data.map_partitions(
        partial(_answers, labels=labels), sent_once, meta=meta, enforce_metadata=False
    )


def _answers(partition: pd.DataFrame, answer: Callable[[Any], Any], labels: Any) -> Any:
    found = answer(partition)
    if found.ndim == 2:
        return pd.DataFrame(found, partition.index, labels)
    return pd.Series(found, partition.index, found.dtype, labels)
