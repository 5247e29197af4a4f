"""The commands that apply a saved tree, or write it in another form."""

import sys
from contextlib import closing
from functools import partial
from typing import Any

import pyarrow as pa

from fasttree.cli.console import (
    ProgressBar,
    check_outputs,
    destination,
    print_result,
    write,
    write_all,
)
from fasttree.cli.csv_output import PredictionWriter
from fasttree.cli.flags import DECISION, flag_of
from fasttree.cli.formats import BINARY, FORMATS, format_of, refuse_foreign_name, render
from fasttree.cli.models import Flags, Picture, take_tree
from fasttree.encode.gaps import Gaps
from fasttree.errors import InputError
from fasttree.parameters import Parameters
from fasttree.read.options import take_reading_keywords
from fasttree.tree import Tree
from fasttree.use.predict import Predictor
from fasttree.use.wording import counted


def predict(flags: Flags) -> None:
    output, n_jobs = flags.get("output"), Parameters(n_jobs=flags.get("n_jobs")).n_jobs
    check_outputs([output], [flags["model"], *flags["data"]])
    refuse_foreign_name(output, "CSV", "csv")
    tree = take_tree(flags)
    if "proba" in flags and tree.classes is None:
        raise InputError("a regression tree has no probabilities; leave out --proba")
    predictor, kept = Predictor(tree.model), list(dict.fromkeys(flags.get("keep", ())))
    extras = "proba" in flags, flags.get("interval"), "leaf" in flags
    writer = PredictionWriter(predictor, kept, *extras, n_jobs)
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


def show(flags: Flags) -> None:
    model, output = flags["model"], flags.pop("output", None)
    name = flags.pop("format", None) or (output and format_of(output)) or "text"
    data, reading = flags.pop("data", []), take_reading_keywords(flags)
    if bool(data) != ("row" in flags) or (reading and not data):
        raise InputError("to highlight a row, give both --data FILE and --row N")
    for setting in sorted(flags.keys() - {"model", *DECISION, *FORMATS[name][1]}):
        raise InputError(f"{flag_of(setting)} has no meaning for --format {name}")
    if name in BINARY and output is None and sys.stdout.isatty():
        raise InputError(f"{name} is not text; name a file for it with -o")
    check_outputs([output], [model, *data])
    refuse_foreign_name(output, name, FORMATS[name][0])
    tree = take_tree(flags)
    if data:
        flags["row"] = read_row(tree, data, reading, flags["row"])
    write(render(tree, name, **flags), output)


def explain(flags: Flags) -> None:
    picture = Picture.take(flags)
    check_outputs([picture.path], [flags["model"], *flags["data"]])
    tree = take_tree(flags)
    row = read_row(tree, flags["data"], take_reading_keywords(flags), flags["row"])
    picture.draw(tree, row=row)
    print_result(tree.explain(row))


def read_row(tree: Tree, data: list[str], reading: dict[str, Any], wanted: int) -> pa.Table:
    n_before = 0
    for batch in Predictor(tree.model).encoder.batches(data, reading):
        if n_before <= wanted < n_before + batch.num_rows:
            return batch.slice(wanted - n_before, 1)
        n_before += batch.num_rows
    raise InputError(f"there is no row {wanted}: the rows run from 0 to {n_before - 1}")
