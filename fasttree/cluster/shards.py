"""The `Shards` of `grow/driving/levels.py`, as the partitions of a table on a cluster.

Histograms are added up on the workers, and the rows that a search picks go from worker to
worker. The driver gets a histogram for each node, and the best cuts.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from fasttree.cluster.room import Room
from fasttree.cluster.table import SpreadSample, SpreadTable
from fasttree.encode.table import Sample, Table
from fasttree.grow.blocks._block import Block
from fasttree.grow.blocks._buckets import Buckets
from fasttree.grow.blocks.bucketing import (
    SAMPLE_ROWS,
    Cutoffs,
    encode_buckets,
    plan_buckets,
    spaced_rows,
)
from fasttree.grow.driving._large import LargeNode, pick_shard
from fasttree.grow.driving.levels import Open, Searches, Sums, Visit, add_up
from fasttree.grow.rules import Rules
from fasttree.grow.search._search import Search
from fasttree.model._cells import Cells
from fasttree.model.schema import Schema

# A partition's rows of each node, and its sums from the last visit.
State = tuple[dict[int, Sample], dict[int, Sums]]
Answers = dict[int, dict[int, Sums]]  # by partition, then by node
Batch = tuple[Open, bytes]  # some of a node's wanted buckets

LEAST_JOB_ROWS = 1 << 17


@dataclass(frozen=True, eq=False)
class Bucketed:
    """The same buckets for every partition, and each partition's codes."""

    buckets: Buckets
    shared_buckets: Future
    codes: list[Future]

    @classmethod
    def of(cls, table: SpreadTable, sample: SpreadSample) -> "Bucketed":
        workers = table.workers
        shares = [-(-SAMPLE_ROWS * size // len(sample)) for size in sample.sizes]
        glimpses = workers.each(_glimpse, table.tables, sample.samples, shares)
        planned = workers.once(_plan, glimpses, table.shared_schema)
        codes = workers.each(_bucket, table.tables, repeat(planned))
        spans = workers.fold(_widest, workers.item(1, codes))
        shared = workers.once(_knowing, planned, spans)
        return cls(workers.fetch(shared), shared, codes)


def _glimpse(table: Table, sample: Sample, n_rows: int) -> NDArray[np.float64]:
    rows = sample.rows[spaced_rows(len(sample), n_rows)]
    return np.array([table.cells.column(j, rows) for j in range(table.cells.n_columns)])


def _plan(glimpses: list[NDArray[np.float64]], schema: Schema) -> Buckets:
    matrix = np.concatenate(glimpses, axis=1).T
    cells = Cells(matrix, schema.features, len(matrix))
    return plan_buckets(cells, Cutoffs().buckets_for(schema), 1)


def _bucket(table: Table, buckets: Buckets) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    codes, spans = encode_buckets(table.cells, buckets, 1)
    return codes, _widest(spans)


def _widest(spans: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.stack([np.min(spans, axis=0)[:, 0], np.max(spans, axis=0)[:, 1]], axis=1)


def _knowing(buckets: Buckets, spans: NDArray[np.float64]) -> Buckets:
    return buckets.knowing([spans])


def node_samples(state: State | Sample) -> dict[int, Sample]:
    """Before the first visit, a partition has just the root's rows."""
    return {0: state} if isinstance(state, Sample) else state[0]


class SpreadShards:
    """Nodes that are handed over gather in `handed`; their rows stay in `states`."""

    hands_over_histograms = False  # A node gets buckets of its own where it is grown.

    def __init__(
        self,
        table: SpreadTable,
        sample: SpreadSample,
        bucketed: Bucketed,
        rules: Rules,
        room: Room,
        on_visit: Callable[[], None],
    ) -> None:
        self.handed: list[Open] = []
        self.states: list[Future] = sample.samples
        self._table, self._bucketed, self._rules = table, bucketed, rules
        self._n_rows, self._weight = len(sample), sample.weight
        self._room, self._on_visit = room, on_visit
        self._closed: list[int] = []

    def visit(self, visits: Mapping[int, Visit]) -> dict[int, Sums]:
        if not visits:
            return {}
        workers, closed, self._closed = self._table.workers, self._closed, []
        step = partial(_visit, self._rules.criterion, visits, closed)
        (self.states,) = workers.deal([step], *self._partitions(), for_kernels=True)
        answers = workers.fetch(workers.fold(_pool, workers.each(_answers, self.states)))
        self._on_visit()
        return {node: add_up(sums[node] for sums in answers.values()) for node in visits}

    def refine(self, searches: Searches) -> None:
        workers = self._table.workers
        wanted = [(node, search.wanted_buckets()) for node, search in searches]
        n_picks = sum(n_rows for _, buckets in wanted for _, n_rows in buckets)
        shared = max(LEAST_JOB_ROWS, -(-n_picks // workers.n_threads))
        job_rows = min(self._room.picked_rows, shared)
        jobs = list(_jobs(wanted, job_rows))
        # On noise every bucket is wanted. Waves keep the picked rows to about the table's size.
        wave = max(workers.n_threads, 4 * self._n_rows // job_rows)
        by_node = {node.index: search for node, search in searches}
        for start in range(0, len(jobs), wave):
            some = jobs[start : start + wave]
            for job, found in zip(some, workers.fetch_all(self._sweep(some)), strict=True):
                for (node, _), cuts in zip(job, found, strict=True):
                    by_node[node.index].adopt(cuts)

    def hands_over_early(self, node: Open, search: LargeNode) -> bool:
        """Moving a cell of each row, at every level, costs more than moving the rows once."""
        if node.n_rows <= self._room.listed_rows and search.lists_are_quicker():
            return True
        share = self._n_rows // (2 * self._table.workers.n_threads)
        return node.n_rows <= min(self._room.grown_rows, share, search.n_wanted_cells())

    def hand_over(self, node: Open) -> None:
        self.handed.append(Open(node.place, node.summary))

    def close(self, node: Open) -> None:
        self._closed.append(node.index)

    def _partitions(self) -> tuple[Any, ...]:
        """Their sizes, and what a task needs of each."""
        table, bucketed = self._table, self._bucketed
        buckets = [bucketed.shared_buckets] * len(table.tables)
        return table.sizes, table.tables, buckets, bucketed.codes, self.states

    def _sweep(self, jobs: list[list[Batch]]) -> list[Future]:
        workers, criterion = self._table.workers, self._rules.criterion
        picked = workers.deal(
            [partial(_pick, criterion, [(n.index, batch) for n, batch in job]) for job in jobs],
            *self._partitions(),
        )
        return workers.spread(
            [partial(_refine, self._rules, self._weight, job) for job in jobs],
            picked,
            repeat(self._table.shared_schema),
            repeat(self._bucketed.shared_buckets),
        )


def _jobs(
    wanted: Sequence[tuple[Open, list[tuple[bytes, int]]]], job_rows: int
) -> Iterator[list[Batch]]:
    """The buckets, in jobs that end with the bucket that takes them to `job_rows`."""
    job: list[Batch] = []
    filled = 0
    for node, buckets in wanted:
        batch = []
        for bucket, n_rows in buckets:
            batch.append(bucket)
            filled += n_rows
            if filled >= job_rows:
                yield [*job, (node, b"".join(batch))]
                job, batch, filled = [], [], 0
        if batch:
            job.append((node, b"".join(batch)))
    if job:
        yield job


def _visit(
    criterion: str,
    visits: Mapping[int, Visit],
    closed: Sequence[int],
    table: Table,
    buckets: Buckets,
    codes: tuple[NDArray[np.uint8], Any],
    state: State | Sample,
) -> State:
    block = Block(table, criterion, buckets, codes[0])
    samples, sums = dict(node_samples(state)), {}
    for node in closed:
        del samples[node]
    for node, visit in visits.items():
        children, sums[node] = visit(block, samples.pop(node))
        samples.update(zip(visit.children, children, strict=True))
    return samples, sums


def _answers(states: Mapping[int, State]) -> Answers:
    return _pool([{partition: sums for partition, (_, sums) in states.items()}])


def _pool(parts: list[Answers]) -> Answers:
    """Adds the histograms up, as the first partition's. The summaries, which the model keeps,
    stay apart to be added in order, so that they do not depend on which worker held what.
    """
    given = dict(sorted((item for part in parts for item in part.items()), key=itemgetter(0)))
    pooled = {
        partition: {node: replace(each, histogram=None) for node, each in sums.items()}
        for partition, sums in given.items()
    }
    for node, first in pooled[min(pooled)].items():
        first.histogram = add_up(sums[node] for sums in given.values()).histogram
    return pooled


def _pick(
    criterion: str,
    batches: Sequence[tuple[int, bytes]],
    table: Table,
    buckets: Buckets,
    codes: tuple[NDArray[np.uint8], Any],
    state: State,
) -> list[NDArray[np.int64]]:
    block = Block(table, criterion, buckets, codes[0])
    return [pick_shard(block, state[0][n], batch) for n, batch in batches]


def _refine(
    rules: Rules,
    root_weight: float,
    job: Sequence[Batch],
    picked: list[list[NDArray[np.int64]]],
    schema: Schema,
    buckets: Buckets,
) -> list[bytes]:
    found = []
    for (node, batch), parts in zip(job, zip(*picked, strict=True), strict=True):
        assert node.histogram is not None
        assert node.basis is not None
        search = LargeNode(Search(rules, schema, root_weight), buckets, None)
        search.open(node.place, node.summary.copy())  # Copies, as Dask does not align constants.
        search.survey(node.histogram.copy(), node.basis)
        found.append(search.refine_buckets(batch, [np.require(p, None, "A") for p in parts]))
    return found
