"""Ways to grow a tree that the tests in this folder share."""

import pytest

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


def grown_by(path, *arguments, n_idle=0, **options):
    """As `grown`, and checks that the engine took this path; see `Builder.path_counts`."""
    builders, new_builder = [], Grower._builder

    def recorded(grower, key, splitter, signals):
        signals.n_idle = n_idle
        builders.append(new_builder(grower, key, splitter, signals))
        return builders[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grower, "_builder", recorded)
        tree = grown(*arguments, **options)
    assert sum(builder.path_counts()[path] for builder in builders) > 0
    return tree
