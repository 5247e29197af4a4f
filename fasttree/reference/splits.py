"""Every way to split a node on one column, in the order in which ties are settled.

Each function takes the rows that have a value, and the missing rows for which it must choose
a branch. It yields the split and the rows of each branch.
"""

from collections.abc import Iterator
from math import inf, nextafter

from fasttree.reference.impurity import estimate
from fasttree.reference.tree import Parts, Row, Split, class_weights, weight_of

Candidates = Iterator[tuple[Split, Parts]]

MOST_GROUPS_TRIED_IN_FULL = 12
MOST_CLASSES_ORDERED_BY = 8


def threshold_splits(column: int, known: list[Row], missing: list[Row]) -> Candidates:
    """A cut between each two neighbouring values, with the missing rows on either side."""
    known = sorted(known, key=lambda row: row.x[column])
    for i in range(1, len(known)):
        low, high = known[i - 1].x[column], known[i].x[column]
        if low < high:
            threshold, left, right = midpoint(low, high), known[:i], known[i:]
            if missing:
                yield Split(column, threshold, missing=1), [left, right + missing]
                yield Split(column, threshold, missing=0), [left + missing, right]
            else:
                yield Split(column, threshold), [left, right]
    if known and missing:
        yield Split(column, inf, missing=1), [known, missing]


def midpoint(low: float, high: float) -> float:
    """A threshold that parts two values, even infinite ones or adjacent floats."""
    if high == inf:
        return 0.0 if low == -inf else low
    if low == -inf:
        return nextafter(high, -inf)
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


def multiway_splits(
    column: int, known: list[Row], missing: list[Row], n_categories: int
) -> Candidates:
    """A branch for each category, as in ID3 and C4.5."""
    categories = tuple(frozenset({code}) for code in range(n_categories))
    parts = [[row for row in known if row.x[column] == code] for code in range(n_categories)]
    if not missing:
        yield Split(column, None, categories), parts
        return
    if sum(map(bool, parts)) == 1:  # Only "is missing" can part these rows.
        present = frozenset({int(known[0].x[column])})
        sides = present, frozenset(range(n_categories)) - present
        yield Split(column, None, sides, 1), [known, missing]
    for b, part in enumerate(parts):
        if part:
            yield Split(column, None, categories, b), [*parts[:b], part + missing, *parts[b + 1 :]]


def one_vs_rest_splits(
    column: int, known: list[Row], missing: list[Row], n_categories: int
) -> Candidates:
    """One category against all the others."""
    every = frozenset(range(n_categories))
    for code in sorted({int(row.x[column]) for row in known}):
        one = [row for row in known if row.x[column] == code]
        rest = [row for row in known if row.x[column] != code]
        sides = frozenset({code}), every - {code}
        yield Split(column, None, sides, 1 if missing else None), [one, rest + missing]
    if missing:
        yield Split(column, None, (every, frozenset()), 1), [known, missing]


def subset_splits(
    column: int,
    known: list[Row],
    missing: list[Row],
    n_categories: int,
    totals: list[float],
    criterion: str,
) -> Candidates:
    """Two sets of categories, as in CART. `totals` are the class weights of the whole node.

    The rows of each category form a group, and the missing rows form one more, the last.
    """
    codes = sorted({int(row.x[column]) for row in known})
    groups = [[row for row in known if row.x[column] == code] for code in codes]
    groups += [missing] if missing else []
    absent = frozenset(range(n_categories)).difference(codes)
    for chosen in group_subsets(groups, totals, criterion) if len(groups) > 1 else ():
        branches = [int((g in chosen) != (0 in chosen)) for g in range(len(groups))]
        parts: Parts = [[], []]
        sides = [frozenset[int](), frozenset[int]()]
        for g, branch in enumerate(branches):
            parts[branch] += groups[g]
            sides[branch] |= set(codes[g : g + 1])
        sides[branches[-1] if missing else heaviest(parts)] |= absent
        yield Split(column, None, tuple(sides), branches[-1] if missing else None), parts


def group_subsets(groups: Parts, totals: list[float], criterion: str) -> list[set[int]]:
    """The sets of groups that are worth trying as one branch.

    For regression or two classes, the best set is a prefix of the groups in the order of their
    mean targets. With more classes no such order is known, so all sets are tried if they are few.
    """
    n_classes = len(totals)
    if n_classes == 0:
        return prefixes([estimate(group, criterion) for group in groups])
    present = [k for k in range(n_classes) if totals[k] > 0]
    if len(present) <= 2:
        by_classes = present[-1:]
    elif len(groups) <= MOST_GROUPS_TRIED_IN_FULL:
        masks = range(1, 2 ** (len(groups) - 1))
        return [{g for g in range(len(groups)) if mask >> g & 1} for mask in masks]
    else:
        by_classes = sorted(present, key=lambda k: -totals[k])[:MOST_CLASSES_ORDERED_BY]
    shares = [[w / weight_of(group) for w in class_weights(group, n_classes)] for group in groups]
    return [subset for k in by_classes for subset in prefixes([round(s[k], 11) for s in shares])]


def prefixes(keys: list[float]) -> list[set[int]]:
    """The groups in the order of their keys: the first one, the first two, and so on."""
    order = sorted(range(len(keys)), key=lambda g: keys[g])
    return [set(order[:size]) for size in range(1, len(order))]


def heaviest(parts: Parts) -> int:
    """The branch of greatest weight, and the last of them if several tie."""
    weights = [weight_of(part) for part in parts]
    return max(b for b, weight in enumerate(weights) if weight >= max(weights) * (1 - 1e-12))
