"""Finds the cut of one node under which the best greedy tree grows.

1. The candidates are each feature's best cut, and its best within each of a few parts of its range.
2. A rollout on a small sample scores each.
3. The best few, and finer cuts of their features, are scored on a larger sample.
4. The winners are polished in turn with rollouts, until that gains nothing.

How much is tried depends on the table and the effort alone, so any number of threads agree.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import ceil, inf, sqrt

import numpy as np
from numpy.typing import NDArray

from fasttree.grow.grower import Grower
from fasttree.grow.lookahead._rollouts import Rollouts
from fasttree.grow.lookahead.branch import Branch
from fasttree.grow.lookahead.cut import Cut
from fasttree.grow.lookahead.polish import polished
from fasttree.threads import Mapper

# All of these hold at an effort of 1.
PARTS = 3  # of each feature's range
FREE_CELLS = 150_000  # A small node gets more parts, until its rollouts start from this many cells.
CANDIDATES = 24  # by their gain, besides one of each feature
FINALISTS = 8
FINER_FEATURES, FINER_PARTS = 2, 8
POLISH_ROUNDS = 3
MOST_FEATURES = 200
SAMPLE_ROWS = 12_000  # at the root; a node with a quarter of the weight gets half as many
SMALL_ROWS, SMALL_SHARE = 300, 1 / 10  # The small sample has that many rows, or that share.
MOST_CATEGORIES = 12  # of which all subsets may be tried, at any effort
MOST_CELLS = 1 << 22  # in a sample at any effort, which keeps one rollout brief
THREADED_CELLS = 100_000  # Fewer are over before another thread has started.
CHANCE = 18  # On noise, a split of a rollout takes off the cost of up to about this many rows.
THIN = 8  # A sample of under one row in this many has to beat chance.
WINDOW_ROWS = 100  # of the sample, on either side of a threshold that all rows then place


class Scorer:
    """Scores cuts on one sample, and remembers the scores."""

    def __init__(self, branch: Branch, prices: NDArray[np.float64], search: "Search") -> None:
        """`prices` are for a unit of weight."""
        self.branch, self.prices, self.search = branch, prices * branch.weight, search
        self.scores: dict[Cut, float] = {}
        self.own = branch.rollouts()
        self._of_threads: dict[int, Rollouts] = {0: self.own}
        self.n_cells = len(branch.sample) * branch.table.cells.n_columns

    def ranked(self, cuts: Iterable[Cut]) -> list[Cut]:
        """Those that the rules allow, best first. Equals stay in their order."""
        cuts = list(dict.fromkeys(cuts))
        new = [cut for cut in cuts if cut not in self.scores]
        waiting = iter(new)

        def work(thread: int) -> None:
            try:
                for cut in waiting:
                    if thread not in self._of_threads:
                        self._of_threads[thread] = self.branch.rollouts()
                    self.scores[cut] = self._of_threads[thread].score(cut, self.prices)
            except BaseException:
                for _ in waiting:  # This leaves the other threads nothing to start.
                    pass
                raise

        n_threads = min(1 + len(new) * self.n_cells // THREADED_CELLS, len(new) // 2)
        self.search.mapper(work, range(max(1, min(n_threads, self.search.n_threads))))
        return sorted((cut for cut in cuts if self.scores[cut] < inf), key=self.scores.__getitem__)

    def is_chance(self, cut: Cut) -> bool:
        """Whether the cut's rollout gains no more than one on noise would."""
        gain, n_splits = -self.own.score(cut, np.zeros_like(self.prices)), len(self.prices) - 1
        return gain < CHANCE * n_splits * self.own.cost / len(self.branch.sample)


