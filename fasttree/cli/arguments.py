"""The commands and their flags. A flag that is not given is absent from the result."""

import argparse
import difflib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import fasttree
from fasttree.cli.flags import (
    DATA_HELP,
    DECISION,
    LISTS,
    Parser,
    add_common,
    add_list,
    add_output,
    add_parameters,
    add_reading,
    choice,
    flag_of,
)
from fasttree.cli.formats import CHART_FORMATS, CHARTS, FORMATS
from fasttree.parameters import DEFAULTS, PRUNING_METHODS, PRUNING_PARAMETERS

GROWING_PARAMETERS = DEFAULTS.keys() - {"algorithm", "pruning", *PRUNING_PARAMETERS, *DECISION}


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(prog="fasttree-cli", description=fasttree.__doc__)
    parser.add_argument("--version", action="version", version=f"fasttree {fasttree.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose, add_flags) in COMMANDS.items():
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


def training_flags(parser: Parser) -> None:
    add = parser.add_argument
    add_parameters(parser, "algorithm")
    add_common(parser, "data", "task", "columns", "weights", "folds", "quiet")
    add("--exposure", metavar="COLUMN", help="the time over which each row's events were counted")
    add_parameters(parser.add_argument_group("deciding"), *DECISION)
    add_parameters(parser.add_argument_group("growing"), *GROWING_PARAMETERS)
    add_parameters(parser.add_argument_group("pruning"), "pruning", *PRUNING_PARAMETERS)
    add = parser.add_argument_group("larger than memory", "With Dask.").add_argument
    add("--workers", type=int, metavar="N", help="start a local cluster of N processes")
    add("--memory-limit", metavar="SIZE", help="for each of them, such as 2GB")
    add("--scheduler", metavar="ADDRESS", help="use a cluster that is running")
    add_reading(parser)


def train_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s DATA --target COLUMN [--algorithm NAME] [-o FILE] [options]"
    add_output(parser, "save the model as JSON")
    add_common(parser, "plot")
    training_flags(parser)


def cross_validate_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s DATA --target COLUMN [--folds N] [the options of train]"
    parser.add_argument("--folds", type=int, metavar="N", help="how many folds. Default: 5.")
    add_common(parser, "table")
    training_flags(parser)


def predict_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL DATA [--keep COLUMN ...] [--proba] [--leaf] [-o FILE] [options]"
    add_common(parser, "model", "data", "quiet", "decision")
    add = parser.add_argument
    add_list(parser, "--keep", "COLUMN", "copy these columns, such as an id, as they are written")
    add("--proba", action="store_true", help="add each class's probability")
    add("--leaf", action="store_true", help="add the number of each row's leaf")
    interval = "regression: add low and high, which hold this share of new targets (0.9)"
    add("--interval", nargs="?", const=0.9, type=float, metavar="LEVEL", help=interval)
    empty = "predict even if a tested column that training had filled is blank or unseen throughout"
    add("--allow-empty-columns", action="store_true", help=empty)
    add_output(parser, "write the CSV here, not to standard output")
    add_parameters(parser, "n_jobs")
    add_reading(parser)


def evaluate_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL DATA [options]"
    add_common(parser, "model", "data", "labels", "weights", "decision")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    add_reading(parser)


def leaves_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL [DATA] [-o FILE] [options]"
    add_common(parser, "model", "optional data", "labels", "weights", "table", "decision")
    add_reading(parser)


def drift_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL DATA [options]"
    add_common(parser, "model", "data")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_reading(parser)


def chart_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL [DATA] [--kind KIND] -o FILE [options]"
    parser.add_argument("--kind", choices=CHARTS, type=choice, help="Default: gains.")
    add_output(parser, f"a name that ends in .{', .'.join(CHART_FORMATS)}", required=True)
    add_common(parser, "model", "optional data", "labels", "weights", "decision")
    add_reading(parser)


def editing_flags(parser: Parser, usage: str, *names: str) -> None:
    """For a command that saves a changed tree. With "labels" among `names`, it reads rows."""
    parser.usage = f"%(prog)s MODEL {usage} -o FILE [options]"
    add_output(parser, "save the changed model as JSON", required=True)
    add_common(parser, "model", "plot", "quiet", *names)
    if "labels" in names:
        add_common(parser, "weights")
        add_reading(parser)


def prune_flags(parser: Parser) -> None:
    parser.add_argument("--pruning", required=True, choices=PRUNING_METHODS, type=choice)
    rows = "held-out rows; for error_based with subtree raising, the training rows"
    parser.add_argument("--data", "--validation-data", nargs="+", metavar="DATA", help=rows)
    group = parser.add_argument_group("the methods' parameters")
    add_parameters(group, *PRUNING_PARAMETERS - {"validation_data"}, "n_jobs")
    editing_flags(parser, "--pruning METHOD [--data DATA]", "labels")


def split_flags(parser: Parser) -> None:
    parser.add_argument("--feature", required=True, metavar="COLUMN", help="the column to test")
    at = "the highest value of the first branch, or its categories. By default, the best place"
    add_list(parser, "--at", "VALUE", at)
    editing_flags(parser, "DATA --node N --feature COLUMN [--at VALUE]", "data", "labels", "node")


def collapse_flags(parser: Parser) -> None:
    editing_flags(parser, "--node N", "node")


def regrow_flags(parser: Parser) -> None:
    # These hold for a whole tree, or for the reading of its columns.
    fixed = {"criterion", "missing", "smoothing", "monotonic_cst", "class_weight"}
    fixed |= {"categorical_features", "merge_spellings", "validation_data"}
    add_parameters(parser.add_argument_group("growing"), *GROWING_PARAMETERS - fixed)
    add_parameters(parser.add_argument_group("pruning"), "pruning", *PRUNING_PARAMETERS - fixed)
    editing_flags(parser, "DATA --node N", "data", "labels", "node", "columns", "folds")


def refit_flags(parser: Parser) -> None:
    editing_flags(parser, "DATA", "data", "labels")


def decide_flags(parser: Parser) -> None:
    editing_flags(parser, "(--costs CLASS=COST ... | --cutoff N)", "decision")


def show_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL [--format FORMAT] [-o FILE] [options]"
    add_common(parser, "model", "wording", "decision")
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
    add_common(parser, "model", "data", "plot", "decision")
    add_reading(parser)


def inspect_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s DATA [options]"
    add_common(parser, "data")
    add_list(parser, "--ignore", "COLUMN", "columns not to read")
    add_reading(parser)


def benchmark_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s DATA --target COLUMN [--algorithm NAME] [--max-depth N] [options]"
    add_common(parser, "data", "task", "columns")
    add_parameters(parser, "algorithm", "max_depth", "categorical_features", "n_jobs")
    add_reading(parser)


class Command(NamedTuple):
    module: str  # of this package, which has a function with the command's name
    purpose: str
    add_flags: Callable[[Parser], None]


COMMANDS = {
    "inspect": Command("training", "Show how a file's columns are understood.", inspect_flags),
    "train": Command("training", "Grow and prune a tree, and print it.", train_flags),
    "cross-validate": Command(
        "training", "Score a way of training on folds.", cross_validate_flags
    ),
    "predict": Command("using", "Write a prediction for each row, as CSV.", predict_flags),
    "explain": Command("using", "Show one row's path through the tree.", explain_flags),
    "show": Command("using", "Print, draw or export a saved tree.", show_flags),
    "evaluate": Command("validating", "Score a model on rows with known targets.", evaluate_flags),
    "leaves": Command("validating", "List the leaves with their rates and lift.", leaves_flags),
    "chart": Command("validating", "Draw the gains, the ROC curve or calibration.", chart_flags),
    "drift": Command("validating", "Compare new rows with the training rows.", drift_flags),
    "prune": Command("editing", "Prune a saved tree without growing it again.", prune_flags),
    "split": Command("editing", "Put one split of your choice below a node.", split_flags),
    "collapse": Command("editing", "Make a node a leaf.", collapse_flags),
    "regrow": Command("editing", "Grow what is below a node again.", regrow_flags),
    "refit": Command("editing", "Keep the tests, and take the answers from new rows.", refit_flags),
    "decide": Command("editing", "Save the tree with other costs or a cutoff.", decide_flags),
    "intervals": Command("editing", "Base prediction intervals on held-out rows.", refit_flags),
    "benchmark": Command("training", "Time the engine against other trees.", benchmark_flags),
}
