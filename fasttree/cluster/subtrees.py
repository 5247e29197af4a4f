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

from fasttree.cluster.budget import MemoryBudget
from fasttree.cluster.payload import ALIGNMENT
from fasttree.cluster.shards import State, node_samples
from fasttree.cluster.table import DistributedTable
from fasttree.encode.table import Sample, Table
from fasttree.grow.building._subtree import Subtree
from fasttree.grow.building.task import TOP, NodeContext, Task
from fasttree.grow.cutoffs import Cutoffs
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.model.schema import Schema

TABLE_CELLS = 1 << 21  # Smaller subtrees share a table, to spare its setting up.


@dataclass(frozen=True)
class HandedNode:
    context: NodeContext
    n_rows: int


@dataclass
class NodeRows:
    """A partition's rows of some nodes, node after node."""

    columns: list[NDArray[Any]]  # the last is the target
    weights: list[NDArray[np.float64] | None]
    sizes: list[int]

    def of_nodes(self, start: int, end: int) -> "NodeRows":
        rows = slice(sum(self.sizes[:start]), sum(self.sizes[:end]))
        columns = [column[rows] for column in self.columns]
        return NodeRows(columns, self.weights[start:end], self.sizes[start:end])


def grow_subtrees(
    table: DistributedTable,
    states: list[Future],
    nodes: Sequence[HandedNode],
    rules: Rules,
    root_weight: float,
    budget: MemoryBudget,
    progress: Callable[[float], None],
) -> list[Subtree]:
    workers, subtrees = table.workers, []
    bundles = list(enumerate(bundled(nodes, budget.grown_rows, workers.n_threads * budget.n_waves)))
    size = max(workers.n_threads, -(-len(bundles) // budget.n_waves))
    for start in range(0, len(bundles), size):
        wave = bundles[start : start + size]
        parts = workers.map_groups(
            [partial(_node_rows, [s.context["node_id"] for s in bundle]) for _, bundle in wave],
            table.sizes,
            table.tables,
            states,
        )
        grown = workers.round_robin(
            [partial(_grow, rules, root_weight, budget, *keyed) for keyed in wave],
            parts,
            repeat(table.shared_schema),
        )
        del parts  # Dask frees each as soon as its subtrees are grown.
        for n_done, _ in enumerate(workers.finishing(grown), start + 1):
            progress(n_done / len(bundles))
        subtrees += [subtree for some in workers.fetch_all(grown) for subtree in some]
    return subtrees


def bundled(nodes: Sequence[HandedNode], most_rows: int, n_shares: int) -> list[list[HandedNode]]:
    """Of about equal size, at most `most_rows`, as many for each share; the largest first."""
    n_rows = sum(node.n_rows for node in nodes)
    n_bundles = n_shares * -(-n_rows // (most_rows * n_shares))
    bundles: list[list[HandedNode]] = [[] for _ in range(n_bundles)]
    loads = [(0, k) for k in range(n_bundles)]
    for node in sorted(nodes, key=lambda node: -node.n_rows):
        if loads[0][0] + node.n_rows > most_rows:
            heapq.heappush(loads, (0, len(bundles)))
            bundles.append([])
        load, k = loads[0]
        heapq.heapreplace(loads, (load + node.n_rows, k))
        bundles[k].append(node)
    return [bundles[k] for load, k in sorted(loads, reverse=True) if load]


def _node_rows(nodes: Sequence[int], table: Table, state: State | Sample) -> NodeRows:
    by_node = node_samples(state)
    samples = [by_node[node] for node in nodes]
    rows = np.concatenate([sample.rows for sample in samples], dtype=np.intp)
    arrays = [*table.cells.arrays, table.targets]
    columns = _empty_columns([array.dtype for array in arrays], len(rows))
    for array, column in zip(arrays, columns, strict=True):
        array.take(rows, out=column, mode="clip")
    return NodeRows(columns, [sample.weights for sample in samples], list(map(len, samples)))


def _empty_columns(dtypes: Sequence[np.dtype[Any]], n_rows: int) -> list[NDArray[Any]]:
    """In one block, which NumPy backs with huge pages. Faulting in small ones is far slower."""
    sizes = [-(-dtype.itemsize * n_rows // ALIGNMENT) * ALIGNMENT for dtype in dtypes]
    arrays = np.split(np.empty(sum(sizes), np.uint8), np.cumsum(sizes[:-1]))
    return [part.view(dtype)[:n_rows] for part, dtype in zip(arrays, dtypes, strict=True)]


def _joined_table(parts: list[NodeRows], schema: Schema) -> Table:
    by_column = list(zip(*(part.columns for part in parts), strict=True))
    n_rows = sum(map(len, by_column[0]))
    columns = _empty_columns([np.result_type(*{p.dtype for p in c}) for c in by_column], n_rows)
    for arrays, column in zip(by_column, columns, strict=True):
        np.concatenate(arrays, out=column)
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
    budget: MemoryBudget,
    key: int,
    bundle: Sequence[HandedNode],
    parts: list[NodeRows],
    schema: Schema,
) -> list[Subtree]:
    """A few subtrees at a time, as a compact table of their own, whose bins fit them."""
    filled = np.cumsum([node.n_rows for node in bundle]) * len(schema.features)
    ends = np.flatnonzero(np.diff(filled // TABLE_CELLS, append=-1)) + 1
    subtrees, cutoffs = [], Cutoffs(fallback_rows=budget.fallback_rows)
    for start, end in pairwise([0, *ends.tolist()]):
        some = [part.of_nodes(start, end) for part in parts]
        grower = Grower(_joined_table(some, schema), rules, cutoffs=cutoffs)
        subtrees.append(
            grower.grow_subtree((key, start), _tasks(bundle[start:end], some), root_weight)
        )
        del grower  # before the next table is made
    return subtrees


def _tasks(nodes: Sequence[HandedNode], parts: list[NodeRows]) -> Iterator[Task]:
    """The nodes as tasks on the table that `_joined_table` makes of these parts."""
    sizes = np.array([part.sizes for part in parts])
    starts = np.cumsum(sizes).reshape(sizes.shape) - sizes
    for k, node in enumerate(nodes):
        spans = zip(starts[:, k].tolist(), sizes[:, k].tolist(), strict=True)
        rows = np.concatenate([np.arange(at, at + n, dtype=np.uint32) for at, n in spans])
        weights = joined_weights([e.weights[k] for e in parts], sizes[:, k].tolist())
        yield Task(rows, weights, TOP if node.context["depth"] else None, node.context)
