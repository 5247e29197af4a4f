"""Training on a table that stays in parts on Dask workers.

Dask is imported only after connecting, which says how to install it if it is absent.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from fasttree.cluster.configuration import ClusterConfiguration, refuse_inexact
from fasttree.encode.encoder import data_and_target
from fasttree.encode.frames import Frame, is_partitioned
from fasttree.model.schema import Schema
from fasttree.progress import for_stage
from fasttree.prune.rows import Rows
from fasttree.read.options import Source
from fasttree.training.arguments import TrainingArguments, feature_options, read_frame, role_name
from fasttree.training.encoded import Training, held_out_rows

if TYPE_CHECKING:
    from fasttree.cluster.files import FileSource
    from fasttree.cluster.frames import FrameSource
    from fasttree.cluster.workers import Workers
    from fasttree.read.table import Reading


@contextmanager
def prepared_dask_frame(
    data: Any, arguments: TrainingArguments, configuration: ClusterConfiguration | None = None
) -> Iterator[Training]:
    refuse_inexact(arguments.parameters)
    with (configuration or ClusterConfiguration()).connected() as workers:
        from fasttree.cluster.frames import FrameSource

        source = FrameSource(data)
        yield _prepare(workers, source, source.outline, _with_own_columns(data, arguments))


@contextmanager
def prepared_file_on_cluster(
    data: Source, arguments: TrainingArguments, configuration: ClusterConfiguration
) -> Iterator[Training]:
    refuse_inexact(arguments.parameters)
    with configuration.connected() as workers, TemporaryDirectory() as folder:
        from fasttree.cluster import files

        source = files.FileSource(workers, folder)
        frame, reading = read_frame(data, arguments, source.new_reader)
        yield _prepare(workers, source, frame, arguments, source.settle(reading))


def _with_own_columns(data: Any, arguments: TrainingArguments) -> TrainingArguments:
    """A role that is given as ``data[name]`` goes by its name, or it would be a feature too."""
    if arguments.features is not None or arguments.from_estimator:
        return arguments
    from fasttree.cluster.frames import is_own_column

    columns = {
        key: given.name if is_own_column(given, data) else given
        for key, given in arguments.role_columns.items()
    }
    return replace(arguments, role_columns=columns)


def _prepare(
    workers: "Workers",
    source: "FileSource | FrameSource",
    outline: Frame,
    arguments: TrainingArguments,
    reading: "Reading | None" = None,
) -> Training:
    """`outline` has the source's columns, and no rows."""
    from fasttree.cluster.frames import locate
    from fasttree.cluster.inference import SchemaInference
    from fasttree.cluster.parts import Selection
    from fasttree.cluster.rows import DistributedRows
    from fasttree.cluster.table import prepare

    names, parameters = outline.names, arguments.parameters
    target_at, others = locate(source, outline, **arguments.role_columns)
    places = {"target": target_at, **others}
    taken = {key: at for key, at in places.items() if isinstance(at, int) and at < len(names)}
    name = role_name("target", outline, arguments.role_columns, taken)
    options = feature_options(outline, arguments, taken, reading)
    selection = Selection(
        options.candidates, target_at, others, options.categorical, arguments.task
    )
    drops_copies = target_at >= len(names) and arguments.drops_target_copies(outline)
    inference = SchemaInference(options, arguments.target_options(name), drops_copies)
    encoding = for_stage(arguments.progress, "Encoding") or (lambda share: None)
    table, sample, target, left_out = prepare(
        workers, source.read(workers, selection), inference, encoding
    )
    rows = DistributedRows(table, sample)
    settled = parameters.settled(regression=target.labels is None)
    held_out = cache(partial(_held_out, workers, table.schema, arguments))
    candidates = [names[j] for j in options.candidates]
    return Training(rows, target, left_out, candidates, arguments, settled, held_out, reading)


def _held_out(
    workers: "Workers", schema: Schema, arguments: TrainingArguments, factors: tuple[float, ...]
) -> Rows | None:
    from fasttree.cluster.scoring import held_out_frame

    given = arguments.parameters.validation_data
    if is_partitioned(data_and_target(given, None)[0]):
        return held_out_frame(workers, schema, given, factors)
    return held_out_rows(schema, arguments, factors)
