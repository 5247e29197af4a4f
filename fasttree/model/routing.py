"""Where rows end up in a tree."""

import numpy as np
from numpy.typing import NDArray

from fasttree.encode._cells import Cells
from fasttree.model._routing import Router
from fasttree.model.nodes import Nodes


def arrivals(
    nodes: Nodes, cells: Cells, rows: NDArray[np.uint32] | None = None
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """(position in `rows`, node, share) for each place where a row ends, by position.

    A row that is spread has several entries, whose shares add up to 1. A row that takes an empty
    branch ends at the node that tested it.
    """
    router = Router(nodes)
    if rows is None:
        rows = np.arange(len(cells), dtype=np.uint32)
    rows = np.ascontiguousarray(rows, np.uint32)
    stops = router.stops(cells, 0, len(rows), rows)
    if router.spreads:
        return router.spread(cells, rows, stops)
    return np.arange(len(rows)), stops, np.ones(len(rows))
