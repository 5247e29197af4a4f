"""Training on a table that this process holds whole."""

from typing import Any

from fasttree.encode.dataset import Roles, Target, check_shape, prepare_table, prepare_target
from fasttree.encode.frames import Frame, as_frame
from fasttree.encode.targets import given_values, is_column_key, read_weights, target_position
from fasttree.encode.values import same_values
from fasttree.model.schema import PLAIN_SPELLING
from fasttree.model.spelling import Spelling
from fasttree.read.options import is_source
from fasttree.training.encoded import fit_model, held_out_rows
from fasttree.training.fit import Fit
from fasttree.training.request import Request, column_roles, read_frame, target_name


def fit_in_memory(data: Any, request: Request) -> Fit:
    frame, reading = read_frame(data, request) if is_source(data) else (as_frame(data), None)
    check_shape(frame)
    target, taken = _find_target(frame, request)
    roles = column_roles(frame, request, taken)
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


def _find_target(frame: Frame, request: Request) -> tuple[Target, set[int]]:
    """Also the columns that the target and the weights take up."""
    target, sample_weight = request.target, request.sample_weight
    taken = {frame.index.position(sample_weight)} if isinstance(sample_weight, str) else set()
    if request.features is None and _is_own_column(target, frame):
        target = target.name
    if is_column_key(target):
        position = target_position(frame, target)
        name, values = frame.names[position], frame.values(position)
        taken.add(position)
    else:
        name, values = target_name(target, frame), given_values(target, frame.n_rows, "The target")
    weights = read_weights(sample_weight, frame)
    task, parameters = request.task, request.parameters
    return prepare_target(name, values, weights, task, parameters, request.allow_fractions), taken


def _is_own_column(target: Any, frame: Frame) -> bool:
    """Whether the target is ``data[name]``, which as a feature would give the answer away."""
    name = getattr(target, "name", None)
    if not isinstance(name, str) or name not in frame.names or len(frame.names) == 1:
        return False
    values = given_values(target, frame.n_rows, "The target")
    return same_values(values, frame.values(frame.index.position(name)))
