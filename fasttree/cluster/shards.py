"""The `Shards` of `grow/building/levels.py`, as the partitions of a table on a cluster.

Histograms are added up on the workers, and the rows that a search requests go from worker to
worker. The driver gets only a histogram for each node, and the best splits.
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

from fasttree.cluster.budget import MemoryBudget
from fasttree.cluster.shuffle import Shuffle
from fasttree.cluster.table import DistributedSample, DistributedTable
from fasttree.encode.table import Sample, Table
from fasttree.grow.binning._bins import BinMapper
from fasttree.grow.binning._data import TrainingData
from fasttree.grow.binning.features import (
    SAMPLE_ROWS,
    encode_bins,
    fit_bin_mapper,
    spaced_rows,
)
from fasttree.grow.building._sharded import ShardedNode, fetch_shard
from fasttree.grow.building.levels import ChildStats, OpenNode, Searches, Visit, add_up
from fasttree.grow.cutoffs import Cutoffs
from fasttree.grow.rules import Rules
from fasttree.grow.splitting._splitter import Splitter
from fasttree.model._cells import Cells
from fasttree.model.schema import Schema

# A partition's rows of each node, and its statistics from the last visit.
State = tuple[dict[int, Sample], dict[int, ChildStats]]
Answers = dict[int, dict[int, ChildStats]]  # by partition, then by node
Batch = tuple[OpenNode, bytes]  # a node, and some of the bins whose rows its search requests

LEAST_JOB_ROWS = 1 << 17  # A job is the batches that one task searches.


@dataclass(frozen=True, eq=False)
class DistributedBins:
    """The same bins for every partition, and each partition's codes."""

    bins: BinMapper
    shared_bins: Future
    codes: list[Future]

    @classmethod
    def of(cls, table: DistributedTable, sample: DistributedSample) -> "DistributedBins":
        workers = table.workers
        shares = [-(-SAMPLE_ROWS * size // len(sample)) for size in sample.sizes]
        samples = workers.each(_bin_sample, table.tables, sample.samples, shares)
        fitted = workers.once(_fit_bins, samples, table.shared_schema)
        codes = workers.each(_encode, table.tables, repeat(fitted))
        ranges = workers.fold(_widest, workers.item(1, codes))
        shared = workers.once(_with_ranges, fitted, ranges)
        return cls(workers.fetch(shared), shared, codes)


def _bin_sample(table: Table, sample: Sample, n_rows: int) -> NDArray[np.float64]:
    rows = sample.rows[spaced_rows(len(sample), n_rows)]
    return np.array([table.cells.column(j, rows) for j in range(table.cells.n_columns)])


def _fit_bins(samples: list[NDArray[np.float64]], schema: Schema) -> BinMapper:
    matrix = np.concatenate(samples, axis=1).T
    cells = Cells(matrix, schema.features, len(matrix))
    return fit_bin_mapper(cells, Cutoffs().bins_for(schema), 1)


def _encode(table: Table, bins: BinMapper) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    codes, ranges = encode_bins(table.cells, bins, 1)
    return codes, _widest(ranges)


def _widest(ranges: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.stack([np.min(ranges, axis=0)[:, 0], np.max(ranges, axis=0)[:, 1]], axis=1)


def _with_ranges(bins: BinMapper, ranges: NDArray[np.float64]) -> BinMapper:
    return bins.with_ranges([ranges])


def node_samples(state: State | Sample) -> dict[int, Sample]:
    """Before the first visit, a partition has just the root's rows."""
    return {0: state} if isinstance(state, Sample) else state[0]


class DistributedShards:
    """Nodes to be grown on one worker are listed in `handed`, and their rows stay in `states`."""

    hands_over_histograms = False  # A node gets bins of its own where it is grown.

    def __init__(
        self,
        table: DistributedTable,
        sample: DistributedSample,
        binned: DistributedBins,
        rules: Rules,
        budget: MemoryBudget,
        on_visit: Callable[[], None],
    ) -> None:
        self.handed: list[OpenNode] = []
        self.states: list[Future] = sample.samples
        self._table, self._binned, self._rules = table, binned, rules
        self._n_rows, self._weight = len(sample), sample.weight
        self._budget, self._on_visit = budget, on_visit
        self._closed: list[int] = []

    def visit(self, visits: Mapping[int, Visit]) -> dict[int, ChildStats]:
        if not visits:
            return {}
        workers, closed, self._closed = self._table.workers, self._closed, []
        step = partial(_visit, self._rules.criterion, visits, closed)
        self.states = workers.map_groups(step, *self._partitions())
        answers = workers.fetch(workers.fold(_merge_answers, workers.each(_answers, self.states)))
        self._on_visit()
        return {node: add_up(stats[node] for stats in answers.values()) for node in visits}

    def refine(self, searches: Searches) -> None:
        workers = self._table.workers
        wanted = [(node, search.requested_bins()) for node, search in searches]
        n_fetched = sum(n_rows for _, bins in wanted for _, n_rows in bins)
        shared = max(LEAST_JOB_ROWS, -(-n_fetched // workers.n_threads))
        job_rows = min(self._budget.fetched_rows, shared)
        jobs = list(_jobs(wanted, job_rows))
        # On noise every bin is requested. Running the jobs in waves keeps the rows that are held
        # at one time to about the size of the table.
        wave = max(workers.n_threads, 4 * self._n_rows // job_rows)
        by_node = {node.node_id: search for node, search in searches}
        for start in range(0, len(jobs), wave):
            some = jobs[start : start + wave]
            for job, found in zip(some, workers.fetch_all(self._sweep(some)), strict=True):
                for (node, _), splits in zip(job, found, strict=True):
                    by_node[node.node_id].adopt(splits)

    def hands_over_early(self, node: OpenNode, search: ShardedNode) -> bool:
        """If the search requests a cell for each row, and would do so at every level, it is
        cheaper to move the node's rows to one worker now.
        """
        if node.n_rows <= self._budget.fallback_rows and search.presorting_is_quicker():
            return True
        share = self._n_rows // (2 * self._table.workers.n_threads)
        return node.n_rows <= min(self._budget.grown_rows, share, search.n_requested_cells())

    def hand_over(self, node: OpenNode) -> None:
        self.handed.append(OpenNode(node.context, node.summary))

    def close(self, node: OpenNode) -> None:
        self._closed.append(node.node_id)

    def _partitions(self) -> tuple[Any, ...]:
        """The partitions' sizes, and then their tables, bins, codes and states."""
        table, binned = self._table, self._binned
        bins = [binned.shared_bins] * len(table.tables)
        return table.sizes, table.tables, bins, binned.codes, self.states

    def _sweep(self, jobs: list[list[Batch]]) -> list[Future]:
        """Fetches the rows in each job's bins to one task, which finds the best splits in them."""
        requests = [[(node.node_id, batch) for node, batch in job] for job in jobs]
        fetch = partial(_fetch, self._rules.criterion, requests)
        fetched = Shuffle(self._table.workers, fetch, len(jobs), *self._partitions())
        searches = [partial(_refine, self._rules, self._weight, job) for job in jobs]
        return list(fetched.receive(searches, self._table.shared_schema, self._binned.shared_bins))


def _jobs(
    wanted: Sequence[tuple[OpenNode, list[tuple[bytes, int]]]], job_rows: int
) -> Iterator[list[Batch]]:
    """Divides the requested bins into jobs. A job is closed once it has `job_rows` rows."""
    job: list[Batch] = []
    filled = 0
    for node, bins in wanted:
        batch = []
        for bin, n_rows in bins:
            batch.append(bin)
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
    bins: BinMapper,
    codes: tuple[NDArray[np.uint8], Any],
    state: State | Sample,
) -> State:
    data = TrainingData(table, criterion, bins, codes[0])
    samples, stats = dict(node_samples(state)), {}
    for node in closed:
        del samples[node]
    for node, visit in visits.items():
        children, stats[node] = visit(data, samples.pop(node))
        samples.update(zip(visit.children, children, strict=True))
    return samples, stats


def _answers(states: Mapping[int, State]) -> Answers:
    return _merge_answers([{partition: stats for partition, (_, stats) in states.items()}])


def _merge_answers(parts: list[Answers]) -> Answers:
    """Merges the results of several partitions. Their histograms are added up and stored as the
    first partition's. Their summaries, which the model keeps, stay apart to be added in order
    later, so that they do not depend on which worker held what.
    """
    given = dict(sorted((item for part in parts for item in part.items()), key=itemgetter(0)))
    merged = {
        partition: {node: replace(each, histogram=None) for node, each in stats.items()}
        for partition, stats in given.items()
    }
    for node, first in merged[min(merged)].items():
        first.histogram = add_up(stats[node] for stats in given.values()).histogram
    return merged


def _fetch(
    criterion: str,
    requests: Sequence[Sequence[tuple[int, bytes]]],
    table: Table,
    bins: BinMapper,
    codes: tuple[NDArray[np.uint8], Any],
    state: State,
) -> list[list[NDArray[np.int64]]]:
    """For each job, this partition's rows in each of the job's batches."""
    data = TrainingData(table, criterion, bins, codes[0])
    return [[fetch_shard(data, state[0][node], batch) for node, batch in job] for job in requests]


def _refine(
    rules: Rules,
    root_weight: float,
    job: Sequence[Batch],
    fetched: list[list[NDArray[np.int64]]],
    schema: Schema,
    bins: BinMapper,
) -> list[bytes]:
    found = []
    for (node, batch), parts in zip(job, zip(*fetched, strict=True), strict=True):
        assert node.histogram is not None
        assert node.basis is not None
        search = ShardedNode(Splitter(rules, schema, root_weight), bins, None)
        # The arrays are copied because Dask does not align a task's constants.
        search.open(node.context, node.summary.copy())
        search.scan_histogram(node.histogram.copy(), node.basis)
        found.append(search.refine_bins(batch, [np.require(p, None, "A") for p in parts]))
    return found
