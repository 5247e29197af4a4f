"""Moves the rows of nodes that are small enough to one worker each, and grows them there."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from fasttree.cluster.room import Room
from fasttree.cluster.shards import State, node_samples
from fasttree.cluster.table import SpreadTable
from fasttree.encode.table import Sample, Table
from fasttree.grow.driving._piece import Piece
from fasttree.grow.driving.task import TOP, Place, Task
from fasttree.grow.grower import Cutoffs, Grower
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.model.schema import Schema

TABLE_CELLS = 1 << 21  # Smaller subtrees share a table, to spare its setting up.


@dataclass(frozen=True)
class Subtree:
    place: Place
    n_rows: int


@dataclass
class Excerpt:
    """A partition's rows of some nodes, node after node."""

    columns: list[NDArray[Any]]  # the last is the target
    weights: list[NDArray[np.float64] | None]
    sizes: list[int]

    def of_nodes(self, start: int, end: int) -> "Excerpt":
        rows = slice(sum(self.sizes[:start]), sum(self.sizes[:end]))
        columns = [column[rows] for column in self.columns]
        return Excerpt(columns, self.weights[start:end], self.sizes[start:end])


def grow_subtrees(
    table: SpreadTable,
    states: list[Future],
    subtrees: Sequence[Subtree],
    rules: Rules,
    root_weight: float,
    room: Room,
    progress: Callable[[float], None],
) -> list[Piece]:
    workers, pieces = table.workers, []
    bundles = list(enumerate(bundled(subtrees, room.grown_rows, workers.n_threads * room.n_waves)))
    size = max(workers.n_threads, -(-len(bundles) // room.n_waves))
    for start in range(0, len(bundles), size):
        wave = bundles[start : start + size]
        excerpts = workers.deal(
            [partial(_excerpt, [s.place["index"] for s in bundle]) for _, bundle in wave],
            table.sizes,
            table.tables,
            states,
        )
        grown = workers.spread(
            [partial(_grow, rules, root_weight, room, *keyed) for keyed in wave],
            excerpts,
            repeat(table.shared_schema),
        )
        del excerpts  # Dask frees each as soon as its subtrees are grown.
        for n_done, _ in enumerate(workers.finishing(grown), start + 1):
            progress(n_done / len(bundles))
        pieces += [piece for some in workers.fetch_all(grown) for piece in some]
    return pieces


def bundled(subtrees: Sequence[Subtree], most_rows: int, n_shares: int) -> list[list[Subtree]]:
    """Of about equal size, at most `most_rows`, as many for each share; the largest first."""
    n_rows = sum(subtree.n_rows for subtree in subtrees)
    n_bundles = n_shares * -(-n_rows // (most_rows * n_shares))
    bundles: list[list[Subtree]] = [[] for _ in range(n_bundles)]
    loads = [(0, k) for k in range(n_bundles)]
    for subtree in sorted(subtrees, key=lambda subtree: -subtree.n_rows):
        if loads[0][0] + subtree.n_rows > most_rows:
            heapq.heappush(loads, (0, len(bundles)))
            bundles.append([])
        load, k = loads[0]
        heapq.heapreplace(loads, (load + subtree.n_rows, k))
        bundles[k].append(subtree)
    return [bundles[k] for load, k in sorted(loads, reverse=True) if load]


def _excerpt(nodes: Sequence[int], table: Table, state: State | Sample) -> Excerpt:
    by_node = node_samples(state)
    samples = [by_node[node] for node in nodes]
    rows = np.concatenate([sample.rows for sample in samples], dtype=np.intp)
    columns = [array.take(rows, mode="clip") for array in [*table.cells.arrays, table.targets]]
    return Excerpt(columns, [sample.weights for sample in samples], list(map(len, samples)))


def joined_weights(
    weights: Sequence[NDArray[np.float64] | None], sizes: Sequence[int]
) -> NDArray[np.float64] | None:
    if all(some is None for some in weights):
        return None
    pairs = zip(weights, sizes, strict=True)
    return np.concatenate([np.ones(size) if some is None else some for some, size in pairs])


def _grow(
    rules: Rules,
    root_weight: float,
    room: Room,
    key: int,
    bundle: Sequence[Subtree],
    excerpts: list[Excerpt],
    schema: Schema,
) -> list[Piece]:
    """A few subtrees at a time, as a compact table of their own, whose buckets fit them."""
    filled = np.cumsum([subtree.n_rows for subtree in bundle]) * len(schema.features)
    ends = np.flatnonzero(np.diff(filled // TABLE_CELLS, append=-1)) + 1
    pieces = []
    for start, end in pairwise([0, *ends.tolist()]):
        some = [excerpt.of_nodes(start, end) for excerpt in excerpts]
        *arrays, targets = map(np.concatenate, zip(*(e.columns for e in some), strict=True))
        table = Table(schema, Cells(arrays, schema.features, len(targets)), targets)
        grower = Grower(table, rules, cutoffs=Cutoffs(listed_rows=room.listed_rows))
        pieces.append(grower.grow_piece((key, start), _tasks(bundle[start:end], some), root_weight))
        del arrays, targets, table, grower  # before the next are made
    return pieces


def _tasks(subtrees: Sequence[Subtree], excerpts: list[Excerpt]) -> Iterator[Task]:
    """For the table that the excerpts make, one after another."""
    sizes = np.array([excerpt.sizes for excerpt in excerpts])
    starts = np.cumsum(sizes).reshape(sizes.shape) - sizes
    for k, subtree in enumerate(subtrees):
        spans = zip(starts[:, k].tolist(), sizes[:, k].tolist(), strict=True)
        rows = np.concatenate([np.arange(at, at + n, dtype=np.uint32) for at, n in spans])
        weights = joined_weights([e.weights[k] for e in excerpts], sizes[:, k].tolist())
        yield Task(rows, weights, TOP if subtree.place["depth"] else None, subtree.place)
