"""`fasttree-cli benchmark`: the engine, the reference and scikit-learn on the user's own table."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.export.nested import to_dict
from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.model.schema import Kind
from fasttree.prune.rows import LocalRows, Part
from fasttree.reference.training import train_encoded
from fasttree.training import checked_arguments, prepared
from fasttree.training.encoded import Training
from fasttree.use.facts import count_leaves
from fasttree.use.predict import Predictor
from fasttree.use.wording import counted

Result = TypeVar("Result")

FIRST_REFERENCE_ROWS = 8
# The reference's rows double until a fit takes this long. The last takes about five times the
# one before.
ENOUGH_SECONDS = 1.0
REPEAT_SECONDS, MOST_REPEATS = 0.3, 5  # A quick fit is repeated, and its best time counts.
ROUNDING = 1e-12  # as a share of the largest target
FLOAT32_MAX = float(np.finfo(np.float32).max)


class Timing(NamedTuple):
    name: str
    n_rows: int
    seconds: float
    n_leaves: int

    def line(self, engine: "Timing | None" = None) -> str:
        ratio = "" if engine is None else f"{self.seconds / engine.seconds:>20,.1f}x"
        return f"{self.name:<14}{self.n_rows:>13,}{self.seconds:>11.4f}{self.n_leaves:>11,}{ratio}"


HEADER = f"{'':<14}{'rows':>13}{'seconds':>11}{'leaves':>11}{'time over fasttree':>21}"


def report_lines(data: Any, target: str, **keywords: Any) -> Iterator[str]:
    """The report, with each line given as soon as it is known. `keywords` are those of `train`."""
    with prepared(data, *checked_arguments(data, target, pruning="none", **keywords)) as training:
        part, settled = training.rows.in_memory(), training.settled
    depth = "full depth" if settled.max_depth is None else f"depth {settled.max_depth}"
    name = {"cart": "CART", "id3": "ID3", "c45": "C4.5"}[settled.algorithm]
    yield (
        f"Unpruned {name} to {depth}, on {counted(len(part.sample), 'row')} and "
        f"{counted(len(part.table.schema.features), 'feature')}. Reading the file is not timed."
    )
    yield f"\n{HEADER}"
    model, engine = time_engine(training, part)
    yield engine.line()
    peer, peer_verdict = time_scikit_learn(training, part, model)
    yield peer.line(engine)
    few, expected, plain = time_reference(training, part)
    if few is not part:
        model, engine = time_engine(training, few)
        yield engine.line()
    yield plain.line(engine)

    rows = f"all {counted(len(few.sample), 'row')}"
    if few is not part:
        rows = f"{len(few.sample):,} of the {len(part.sample):,} rows, drawn at random"
    same = same_trees(to_dict(model), expected, ROUNDING * float(np.abs(few.targets).max()))
    verdict = (
        "The trees agree: they have the same tests and answers." if same else "The trees DIFFER."
    )
    yield f"\nThe plain-Python reference ran on {rows}. {verdict}"
    yield peer_verdict


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < MOST_REPEATS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def time_engine(training: Training, part: Part) -> tuple[Model, Timing]:
    """Each fit gets new `Rows`, so that none reuses the bins of another."""
    model, seconds = timed(lambda: training.model(LocalRows(part), ()))
    return model, Timing("fasttree", len(part.sample), seconds, count_leaves(model))


def time_reference(training: Training, part: Part) -> tuple[Part, Any, Timing]:
    """The rows that the reference was given, its tree as a dict, and its time."""
    settled, n_rows = training.settled, FIRST_REFERENCE_ROWS
    shuffled = np.random.default_rng(0).permutation(part.sample.rows)
    while True:
        few = part if n_rows >= len(shuffled) else with_rows(part, np.sort(shuffled[:n_rows]))
        table, sample = few.table, few.sample
        start = time.perf_counter()
        tree = train_encoded(table, sample, settled.algorithm, settled.max_depth)
        seconds = time.perf_counter() - start
        if few is part or seconds > ENOUGH_SECONDS:
            # The engine does not count a branch that no row took as a leaf.
            n_leaves = sum(leaf.weight > 0 for leaf in tree.root.leaves())
            return few, tree.to_dict(), Timing("plain Python", len(sample), seconds, n_leaves)
        n_rows *= 2


def with_rows(part: Part, rows: NDArray[np.uint32]) -> Part:
    """A table of just these rows, so that the engine does not bin the others."""
    schema = part.table.schema
    cells = Cells(feature_matrix(part.table, rows, np.float64), schema.features, len(rows))
    table = replace(part.table, cells=cells, targets=part.table.targets[rows])
    return part._replace(table=table, sample=Sample(np.arange(len(rows), dtype=np.uint32)))


def feature_matrix(table: Table, rows: NDArray[np.uint32], dtype: Any) -> NDArray[Any]:
    matrix = np.empty((len(rows), table.cells.n_columns), dtype, order="F")
    with np.errstate(over="ignore"):
        for j in range(table.cells.n_columns):
            matrix[:, j] = table.cells.column(j, rows)
    return matrix


def time_scikit_learn(training: Training, part: Part, model: Model) -> tuple[Timing, str]:
    """Its time, and a sentence on how its tree compares with the engine's `model`."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    settled, schema, rows = training.settled, part.table.schema, part.sample.rows
    X = feature_matrix(part.table, rows, np.float32)
    X.clip(-FLOAT32_MAX, FLOAT32_MAX, out=X)  # scikit-learn refuses infinities.
    estimator = DecisionTreeRegressor if schema.is_regression else DecisionTreeClassifier
    criterion = "entropy" if settled.criterion == "gain_ratio" else settled.criterion
    peer, y = (
        estimator(criterion=criterion, max_depth=settled.max_depth, random_state=0),
        part.targets,
    )
    with np.errstate(all="ignore"):  # It adds the cells up to check them, which can overflow.
        _, seconds = timed(lambda: peer.fit(X, y))
        peer_leaves = peer.apply(X)
    timing = Timing("scikit-learn", len(rows), seconds, int(peer.get_n_leaves()))

    children = np.c_[peer.tree_.children_left, peer.tree_.children_right]
    splits = np.flatnonzero(children[:, 0] >= 0)
    peer_parent = np.full(len(children), -1)
    peer_parent[children[splits]] = splits[:, None]
    ours = row_set_keys(model.nodes.parent, Predictor(model).stops(part.table.cells)[rows])
    theirs = row_set_keys(peer_parent, peer_leaves)
    is_common = np.isin(ours, theirs)
    if is_common.all() and len(ours) == len(theirs):
        return (
            timing,
            "scikit-learn's tree agrees: it divides the rows in the same way at every node.",
        )
    reasons = ["settles ties at random", "rounds to float32"]
    if any(column.kind is Kind.CATEGORY for column in schema.features):
        reasons.append("cuts the codes of categories as numbers")
    if settled.algorithm != "cart":
        reasons.append("has only CART, here with entropy")
    return timing, (
        f"scikit-learn's tree differs: it has a node with the same rows for {is_common.sum():,} of "
        f"fasttree's {counted(len(ours), 'node')}. It {', '.join(reasons[:-1])} and {reasons[-1]}."
    )


def row_set_keys(parent: NDArray[Any], ends: NDArray[np.intp]) -> NDArray[np.uint64]:
    """A hash of each node's set of rows, given the node at which each row ends.

    It is the sum of a random number for each row. A parent must come before its children.
    """
    keys = np.zeros(len(parent), np.uint64)
    np.add.at(keys, ends, np.random.default_rng(0).integers(2**64, size=len(ends), dtype=np.uint64))
    sums, parents = keys.tolist(), parent.tolist()
    for node in range(len(sums) - 1, 0, -1):
        sums[parents[node]] = (sums[parents[node]] + sums[node]) % 2**64
    return np.array(sums, np.uint64)


def same_trees(ours: Any, theirs: Any, tolerance: float) -> bool:
    """Compares two results of `to_dict`. Estimates may differ by the rounding of their sums."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(
            same_trees(ours[key], theirs[key], tolerance) for key in ours
        )
    if isinstance(ours, float) and isinstance(theirs, float):
        return abs(ours - theirs) <= tolerance
    return bool(ours == theirs)
