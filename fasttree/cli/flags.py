"""The kinds of flag that the commands share, and how their text becomes values."""

import argparse
import csv
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import Field, fields
from typing import Any, NoReturn

from fasttree.cli.formats import PICTURES
from fasttree.model.spelling import DATE_ORDERS
from fasttree.parameters import Parameters
from fasttree.read.options import RAGGED_ROWS, TYPE_NAMES

DECISION = ("positive", "costs", "cutoff")
DATA_HELP = "files of a table, such as CSV, Parquet or Excel; a glob; or - for standard input"


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **settings)
        # As in newer Pythons, a word such as -1=5 is a value: here the cost of the class -1.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fasttree-cli: error: {message}; see {self.prog} --help\n")


class Gather(argparse.Action):
    """Takes `--flag a b`, `--flag a,b` and `--flag a --flag b` alike. Quotes keep a comma."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        items = [item.strip() for value in values for item in next(csv.reader([value]), [""])]
        setattr(namespace, self.dest, [*getattr(namespace, self.dest, []), *items])


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def literal(text: str) -> Any:
    """The number, truth or None that the text spells, or else the text. `Parameters` checks it."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def pairs(items: Iterable[str], value_of: Callable[[str], Any] = literal) -> dict[str, Any]:
    split = [item.rpartition("=") for item in items]
    for _, equals, value in split:
        if not equals:
            raise ValueError(f"expected NAME=VALUE, not {value!r}")
    return {name.strip(): value_of(value.strip()) for name, _, value in split}


def costs(items: Iterable[str]) -> dict[Any, Any]:
    """From CLASS=COST and ACTUAL:PREDICTED=COST. The labels stay text, to be matched as classes."""
    found: dict[Any, Any] = {}
    for name, cost in pairs(items).items():
        labels = [label.strip().replace("\\:", ":") for label in re.split(r"(?<!\\):", name)]
        if len(labels) > 2:
            raise ValueError(f"{name!r} has several colons; write one in a class's name as \\:")
        found[labels[0] if len(labels) == 1 else tuple(labels)] = cost
    return found


# The flags that take several items, and what the items become.
LISTS: dict[str, Callable[[list[str]], Any]] = {
    "categorical_features": list,
    "class_weight": lambda items: "balanced" if items == ["balanced"] else pairs(items),
    "monotonic_cst": lambda items: pairs(items) if "=" in items[0] else list(map(literal, items)),
    "costs": costs,
    "split_first": list,
    "threshold_step": pairs,
    "display_name": lambda items: pairs(items, str),
    "types": lambda items: pairs(items, str.lower),
}
LIST_METAVARS = {"class_weight": "CLASS=WEIGHT", "monotonic_cst": "COLUMN=SIGN"}
LIST_METAVARS |= {"costs": "CLASS=COST", "threshold_step": "COLUMN=STEP"}
PAIR_HELP = " ACTUAL:PREDICTED=COST prices one mistake. Write a colon in a class's name as \\:."


def add_list(group: Any, flag: str, metavar: str, help: str) -> None:
    group.add_argument(flag, nargs="+", action=Gather, metavar=metavar, help=help)


def add_parameter(group: Any, parameter: Field[Any]) -> None:
    name, flag, default = parameter.name, flag_of(parameter.name), parameter.default
    text = parameter.metadata["help"].replace("%", "%%")
    text += "" if default is None else f" Default: {default}."
    text += PAIR_HELP * (name == "costs")
    if name in LISTS:
        add_list(group, flag, LIST_METAVARS.get(name, "COLUMN"), text)
    elif isinstance(default, bool):
        group.add_argument(flag, nargs="?", const=True, type=literal, metavar="BOOL", help=text)
        negative = flag_of(f"no_{name}")
        group.add_argument(negative, dest=name, action="store_false", help=f"{flag} false")
    elif choices := parameter.metadata["choices"]:
        group.add_argument(flag, choices=choices, type=choice, help=text)
    elif name == "validation_data":
        group.add_argument(flag, metavar="FILE", help=text)
    elif name == "positive":  # It stays text, or the class 01 would become 1.
        group.add_argument(flag, metavar="CLASS", help=text)
    else:
        group.add_argument(flag, type=literal, metavar="N", help=text)


