"""Trees of any shape and size, built directly, since training gives no control of the shape."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from fasttree.model.fitted import Model
from fasttree.model.nodes import EMPTY, Nodes, Test
from fasttree.model.schema import Column, Kind, Schema


def shaped_model(n_children, classes=("no", "yes"), names=("x", "kind"), categories=None, seed=0):
    """`n_children` is breadth first. A split in two is on a number, and a wider one on a category.

    Leaves get random rows. No `classes` means regression.
    """
    rng = np.random.default_rng(seed)
    n_children = np.asarray(n_children, np.int32)
    size, multiway = len(n_children), n_children > 2
    parent = [-1, *np.repeat(np.arange(size), n_children).tolist()]
    counts = rng.integers(0, 6, (size, len(classes) or 2)) ** 2.0
    counts[np.arange(size), rng.integers(0, counts.shape[1], size)] += 9
    counts[n_children > 0] = 0
    for node in range(size - 1, 0, -1):
        counts[parent[node]] += counts[node]
    weight = counts.sum(axis=1)
    mean = counts[:, 1 % counts.shape[1]] / weight
    threshold = np.where(n_children == 2, np.arange(size) + 0.5, 0)
    n_listed = np.where(multiway, n_children, 0).astype(np.int32)
    nodes = Nodes(
        test=np.select([multiway, n_children > 0], [Test.MULTIWAY, Test.THRESHOLD]).astype("u1"),
        feature=np.select([multiway, n_children > 0], [1, 0], -1).astype(np.int32),
        threshold=threshold,
        below=np.floor(threshold),
        above=np.ceil(threshold),
        n_children=n_children,
        missing_branch=np.zeros(size, np.int32),
        other_branch=np.where(multiway, EMPTY, 0).astype(np.int32),
        saw_missing=np.zeros(size, bool),
        n_listed=n_listed,
        listed=np.array([code for n in n_listed[multiway] for code in range(n)], np.int32),
        n_rows=weight.astype(np.int64),
        weight=weight,
        class_weights=counts if classes else None,
        estimate=None if classes else mean,
        loss=None if classes else weight * mean * (1 - mean),
    )
    categories = categories or [f"kind {code:03}" for code in range(n_listed.max())]
    features = Column(names[0]), Column(names[1], Kind.CATEGORY, tuple(categories))
    target = Column("y", Kind.CATEGORY, tuple(classes)) if classes else Column("y")
    schema = Schema(features, target, tuple(range(len(classes))))
    return Model(schema, nodes, "cart", "gini" if classes else "squared_error")


def balanced(n_leaves, **options):
    return shaped_model([2] * (n_leaves - 1) + [0] * n_leaves, **options)


def chain(depth, **options):
    """Each split separates one leaf from the rest."""
    return shaped_model([2, *[0, 2] * (depth - 1), 0, 0], **options)


def fan(n_branches, **options):
    return shaped_model([n_branches] + [0] * n_branches, **options)


# Names that mean something to XML, HTML, JavaScript, DOT, a template or matplotlib.
SYNTAX = (
    "R&D", "<5", '9"', "C:\\", "kid's", "x,y", "温度", "&amp;", "</script>", "<!--", "<b>x</b>",
    "]]>", "\\N \\G \\l", "$a_$", "${tree}", "{a|b}", "a  b",
)  # fmt: skip


def named(name):
    """A tree whose target, columns, first class and first category all have this name."""
    options = {"classes": (name, "other"), "names": (name, name), "categories": (name, "b", "c")}
    model = shaped_model([3, 2, 0, 0, 0, 0], **options)
    target = replace(model.schema.target, name=name)
    return replace(model, schema=replace(model.schema, target=target))


@st.composite
def any_models(draw):
    """Lopsided and bushy trees, with short, long and Chinese names."""
    n_children, waiting = [], 1
    for count in draw(
        st.lists(st.sampled_from([0, 0, 2, 2, 2, 3, 5, 40]), min_size=5, max_size=40)
    ):
        if count or waiting > 1:
            n_children.append(count)
            waiting += count - 1
    names = st.text("iW m_温度é", min_size=1, max_size=60)
    n_classes = draw(st.sampled_from([0, 2, 3, 14]))
    stems = draw(st.lists(names, min_size=4, max_size=4))
    return shaped_model(
        n_children + [0] * waiting,
        classes=[f"{stems[k % 4]}{k}" for k in range(n_classes)],
        names=(draw(names), draw(names)),
        categories=[f"{stems[k % 4]}{k}" for k in range(max([*n_children, 1]))],
        seed=draw(st.integers(0, 99)),
    )
