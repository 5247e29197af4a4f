"""Keeps a few extreme targets from deciding a regression tree.

Under squared error one wild value outweighs all the other rows: it draws the first splits, and on
held-out rows it makes every split look worse than none. So the default tree is grown and sized on
targets that are capped far outside their ordinary range. Afterwards the nodes get their true
counts back. A wild excess over the cap counts in an answer only where several rows bear it out.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Table
from fasttree.model._shape import reachable
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune._passes import subtree_sums
from fasttree.prune.folds import FEWEST_ROWS_FOR_FOLDS
from fasttree.prune.measures import Arrivals
from fasttree.prune.rows import Part, Rows

Limits = tuple[float, float]
NO_LIMITS: Limits = (-inf, inf)

# The ordinary range leaves out this share of the targets at each end, within these counts.
TAIL_SHARE, FEWEST_IN_TAIL, MOST_IN_TAIL = 0.005, 2, 10_000
FENCE = 2.0  # A target is capped this many ordinary ranges beyond that range.
# Targets this many ranges beyond the range of the middle nine tenths are not even part of a tail.
WIDE_TAIL_SHARE, WILD_FENCE = 0.05, 20.0
# A long tail is real even if each leaf has just one row of it. So an excess always counts if it is
# within this many times the distance between the caps.
PLAUSIBLE_EXCESS = 2.0
# Any excess counts in a node that has at least so many capped rows, and so many standard deviations
# more of them than chance would put there.
ROWS_TO_BEAR_OUT, BEYOND_CHANCE = 2, 10


@dataclass(frozen=True)
class Tails:
    """The lowest and the highest targets, ascending, and how many of all are not zero."""

    size: int
    targets: NDArray[np.float64]
    n_nonzero: int

    @classmethod
    def of(cls, size: int, targets: NDArray[np.float64], n_nonzero: int) -> "Tails":
        targets = np.sort(targets)
        if len(targets) > 2 * size:
            targets = np.concatenate([targets[:size], targets[-size:]])
        return cls(size, targets, n_nonzero)

    def __add__(self, other: "Tails") -> "Tails":
        targets = np.concatenate([self.targets, other.targets])
        return Tails.of(self.size, targets, self.n_nonzero + other.n_nonzero)


class Excess(NamedTuple):
    """For each node, sums over its rows whose targets were capped."""

    amount: NDArray[np.float64]  # weight times (true target less capped target)
    loss: NDArray[np.float64]  # what the excess adds to the squared error about the root's mean
    shift: NDArray[np.float64]  # what to add to the node's answer


def target_limits(rows: Rows) -> Limits:
    tails = rows.add_up(partial(_tails, 2 * _tail_size(len(rows), WIDE_TAIL_SHARE) + 1))
    # Where most targets are zero, as claims are, the others are no outliers for being so few.
    if tails.n_nonzero < FEWEST_ROWS_FOR_FOLDS:
        return NO_LIMITS
    # A stand-in such as 99999 may fill the whole tail, so such values are set aside first.
    wide = _fences(tails.targets, _tail_size(tails.n_nonzero, WIDE_TAIL_SHARE), WILD_FENCE)
    tame = tails.targets[(tails.targets >= wide[0]) & (tails.targets <= wide[1])]
    tame = tame if wide[0] < wide[1] else tails.targets
    limits = _fences(tame, _tail_size(tails.n_nonzero, TAIL_SHARE), FENCE)
    is_passed = tails.targets[0] < limits[0] or tails.targets[-1] > limits[1]
    return limits if limits[0] < limits[1] and is_passed else NO_LIMITS


def capped(limits: Limits, table: Table) -> Table:
    return replace(table, targets=table.targets.clip(*limits))


def excess_by_node(model: Model, rows: Rows, limits: Limits, count_all: bool) -> Excess:
    """`model` was grown on the capped targets of these rows."""
    nodes = model.nodes
    sums = subtree_sums(nodes.parent, rows.add_up(_excess, model, limits))
    n_rows, amount, plausible, loss = sums.T
    by_chance = n_rows[0] * nodes.n_rows / nodes.n_rows[0]
    needed = np.maximum(ROWS_TO_BEAR_OUT, by_chance + BEYOND_CHANCE * np.sqrt(by_chance))
    # The tree seeks out capped rows that happen to lie together, and a large table has some. So
    # they must also fill the node or one above it, or be too many for chance in all the tree's
    # tries. By Chernoff's bound, the chance of that many is at most exp(-surprise).
    n_tries = nodes.n_rows[0] * len(model.schema.features) * max(n_rows[0], 1)
    surprise = n_rows * np.log(n_rows.clip(1) / by_chance.clip(1e-12)) - n_rows + by_chance
    is_clear = (n_rows >= needed) & ((n_rows >= nodes.n_rows) | (surprise >= log(n_tries)))
    borne_out = is_clear | ((n_rows >= needed) & ~reachable(nodes.parent, is_clear)) | count_all
    return Excess(amount, loss, np.where(borne_out, amount, plausible) / nodes.weight)


def with_true_counts(nodes: Nodes, excess: Excess) -> Nodes:
    assert nodes.estimate is not None
    assert nodes.loss is not None
    shift, offset = excess.amount / nodes.weight, nodes.estimate - nodes.estimate[0]
    loss = nodes.loss + excess.loss - excess.amount * (2 * offset + shift)
    # Where a node's targets are all equal, large terms cancel and leave only their rounding.
    loss[loss <= 1e-13 * np.abs(excess.loss)] = 0
    return replace(nodes, estimate=nodes.estimate + shift, loss=loss)


def _tail_size(n_rows: int, share: float) -> int:
    return min(max(int(share * n_rows), FEWEST_IN_TAIL), MOST_IN_TAIL)


def _fences(ascending: NDArray[np.float64], n_tail: int, distance: float) -> Limits:
    """So many ranges beyond the range that leaves out `n_tail` targets at each end."""
    low, high = ascending[[n_tail, -1 - n_tail]].tolist()
    return low - distance * (high - low), high + distance * (high - low)


def _tails(size: int, part: Part) -> Tails:
    return Tails.of(size, part.targets, int(np.count_nonzero(part.targets)))


def _excess(part: Part, model: Model, limits: Limits) -> NDArray[np.float64]:
    beyond = (part.targets < limits[0]) | (part.targets > limits[1])
    found = Arrivals.of(Part(part.table, part.sample.where(beyond)), model)
    assert model.nodes.estimate is not None
    center = model.nodes.estimate[0]
    true, limited = found.targets - center, found.targets.clip(*limits) - center
    excess = true - limited
    is_plausible = np.abs(excess) <= PLAUSIBLE_EXCESS * (limits[1] - limits[0])
    amounts = excess, excess * is_plausible, true**2 - limited**2
    terms = found.shares, *(found.weights * amount for amount in amounts)
    return np.array([np.bincount(found.ends, term, len(model.nodes)) for term in terms], float).T
