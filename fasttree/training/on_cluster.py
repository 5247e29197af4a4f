"""Training on a table that stays in parts on Dask workers.

Dask is imported only after connecting, which says how to install it if it is absent.
"""

from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, cast

from fasttree.cluster.configuration import ClusterConfiguration, refuse_inexact
from fasttree.encode.dataset import Target
from fasttree.encode.encoder import data_and_target
from fasttree.encode.frames import Frame, is_partitioned
from fasttree.encode.table import Table
from fasttree.errors import InputError
from fasttree.progress import for_stage
from fasttree.prune.methods import Rows
from fasttree.read.options import is_source
from fasttree.training.arguments import TrainingArguments, feature_options, read_frame, target_name
from fasttree.training.encoded import NewGrower, fit_model, held_out_rows
from fasttree.training.fit import Fit

if TYPE_CHECKING:
    from fasttree.cluster.files import FileSource
    from fasttree.cluster.frames import FrameSource
    from fasttree.cluster.workers import Workers


def fit_on_cluster(
    data: Any, arguments: TrainingArguments, configuration: ClusterConfiguration | None = None
) -> Fit:
    """From a Dask data frame or from files."""
    refuse_inexact(arguments.parameters)
    if not (is_source(data) or is_partitioned(data)):
        raise InputError("scheduler and workers are for a file or a Dask data frame.")
    with ExitStack() as stack:
        workers = stack.enter_context((configuration or ClusterConfiguration()).connected())
        from fasttree.cluster import files, frames, scoring
        from fasttree.cluster.table import DistributedSample, DistributedTable

        if is_partitioned(data):
            frame_source = frames.FrameSource(data)
            return _fit_source(workers, frame_source, frame_source.outline, arguments)
        source = files.FileSource(workers, stack.enter_context(TemporaryDirectory()))
        frame, reading = read_frame(data, arguments, source.new_reader)
        reading = source.settle(reading)
        fit = _fit_source(workers, source, frame, arguments)
        rows = cast(DistributedTable, fit.table), cast(DistributedSample, fit.target.sample)
        return replace(fit, reading=reading, scores=scoring.evaluate(fit.model, *rows))


def with_own_columns(data: Any, arguments: TrainingArguments) -> TrainingArguments:
    """A role that is given as ``data[name]`` goes by its name, or it would be a feature too."""
    if arguments.features is not None or not is_partitioned(data):
        return arguments
    from fasttree.cluster.frames import is_own_column

    columns = {
        key: given.name if is_own_column(given, data) else given
        for key, given in arguments.role_columns.items()
    }
    return replace(arguments, role_columns=columns)


def _fit_source(
    workers: "Workers",
    source: "FileSource | FrameSource",
    outline: Frame,
    arguments: TrainingArguments,
) -> Fit:
    """`outline` has the source's columns, and no rows."""
    from fasttree.cluster.frames import locate
    from fasttree.cluster.grower import DistributedGrower
    from fasttree.cluster.inference import SchemaInference
    from fasttree.cluster.parts import Selection
    from fasttree.cluster.scoring import ON_WORKERS
    from fasttree.cluster.table import prepare

    names, parameters = outline.names, arguments.parameters
    target_at, others = locate(source, outline, **arguments.role_columns)
    name = names[target_at] if target_at < len(names) else target_name(arguments.target, outline)
    taken = {"target": target_at} | {key: at for key, at in others.items() if isinstance(at, int)}
    options = feature_options(outline, arguments, taken, source.spelling)
    selection = Selection(
        options.candidates, target_at, others, options.categorical, arguments.task
    )
    drops_copies = target_at >= len(names) and arguments.drops_target_copies(outline)
    inference = SchemaInference(options, arguments.target_options(name), drops_copies)
    encoding = for_stage(arguments.progress, "Encoding") or (lambda share: None)
    distributed, target, left_out = prepare(
        workers, source.read(workers, selection), inference, encoding
    )

    # The shared steps leave all reading of rows to the grower and `ON_WORKERS`.
    table, new_grower = cast(Table, distributed), cast(NewGrower, DistributedGrower)
    settled = parameters.settled(regression=target.labels is None)
    held_out = _held_out(workers, table, target, arguments)
    candidates = [names[j] for j in options.candidates]
    model = fit_model(
        table, target, candidates, held_out, arguments, settled, new_grower, ON_WORKERS
    )
    return Fit(model, table, target, left_out)


def _held_out(
    workers: "Workers", table: Table, target: Target, arguments: TrainingArguments
) -> Rows | None:
    from fasttree.cluster.scoring import held_out_frame

    given = arguments.parameters.validation_data
    if is_partitioned(data_and_target(given, None)[0]):
        return cast(Rows, held_out_frame(workers, table.schema, given, target.factors))
    return held_out_rows(table, target, arguments)
