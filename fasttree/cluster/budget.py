"""How many rows fit in one task's memory, for each kind of work."""

from dataclasses import dataclass

from fasttree.cluster.table import DistributedTable

ENGINE_ROW_BYTES = 40  # for a row's number and weight, and scratch memory to partition them
PRESORTED_CELL_BYTES = 14
FETCHED_ROW_BYTES = 128  # as it arrives, joined, and sorted
RANKED_ROW_BYTES = 64
WAVES = 3
MOST_THREADS_IN_WAVES = 8  # Each wave has a task for every pair of a thread and a worker.


@dataclass(frozen=True)
class MemoryBudget:
    grown_rows: int  # of the subtrees that one task grows
    fallback_rows: int  # of a node that is also presorted
    fetched_rows: int  # of the bins that one task sorts and sweeps
    ranked_rows: int  # of the rows that one task assigns to folds
    # If the nodes move to their workers in several waves, each wave reuses the memory of the last.
    # But each wave reads the whole table, so a table that may have spilled moves in one.
    n_waves: int

    @classmethod
    def for_table(cls, table: DistributedTable) -> "MemoryBudget":
        n_features = len(table.schema.features)
        # The cells and the codes are each held twice while a subtree grows.
        grown = 2 * (table.row_bytes + n_features) + ENGINE_ROW_BYTES
        presorted = grown + PRESORTED_CELL_BYTES * (n_features + 4)
        costs = grown, presorted, FETCHED_ROW_BYTES, RANKED_ROW_BYTES
        task_bytes, n_threads = table.workers.task_bytes, table.workers.n_threads
        fits = sum(table.sizes) <= task_bytes * n_threads
        n_waves = WAVES if fits and n_threads <= MOST_THREADS_IN_WAVES else 1
        grown, presorted, fetched, ranked = (max(1, task_bytes // cost) for cost in costs)
        return cls(grown, presorted, fetched, ranked, n_waves)
