"""Reads files in batches for scoring, with each column typed as the model has it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model.schema import CODED_KINDS, Column, Schema
from fasttree.progress import Progress
from fasttree.read._shapes import STORED_MARK
from fasttree.read.column_types import CellType, ColumnType, trained_type
from fasttree.read.convert import without_dictionary
from fasttree.read.file_reader import ConvertedPart, FileReader, Types
from fasttree.read.files import Opener, paths_of
from fasttree.read.names import Names, folded
from fasttree.read.options import ReadOptions, Source, option
from fasttree.read.sources import open_tables, warn_of_guesses
from fasttree.read.table_file import TableFile
from fasttree.read.units import check_fractions
from fasttree.threads import thread_count

MOST_CONSULTED = 1000  # untested columns that are read to settle a decimal mark or a date order
NAMES_SUGGESTED = 30


def read_batches(
    source: Source,
    options: ReadOptions | None,
    columns: Sequence[Column],
    schema: Schema,
    *,
    target: str | None = None,
    cuts: Mapping[str, float] | None = None,
    verbatim: Sequence[str] = (),
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> Iterator[pa.Table]:
    """Yields tables of `columns`, with one row for each row of the files.

    A word among categories that are numbers or times reads as missing. In `target` it is an
    error instead, because there it would drop the row from the scores. `cuts` gives the largest
    magnitude among the tree's thresholds on each column, which tells percentages from fractions.
    Each table ends with the `verbatim` columns, whose cells are exactly as written.
    """
    options, spelling, cuts = options or ReadOptions(), schema.spelling, cuts or {}
    if options.ragged_rows == "skip":
        raise InputError("each row gets a prediction, so ragged rows cannot be skipped; try pad")
    options = replace(options, missing_values=(*spelling.missing_values, *options.missing_values))
    fixed = {c.name: trained_type(c, spelling, cuts.get(c.name), c.name != target) for c in columns}
    told_numbers = {folded(name) for name, kind in options.types.items() if kind == "number"}
    fixed |= {n: replace(each, unit=None) for n, each in fixed.items() if folded(n) in told_numbers}
    percent_cuts = {n: cut for n, cut in cuts.items() if n in fixed and fixed[n].unit == "%"}
    known_names = {folded(name) for name in [*fixed, *schema.feature_names[:MOST_CONSULTED]]}
    n_files, n_rows, n_threads = len(paths_of(source)), 0, thread_count(n_threads)
    with ExitStack() as stack:
        files = open_tables(source, Opener(stack), options, spelling, known_names)
        for index, file in enumerate(files):
            warn_of_guesses([file])
            names = file.names if file.has_header or options.names else names_by_place(file, schema)
            positions = dict(zip(fixed, names.positions(list(fixed)), strict=True))
            reader = FileReader(file, positions, fixed, options, n_threads, keep_empty_rows=True)
            copied = list(map(names.position, verbatim))
            for converted in typed_parts(reader, names, schema, copied):
                arrays = list(converted.arrays.values())
                if file.stores_numbers:
                    for name, cut in percent_cuts.items():
                        check_fractions(name, as_floats(converted.arrays[name]), cut)
                arrays += verbatim_columns(converted, copied, file)
                if n_files > 1:  # One file may store as a dictionary what another stores plain.
                    arrays = list(map(without_dictionary, arrays))
                # A table with no columns keeps its length only if they are dropped from it.
                table = pa.table([*arrays, pa.nulls(converted.n_rows)], [*fixed, *verbatim, ""])
                n_rows += converted.n_rows
                yield table.select(range(len(arrays)))
                if progress:
                    progress((index + converted.part.share) / n_files)
        if n_rows == 0:
            raise InputError(f"{file.name} has a header but no rows")


def names_by_place(file: TableFile, schema: Schema) -> Names:
    """Names the columns of a file without a header, if their number leaves no doubt."""
    features, target = schema.feature_names, schema.target.name
    trained = schema.spelling.headerless_columns or schema.offered or features
    unlabelled = [name for name in trained if name != target]
    width = len(file.columns)
    # With one column fewer, the absent one could be the target or one that training left out.
    is_target_absent = trained[-1] == target or len(unlabelled) == len(features)
    if width == len(trained):
        return Names(trained, file.name)
    if width == len(unlabelled) and is_target_absent:
        return Names(unlabelled, file.name)
    example = ""
    if width == len(unlabelled) <= NAMES_SUGGESTED:
        example = f"; if only the target is absent, that is {option('names', unlabelled)}"
    raise InputError(
        f"{file.name} has no header and {width} column{'s' * (width != 1)}, but training had "
        f"{len(trained)}; say which they are with --names A,B,... (names=[...]){example}"
    )


def typed_parts(
    reader: FileReader, names: Names, schema: Schema, copied: Sequence[int]
) -> Iterator[ConvertedPart]:
    """The file's parts, each converted by types that no later row can change the meaning of."""
    spelling, n_done = schema.spelling, 0
    for converted in reader.converted_parts(reader.guess_types(spelling), also=copied):
        reader.add_stats(converted)
        types = reader.infer_types(spelling)
        if any(found.provisional for found in types.values()):
            break
        yield from retyped(reader, converted, types)
        n_done += 1
    else:
        return
    # A batch cannot be taken back. So when a cell such as 1,234 or 01/02/2024 can be read in two
    # ways, the whole file is consulted before any further batch is given out.
    types = types_from_whole_file(reader, names, schema)
    for converted in reader.converted_parts(types, n_done, copied):
        yield from retyped(reader, converted, types)


