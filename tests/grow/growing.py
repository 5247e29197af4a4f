"""Ways to grow a tree that the tests in this folder share."""

from fasttree.grow.cutoffs import Cutoffs
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from tests.support.encoding import engine_input
from tests.support.trees import nested

# Cutoffs under which a table of a hundred rows takes each of the engine's paths.
PATHS = {
    "sorted lists": Cutoffs(presorted_rows=10**9),
    "bins": Cutoffs(presorted_rows=2),
    "few bins": Cutoffs(presorted_rows=12, n_bins=8),
    "row shards": Cutoffs(presorted_rows=6, shard_rows=16, n_bins=16),
}


def grown_nodes(X, y, weights, rules, cutoffs=None, n_threads=1):
    table, sample = engine_input(X, y, weights)
    grower = Grower(table, Rules(**rules), n_threads, cutoffs=cutoffs or Cutoffs())
    return grower.grow(sample), table.schema


def grown(X, y, weights, rules, cutoffs=None, n_threads=1):
    """The engine's tree, as nested nodes."""
    return nested(*grown_nodes(X, y, weights, rules, cutoffs, n_threads))
