"""The commands and their flags. A flag that is not given is absent from the result."""

import argparse
import csv
import difflib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import Field, fields
from typing import Any, NoReturn

import fasttree
from fasttree.cli.formats import FORMATS, PICTURES
from fasttree.model.spelling import DATE_ORDERS
from fasttree.parameters import PRUNING_METHODS, PRUNING_PARAMETERS, Parameters
from fasttree.read.options import RAGGED_ROWS, TYPE_NAMES

DATA_HELP = "files of a table, such as CSV, Parquet or Excel; a glob; or - for standard input"


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fasttree-cli: error: {message}; see {self.prog} --help\n")


class Gather(argparse.Action):
    """Takes `--flag a b`, `--flag a,b` and `--flag a --flag b` alike. Quotes keep a comma."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        items = [item.strip() for value in values for item in next(csv.reader([value]), [""])]
        setattr(namespace, self.dest, [*getattr(namespace, self.dest, []), *items])


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(prog="fasttree-cli", description=fasttree.__doc__)
    parser.add_argument("--version", action="version", version=f"fasttree {fasttree.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (purpose, add_flags) in COMMANDS.items():
        add_flags(commands.add_parser(name, help=purpose, description=purpose))
    arguments, unknown = parser.parse_known_args(argv)
    command = commands.choices[arguments.command]
    for word in unknown:
        flags = command._option_string_actions
        nearest = difflib.get_close_matches(word.partition("=")[0], flags, n=1)
        command.error(f"unknown argument {word}" + "".join(f" (is it {f}?)" for f in nearest))
    for name, convert in LISTS.items():
        if name in arguments:
            try:
                setattr(arguments, name, convert(getattr(arguments, name)))
            except ValueError as error:
                command.error(f"{flag_of(name)}: {error}")
    return arguments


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


# The flags that take several items, and what the items become.
LISTS: dict[str, Callable[[list[str]], Any]] = {
    "categorical_features": list,
    "class_weight": lambda items: "balanced" if items == ["balanced"] else pairs(items),
    "monotonic_cst": lambda items: pairs(items) if "=" in items[0] else list(map(literal, items)),
    "types": lambda items: pairs(items, str.lower),
}
LIST_METAVARS = {"class_weight": "CLASS=WEIGHT", "monotonic_cst": "COLUMN=SIGN"}


def add_list(group: Any, flag: str, metavar: str, help: str) -> None:
    group.add_argument(flag, nargs="+", action=Gather, metavar=metavar, help=help)


def add_parameter(group: Any, parameter: Field[Any]) -> None:
    name, flag, default = parameter.name, flag_of(parameter.name), parameter.default
    text = parameter.metadata["help"].replace("%", "%%")
    text += "" if default is None else f" Default: {default}."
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
    if "labels" in names:
        add("--target", metavar="COLUMN", help="the true values, if not named as in training")
    if "weights" in names:
        add("--sample-weight", metavar="COLUMN", help="the column of row weights")
    if "plot" in names:
        add("--plot", metavar="FILE", help=f"draw the tree as .{', .'.join(PICTURES)}")
    if "quiet" in names:
        add("-q", "--quiet", action="store_true", help="no summary and no progress bar")


def add_output(parser: Parser, help: str, required: bool = False) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", required=required, help=help)


def parameter_fields(*names: str) -> list[Field[Any]]:
    return [parameter for parameter in fields(Parameters) if parameter.name in names]


def train_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s DATA --target COLUMN [--algorithm NAME] [-o FILE] [options]"
    add_parameter(parser, *parameter_fields("algorithm"))
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    add_output(parser, "save the model as JSON")
    add_common(parser, "data", "weights", "plot", "quiet")
    parser.add_argument("--groups", metavar="COLUMN", help="rows of one group share a fold")
    parser.add_argument("--time", metavar="COLUMN", help="folds test on later rows than they train")
    tasks = ("auto", "classification", "regression")
    parser.add_argument("--task", choices=tasks, help="by default, follows the target's values")
    add_list(parser, "--features", "COLUMN", "the only columns to learn from")
    add_list(parser, "--ignore", "COLUMN", "columns not to learn from")
    growing, pruning = map(parser.add_argument_group, ("growing", "pruning"))
    for parameter in fields(Parameters):
        prunes = parameter.name in {"pruning", *PRUNING_PARAMETERS}
        if parameter.name != "algorithm":
            add_parameter(pruning if prunes else growing, parameter)
    add = parser.add_argument_group("larger than memory", "With Dask.").add_argument
    add("--workers", type=int, metavar="N", help="start a local cluster of N processes")
    add("--memory-limit", metavar="SIZE", help="for each of them, such as 2GB")
    add("--scheduler", metavar="ADDRESS", help="use a cluster that is running")
    add_reading(parser)


def predict_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL DATA [--keep COLUMN ...] [--proba] [--leaf] [-o FILE] [options]"
    add_common(parser, "model", "data", "quiet")
    add = parser.add_argument
    add_list(parser, "--keep", "COLUMN", "copy these columns, such as an id, as they are written")
    add("--proba", action="store_true", help="add each class's probability")
    add("--leaf", action="store_true", help="add the number of each row's leaf")
    empty = "predict even if a tested column that training had filled is blank or unseen throughout"
    add("--allow-empty-columns", action="store_true", help=empty)
    add_output(parser, "write the CSV here, not to standard output")
    add_parameter(parser, *parameter_fields("n_jobs"))
    add_reading(parser)


def evaluate_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL DATA [options]"
    add_common(parser, "model", "data", "labels", "weights")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    add_reading(parser)


def prune_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL --pruning METHOD [--data DATA] -o FILE [options]"
    parser.add_argument("--pruning", required=True, choices=PRUNING_METHODS, type=choice)
    rows = "held-out rows; for error_based with subtree raising, the training rows"
    parser.add_argument("--data", "--validation-data", nargs="+", metavar="DATA", help=rows)
    add_output(parser, "save the pruned model as JSON", required=True)
    add_common(parser, "model", "labels", "weights", "plot", "quiet")
    group = parser.add_argument_group("the methods' parameters")
    for parameter in parameter_fields(*PRUNING_PARAMETERS - {"validation_data"}, "n_jobs"):
        add_parameter(group, parameter)
    add_reading(parser)


def show_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL [--format FORMAT] [-o FILE] [options]"
    add_common(parser, "model")
    add = parser.add_argument
    default = "by default, that of the output's extension, or text"
    add("--format", choices=FORMATS, type=choice, help=default)
    add_output(parser, "write here, not to standard output")
    add("--max-depth", type=int, metavar="N", help="text and pictures: how deep to show")
    add("--direction", choices=("auto", "down", "right"), help="svg, png and dot: how it grows")
    add("--dialect", metavar="NAME", help="sql: sqlite, duckdb, postgresql or mysql")
    add("--probability-of", metavar="CLASS", help="sql: give this class's probability")
    add("--leaf", action="store_true", help="sql: give the number of the row's leaf")
    add("--row", type=int, metavar="N", help="pictures: highlight this row of --data, from 0")
    add("--data", nargs="+", metavar="DATA", help=f"for --row: {DATA_HELP}")
    add_reading(parser)


def explain_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL DATA --row N [options]"
    parser.add_argument("--row", required=True, type=int, metavar="N", help="the first row is 0")
    add_common(parser, "model", "data", "plot")
    add_reading(parser)


def inspect_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s DATA [options]"
    add_common(parser, "data")
    add_list(parser, "--ignore", "COLUMN", "columns not to read")
    add_reading(parser)


COMMANDS: dict[str, tuple[str, Callable[[Parser], None]]] = {
    "train": ("Grow and prune a tree, and print it.", train_flags),
    "predict": ("Write a prediction for each row, as CSV.", predict_flags),
    "evaluate": ("Score a model on rows whose targets are known.", evaluate_flags),
    "prune": ("Prune a saved tree without growing it again.", prune_flags),
    "show": ("Print, draw or export a saved tree.", show_flags),
    "explain": ("Show one row's path through the tree.", explain_flags),
    "inspect": ("Show how a file's columns are understood.", inspect_flags),
}
