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

from fasttree.cluster.parcel import ALIGNMENT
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
    arrays = [*table.cells.arrays, table.targets]
    columns = _empty_columns([array.dtype for array in arrays], len(rows))
    for array, column in zip(arrays, columns, strict=True):
        array.take(rows, out=column, mode="clip")
    return Excerpt(columns, [sample.weights for sample in samples], list(map(len, samples)))


def _empty_columns(dtypes: Sequence[np.dtype[Any]], n_rows: int) -> list[NDArray[Any]]:
    """In one block, which NumPy backs with huge pages. Faulting in small ones is far slower."""
    sizes = [-(-dtype.itemsize * n_rows // ALIGNMENT) * ALIGNMENT for dtype in dtypes]
    parts = np.split(np.empty(sum(sizes), np.uint8), np.cumsum(sizes[:-1]))
    return [part.view(dtype)[:n_rows] for part, dtype in zip(parts, dtypes, strict=True)]


def _joined_table(excerpts: list[Excerpt], schema: Schema) -> Table:
    by_column = list(zip(*(excerpt.columns for excerpt in excerpts), strict=True))
    n_rows = sum(map(len, by_column[0]))
    columns = _empty_columns([np.result_type(*{p.dtype for p in c}) for c in by_column], n_rows)
    for parts, column in zip(by_column, columns, strict=True):
        np.concatenate(parts, out=column)
    return Table(schema, Cells(columns[:-1], schema.features, n_rows), columns[-1])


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
    pieces, cutoffs = [], Cutoffs(listed_rows=room.listed_rows)
    for start, end in pairwise([0, *ends.tolist()]):
        some = [excerpt.of_nodes(start, end) for excerpt in excerpts]
        grower = Grower(_joined_table(some, schema), rules, cutoffs=cutoffs)
        pieces.append(grower.grow_piece((key, start), _tasks(bundle[start:end], some), root_weight))
        del grower  # before the next table is made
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
