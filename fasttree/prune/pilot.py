"""Learns from a small pilot tree how far the default's trees of a large table need to grow.

Pruning asks each split for a gain that is set mostly by the noise in the targets, and hardly by
the number of rows. So a small part of the rows can tell what it will be, and the real trees can
give up branches that fall short of it. That would lose an interaction, whose first split gains
nothing. The pilot is grown to the end, so it shows whether the table has one.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, log, log2

import numpy as np
from numpy.typing import NDArray

from fasttree.grow.rules import Rules
from fasttree.model._shape import reachable
from fasttree.model.fitted import Model
from fasttree.prune._passes import subtree_sums
from fasttree.prune.default import (
    LARGE_TABLE_ROWS,
    Candidates,
    Trial,
)
from fasttree.prune.folds import Fold
from fasttree.prune.measures import Scoring
from fasttree.prune.outliers import Limits
from fasttree.prune.record import sizes_to_list
from fasttree.prune.risk import split_gains
from fasttree.prune.rows import Part, Rows
from fasttree.prune.shuffle import positions

LEAST_PILOT_ROWS, PILOT_SHARE = 20_000, 1 / 16
LEAST_SMOOTHING = 1.0  # With none, a leaf that lacks a class would have an endless log loss.
# The most that is asked of a split, in multiples of what chance can gain. Where the pilot finds no
# signal, real trees keep only clear splits.
WITH_SIGNAL, WITHOUT_SIGNAL = 0.8, 1.5
MARGIN = 0.7  # The real tree's alpha may well be this much lower than the pilot's.
# A split counts as poor if it gains less than this many times what pruning asks.
POOR_GAIN = 1.5
# What pays only below poor splits is hidden from a tree that stops early. That matters if it is
# more than this many times what pruning asks of a split, and more than this share of the root's
# cost.
LEAST_HIDDEN_GAINS, LEAST_HIDDEN_SHARE = 10, 0.005


def stopping_early(
    rules: Rules, rows: Rows, fold: Fold, grow: Callable[[Rows], Model], limits: Limits
) -> Rules:
    """The rules, with a stop for branches that would be pruned, where that is safe and pays."""
    is_limited = rules.max_depth is not None or rules.max_leaf_nodes is not None
    if is_limited or len(rows) < LARGE_TABLE_ROWS:  # A pilot would cost about as much as it saves.
        return rules
    n_pilot = max(LEAST_PILOT_ROWS, PILOT_SHARE * len(rows))
    train, test = fold()
    train, test = thinned(n_pilot, train), thinned(LEAST_PILOT_ROWS, test)
    if min(len(train), len(test)) < LEAST_PILOT_ROWS / 4:
        return rules
    pilot = Trial.of(grow(train), train, limits, LEAST_SMOOTHING)
    alpha, chance = _best_alpha(pilot, test, limits), _chance_gain(pilot.model)
    if alpha < inf:
        # A pilot cannot confirm faint effects, so it may prune harder than the real tree will.
        gain = min(MARGIN * alpha * float(pilot.model.nodes.weight[0]), WITH_SIGNAL * chance)
        stopping = replace(rules, break_even_gain=gain)
    else:
        # Where nothing was found below poor splits either, they are not worth following at all.
        gain = WITHOUT_SIGNAL * chance
        least = max(rules.min_impurity_decrease, gain / rows.weight)
        stopping = replace(rules, min_impurity_decrease=least)
    return rules if _hides_gain(pilot, gain) else stopping


def thinned(n_rows: float, rows: Rows) -> Rows:
    """At most about that many of the rows, with groups and copies kept whole."""
    return rows if len(rows) <= n_rows else rows.where(partial(_in_share, n_rows / len(rows)))


def _in_share(share: float, part: Part) -> NDArray[np.bool_]:
    # Multiplying by the golden ratio of 2^32 spreads ranks as evenly as it does hashes.
    return positions(part) * np.uint32(0x9E3779B9) <= np.uint32(share * 2**32)


def _best_alpha(pilot: Trial, test: Rows, limits: Limits) -> float:
    """The least alpha of the pilot's best tree without smoothing, which also bounds the size of a
    large table's tree. It is infinite if no tree clearly beats the single leaf.
    """
    alphas = pilot.sequence.cutoffs[sizes_to_list(pilot.sequence.n_leaves())]
    scoring = Scoring.for_model(pilot.model, test.is_weighted, with_loss=True, limits=limits)
    candidates = Candidates.of(scoring, alphas, LEAST_SMOOTHING, pilot.model.schema.is_regression)
    chosen = candidates.choose(test.add_up(candidates.score, pilot), se_rule=0).tree
    return float(alphas[chosen]) if chosen else inf


def _chance_gain(model: Model) -> float:
    """About the most that the root's best split would gain if the targets were noise.

    One split of noise gains a row's mean cost times a chi-squared variable, and the largest of k
    of those is near 2 ln k. A column's thresholds are worth some multiple of log n separate tries.
    Under entropy the factor is 1 / (2 ln 2) bits instead, however rare a class is.
    """
    n_rows = int(model.nodes.n_rows[0])
    n_tries = 8 * len(model.schema.features) * log2(n_rows)
    cost = model.nodes.weight[0] / (2 * log(2)) if model.criterion == "entropy" else model.costs[0]
    return 2 * log(n_tries) * float(cost) / n_rows


def _hides_gain(pilot: Trial, gain: float) -> bool:
    """Whether much of what the pilot's tree saves lies below splits that are poor themselves."""
    nodes, costs = pilot.model.nodes, pilot.model.costs
    gains, is_kept = split_gains(nodes, costs), pilot.sequence.levels * nodes.weight[0] > gain
    is_poor = is_kept & (gains < POOR_GAIN * gain)
    topmost = is_poor & reachable(nodes.parent, is_poor)
    surplus = np.where(is_kept, gains - gain, 0)
    below = subtree_sums(nodes.parent, surplus[:, None])[topmost]
    hidden = np.maximum(below - LEAST_HIDDEN_GAINS * gain, 0).sum()
    return bool(hidden > LEAST_HIDDEN_SHARE * costs[0])
