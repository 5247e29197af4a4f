"""Training on a table that this process holds whole."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree.encode.exposure import as_rates
from fasttree.encode.frames import Frame, as_frame
from fasttree.encode.infer import may_match_by_chance
from fasttree.encode.preparation import check_shape, encode_features, new_schema, prepare_target
from fasttree.encode.roles import ROLES, role_positions, role_values, row_arrays
from fasttree.encode.statistics import LabelStatistics
from fasttree.encode.table import Table
from fasttree.encode.targets import given_values, read_weights
from fasttree.encode.values import (
    Labels,
    Numbers,
    Values,
    first_numbers,
    missing_cells,
    same_values,
)
from fasttree.errors import InputError
from fasttree.grow.binning.features import BinnedFeatures
from fasttree.prune.rows import LocalRows, Part
from fasttree.read.options import Source
from fasttree.threads import thread_count
from fasttree.training.arguments import TrainingArguments, feature_options, read_frame, role_name
from fasttree.training.dataset import Dataset
from fasttree.training.encoded import Training, held_out_rows

if TYPE_CHECKING:
    from fasttree.read.table import Reading


def prepare_file(source: Source, arguments: TrainingArguments) -> Training:
    frame, reading = read_frame(source, arguments)
    return _prepare(frame, arguments, reading)


def prepare_table(data: Any, arguments: TrainingArguments) -> Training:
    if isinstance(data, Dataset):
        return _prepare(as_frame(data), data._with_choices(arguments), data._reading, data)
    return _prepare(as_frame(data), arguments)


def _prepare(
    frame: Frame,
    arguments: TrainingArguments,
    reading: "Reading | None" = None,
    dataset: Dataset | None = None,
) -> Training:
    """`reading` says how the frame was read, if it came from a file."""
    check_shape(frame)
    arguments = _with_own_columns(frame, arguments)
    taken = role_positions(frame, arguments.role_columns)
    name = role_name("target", frame, arguments.role_columns, taken)
    values = role_values(frame, "target", arguments.target)
    target_options = arguments.target_options(name)
    as_given = values
    if isinstance(values, Labels):
        values = target_options.text_reading(LabelStatistics.of(values)).apply(name, values)
    weights = read_weights(arguments.role_columns.get("sample_weight"), frame)
    arrays = {}
    if len(arguments.role_columns) > 1:
        arrays = row_arrays(frame, arguments.role_columns, ~missing_cells(values))
    if "exposures" in arrays:
        values, weights = as_rates(name, values, arrays["exposures"], weights)
    target, targets, sample = prepare_target(target_options, values, weights)
    options = feature_options(frame, arguments, taken, reading)
    checks_copies = "target" not in taken and arguments.drops_target_copies(frame)
    beside = as_given if checks_copies and _may_be_repeated(as_given, frame) else None

    settled = arguments.parameters.settled(regression=target.labels is None)
    counted = sample.rows_unless_all(frame.n_rows)
    if dataset is None:
        encoded = encode_features(frame, options, counted, settled.n_jobs, beside)
        binned = BinnedFeatures(encoded.cells)
    else:
        encoded, binned = dataset._encoded(options, counted, settled.n_jobs, beside)
    cells, features = encoded.cells, tuple(encoded.cells.features)
    schema = new_schema(options, features, target.inferred, encoded.spelling, encoded.summary)
    table = Table(schema, cells, targets, **arrays)
    rows = LocalRows(Part(table, sample, n_threads=thread_count(settled.n_jobs)), features=binned)
    candidates = [frame.names[j] for j in options.candidates]
    held_out = partial(held_out_rows, schema, arguments)
    return Training(
        rows, target, encoded.left_out, candidates, arguments, settled, held_out, reading
    )


def _with_own_columns(frame: Frame, arguments: TrainingArguments) -> TrainingArguments:
    """A role that is given as ``data[name]`` goes by its name, or it would be a feature too."""
    if not arguments.drops_target_copies(frame):
        return arguments
    given = arguments.role_columns
    own = {key: _own_column(key, column, frame) for key, column in given.items()}
    columns = {key: given[key] if name is None else name for key, name in own.items()}
    return replace(arguments, role_columns=columns)


def _own_column(key: str, given: Any, frame: Frame) -> str | None:
    """The name, if the array is ``data[name]`` or ``data[[name]]``."""
    name = getattr(given, "name", None)
    if getattr(given, "shape", ())[1:] == (1,) and (alone := as_frame(given)).named:
        name = alone.names[0]
    if not isinstance(name, str) or name not in frame.names:
        return None
    values = given_values(given, frame.n_rows, ROLES[key].noun)
    position = frame.index.position(name)
    try:
        return name if same_values(values, frame.values(position)) else None
    except InputError:  # The column is one that `ignore` kept from being read.
        return None


def _may_be_repeated(target: Values, frame: Frame) -> bool:
    """A quick test of whether any column can be a copy of the target."""
    if may_match_by_chance(target.labels if isinstance(target, Labels) else (), frame.n_rows):
        return False
    if not isinstance(frame.matrix, np.ndarray):
        return True
    if not isinstance(target, Numbers):
        return False
    first = first_numbers(target)[:, None]  # Visiting each column would slow a small fit.
    return bool(((frame.matrix[: len(first)] == first) | (first != first)).all(axis=0).any())