@dataclass(frozen=True, eq=False)
class Search:
    grower: Grower
    effort: float
    n_threads: int
    mapper: Mapper

    def best_cuts(
        self, branch: Branch, prices: NDArray[np.float64], share: float, n_cuts: int
    ) -> list[Cut]:
        """`prices[k - 1]` is added to the cost of a tree of k leaves, and there is one for each
        size that a rollout may reach. `share` is the node's part of the whole tree's weight.
        Gives up to `n_cuts` cuts of different features, best first; none if no tree is of use.
        """
        n_rows = max(4 * SMALL_ROWS, int(SAMPLE_ROWS * sqrt(self.effort * share)))
        features = self._features(branch.sampled(n_rows))
        n_rows = min(n_rows, max(MOST_CELLS // len(features), 100))
        rows = branch.sampled(n_rows).copied(features)
        final = Scorer(rows, prices / branch.weight, self)
        first, n_small = final, max(self._more(SMALL_ROWS), int(SMALL_SHARE * len(rows.sample)))
        if len(rows.sample) > 1.5 * n_small:
            first = Scorer(rows.sampled(n_small), prices / branch.weight, self)

        forced = [features.index(j) for j in branch.rules.split_first[:1]]
        finalists = self._finalists(first, final, forced or range(len(features)), n_cuts)
        if not finalists or (final.scores[finalists[0]] >= final.prices[0] and not forced):
            return []
        if len(branch.sample) > THIN * len(rows.sample) and final.is_chance(finalists[0]):
            return []  # The sample shows nothing that would be worth a pass over all the rows.
        grower = Grower(rows.table, rows.rules)
        leading = _best_of_each_feature(finalists)[: self._more(1, 0.5)]
        best = final.ranked([self._polish(cut, final, grower) for cut in leading])[:n_cuts]
        is_sample = len(rows.sample) < len(branch.sample)
        return [
            self._placed(cut, final, grower, branch, features)
            if is_sample and not cut.categories
            else cut._replace(feature=features[cut.feature])
            for cut in best
        ]

    def _more(self, count: int, power: float = 1) -> int:
        return ceil(count * self.effort**power)

    def _features(self, branch: Branch) -> list[int]:
        """Of very many features, those whose own best splits gain most."""
        n_features, most = branch.table.cells.n_columns, max(self._more(MOST_FEATURES), 20)
        if n_features <= most:
            return list(range(n_features))
        splits = self.grower.best_splits(branch.sample, replace(branch.rules, split_first=()))
        splits.sort(key=lambda split: -split.gain)
        return sorted(
            {*branch.rules.split_first, *(split.feature for split in splits[:most])} or {0}
        )

    def _finalists(
        self, first: Scorer, final: Scorer, features: Sequence[int], n_features: int
    ) -> list[Cut]:
        """Best first. They include the greedy choice, and at least `n_features` features."""
        free_parts = min(FREE_CELLS // (final.n_cells * len(features)), len(final.branch.sample))
        n_parts = self._more(max(PARTS, free_parts))
        by_feature = [_cuts(final, feature, n_parts) for feature in features]
        pairs = sorted((pair for cuts in by_feature for pair in cuts), key=lambda pair: -pair[0])
        by_gain = list(dict.fromkeys(cut for _, cut in pairs))
        # A feature that matters only together with another gains nothing by itself, so each has a
        # candidate whatever its gain. An off-centre cut uncovers more such patterns than a median.
        unearned = [cuts[:2][-1][1] for cuts in by_feature if cuts]
        n_by_gain = self._more(CANDIDATES + 2 * free_parts * len(features))
        ranked = first.ranked(by_gain[:n_by_gain] + unearned)
        leading = [
            cut.feature for cut in _best_of_each_feature(ranked)[: self._more(FINER_FEATURES)]
        ]
        n_parts = max(n_parts, self._more(FINER_PARTS))
        ranked = first.ranked(
            ranked + [cut for j in leading for _, cut in _cuts(final, j, n_parts)]
        )
        varied = _best_of_each_feature(ranked)[:n_features]
        return final.ranked(by_gain[:1] + ranked[: self._more(FINALISTS)] + varied)

    def _polish(self, cut: Cut, scorer: Scorer, grower: Grower) -> Cut:
        rows = scorer.branch
        for _ in range(self._more(POLISH_ROUNDS, 0.5)):
            nodes = rows.grow(grower, scorer.own.split(cut, cut.feature), len(scorer.prices), 1)
            moved = polished(cut, nodes, rows.table, rows.sample, rows.rules.criterion)
            if scorer.ranked([cut, moved])[0] == cut:
                break
            cut = moved
        return cut

    def _placed(
        self, cut: Cut, scorer: Scorer, grower: Grower, branch: Branch, features: list[int]
    ) -> Cut:
        """Polishes a threshold that a sample gave, on all of the node's rows that lie near it."""
        rows, feature = scorer.branch, features[cut.feature]
        values = np.sort(rows.table.cells.column(cut.feature))
        values = values[~np.isnan(values)]
        at = values.searchsorted(cut.threshold, "right")
        if at < len(values):
            low, high = values[np.clip([at - WINDOW_ROWS, at + WINDOW_ROWS], 0, len(values) - 1)]
            column = branch.table.cells.column(feature, branch.sample.rows)
            near = replace(branch, sample=branch.sample.where((low <= column) & (column <= high)))
            near = near.copied(features)
            nodes = rows.grow(grower, scorer.own.split(cut, cut.feature), len(scorer.prices), 1)
            cut = polished(cut, nodes, near.table, near.sample, rows.rules.criterion)
        return cut._replace(feature=feature)


def _best_of_each_feature(ranked: list[Cut]) -> list[Cut]:
    best: dict[int, Cut] = {}
    for cut in ranked:
        best.setdefault(cut.feature, cut)
    return list(best.values())


def _cuts(scorer: Scorer, feature: int, n_parts: int) -> list[tuple[float, Cut]]:
    """One feature's candidates with their gains. Those of a categorical feature are its best
    subset, and then all subsets if they are few, or else its commonest categories one by one.
    """
    found = scorer.own.best_cuts(feature, n_parts)
    if not (found and found[0][1].categories):
        return found
    gain, column = found[0][0], scorer.branch.table.cells.column(feature)
    codes, counts = np.unique(column[~np.isnan(column)].astype(int), return_counts=True)
    sides = [False, True] if counts.sum() < len(column) else [False]
    takes_subsets = scorer.branch.rules.categorical_split == "subset"
    if takes_subsets and len(codes) <= min(1 + n_parts.bit_length(), MOST_CATEGORIES):
        first, *others = codes.tolist()
        subsets = [
            (first, *some) for size in range(len(codes)) for some in combinations(others, size)
        ]
    else:
        subsets = [(code,) for code in codes[np.argsort(-counts, kind="stable")[:n_parts]].tolist()]
    return found + [(gain / 2, Cut(feature, 0.0, side, some)) for some in subsets for side in sides]
