"""A tree as an ONNX model that takes the original columns."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fasttree.errors import InputError
from fasttree.export.binary import Binary, Missing, Split, lower
from fasttree.export.choice import class_choice
from fasttree.export.inputs import is_text, spellings, unused_name
from fasttree.model.decision import CLASS_TIE
from fasttree.model.fitted import Model
from fasttree.model.schema import Column, Kind

try:
    from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package: pip install onnx") from error

ML = "ai.onnx.ml"
OPSETS = {"": 18, ML: 5}
IR_VERSION = 10
BRANCH_LEQ, BRANCH_MEMBER = 0, 6
# Beyond this `unrolled_size`, older runtimes take seconds to hours to load a TreeEnsemble, or run
# out of memory. Such a tree is written as a loop, which is slower to run but loads at once.
MAX_UNROLLED = 4000
# Unordered categories are numbered from here. onnx.reference takes 0 for the end of a set, and
# onnxruntime 1.21 and 1.22 pack members up to 64 into a bit mask, with wrong results on large sets.
FIRST_CODE = 100
DOUBLE, INT64, BOOL = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.BOOL


class Graph:
    """Collects operators. Any argument that is not a value's name becomes a constant."""

    def __init__(self, names: Iterator[str]) -> None:
        self.names = names
        self.nodes: list[NodeProto] = []

    def __call__(self, operator: str, *arguments: Any, **attributes: Any) -> str:
        inputs = [a if isinstance(a, str) else self("Constant", value=tensor(a)) for a in arguments]
        output = attributes.pop("output", None) or next(self.names)
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def to_onnx(model: Model) -> ModelProto:
    """One input of shape (rows,) for each column. Outputs "prediction" and "probabilities"."""
    columns = model.schema.features
    if not all(column.name for column in columns):
        raise InputError("ONNX cannot name an input ''. Rename that column and train again.")
    taken = {column.name for column in columns}
    graph = Graph(name for n in itertools.count() if (name := f"_{n}") not in taken)

    tree = lower(model)
    if not tree.splits:  # TreeEnsemble needs at least one split.
        split = Split(0, 0, Missing.YES, [0, 0], threshold=0.0)
        tree = Binary(split, [split])
    encoded = [graph("Unsqueeze", encode(graph, columns[j]), [1]) for j in tree.features]
    matrix = graph("Concat", *encoded, axis=1)
    is_ensemble = not tree.spreads and unrolled_size(tree) <= MAX_UNROLLED
    answers = (ensemble_answers if is_ensemble else loop_answers)(graph, model, tree, matrix)

    inputs = [
        described(column.name, TensorProto.STRING if is_text(column) else DOUBLE, ["rows"])
        for column in columns
    ]
    outputs = add_outputs(graph, model, answers)
    return helper.make_model(
        helper.make_graph(graph.nodes, "tree", inputs, outputs),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="fasttree",
    )


def tensor(values: Any) -> TensorProto:
    return numpy_helper.from_array(np.asarray(values))


def described(name: str, element: int, shape: list[Any]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element, shape)


def label_array(column: Column) -> np.ndarray:
    if any(isinstance(label, str) for label in column.categories):
        return np.array([str(label) for label in column.categories], object)
    return np.array(column.categories)


def encode(graph: Graph, column: Column) -> str:
    """The column as doubles: a category is its number, or NaN if it is unseen."""
    if not column.categories:
        return column.name
    pairs = [(label, code) for code, each in enumerate(spellings(column)) for label in each]
    labels, codes = zip(*pairs, strict=True)
    keys = np.array(list(map(str, labels)), object) if is_text(column) else np.array(labels, float)
    return graph(
        "LabelEncoder",
        column.name,
        domain=ML,
        keys_tensor=tensor(keys),
        values_tensor=tensor(np.array(codes, float) + FIRST_CODE * (column.kind is Kind.CATEGORY)),
        default_tensor=tensor([math.nan]),
    )


def unrolled_size(tree: Binary) -> int:
    """The nodes that onnxruntime 1.21 to 1.23 adds when it loads the tree as a TreeEnsemble.

    It turns a set into a chain of comparisons, and copies the subtree for each member.
    """
    sizes: dict[Split | int, int] = {}
    for split in reversed(tree.splits):
        passed, failed = (sizes.pop(split.sides[side], 1) for side in split.order)
        sizes[split] = max(len(split.members), 1) * (1 + passed) + failed
    return sizes[tree.root] - (2 * len(tree.splits) + 1)


