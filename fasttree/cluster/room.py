"""How many rows one task can take, for each kind of work."""

from dataclasses import dataclass

from fasttree.cluster.table import SpreadTable

ENGINE_ROW_BYTES = 40  # besides the codes: row numbers, weights and room to divide them
LISTED_CELL_BYTES = 14
PICKED_ROW_BYTES = 128  # as it arrives, joined, and sorted
RANKED_ROW_BYTES = 64


@dataclass(frozen=True)
class Room:
    grown_rows: int  # of subtrees
    listed_rows: int  # of a node that is held as sorted lists besides
    picked_rows: int  # of buckets that are sorted and swept
    ranked_rows: int  # on their way to folds

    @classmethod
    def for_table(cls, table: SpreadTable) -> "Room":
        n_features = len(table.schema.features)
        # The cells and the codes are each held twice while a subtree grows.
        grown = 2 * (table.row_bytes + n_features) + ENGINE_ROW_BYTES
        listed = grown + LISTED_CELL_BYTES * (n_features + 4)
        costs = grown, listed, PICKED_ROW_BYTES, RANKED_ROW_BYTES
        return cls(*(max(1, table.workers.task_bytes // cost) for cost in costs))