def choice(text: str) -> str:
    """A choice as Python spells it: "C4.5" becomes "c45", and dashes become underscores."""
    return text.lower().replace("-", "_").replace(".", "")


def add_reading(parser: Parser) -> None:
    group = parser.add_argument_group("reading files", "Worked out from the file unless given.")
    add = group.add_argument
    add("--separator", "--sep", metavar="CHAR", help="the character between cells, tab or space")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or gbk")
    add("--header", metavar="LINE", help="the line of column names, from 1, or none")
    add("--no-header", dest="header", action="store_false", help="--header none")
    add_list(group, "--names", "NAME", "names for all the columns")
    add_list(group, "--skip-lines", "LINE", "lines to leave out, from 1")
    add_list(group, "--missing-values", "TEXT", "further cells that mean missing")
    add_list(group, "--types", "COLUMN=TYPE", ", ".join(TYPE_NAMES))
    add("--date-order", choices=DATE_ORDERS, help="for dates such as 01/03/24")
    add("--ragged-rows", choices=RAGGED_ROWS, help="for rows with too few or too many cells")
    add("--sheet", help="a workbook's sheet, by name or from 1")


def add_common(parser: Parser, *names: str) -> None:
    add = parser.add_argument
    if "model" in names:
        add("model", metavar="MODEL", help="a model saved by train")
    if "data" in names:
        add("data", metavar="DATA", nargs="+", help=DATA_HELP)
    if "optional data" in names:
        add("data", metavar="DATA", nargs="*", help=f"{DATA_HELP}. By default, the training rows")
    if "labels" in names:
        add("--target", metavar="COLUMN", help="the true values, if not named as in training")
        add("--exposure", metavar="COLUMN", help="the exposure, if not named as in training")
    if "node" in names:
        add("--node", required=True, type=int, metavar="N", help="as pictures and leaves number it")
    if "weights" in names:
        add("--sample-weight", metavar="COLUMN", help="the column of row weights")
    if "plot" in names:
        add("--plot", metavar="FILE", help=f"draw the tree as .{', .'.join(PICTURES)}")
    if "plot" in names or "wording" in names:
        add("--title", metavar="TEXT", help="the picture's title, or '' for none")
        add_list(parser, "--display-name", "COLUMN=NAME", "what the picture calls a column")
    if "columns" in names:
        add_list(parser, "--features", "COLUMN", "the only columns to learn from")
        add_list(parser, "--ignore", "COLUMN", "columns not to learn from")
    if "folds" in names:
        add("--groups", metavar="COLUMN", help="rows of one group share a fold")
        add("--time", metavar="COLUMN", help="folds test on later rows than they train")
    if "task" in names:
        add("--target", required=True, metavar="COLUMN", help="the column to predict")
        tasks = ("auto", "classification", "regression")
        add("--task", choices=tasks, help="by default, follows the target's values")
    if "table" in names:
        default = "by default a table on a terminal, and CSV in a file or a pipe"
        add("--format", choices=("table", "csv"), type=choice, help=default)
        add_output(parser, "write here, not to standard output")
    if "decision" in names:
        add_parameters(parser.add_argument_group("deciding otherwise"), *DECISION)
    if "quiet" in names:
        add("-q", "--quiet", action="store_true", help="no summary and no progress bar")


def add_output(parser: Parser, help: str, required: bool = False) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", required=required, help=help)


def add_parameters(group: Any, *names: str) -> None:
    for parameter in fields(Parameters):
        if parameter.name in names:
            add_parameter(group, parameter)
