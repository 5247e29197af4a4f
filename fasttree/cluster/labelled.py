"""Further rows in a Dask data frame, encoded by the schema of a tree that is already trained."""

from functools import partial
from itertools import repeat
from typing import Any

from fasttree.cluster.frames import FrameSource, locate
from fasttree.cluster.parts import RawPartition, Selection
from fasttree.cluster.statistics import PartialStatistics
from fasttree.cluster.table import DistributedSample, DistributedTable, encode
from fasttree.cluster.workers import Workers
from fasttree.encode.encoder import Encoder, data_and_target
from fasttree.encode.exposure import exposure_to_score
from fasttree.encode.frames import Frame
from fasttree.encode.gaps import Gaps
from fasttree.encode.statistics import LabelStatistics
from fasttree.encode.targets import check_classes
from fasttree.encode.text import without_unlabelled
from fasttree.encode.values import as_labels
from fasttree.model.schema import Column, Schema


def labelled(
    workers: Workers,
    encoder: Encoder,
    data: Any,
    target: Any = None,
    sample_weight: Any = None,
    factors: tuple[float, ...] = (),
    exposure: Any = None,
) -> tuple[DistributedTable, DistributedSample]:
    """As `Encoder.labelled`, with its warning and errors. `factors` weigh the rows by class."""
    schema = encoder.schema
    data, target = data_and_target(data, target)
    source, target = FrameSource(data), schema.target.name if target is None else target
    positions = encoder.positions(source.outline)
    exposure = exposure_to_score(schema, exposure)
    selection = Selection(
        [positions[feature] for feature in encoder.coders],
        *locate(source, source.outline, target, sample_weight, exposure=exposure),
        task="regression" if schema.is_regression else "classification",
    )
    parts = source.read(workers, selection)
    if not schema.is_regression:
        parts = workers.each(partial(_without_unlabelled, schema.target), parts)
        classes = workers.fetch(
            workers.fold(PartialStatistics.total, workers.each(_classes, parts))
        )
        check_classes(schema.target, classes.complete_labels(schema.target.name))
    indices = {feature: index for index, feature in enumerate(encoder.coders)}
    counted = workers.each(partial(_gaps, indices), parts, repeat(workers.constant(schema)))
    gaps = Gaps()
    for part in workers.fetch_all(counted):
        gaps.add(part)
    gaps.warn(schema)
    kept = [indices.get(feature) for feature in range(len(schema.features))]
    return encode(workers, parts, schema, kept, factors)


def _gaps(indices: dict[int, int], part: RawPartition, schema: Schema) -> Gaps:
    frame, gaps = Frame((), len(part.has_target), part.features.__getitem__), Gaps()
    Encoder(schema, list(indices)).encode(frame, indices, 1, gaps)
    return gaps


def _without_unlabelled(column: Column, part: RawPartition) -> RawPartition:
    return part.with_target(without_unlabelled(column, as_labels(part.target)))


def _classes(part: RawPartition) -> PartialStatistics:
    labels = as_labels(part.target)
    found = PartialStatistics.of(labels, LabelStatistics.of(labels, part.sample().rows))
    found.declarations.clear()  # Only the labels that rows have matter here.
    return found
