"""Rewrites any tree with two-way splits only ("lowers" it), for the exports that are programs."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import NamedTuple

from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL, Test
from fasttree.model.schema import CODED_KINDS
from fasttree.use.conditions import Conditions, codes_in, set_of
from fasttree.use.facts import branch_shares

# A multiway split with up to this many branches becomes a chain of tests. A wider one becomes
# a binary search.
FEW_BRANCHES = 8


class Missing(Enum):
    """What a split does with a missing value or an unseen category."""

    YES = 0
    NO = 1
    FRACTIONAL = 2  # Both sides get a share of the row.
    NEVER = 3  # None can arrive, because a split above sent them elsewhere.


Codes = Callable[[], Sequence[int]]


@dataclass(slots=True, eq=False)
class Split:
    """A yes-or-no test. Side 0 is yes and side 1 is no."""

    node: int  # the node of the model that it comes from
    feature: int
    missing: Missing
    sides: list["Split | int"]  # each another split, or the node that answers
    # Yes is `x <= threshold`, and a threshold of infinity asks whether x is known.
    # None on unordered categories.
    threshold: float | None = None
    # For each side, a function that gives the categories which can arrive and take it. They are
    # computed on demand, because one of the two may hold nearly every category.
    codes: tuple[Codes, Codes] | None = None
    short_side: int = 0  # the side whose categories the model lists, usually the fewer
    shares: tuple[float, float] = (0.0, 0.0)  # how a spread row is divided between the sides
    nesting: int = 1  # the fewest levels of blocks that `statements` needs for this subtree

    @property
    def order(self) -> tuple[int, int]:
        """The sides, starting with the one for `x <= threshold`, or else for `members`."""
        return (1, 0) if self.threshold is None and self.short_side else (0, 1)

    @property
    def members(self) -> Sequence[int]:
        """With no threshold, the categories that take the short side."""
        return self.codes[self.short_side]() if self.codes and self.threshold is None else ()

    def missing_share(self, side: int) -> float:
        """How much of a row that lacks the value takes that side."""
        if self.missing is Missing.FRACTIONAL:
            return self.shares[side]
        return float(self.missing.value == side)


class Binary(NamedTuple):
    root: Split | int
    splits: list[Split]  # depth first, taking each split's sides in its `order`

    @property
    def features(self) -> list[int]:
        return sorted({split.feature for split in self.splits})

    def onward(self) -> list[tuple[int, ...]]:
        """Where each split's sides lead, in `Split.order`: to a split's position in `splits`, or
        to the number of splits plus the node that answers."""
        position = {split: at for at, split in enumerate(self.splits)}
        return [
            tuple(
                len(position) + target if isinstance(target, int) else position[target]
                for target in (split.sides[side] for side in split.order)
            )
            for split in self.splits
        ]

    @property
    def spreads(self) -> bool:
        return any(split.missing is Missing.FRACTIONAL for split in self.splits)


def lower(model: Model, stop_at_fractional: bool = False) -> Binary:
    """With `stop_at_fractional`, a row that a node would spread ends at the negative ``~node``."""
    conditions = Conditions(model)
    shares = branch_shares(model.nodes).tolist()
    # Children come after their parents, so going backwards finds them already lowered.
    lowered: list[Split | int] = list(range(len(model.nodes)))
    for node in model.nodes.n_children.nonzero()[0][::-1].tolist():
        lower_node = lower_multiway if conditions.test[node] == Test.MULTIWAY else lower_two_way
        lowered[node] = lower_node(conditions, node, lowered, shares)

    top, splits = [lowered[0]], []
    # Each entry is a list of sides, an index in it, and a bit set of the columns that cannot be
    # missing there.
    waiting = [(top, 0, 0)]
    while waiting:
        sides, side, known = waiting.pop()
        split = sides[side]
        if isinstance(split, int):
            continue
        column = 1 << split.feature
        if known & column:
            split.missing = Missing.NEVER
        elif stop_at_fractional and split.missing is Missing.FRACTIONAL:
            sides[side] = split = guarded(split)
        splits.append(split)
        for side in reversed(split.order):
            unsure = split.missing in (Missing(side), Missing.FRACTIONAL)
            waiting.append((split.sides, side, known if unsure else known | column))
    for split in reversed(splits):
        yes, no = map(nesting_of, split.sides)
        split.nesting = yes + 1 if yes == no else max(yes, no)
    return Binary(top[0], splits)


def lower_two_way(
    conditions: Conditions, node: int, lowered: list[Split | int], shares: list[float]
) -> Split:
    first, feature = conditions.first_child[node], conditions.feature[node]
    branch = conditions.missing_branch[node]
    missing = Missing.FRACTIONAL if branch == FRACTIONAL else Missing(branch)
    split = Split(node, feature, missing, lowered[first : first + 2])
    split.shares = shares[first], shares[first + 1]
    if conditions.test[node] == Test.THRESHOLD:
        split.threshold = float(conditions.nodes.threshold[node])
    else:
        split.short_side = 1 - int(conditions.nodes.other_branch[node])
    if conditions.columns[feature].kind in CODED_KINDS:
        split.codes = (
            lambda: codes_in(conditions.entering(first)),
            lambda: codes_in(conditions.entering(first + 1)),
        )
    return split


def lower_multiway(
    conditions: Conditions, node: int, lowered: list[Split | int], shares: list[float]
) -> Split | int:
    first, feature = conditions.first_child[node], conditions.feature[node]
    listed, branch = conditions.nodes.listed_at(node).tolist(), conditions.missing_branch[node]

    def among(start: int, stop: int) -> Split | int:
        """Splits that choose among the branches in a range. It recurses about 20 deep at most."""
        if stop - start == 1:
            return lowered[first + start]
        middle = start + 1 if stop - start <= FEW_BRANCHES else (start + stop) // 2
        missing = Missing.YES if branch < middle else Missing.NO
        yes, no = (
            sum(shares[first + start : first + middle]),
            sum(shares[first + middle : first + stop]),
        )
        return Split(
            node,
            feature,
            Missing.FRACTIONAL if branch == FRACTIONAL else missing,
            [among(start, middle), among(middle, stop)],
            codes=(lambda: listed[start:middle], lambda: listed[middle:stop]),
            shares=(yes / (yes + no), no / (yes + no)),
        )

    stored = among(0, len(conditions.nodes.children(node)))
    empty = conditions.arriving(node) & ~set_of(listed)
    if not empty:
        return stored
    # The node itself answers for the categories whose branches are empty.
    return Split(
        node,
        feature,
        Missing.FRACTIONAL if branch == FRACTIONAL else Missing.YES,
        [stored, node],
        codes=(lambda: listed, partial(codes_in, empty)),
        shares=(1.0, 0.0),
    )


def guarded(split: Split) -> Split:
    """A split on whether the value is known, with `split` on its yes side."""
    guard = Split(split.node, split.feature, Missing.NO, [split, ~split.node], math.inf)
    if split.codes:
        yes, no = split.codes
        guard.codes = (lambda: sorted([*yes(), *no()]), tuple)
    return guard


def nesting_of(side: Split | int) -> int:
    return 0 if isinstance(side, int) else side.nesting


class Statement(NamedTuple):
    """A test that opens a block one level deeper, or the answer that ends a block."""

    level: int
    split: Split | None  # None for an answer
    value: int  # the side of the split that enters the block, or the node that answers


def statements(tree: Binary, free_nesting: int = 0) -> Iterator[Statement]:
    """The tree as blocks of "if ..., if ..., otherwise".

    One side of each split is tested and gets a nested block, while the other carries on in the
    same block. Nesting the shallower side keeps a tree of n leaves within log2(n) levels, however
    deep it is, so that parsers accept it.

    Within `free_nesting` levels, the side that missing values do not take is tested instead. Its
    condition needs no clause for them.
    """
    waiting = [(tree.root, 0)]
    while waiting:
        split, level = waiting.pop()
        if isinstance(split, int):
            yield Statement(level, None, split)
            continue
        inner = int(nesting_of(split.sides[1]) < nesting_of(split.sides[0]))
        if split.missing in (Missing.YES, Missing.NO) and split.threshold != math.inf:
            plain = 1 - split.missing.value
            if level + nesting_of(split.sides[plain]) < free_nesting:
                inner = plain
        yield Statement(level, split, inner)
        waiting += [(split.sides[1 - inner], level), (split.sides[inner], level + 1)]
