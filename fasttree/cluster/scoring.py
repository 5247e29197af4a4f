"""Further rows in a Dask data frame, to score a tree on or to prune it by."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fasttree.cluster.configuration import ClusterConfiguration
from fasttree.cluster.labelled import labelled
from fasttree.cluster.rows import DistributedRows
from fasttree.cluster.workers import Workers
from fasttree.encode.encoder import Encoder
from fasttree.model.schema import Schema
from fasttree.prune.rows import Part
from fasttree.recipe import has_known_target, no_known_class


@contextmanager
def scored_frame(
    encoder: Encoder, data: Any, target: Any, sample_weight: Any, exposure: Any = None
) -> Iterator[DistributedRows]:
    with ClusterConfiguration().connected() as workers:
        yield DistributedRows(
            *labelled(workers, encoder, data, target, sample_weight, (), exposure)
        )


def held_out_frame(
    workers: Workers, schema: Schema, data: Any, factors: tuple[float, ...]
) -> DistributedRows:
    rows = DistributedRows(*labelled(workers, Encoder(schema), data, factors=factors))
    if not rows.add_up(_has_known_target):
        raise no_known_class(schema)
    return rows


def _has_known_target(part: Part) -> int:
    return int(has_known_target(part.table, part.sample))
