"""Describes the branches of a tree in words, for text, rules, explanations and pictures."""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttree.model.fitted import Model
from fasttree.model.nodes import EMPTY, FRACTIONAL, Test
from fasttree.use.wording import label_text, threshold_text

# Up to this many categories are named even if it would be shorter to name the rest.
FEW_CATEGORIES = 12
# Larger sets are quicker to convert with NumPy than bit by bit.
FEW_BITS = 32

THRESHOLD = int(Test.THRESHOLD)  # An enum's members are slow to look up.
MISSING = ("missing",)
NOT_MISSING = ("not missing",)
OR_OTHERS = "or others"
FLOAT32_PRECISION = 2.0**-23
LARGEST_WHOLE_CUT = 1e15  # Beyond this, numbers are written with an exponent.

Comparison = tuple[str, tuple[str]]  # a branch's operator and values


class Branch(NamedTuple):
    """One branch of a split.

    Attributes
    ----------
    node : int
        The child. For an empty branch, the node that it leaves, which answers in its place.
    operator : str
        ``<=``, ``>``, ``>=``, ``=``, ``in``, ``not in``, or ``is`` (missing, or not missing).
    values : tuple of str
        What follows the operator: a threshold, or categories.
    or_missing : bool
        Training rows that lacked the value all took this branch.
    empty : bool
        No training row took it.
    codes : tuple of int
        The codes of the categories in `values`.
    or_others : bool
        The categories that no training row at the node had take this branch too.
    """

    node: int
    operator: str
    values: tuple[str, ...]
    or_missing: bool = False
    empty: bool = False
    codes: tuple[int, ...] = ()
    or_others: bool = False

    def text(self, max_values: int | None = None) -> str:
        """The condition without its column: ``<= 0.3815``, ``in {a, b} or missing``."""
        text = phrase(self.operator, self.values, max_values)
        if self.or_others:
            text += f" {OR_OTHERS}"
        return f"{text} or missing" if self.or_missing else text

    @property
    def edge_values(self) -> tuple[str, ...]:
        """What a picture lists on the branch's edge."""
        return (*self.values, OR_OTHERS) if self.or_others else self.values


def phrase(operator: str, values: tuple[str, ...], max_values: int | None = None) -> str:
    if operator not in ("in", "not in"):
        return f"{operator} {values[0]}"
    if max_values is not None and len(values) > max_values:
        values = (*values[:max_values], f"... {len(values) - max_values:,} more")
    return f"{operator} {{{', '.join(values)}}}"


