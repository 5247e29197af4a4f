"""Training on a table that stays in parts on Dask workers.

Dask is imported only after `Venue.connected` has had its chance to say how to install it.
"""

from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, cast

from fasttree.cluster.venue import Venue, refuse_inexact
from fasttree.encode.dataset import Target
from fasttree.encode.encoder import data_and_target
from fasttree.encode.frames import Frame, is_partitioned
from fasttree.encode.table import Table
from fasttree.errors import InputError
from fasttree.progress import for_stage
from fasttree.prune.methods import Rows
from fasttree.read.options import is_source
from fasttree.training.encoded import NewGrower, fit_model, held_out_rows
from fasttree.training.fit import Fit
from fasttree.training.request import Request, column_roles, read_frame, target_name

if TYPE_CHECKING:
    from fasttree.cluster.files import FileSource
    from fasttree.cluster.frames import FrameSource
    from fasttree.cluster.workers import Workers


def fit_on_cluster(data: Any, request: Request, venue: Venue | None = None) -> Fit:
    """From a Dask data frame or from files."""
    refuse_inexact(request.parameters)
    if not (is_source(data) or is_partitioned(data)):
        raise InputError("scheduler and workers are for a file or a Dask data frame.")
    with ExitStack() as stack:
        workers = stack.enter_context((venue or Venue()).connected())
        from fasttree.cluster import files, frames, scoring
        from fasttree.cluster.table import SpreadSample, SpreadTable

        if is_partitioned(data):
            frame_source = frames.FrameSource(data)
            return _fit_source(workers, frame_source, frame_source.outline, request, None)
        source = files.FileSource(workers, stack.enter_context(TemporaryDirectory()))
        frame, reading = read_frame(data, request, source.new_reader)
        reading = source.settle(reading)
        fit = _fit_source(workers, source, frame, request, first_in_file=0)
        rows = cast(SpreadTable, fit.table), cast(SpreadSample, fit.target.sample)
        return replace(fit, reading=reading, scores=scoring.evaluate(fit.model, *rows))


def with_own_columns(data: Any, request: Request) -> Request:
    """A role that is given as ``data[name]`` goes by its name, or it would be a feature too."""
    if request.features is not None or not is_partitioned(data):
        return request
    from fasttree.cluster.frames import is_own_column

    columns = {
        key: given.name if is_own_column(given, data) else given
        for key, given in request.role_columns.items()
    }
    return replace(request, role_columns=columns)


def _fit_source(
    workers: "Workers",
    source: "FileSource | FrameSource",
    outline: Frame,
    request: Request,
    first_in_file: int | None,
) -> Fit:
    """`outline` has the source's columns, and no rows."""
    from fasttree.cluster.frames import locate
    from fasttree.cluster.grower import SpreadGrower
    from fasttree.cluster.parts import Selection
    from fasttree.cluster.scoring import ON_WORKERS
    from fasttree.cluster.table import Judge, prepare

    names, parameters = outline.names, request.parameters
    target_at, others = locate(source, outline, **request.role_columns)
    name = names[target_at] if target_at < len(names) else target_name(request.target, outline)
    taken = {"target": target_at} | {key: at for key, at in others.items() if isinstance(at, int)}
    roles = column_roles(outline, request, taken)
    roles.first_in_file = first_in_file
    selection = Selection(roles.candidates, target_at, others, roles.categorical, request.task)
    judge = Judge(
        names=names,
        named=outline.named,
        target_name=name,
        roles=roles,
        task=request.task,
        allow_fractions=request.allow_fractions,
        class_weight=parameters.class_weight,
        criterion=parameters.criterion,
        spelling=source.spelling,
        guards_target=target_at >= len(names) and request.guards_target(outline),
    )
    encoding = for_stage(request.progress, "Encoding") or (lambda share: None)
    spread, target, left_out = prepare(workers, source.read(workers, selection), judge, encoding)

    # The shared steps leave all reading of rows to the grower and `ON_WORKERS`.
    table, new_grower = cast(Table, spread), cast(NewGrower, SpreadGrower)
    settled = parameters.settled(regression=target.labels is None)
    held_out = _held_out(workers, table, target, request)
    candidates = [names[j] for j in roles.candidates]
    model = fit_model(table, target, candidates, held_out, request, settled, new_grower, ON_WORKERS)
    return Fit(model, table, target, left_out)


def _held_out(workers: "Workers", table: Table, target: Target, request: Request) -> Rows | None:
    from fasttree.cluster.scoring import held_out_frame

    given = request.parameters.validation_data
    if is_partitioned(data_and_target(given, None)[0]):
        return cast(Rows, held_out_frame(workers, table.schema, given, target.factors))
    return held_out_rows(table, target, request)
