"""What each command does with its parsed arguments."""

import json
import math
import os
import sys
import warnings
from argparse import Namespace
from contextlib import closing
from functools import partial
from typing import Any

import pyarrow as pa

from fasttree.cli import summary
from fasttree.cli.console import (
    ProgressBar,
    check_outputs,
    destination,
    print_result,
    write,
    write_all,
)
from fasttree.cli.csv_output import PredictionWriter
from fasttree.cli.formats import (
    BINARY,
    FORMATS,
    format_of,
    picture_format,
    refuse_foreign_name,
    render,
)
from fasttree.encode.gaps import Gaps
from fasttree.errors import InputError
from fasttree.export.saving import to_json
from fasttree.parameters import Parameters
from fasttree.read.options import ReadOptions, take_reading_keywords
from fasttree.read.table import names_in, read_arrow
from fasttree.read.text import EncodingGuessWarning
from fasttree.training import fit_data
from fasttree.tree import Tree, load
from fasttree.use.predict import Predictor
from fasttree.use.wording import counted

COLUMN_LISTS = ("features", "ignore", "categorical_features")


def given(arguments: Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name != "command"}


def train(arguments: Namespace) -> None:
    flags = given(arguments)
    data, quiet = flags.pop("data"), flags.pop("quiet", False)
    output, plot = flags.pop("output", None), flags.pop("plot", None)
    check_outputs([output, plot], [*data, *filter(None, [flags.get("validation_data")])])
    if plot:
        picture_format(plot)
    flags |= with_column_numbers(data, flags)
    if not quiet:
        warnings.simplefilter("ignore", EncodingGuessWarning)  # The summary says the same.
    with closing(ProgressBar(not quiet)) as progress:
        fit = fit_data(data, progress=progress, **flags)
    deliver(Tree(fit.model), output, plot)
    if not quiet:
        report(summary.training_summary(fit, flags))


def with_column_numbers(data: list[str], flags: dict[str, Any]) -> dict[str, list[str | int]]:
    """Turns an item such as "3" into a column number, unless some column has it as its name."""
    lists = {flag: flags[flag] for flag in COLUMN_LISTS if flag in flags}
    if not any(key.isdecimal() for keys in lists.values() for key in keys):
        return {}
    if data[0] == "-" or (os.path.exists(data[0]) and not os.path.isfile(data[0])):
        return {}  # Looking at a pipe's header would use it up.
    names = names_in(data, ReadOptions.take(dict(flags)))
    return {
        flag: [int(key) if key.isdecimal() and key not in names else key for key in keys]
        for flag, keys in lists.items()
    }


def deliver(tree: Tree, output: str | None, plot: str | None) -> None:
    """The model is saved first, so that no later failure loses it."""
    if output is not None:
        write(to_json(tree.model), output)
    if plot is not None:
        write(render(tree, picture_format(plot)), plot)
    if output != "-":
        print_result(summary.readable_text(tree))


def report(text: str) -> None:
    print("\n" * sys.stdout.isatty() + text, file=sys.stderr)


def predict(arguments: Namespace) -> None:
    flags = given(arguments)
    output, n_jobs = flags.get("output"), Parameters(n_jobs=flags.get("n_jobs")).n_jobs
    check_outputs([output], [flags["model"], *flags["data"]])
    refuse_foreign_name(output, "CSV", "csv")
    tree = load(flags["model"])
    if "proba" in flags and tree.classes is None:
        raise InputError("a regression tree has no probabilities; leave out --proba")
    predictor, kept = Predictor(tree.model), list(dict.fromkeys(flags.get("keep", ())))
    writer = PredictionWriter(predictor, kept, "proba" in flags, "leaf" in flags, n_jobs)
    # A bar would be drawn in among predictions that go to the same terminal.
    bar = ProgressBar("quiet" not in flags and (output is not None or not sys.stdout.isatty()))
    encoder, reading, gaps = predictor.encoder, take_reading_keywords(flags), Gaps()
    progress = partial(bar, "Predicting")
    with closing(bar), destination(output) as file:
        # Writing is one batch behind, so a small file that is refused prints no predictions.
        waiting: list[bytes | memoryview] = [writer.header]
        for batch in encoder.batches(flags["data"], reading, (), n_jobs, progress, kept):
            if gaps.n_rows:
                write_all(file, *waiting)
                waiting = []
            cells = encoder.read_cells(batch, n_jobs, gaps)
            waiting.append(writer.lines(cells, batch.columns[len(encoder.columns) :]))
        if "allow_empty_columns" not in flags:
            refuse_lost_columns(gaps, tree)
        write_all(file, *waiting)
    gaps.warn(tree.model.schema)
    if output not in (None, "-") and "quiet" not in flags:
        print(f"Wrote {counted(gaps.n_rows, 'prediction')} to {output}.", file=sys.stderr)