def types_from_whole_file(reader: FileReader, names: Names, schema: Schema) -> Types:
    """The types of the reader's columns, given all their cells and those of other features."""
    spelling = schema.spelling
    valued = (c.name for c in schema.features if c.kind not in CODED_KINDS)
    present = islice((name for name in valued if len(names.matches(name)) == 1), MOST_CONSULTED)
    taken = set(reader.positions.values())
    others = {name: j for name in present if (j := names.position(name)) not in taken}
    file, positions = reader.file, {**others, **reader.positions}
    wide = FileReader(
        file, positions, reader.wanted, reader.options, reader.n_threads, keep_empty_rows=True
    )
    for converted in wide.converted_parts(wide.guess_types(spelling)):
        wide.add_stats(converted)
    types = wide.infer_types(spelling)
    return {name: types[name] for name in reader.positions}


def retyped(reader: FileReader, converted: ConvertedPart, types: Types) -> Iterator[ConvertedPart]:
    """The part, if it has rows, with any column converted again whose type has changed."""
    for found in types.values():
        if found.problem:
            raise InputError(found.problem.message())
    if converted.n_rows:
        if changed := {name: new for name, new in types.items() if new != converted.types[name]}:
            arrays = converted.arrays | reader.convert(converted.part, changed).arrays
            converted = replace(converted, arrays=arrays)
        yield converted


def verbatim_columns(
    converted: ConvertedPart, positions: Sequence[int], file: TableFile
) -> list[pa.Array]:
    if not positions:
        return []
    types = dict.fromkeys(positions, ColumnType(CellType.STORED))
    arrays = dict(zip(types, converted.part.parse(types)[0], strict=True))
    if file.text and file.text.sheet_notes is not None:
        import pyarrow.compute as pc

        arrays = {j: pc.utf8_ltrim(cells, STORED_MARK) for j, cells in arrays.items()}
    return [arrays[j] for j in positions]


def as_floats(array: pa.Array) -> NDArray[Any]:
    is_number = pa.types.is_floating(array.type) or pa.types.is_integer(array.type)
    if not (is_number or pa.types.is_decimal(array.type)):
        return np.empty(0)
    return np.from_dlpack(array.drop_null().cast(pa.float64(), safe=False))
