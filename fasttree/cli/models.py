"""How the commands open a saved tree, and hand over a new one."""

import sys
from dataclasses import dataclass, replace
from typing import Any

from fasttree.cli.console import check_outputs, print_result, write
from fasttree.cli.flags import flag_of
from fasttree.cli.formats import picture_format, render
from fasttree.encode.decision import class_index
from fasttree.errors import InputError
from fasttree.tree import Tree, load

Flags = dict[str, Any]  # those that were given; a command takes out the ones that it has used
WORDING = ("title", "display_name")


def take_tree(flags: Flags) -> Tree:
    """The saved tree, deciding as `--costs`, `--cutoff` and `--positive` say."""
    tree, positive = load(flags.pop("model")), flags.pop("positive", None)
    if "costs" in flags:
        tree = tree.with_costs(flags.pop("costs"))
    if "cutoff" in flags:
        return tree.with_cutoff(flags.pop("cutoff"), positive)
    if positive is None:
        return tree
    model = tree.model
    if model.schema.is_regression:
        raise InputError("a regression tree has no classes; leave out --positive")
    index = class_index(model.schema, positive, "--positive")
    if model.cutoff is not None and index != model.decision.positive:
        raise InputError("the tree's cutoff is for another class; give a --cutoff for this one")
    return Tree(replace(model, positive=index))


def column_keys(keys: list[str], names: Any) -> list[str | int]:
    """Turns an item such as "3" into a column number, unless some column has it as its name."""
    return [int(key) if key.isdecimal() and key not in names else key for key in keys]


@dataclass(frozen=True)
class Picture:
    """What `--plot` asks for."""

    path: str | None
    wording: dict[str, Any]

    @classmethod
    def take(cls, flags: Flags) -> "Picture":
        path = flags.pop("plot", None)
        wording = {name: flags.pop(name) for name in WORDING if name in flags}
        if path is not None:
            picture_format(path)
        elif wording:
            raise InputError(f"{flag_of(min(wording))} is for a picture; name one with --plot")
        return cls(path, wording)

    def draw(self, tree: Tree, **settings: Any) -> None:
        if self.path is not None:
            write(render(tree, picture_format(self.path), **self.wording, **settings), self.path)


@dataclass(frozen=True)
class Delivery:
    """Where a new tree goes. It is checked before the work starts."""

    output: str | None
    picture: Picture
    quiet: bool

    @classmethod
    def take(cls, flags: Flags) -> "Delivery":
        output, picture = flags.pop("output", None), Picture.take(flags)
        inputs = [*flags.get("data", []), *filter(None, [flags.get("validation_data")])]
        check_outputs([output, picture.path], inputs)
        return cls(output, picture, flags.pop("quiet", False))

    def deliver(self, tree: Tree) -> None:
        """The model is saved first, so that no later failure loses it."""
        from fasttree.cli.summary import readable_text
        from fasttree.export.saving import to_json

        if self.output is not None:
            write(to_json(tree.model), self.output)
        self.picture.draw(tree)
        if self.output != "-":
            print_result(readable_text(tree))


def report(text: str) -> None:
    print("\n" * sys.stdout.isatty() + text, file=sys.stderr)