def ensemble_answers(graph: Graph, model: Model, tree: Binary, matrix: str) -> str:
    """TreeEnsemble gives each row's node, and a table gives that node's answer."""
    splits, column_of = tree.splits, {feature: at for at, feature in enumerate(tree.features)}
    # onnxruntime 1.21 to 1.23 takes the root for a leaf if its two ids are equal, even when one is
    # a leaf's and the other a split's. Numbering the leaves split by split rules that out: a leaf
    # under the root gets 0, and a split beside it has 1.
    targets = np.array(tree.onward())
    is_leaf = targets >= len(splits)
    ends = targets[is_leaf] - len(splits)
    targets[is_leaf] = np.arange(len(ends))
    attributes: dict[str, Any] = {}
    for place, name in enumerate(("true", "false")):
        attributes[f"nodes_{name}nodeids"] = targets[:, place].tolist()
        attributes[f"nodes_{name}leafs"] = is_leaf[:, place].astype(int).tolist()
    # A set may not be empty, so an empty one holds a code that no category has.
    sets = [[*(split.members or [-1]), math.nan] for split in splits if split.threshold is None]
    if sets:
        attributes["membership_values"] = tensor(np.concatenate(sets) + FIRST_CODE)
    modes = [BRANCH_MEMBER if split.threshold is None else BRANCH_LEQ for split in splits]
    end = graph(
        "TreeEnsemble",
        matrix,
        domain=ML,
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=[column_of[split.feature] for split in splits],
        nodes_modes=tensor(np.array(modes, np.uint8)),
        nodes_splits=tensor([split.threshold or 0.0 for split in splits]),
        nodes_missing_value_tracks_true=[
            int(split.missing.value == split.order[0]) for split in splits
        ],
        leaf_targetids=[0] * len(ends),
        leaf_weights=tensor(np.arange(len(ends), dtype=float)),
        **attributes,
    )
    return graph("Gather", model.answers[ends], graph("Cast", graph("Squeeze", end, [1]), to=INT64))


def loop_answers(graph: Graph, model: Model, tree: Binary, matrix: str) -> str:
    """A loop that moves all rows down one level in each turn. It can spread a row among branches.

    Its state is three arrays, with an entry for each part of a row: the row's number, its place in
    the tree (numbered as in `Binary.onward`) and its share of the row.
    """
    n_rows = graph("Shape", matrix, end=1)
    rows = graph("Range", 0, graph("Squeeze", n_rows), 1)
    start = [
        rows,
        graph("ConstantOfShape", n_rows, value=tensor([0])),
        graph("ConstantOfShape", n_rows, value=tensor([1.0])),
    ]
    body = one_level(Graph(graph.names), model, tree, graph("Reshape", matrix, [-1]))
    rows, places, shares = ends = [next(graph.names) for _ in start]
    go_on = graph("Constant", value=tensor(True))
    graph.nodes.append(helper.make_node("Loop", ["", go_on, *start], ends, body=body))

    answers = graph("Gather", model.answers, graph("Sub", places, len(tree.splits)))
    parts = graph("Mul", answers, graph("Unsqueeze", shares, [1]))
    owners = graph("Expand", graph("Unsqueeze", rows, [1]), graph("Shape", parts))
    shape = graph("Concat", n_rows, [model.answers.shape[1]], axis=0)
    zeros = graph("ConstantOfShape", shape, value=tensor([0.0]))
    return graph("ScatterElements", zeros, owners, parts, reduction="add")


