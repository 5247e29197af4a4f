from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasttree.export.pictures.fonts import LABEL, TITLE
from fasttree.export.pictures.layout import SNAP, tidy


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(10, 300)), min_size=5, max_size=200))
def test_levels_keep_their_order_and_parents_are_centred(boxes):
    parents, levels = [-1], [0]
    for step, _ in boxes[1:]:
        parents.append(min(max(parents[-1], 0) + step, len(parents) - 1))
        levels.append(levels[parents[-1]] + 1)
    breadths = [breadth for _, breadth in boxes]
    centres = tidy(parents, breadths)
    for a, b in pairwise(range(len(parents))):
        if levels[a] == levels[b]:
            assert centres[b] - centres[a] >= (breadths[a] + breadths[b]) / 2 - 1e-6
    for parent in set(parents[1:]):
        below = [centre for centre, above in zip(centres, parents, strict=True) if above == parent]
        assert centres[parent] == pytest.approx((below[0] + below[-1]) / 2, abs=SNAP)


def test_a_leaf_tucks_in_above_its_siblings_children():
    assert tidy([-1, 0, 0, 2, 2], [100] * 5) == [0, -50, 50, 0, 100]


def test_a_small_subtree_sits_midway_between_large_ones():
    centres = tidy([-1, 0, 0, 0, *[1] * 4, *[3] * 4], [100] * 12)
    assert centres[1:4] == [-200, 0, 200]


def test_long_names_keep_both_ends_and_break_between_words():
    short = LABEL.shorten("How satisfied were you with the service, question 17", 170)
    assert short.startswith("How satisfied")
    assert short.endswith(" 17")
    assert LABEL.width(short) <= 170
    assert TITLE.fold("longterm-disability-assistance", 200) == (
        "longterm-",
        "disability-assistance",
    )


@given(st.integers(2, 3000), st.integers(0, 40))
def test_a_shortened_list_counts_what_it_leaves_out(n_values, length):
    values = [f"{'v' * (length % 12)}{index}" for index in range(n_values)]
    lines = LABEL.wrap(values, 130, 3)
    shown = " ".join(lines).split(", ")
    hidden = int(shown.pop()[1:-5].replace(",", "")) if shown[-1].endswith(" more") else 0
    assert len(lines) <= 3
    assert shown == values[: n_values - hidden]
