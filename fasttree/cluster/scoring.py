"""What rows on a cluster say about a tree, added up over the partitions."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import repeat
from operator import add
from typing import Any

from fasttree.cluster.configuration import ClusterConfiguration
from fasttree.cluster.folds import dealer
from fasttree.cluster.frames import FrameSource, locate
from fasttree.cluster.parts import Selection
from fasttree.cluster.table import SpreadSample, SpreadTable, encode
from fasttree.cluster.workers import Workers
from fasttree.encode.encoder import data_and_target
from fasttree.encode.table import Sample, Table
from fasttree.model.fitted import Model
from fasttree.model.schema import Schema
from fasttree.prune.fit import RowSteps
from fasttree.prune.tally import Tally, tally_rows
from fasttree.recipe import has_known_target, no_known_class
from fasttree.use.evaluate import Scores, count_errors
from fasttree.use.predict import Predictor


def tally(model: Model, table: SpreadTable | Table, sample: Any) -> Tally:
    """Validation data may be in memory, though the training rows are not."""
    if isinstance(table, Table):
        return tally_rows(model, table, sample)
    return replace(_summed(_tally, model, table, sample), nodes=model.nodes)


def _tally(model: Model, table: Table, sample: Sample) -> Tally:
    """Without the nodes, which the driver has."""
    nodes: Any = None
    return replace(tally_rows(model, table, sample), nodes=nodes)


ON_WORKERS = RowSteps(dealer, tally)  # type: ignore[arg-type]


def evaluate(model: Model, table: SpreadTable, sample: SpreadSample) -> Scores:
    return _summed(_count_errors, model, table, sample).scores()


def evaluate_frame(model: Model, data: Any, target: Any, sample_weight: Any) -> Scores:
    with ClusterConfiguration().connected() as workers:
        return evaluate(model, *labelled(workers, model.schema, data, target, sample_weight))


def _count_errors(model: Model, table: Table, sample: Sample) -> Any:
    return count_errors(Predictor(model), table, sample, n_jobs=1)


def _summed(
    function: Callable[..., Any], model: Model, table: SpreadTable, sample: SpreadSample
) -> Any:
    """In pairs, as each sum can be as large as the tree."""
    workers = table.workers
    filled = [k for k, size in enumerate(sample.sizes) if size]
    tables, samples = ([futures[k] for k in filled] for futures in (table.tables, sample.samples))
    shared = repeat(workers.constant(replace(model)))  # without what it has cached
    return workers.fetch(workers.fold(_add, workers.each(function, shared, tables, samples), 2))


def _add(parts: list[Any]) -> Any:
    return reduce(add, parts)


def held_out_frame(
    workers: Workers, schema: Schema, data: Any, factors: tuple[float, ...]
) -> tuple[SpreadTable, SpreadSample]:
    table, sample = labelled(workers, schema, data, factors=factors)
    if not any(workers.fetch_all(workers.each(has_known_target, table.tables, sample.samples))):
        raise no_known_class(schema)
    return table, sample


def labelled(
    workers: Workers,
    schema: Schema,
    data: Any,
    target: Any = None,
    sample_weight: Any = None,
    factors: tuple[float, ...] = (),
) -> tuple[SpreadTable, SpreadSample]:
    """Further rows, encoded by a model's schema. `factors` weigh them by class."""
    data, target = data_and_target(data, target)
    source, target = FrameSource(data), schema.target.name if target is None else target
    features = source.outline.index.positions(schema.feature_names)
    task = "regression" if schema.is_regression else "classification"
    selection = Selection(
        features, *locate(source, source.outline, target, sample_weight), task=task
    )
    return encode(workers, source.read(workers, selection), schema, range(len(features)), factors)
