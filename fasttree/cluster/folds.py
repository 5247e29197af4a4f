"""Deals the rows on a cluster to the same folds as in memory.

A row's fold follows from its rank in a shuffled order of the whole table. So the keys of that
order, 8 bytes a row, are sorted across the cluster, a range of them in each task.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from fasttree.cluster.room import Room
from fasttree.cluster.subtrees import joined_weights
from fasttree.cluster.table import SpreadSample, SpreadTable, measures, spread_sample
from fasttree.encode.table import Sample, Table
from fasttree.grow.blocks.bucketing import spaced_rows
from fasttree.prune.folds import parted, ranks_of, shuffle_keys

Keys = tuple[NDArray[np.uint64], NDArray[np.float64] | None]  # with the weights that settle ties
Span = tuple[int, int]  # of keys, with both ends

GLIMPSES_PER_SPAN = 256
LEAST_SPAN_ROWS = 1 << 18
KEY_BYTES = 8
LAST_KEY = 2**64 - 1


def dealer(table: SpreadTable, sample: SpreadSample, seed: int) -> Callable[..., Any]:
    workers, ranks = table.workers, shuffled_ranks(table, sample, seed)

    def deal(is_held: Callable[..., Any]) -> tuple[SpreadSample, ...]:
        sides = [workers.each(partial(_side, is_held, k), sample.samples, ranks) for k in (0, 1)]
        found = [workers.each(measures, samples) for samples in sides]
        return tuple(map(spread_sample, sides, map(workers.fetch_all, found)))

    return deal


def _side(is_held: Callable[..., Any], side: int, sample: Sample, ranks: Any) -> Sample:
    return parted(sample, is_held(ranks))[side]


def shuffled_ranks(table: SpreadTable, sample: SpreadSample, seed: int) -> list[Future]:
    workers, n_rows = table.workers, len(sample)
    keys = workers.each(partial(_keys, seed), table.tables, sample.samples)
    n_spans = max(
        -(-n_rows // Room.for_table(table).ranked_rows),
        min(workers.n_threads, n_rows // LEAST_SPAN_ROWS),
    )
    shares = [-(-GLIMPSES_PER_SPAN * n_spans * size // n_rows) for size in sample.sizes]
    seen = np.sort(np.concatenate(workers.fetch_all(workers.each(_some_keys, keys, shares))))
    starts = sorted({0, *seen[np.arange(1, n_spans) * len(seen) // n_spans].tolist()})
    spans = [(start, end - 1) for start, end in pairwise([*starts, LAST_KEY + 1])]
    sizes = [KEY_BYTES * size for size in sample.sizes]
    within = workers.deal([partial(_keys_within, span) for span in spans], sizes, keys)
    ranked = workers.spread([_rank] * len(spans), within)
    counts = workers.fetch_all(workers.each(_n_ranked, ranked))
    takers = [itemgetter(k) for k in range(len(keys))]
    returned = workers.deal(takers, [KEY_BYTES * count for count in counts], ranked)
    offsets = [0, *accumulate(counts)]
    return workers.each(partial(_assemble, spans, offsets), keys, returned)


def _keys(seed: int, table: Table, sample: Sample) -> Keys:
    return shuffle_keys(table, sample, seed), sample.weights


def _some_keys(keys: Keys, n: int) -> NDArray[np.uint64]:
    return keys[0][spaced_rows(len(keys[0]), n)]


def _is_within(span: Span, keys: Keys) -> NDArray[np.bool_]:
    return (keys[0] >= span[0]) & (keys[0] <= span[1])


def _keys_within(span: Span, keys: Keys) -> Keys:
    chosen = _is_within(span, keys)
    return keys[0][chosen], None if keys[1] is None else keys[1][chosen]


def _rank(parts: list[Keys]) -> list[NDArray[np.intp]]:
    keys, weights = zip(*parts, strict=True)
    sizes = list(map(len, keys))
    ranks = ranks_of(np.concatenate(keys), joined_weights(weights, sizes))
    return np.split(ranks, np.cumsum(sizes[:-1], dtype=np.intp))


def _n_ranked(ranks: list[NDArray[np.intp]]) -> int:
    return sum(map(len, ranks))


def _assemble(
    spans: Sequence[Span], offsets: Sequence[int], keys: Keys, pieces: list[NDArray[np.intp]]
) -> NDArray[np.intp]:
    ranks = np.empty(len(keys[0]), np.intp)
    for span, offset, piece in zip(spans, offsets, pieces, strict=False):
        ranks[_is_within(span, keys)] = piece + offset
    return ranks