def one_level(graph: Graph, model: Model, tree: Binary, cells: str) -> Any:
    """The loop's body. A part that has reached its answer stays where it is."""
    splits, n_splits = tree.splits, len(tree.splits)
    column_of = {feature: at for at, feature in enumerate(tree.features)}
    turn, go_on, rows, places, shares = (next(graph.names) for _ in range(5))

    def at_place(of_splits: Any, of_answers: Any) -> str:
        """Looks up each part's place in a table of the splits followed by the answering nodes."""
        table = np.concatenate([of_splits, np.broadcast_to(of_answers, len(model.nodes))])
        return graph("Gather", table, places)

    column = at_place([column_of[split.feature] for split in splits], 0)
    value = graph("Gather", cells, graph("Add", graph("Mul", rows, len(column_of)), column))
    missing = graph("IsNaN", value)
    thresholds = [math.nan if split.threshold is None else split.threshold for split in splits]
    threshold = at_place(thresholds, math.inf)
    passes = graph("Cast", graph("LessOrEqual", value, threshold), to=DOUBLE)
    # All sets of categories share one lookup table, keyed by the split and the category's code.
    stride = FIRST_CODE + max(len(column.categories) for column in model.schema.features)
    keys = [at * stride + FIRST_CODE + code for at, s in enumerate(splits) for code in s.members]
    if keys:
        is_code = graph("And", graph("IsNaN", threshold), graph("Not", missing))
        code = graph("Cast", graph("Where", is_code, value, 0.0), to=INT64)
        key = graph("Add", graph("Mul", places, stride), code)
        ones = [1] * len(keys)
        found = graph(
            "LabelEncoder", key, domain=ML, keys_int64s=keys, values_int64s=ones, default_int64=0
        )
        passes = graph("Add", passes, graph("Cast", found, to=DOUBLE))

    # Every part goes to both sides, and those whose share is then 0 are dropped.
    targets, onward, parts = np.array(tree.onward()).T, [], []
    for place, if_known in enumerate((passes, graph("Sub", 1.0, passes))):
        onward.append(at_place(targets[place], n_splits + np.arange(len(model.nodes))))
        if_missing = at_place([s.missing_share(s.order[place]) for s in splits], 1.0 - place)
        parts.append(graph("Mul", shares, graph("Where", missing, if_missing, if_known)))
    doubled = [graph("Concat", *pair, axis=0) for pair in ((rows, rows), onward, parts)]
    kept = graph("Greater", doubled[2], 0.0)
    after = [graph("Compress", values, kept, axis=0) for values in doubled]
    n_moving = graph("Size", graph("NonZero", graph("Less", after[1], n_splits)))
    goes_on = graph("Greater", n_moving, 0)

    def state(flag: str, *names: str) -> list[ValueInfoProto]:
        typed = zip(names, (INT64, INT64, DOUBLE), strict=True)
        return [described(flag, BOOL, []), *(described(name, kind, [None]) for name, kind in typed)]

    inputs = [described(turn, INT64, []), *state(go_on, rows, places, shares)]
    return helper.make_graph(graph.nodes, "level", inputs, state(goes_on, *after))


def add_outputs(graph: Graph, model: Model, answers: str) -> list[ValueInfoProto]:
    schema = model.schema
    prediction = unused_name("prediction", set(schema.feature_names))
    if schema.is_regression:
        graph("Squeeze", answers, [1], output=prediction)
        return [described(prediction, DOUBLE, ["rows"])]
    probabilities = unused_name("probabilities", set(schema.feature_names))
    graph("Identity", answers, output=probabilities)
    choice, labels = class_choice(model), label_array(schema.target)
    if choice.weights is None:
        scores = graph("Gather", answers, choice.candidates, axis=1)
    else:
        scores = graph("MatMul", answers, choice.weights)
    most = graph("ReduceMax", scores, [1])
    # Not `most * (1 - CLASS_TIE)`: onnxruntime takes a factor this close to 1 for 1, and drops it.
    least = graph("Sub", most, graph("Mul", most, CLASS_TIE))
    leading = graph("Cast", graph("GreaterOrEqual", scores, least), to=DOUBLE)
    winner = graph("Gather", choice.candidates, graph("ArgMax", leading, axis=1, keepdims=0))
    if choice.positive is not None:
        probability = graph("Gather", answers, choice.positive, axis=1)
        reached = graph("GreaterOrEqual", probability, choice.cutoff)
        winner = graph("Where", reached, choice.positive, winner)
    graph("Gather", labels, winner, output=prediction)
    return [
        described(prediction, helper.np_dtype_to_tensor_dtype(labels.dtype), ["rows"]),
        described(probabilities, DOUBLE, ["rows", len(labels)]),
    ]