class Conditions:
    """Describes the branches of a tree's nodes, in any order and only when asked.

    Sets of categories are Python integers, with bit c for code c.

    With `whole_cuts`, a threshold on a column that held only whole numbers reads ``<= 5`` and
    ``>= 6``, and on one that held only 0 and 1 it reads ``= 0`` and ``= 1``. That suits people.
    Text that programs read keeps the threshold itself, which also says where 5.3 would go.
    """

    def __init__(self, model: Model, whole_cuts: bool = False) -> None:
        self.nodes = nodes = model.nodes
        self.columns = model.schema.features
        self.names = [label_text(column.name) for column in self.columns]
        # Indexing a memoryview gives plain Python numbers, and is quicker than NumPy at it.
        self.test, self.feature = nodes.test.data, nodes.feature.data
        self.parent, self.first_child = nodes.parent.data, nodes.first_child.data
        self.missing_branch, self.saw_missing = nodes.missing_branch.data, nodes.saw_missing.data
        self._threshold: Any = nodes.threshold.data
        self._below: Any = nodes.below.data
        self._above: Any = nodes.above.data
        self._is_c45 = model.algorithm == "c45"
        self._whole = set(model.schema.whole_features if whole_cuts else ())
        self._flags = set(model.schema.flag_features if whole_cuts else ())
        self._arriving: dict[int, int] = {}
        self._set_members: dict[int, list[str]] = {}

    def name(self, node: int) -> str:
        """The column that the node tests."""
        return self.names[self.feature[node]]

    def branches(self, node: int, max_empty: float = FEW_CATEGORIES) -> list[Branch]:
        """The node's branches in order; none for a leaf.

        More than `max_empty` empty branches are described as one, which comes last.
        """
        test = self.test[node]
        first = self.first_child[node]
        missing = self.missing_branch[node] if self.saw_missing[node] else FRACTIONAL
        if test != THRESHOLD:
            if test == Test.MULTIWAY:
                return self._multiway(node, missing, max_empty)
            return self._subsets(node, missing) if test == Test.SUBSET else []
        if self._threshold[node] == math.inf:
            return [Branch(first, "is", NOT_MISSING), Branch(first + 1, "is", MISSING)]
        lower, upper = self.comparisons(node)
        return [Branch(first, *lower, missing == 0), Branch(first + 1, *upper, missing == 1)]

    def comparisons(self, node: int, also: float = math.nan) -> tuple[Comparison, Comparison]:
        """The two sides of a threshold, worded so that they hold for the value `also` too."""
        feature, threshold = self.feature[node], self._threshold[node]
        if feature in self._flags and 0 <= threshold < 1 and is_flag(also):
            return ("=", ("0",)), ("=", ("1",))
        if feature in self._whole and abs(threshold) < LARGEST_WHOLE_CUT and is_whole(also):
            last = math.floor(threshold)
            return ("<=", (str(last),)), (">=", (str(last + 1),))
        value = (self.threshold(node, also),)
        return ("<=", value), (">", value)

    def threshold(self, node: int, also: float = math.nan) -> str:
        """The threshold, rounded for reading.

        The rounded number sends the node's training rows, and the value `also`, the same way as
        the exact one.
        """
        threshold, below, above = self._threshold[node], self._below[node], self._above[node]
        if below < also <= threshold:
            below = also
        elif threshold < also < above:
            above = also
        if self._is_c45 and math.isclose(threshold, below, rel_tol=FLOAT32_PRECISION):
            # C4.5 cuts at a training value, stored a little higher to cover its float32 rounding.
            threshold = below
        return threshold_text(self.columns[self.feature[node]], threshold, below, above)

    def arriving(self, node: int) -> int:
        """The categories of the node's column that the tests above let through."""
        feature = self.feature[node]
        # Climb through the earlier splits on this column until one has a stored result, and then
        # fill in the results on the way back down.
        pending, child = [], node
        while node not in self._arriving:
            while child > 0 and self.feature[self.parent[child]] != feature:
                child = self.parent[child]
            if child == 0:
                self._arriving[node] = self.every_category(feature)
                break
            pending.append((node, child))
            node = child = self.parent[child]
        for node, child in reversed(pending):
            self._arriving[node] = self._arriving[self.parent[child]] & self._sent_to(child)
        return self._arriving[node]

    def entering(self, child: int) -> int:
        """The categories of its parent's column that reach a node."""
        return self.arriving(self.parent[child]) & self._sent_to(child)

    def from_root(self, node: int, branch: Branch) -> Branch:
        """A branch on categories, worded so that it includes the tests above on its column."""
        feature, seen = self.feature[node], self.seen(node)
        if branch.empty:
            chosen = self.arriving(node) & ~set_of(self.nodes.listed_at(node).tolist())
        else:
            chosen = self.entering(branch.node)
        whole = self.among(branch.node, node, chosen, self.every_category(feature))
        if whole.operator != "is" and (chosen & seen).bit_count() == 1:
            label = self.columns[feature].categories[whole.codes[0]]
            return whole._replace(operator="=", values=(label_text(label),))
        return whole

    def every_category(self, feature: int) -> int:
        return (1 << len(self.columns[feature].categories)) - 1

    def seen(self, node: int) -> int:
        """The categories that a subset split's training rows had, or all if that is unknown."""
        others = self.nodes.seen_other_at(node) if self.test[node] == Test.SUBSET else None
        if others is None:
            return self.every_category(self.feature[node])
        return set_of(self.nodes.listed_at(node).tolist()) | set_of(others.tolist())

    def among(self, target: int, node: int, chosen: int, possible: int) -> Branch:
        """A branch from `node` to `target` for the `chosen` categories, out of those `possible`.

        It names only categories that training rows had there, since the rest may be impossible,
        such as a city of another country. A long list is replaced by a shorter ``not in``.
        """
        feature, seen = self.feature[node], self.seen(node)
        named, rest = chosen & seen, possible & ~chosen
        if not named:
            return Branch(target, "is", MISSING, or_others=bool(chosen))
        if not rest and chosen.bit_count() > 1:
            return Branch(target, "is", NOT_MISSING)
        is_shorter = named.bit_count() > max(FEW_CATEGORIES, rest.bit_count())
        negated = is_shorter and not rest & ~seen
        codes = codes_in(rest if negated else named)
        if feature not in self._set_members:
            categories = self.columns[feature].categories
            self._set_members[feature] = [label_text(label, in_set=True) for label in categories]
        values = tuple(map(self._set_members[feature].__getitem__, codes))
        if negated:
            return Branch(target, "not in", values, codes=codes)
        return Branch(target, "in", values, codes=codes, or_others=named != chosen)

    def _sent_to(self, child: int) -> int:
        """The categories that the parent's own test sends to a child, ignoring the tests above."""
        node = self.parent[child]
        branch, listed = child - self.first_child[node], self.nodes.listed_at(node)
        if self.test[node] == Test.THRESHOLD:  # on ordered categories
            last = min(self._threshold[node], len(self.columns[self.feature[node]].categories))
            lower = (1 << math.floor(last) + 1) - 1
            return ~lower if branch else lower
        if self.test[node] == Test.MULTIWAY:
            return set_of(listed[branch : branch + 1].tolist())
        named = set_of(listed.tolist())
        return ~named if branch == self.nodes.other_branch[node] else named

    def _subsets(self, node: int, missing: int) -> list[Branch]:
        first, arriving = self.first_child[node], self.arriving(node)
        left = arriving & self._sent_to(first)
        branches = [
            self.among(first + side, node, chosen, arriving)
            for side, chosen in enumerate((left, arriving ^ left))
        ]
        if missing >= 0 and branches[missing].operator != "is":
            branches[missing] = branches[missing]._replace(or_missing=True)
        return branches

    def _multiway(self, node: int, missing: int, max_empty: float) -> list[Branch]:
        feature, first = self.feature[node], self.first_child[node]
        labels, listed = self.columns[feature].categories, self.nodes.listed_at(node).tolist()
        arriving = self.arriving(node)
        unlisted = arriving & ~set_of(listed)
        one_by_one = unlisted.bit_count() <= max_empty
        taken = dict.fromkeys(codes_in(unlisted) if one_by_one else (), EMPTY)
        taken.update((code, branch) for branch, code in enumerate(listed))
        branches = [
            Branch(node, "=", (label_text(labels[code]),), False, True, (code,))
            if branch == EMPTY
            else Branch(
                first + branch, "=", (label_text(labels[code]),), branch == missing, False, (code,)
            )
            for code, branch in sorted(taken.items())
        ]
        branches += [
            Branch(extra, "is", MISSING) for extra in self.nodes.children(node)[len(listed) :]
        ]
        if not one_by_one:
            branches.append(self.among(node, node, unlisted, arriving)._replace(empty=True))
        return branches


def is_whole(value: float) -> bool:
    """Whether a cut between two whole numbers describes the value. A missing one needs no cut."""
    return not math.isfinite(value) or value.is_integer()


def is_flag(value: float) -> bool:
    return math.isnan(value) or value in (0, 1)


def set_of(codes: list[int]) -> int:
    """Distinct codes as the bits of an integer."""
    if len(codes) <= FEW_BITS:
        return sum(1 << code for code in codes)
    return int.from_bytes(np.packbits(np.bincount(codes), bitorder="little").tobytes(), "little")


def codes_in(members: int) -> tuple[int, ...]:
    """The positions of an integer's set bits, ascending."""
    if members.bit_count() > FEW_BITS:
        packed = np.frombuffer(members.to_bytes(members.bit_length() // 8 + 1, "little"), np.uint8)
        return tuple(np.unpackbits(packed, bitorder="little").view(bool).nonzero()[0].tolist())
    codes = []
    while members:
        codes.append(members.bit_length() - 1)
        members ^= 1 << codes[-1]
    return tuple(reversed(codes))
