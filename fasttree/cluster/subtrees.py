"""Moves the rows of nodes that are small enough to one worker each, and grows them there."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from fasttree.cluster.budget import MemoryBudget
from fasttree.cluster.payload import ALIGNMENT
from fasttree.cluster.shards import State, node_samples
from fasttree.cluster.shuffle import Shuffle
from fasttree.cluster.table import DistributedTable
from fasttree.encode.table import Sample, Table
from fasttree.grow.building._subtree import Subtree
from fasttree.grow.building.task import TOP, NodeContext, Task
from fasttree.grow.cutoffs import Cutoffs
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.model.schema import Schema

TABLE_CELLS = 1 << 21  # Nodes with fewer cells share a table, as making one has a fixed cost.


@dataclass(frozen=True)
class HandedNode:
    """A node that one worker is to grow into a subtree."""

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


@dataclass
class PackedRows:
    """`NodeRows` with all its columns in one block, as each array costs time to send or spill."""

    block: NDArray[np.uint8]
    dtypes: list[np.dtype[Any]]
    weights: list[NDArray[np.float64] | None]
    sizes: list[int]

    def unpacked(self) -> NodeRows:
        columns = _columns_in(self.block, self.dtypes, sum(self.sizes))
        return NodeRows(columns, self.weights, self.sizes)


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
        node_ids = [[node.context["node_id"] for node in bundle] for _, bundle in wave]
        cut = partial(_rows_by_bundle, node_ids)
        grown = Shuffle(workers, cut, len(wave), table.sizes, table.tables, states).receive(
            [partial(_grow, rules, root_weight, budget, *keyed) for keyed in wave],
            table.shared_schema,
        )
        results = []
        for result in grown:
            results.append(result)
            progress((start + len(results)) / len(bundles))
        subtrees += [subtree for some in workers.fetch_all(results) for subtree in some]
    return subtrees


def bundled(nodes: Sequence[HandedNode], most_rows: int, n_shares: int) -> list[list[HandedNode]]:
    """Divides the nodes into bundles of about equal size, each of which one task grows.

    A bundle has at most `most_rows` rows. Where the nodes allow it, the number of bundles is a
    multiple of `n_shares`, so that no thread is left idle. The largest bundle comes first.
    """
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


def _rows_by_bundle(
    bundles: Sequence[Sequence[int]], table: Table, state: State | Sample
) -> list[PackedRows]:
    by_node, arrays = node_samples(state), [*table.cells.arrays, table.targets]
    dtypes, packed = [array.dtype for array in arrays], []
    for nodes in bundles:
        samples = [by_node[node] for node in nodes]
        rows = np.concatenate([sample.rows for sample in samples], dtype=np.intp)
        block = _new_block(dtypes, len(rows))
        for array, column in zip(arrays, _columns_in(block, dtypes, len(rows)), strict=True):
            array.take(rows, out=column, mode="clip")
        weights = [sample.weights for sample in samples]
        packed.append(PackedRows(block, dtypes, weights, list(map(len, samples))))
    return packed


def _new_block(dtypes: Sequence[np.dtype[Any]], n_rows: int) -> NDArray[np.uint8]:
    """Room for all the columns. NumPy backs a large block with huge pages, which are far quicker
    to fault in than small ones.
    """
    return np.empty(sum(dtype.itemsize for dtype in dtypes) * _padded(n_rows), np.uint8)


def _columns_in(
    block: NDArray[np.uint8], dtypes: Sequence[np.dtype[Any]], n_rows: int
) -> list[NDArray[Any]]:
    columns, offset, stride = [], 0, _padded(n_rows)
    for dtype in dtypes:
        columns.append(np.frombuffer(block, dtype, n_rows, offset))
        offset += dtype.itemsize * stride
    return columns


def _padded(n_rows: int) -> int:
    """Enough rows that a column of any type ends where an aligned one can begin."""
    return n_rows + -n_rows % ALIGNMENT


def _joined_table(parts: list[NodeRows], schema: Schema) -> Table:
    by_column = list(zip(*(part.columns for part in parts), strict=True))
    n_rows = sum(map(len, by_column[0]))
    dtypes = [np.result_type(*{array.dtype for array in arrays}) for arrays in by_column]
    columns = _columns_in(_new_block(dtypes, n_rows), dtypes, n_rows)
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
    packed: list[PackedRows],
    schema: Schema,
) -> list[Subtree]:
    """Grows a few nodes at a time, on a table of just their rows and with bins fitted to it."""
    parts = [rows.unpacked() for rows in packed]
    filled = np.cumsum([node.n_rows for node in bundle]) * len(schema.features)
    ends = np.flatnonzero(np.diff(filled // TABLE_CELLS, append=-1)) + 1
    subtrees, cutoffs = [], Cutoffs(fallback_rows=budget.fallback_rows)
    for start, end in pairwise([0, *ends.tolist()]):
        some = [part.of_nodes(start, end) for part in parts]
        grower = Grower(_joined_table(some, schema), rules, cutoffs=cutoffs)
        subtrees.append(
            grower.grow_subtree((key, start), _tasks(bundle[start:end], some), root_weight)
        )
        del grower  # This frees its table before the next one is made.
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
