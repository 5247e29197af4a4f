"""Turns nodes of a grown tree back into tasks, so that growth can go on below them."""

from math import inf

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample
from fasttree.grow.building.task import NodeContext, Task, root_context
from fasttree.grow.splitting._splitter import node_seeds
from fasttree.model._cells import Cells
from fasttree.model._shape import reachable
from fasttree.model.nodes import Nodes
from fasttree.model.routing import arrivals


def tasks_at(
    nodes: Nodes, leaves: NDArray[np.intp], cells: Cells, sample: Sample, seed: int
) -> tuple[list[int], list[Task]]:
    """Those of `leaves` that rows of `sample` reach, and for each a task that is a new root."""
    positions, ends, shares = arrivals(nodes, cells, sample.rows)
    # Sorting packed integers is several times quicker than a stable argsort.
    order = np.sort(ends.astype(np.int64) << 32 | np.arange(len(ends))) & 0xFFFFFFFF
    rows, ends, shares = sample.rows[positions[order]], ends[order], shares[order]
    weights = shares if sample.weights is None else shares * sample.weights[positions[order]]
    starts, stops = (np.searchsorted(ends, leaves, side).tolist() for side in ("left", "right"))
    seeds = node_seeds(nodes.parent, root_context(seed)["seed"])
    has_fractions = ~reachable(nodes.parent, nodes.saw_missing & (nodes.missing_branch < 0))
    reached, tasks = [], list[Task]()
    for leaf, start, stop in zip(leaves.tolist(), starts, stops, strict=True):
        if start < stop:
            lower, upper = (-inf, inf) if nodes.bounds is None else nodes.bounds[leaf]
            context = NodeContext(
                node_id=len(tasks),
                depth=int(nodes.depth[leaf]),
                seed=int(seeds[leaf]),
                lower=lower,
                upper=upper,
                has_fractions=bool(has_fractions[leaf]),
                released=False,
                path_gain=inf,
                shortfall=0.0,
            )
            weighted = has_fractions[leaf] or sample.weights is not None
            own_weights = weights[start:stop] if weighted else None
            reached.append(leaf)
            tasks.append(Task(rows[start:stop], own_weights, None, context))
    return reached, tasks
