"""Training on a table that this process holds whole."""

from typing import Any

import numpy as np

from fasttree.encode.dataset import Roles, Target, check_shape, prepare_table, prepare_target
from fasttree.encode.frames import Frame, as_frame
from fasttree.encode.infer import may_match_by_chance
from fasttree.encode.targets import given_values, is_column_key, read_weights, target_position
from fasttree.encode.values import Numbers, Values, first_numbers, same_values
from fasttree.model.schema import PLAIN_SPELLING
from fasttree.model.spelling import Spelling
from fasttree.read.options import is_source
from fasttree.training.encoded import fit_model, held_out_rows
from fasttree.training.fit import Fit
from fasttree.training.request import Request, column_roles, read_frame, target_name


def fit_in_memory(data: Any, request: Request) -> Fit:
    frame, reading = read_frame(data, request) if is_source(data) else (as_frame(data), None)
    check_shape(frame)
    target, roles = _target_and_roles(frame, request)
    if reading is None:
        return fit_frame(frame, roles, target, request)
    roles.first_in_file = 0
    fit = fit_frame(frame, roles, target, request, reading.spelling)
    fit.reading = reading
    return fit


def fit_frame(
    frame: Frame,
    roles: Roles,
    target: Target,
    request: Request,
    spelling: Spelling = PLAIN_SPELLING,
) -> Fit:
    settled = request.parameters.settled(regression=target.labels is None)
    table, left_out = prepare_table(frame, roles, target, settled.n_jobs, spelling)
    held_out = held_out_rows(table, target, request)
    candidates = [frame.names[j] for j in roles.candidates]
    model = fit_model(table, target, candidates, held_out, request, settled)
    return Fit(model, table, target, left_out)


def _target_and_roles(frame: Frame, request: Request) -> tuple[Target, Roles]:
    given, sample_weight = request.target, request.sample_weight
    taken = {frame.index.position(sample_weight)} if isinstance(sample_weight, str) else set()
    guarded = request.guards_target(frame)
    if guarded and (own := _own_column(given, frame)) is not None:
        given = own
    if is_column_key(given):
        position = target_position(frame, given)
        name, values = frame.names[position], frame.values(position)
        taken.add(position)
    else:
        name, values = target_name(given, frame), given_values(given, frame.n_rows, "The target")
    weights = read_weights(sample_weight, frame)
    target = prepare_target(
        name, values, weights, request.task, request.parameters, request.allow_fractions
    )
    roles = column_roles(frame, request, taken)
    if guarded and not is_column_key(given) and _may_be_repeated(values, frame):
        roles.target_beside = values
    return target, roles


def _own_column(target: Any, frame: Frame) -> str | None:
    """The name, if the target is ``data[name]`` or ``data[[name]]``."""
    name = getattr(target, "name", None)
    if getattr(target, "shape", ())[1:] == (1,) and (alone := as_frame(target)).named:
        name = alone.names[0]
    if not isinstance(name, str) or name not in frame.names:
        return None
    values = given_values(target, frame.n_rows, "The target")
    return name if same_values(values, frame.values(frame.index.position(name))) else None


def _may_be_repeated(target: Values, frame: Frame) -> bool:
    """Whether a column with the same cells would be the target's own, and one may exist."""
    if may_match_by_chance(target, frame.n_rows):
        return False
    if not isinstance(frame.matrix, np.ndarray):
        return True
    if not isinstance(target, Numbers):
        return False
    first = first_numbers(target)[:, None]  # Visiting each column would slow a small fit.
    return bool(((frame.matrix[: len(first)] == first) | (first != first)).all(axis=0).any())
