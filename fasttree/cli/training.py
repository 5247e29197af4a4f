"""The commands that start from a table."""

import os
import warnings
from contextlib import closing
from functools import partial

from fasttree.cli import summary
from fasttree.cli.console import ProgressBar, print_result
from fasttree.cli.models import Delivery, Flags, column_keys, report
from fasttree.cli.tables import TableOutput, folds_text
from fasttree.read.options import ReadOptions
from fasttree.read.table import names_in, read_arrow
from fasttree.read.text import EncodingGuessWarning
from fasttree.training import fit_data
from fasttree.tree import Tree

COLUMN_LISTS = ("features", "ignore", "categorical_features", "split_first")


def train(flags: Flags) -> None:
    delivery, data = Delivery.take(flags), flags.pop("data")
    flags |= with_column_numbers(data, flags)
    if not delivery.quiet:
        warnings.simplefilter("ignore", EncodingGuessWarning)  # The summary says the same.
    with closing(ProgressBar(not delivery.quiet)) as progress:
        fit = fit_data(data, progress=progress, **flags)
    delivery.deliver(Tree(fit.model))
    if not delivery.quiet:
        report(summary.training_summary(fit, flags))


def cross_validate(flags: Flags) -> None:
    from fasttree.training.cross_validation import fold_scores

    output, data = TableOutput.take(flags), flags.pop("data")
    flags |= with_column_numbers(data, flags)
    with closing(ProgressBar(not flags.pop("quiet", False))) as progress:
        folds = fold_scores(data, progress=progress, **flags)
    if output.is_csv:
        rows = ([number, *fold.values()] for number, fold in enumerate(folds, 1))
        output.write_csv([["fold", *folds[0]], *rows])
    else:
        output.write_text(folds_text(folds))


def benchmark(flags: Flags) -> None:
    from fasttree.cli.benchmark import report_lines

    data = flags.pop("data")
    flags |= with_column_numbers(data, flags)
    for line in report_lines(data, **flags):
        print_result(line)


def inspect(flags: Flags) -> None:
    warnings.simplefilter("ignore", EncodingGuessWarning)  # The result says the same.
    with closing(ProgressBar(True)) as bar:
        reading = read_arrow(
            flags["data"],
            ReadOptions.take(flags),
            ignore=flags.get("ignore", ()),
            progress=partial(bar, "Reading"),
        )
    print_result(summary.inspection(reading))


def with_column_numbers(data: list[str], flags: Flags) -> dict[str, list[str | int]]:
    lists = {flag: flags[flag] for flag in COLUMN_LISTS if flag in flags}
    if not any(key.isdecimal() for keys in lists.values() for key in keys):
        return {}
    if data[0] == "-" or (os.path.exists(data[0]) and not os.path.isfile(data[0])):
        return {}  # Looking at a pipe's header would use it up.
    names = names_in(data, ReadOptions.take(dict(flags)))
    return {flag: column_keys(keys, names) for flag, keys in lists.items()}
