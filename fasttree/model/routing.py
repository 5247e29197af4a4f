"""Where rows end up in a tree."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model._fractional import follow_fractions
from fasttree.model._router import Router
from fasttree.model._walk import find_stops
from fasttree.model.nodes import Nodes
from fasttree.threads import thread_map

ROWS_IN_A_JOB = 8192


def arrivals(
    nodes: Nodes, cells: Cells, rows: NDArray[np.uint32] | None = None, n_threads: int = 1
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """(position in `rows`, node, share) for each place where a row ends, by position.

    A fractional row has several entries, whose shares add up to 1. A row that takes an empty
    branch ends at the node that tested it.
    """
    router = Router(nodes)
    if rows is None:
        rows = np.arange(len(cells), dtype=np.uint32)
    rows = np.ascontiguousarray(rows, np.uint32)
    jobs = [rows[at : at + ROWS_IN_A_JOB] for at in range(0, len(rows) or 1, ROWS_IN_A_JOB)]
    stops = np.concatenate(
        thread_map(lambda some: find_stops(router, cells, 0, len(some), some), jobs, n_threads)
    )
    if router.is_fractional:
        return follow_fractions(router, cells, rows, stops)
    return np.arange(len(rows)), stops, np.ones(len(rows))


def visits(nodes: Nodes, cells: Cells) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """(row, node) for each node on each row's way. A fractional row is listed once for each of its
    parts that passes the node.
    """
    rows, at, _ = arrivals(nodes, cells)
    found = [(rows, at)]
    while len(at):
        below_root = at > 0
        rows, at = rows[below_root], nodes.parent[at[below_root]].astype(np.intp)
        found.append((rows, at))
    all_rows, visited = map(np.concatenate, zip(*found, strict=True))
    return all_rows, visited


def nodes_on_paths(nodes: Nodes, ends: Iterable[int]) -> set[int]:
    """The given nodes, and all those above them."""
    on_paths: set[int] = set()
    for node in map(int, ends):
        while node >= 0 and node not in on_paths:
            on_paths.add(node)
            node = int(nodes.parent[node])
    return on_paths
