"""The commands that save a changed copy of a tree."""

from collections.abc import Callable
from typing import Any

from fasttree.cli.flags import DECISION, literal
from fasttree.cli.models import Delivery, Flags, column_keys, report, take_tree
from fasttree.cli.summary import tree_lines
from fasttree.encode.frames import find_column
from fasttree.errors import InputError
from fasttree.model.schema import Kind
from fasttree.read.names import Names
from fasttree.tree import Tree


def _edit(flags: Flags, change: Callable[..., Tree]) -> None:
    """`change` takes the saved tree, and the remaining flags as keywords."""
    delivery, saved = Delivery.take(flags), take_tree(flags)
    for name in flags.keys() & {"features", "ignore", "split_first"}:
        flags[name] = column_keys(flags[name], saved.feature_names)
    tree = change(saved, **flags)
    delivery.deliver(tree)
    if not delivery.quiet:
        report("\n".join(tree_lines(tree)))


def prune(flags: Flags) -> None:
    flags["method"] = flags.pop("pruning")
    _edit(flags, Tree.prune)


def split(flags: Flags) -> None:
    _edit(flags, _split)


def _split(tree: Tree, feature: str, at: Any = None, **keywords: Any) -> Tree:
    """A flag's value is always text, but a threshold is a number."""
    (key,) = column_keys([feature], tree.feature_names)
    position = find_column(Names(tree.feature_names, "the tree's features"), key)
    if at is not None and len(at) == 1:
        is_number = tree.model.schema.features[position].kind is Kind.NUMBER
        at = literal(at[0]) if is_number else at[0]
    return tree.split(feature=position, at=at, **keywords)


def collapse(flags: Flags) -> None:
    _edit(flags, Tree.collapse)


def regrow(flags: Flags) -> None:
    _edit(flags, Tree.regrow)


def refit(flags: Flags) -> None:
    _edit(flags, Tree.refit)


def intervals(flags: Flags) -> None:
    _edit(flags, Tree.with_intervals)


def decide(flags: Flags) -> None:
    if flags.keys().isdisjoint(DECISION):
        raise InputError("say how to decide, with --costs, --cutoff or --positive")
    _edit(flags, lambda tree: tree)