def refuse_lost_columns(gaps: Gaps, tree: Tree) -> None:
    if lost := [str(column) for column in gaps.columns(tree.model.schema) if column.is_lost]:
        raise InputError(
            f"{'; '.join(lost):.1000}. The tree tests {'it' if len(lost) == 1 else 'them'}, so "
            "correct the data, or pass --allow-empty-columns to predict without"
        )


def evaluate(arguments: Namespace) -> None:
    flags = given(arguments)
    tree, as_json = load(flags.pop("model")), flags.pop("json", False)
    scores = tree.evaluate(**flags)
    if as_json:  # JSON has no NaN, which is the R2 of a constant target.
        finite = {
            name: None if isinstance(score, float) and not math.isfinite(score) else score
            for name, score in scores.items()
        }
        print_result(json.dumps(finite, ensure_ascii=False))
    else:
        print_result(str(scores))


def prune(arguments: Namespace) -> None:
    flags = given(arguments)
    output, plot, quiet = flags.pop("output"), flags.pop("plot", None), flags.pop("quiet", False)
    check_outputs([output, plot], flags.get("data", []))
    if plot:
        picture_format(plot)
    tree = load(flags.pop("model")).prune(flags.pop("pruning"), **flags)
    deliver(tree, output, plot)
    if not quiet:
        report("\n".join(summary.tree_lines(tree)))


def show(arguments: Namespace) -> None:
    flags = given(arguments)
    model, output = flags.pop("model"), flags.pop("output", None)
    name = flags.pop("format", None) or (output and format_of(output)) or "text"
    data, reading = flags.pop("data", []), take_reading_keywords(flags)
    if bool(data) != ("row" in flags) or (reading and not data):
        raise InputError("to highlight a row, give both --data FILE and --row N")
    for setting in sorted(flags.keys() - FORMATS[name][1]):
        raise InputError(f"--{setting.replace('_', '-')} has no meaning for --format {name}")
    if name in BINARY and output is None and sys.stdout.isatty():
        raise InputError(f"{name} is not text; name a file for it with -o")
    check_outputs([output], [model, *data])
    refuse_foreign_name(output, name, FORMATS[name][0])
    tree = load(model)
    if data:
        flags["row"] = read_row(tree, data, reading, flags["row"])
    write(render(tree, name, **flags), output)


def explain(arguments: Namespace) -> None:
    flags = given(arguments)
    plot = flags.get("plot")
    check_outputs([plot], [flags["model"], *flags["data"]])
    tree = load(flags["model"])
    row = read_row(tree, flags["data"], take_reading_keywords(flags), flags["row"])
    if plot is not None:
        write(render(tree, picture_format(plot), row=row), plot)
    print_result(tree.explain(row))


def read_row(tree: Tree, data: list[str], reading: dict[str, Any], wanted: int) -> pa.Table:
    n_before = 0
    for batch in Predictor(tree.model).encoder.batches(data, reading):
        if n_before <= wanted < n_before + batch.num_rows:
            return batch.slice(wanted - n_before, 1)
        n_before += batch.num_rows
    raise InputError(f"there is no row {wanted}: the rows run from 0 to {n_before - 1}")


def inspect(arguments: Namespace) -> None:
    flags = given(arguments)
    warnings.simplefilter("ignore", EncodingGuessWarning)  # The result says the same.
    with closing(ProgressBar(True)) as bar:
        reading = read_arrow(
            flags["data"],
            ReadOptions.take(flags),
            ignore=flags.get("ignore", ()),
            progress=partial(bar, "Reading"),
        )
    print_result(summary.inspection(reading))
