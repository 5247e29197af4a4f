"""Reads files whole, as one typed table."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fasttree.errors import InputError
from fasttree.progress import Progress
from fasttree.read.column_types import CellType, FixedType
from fasttree.read.file_reader import FileReader
from fasttree.read.files import Opener
from fasttree.read.names import listing
from fasttree.read.options import ReadOptions, Source
from fasttree.read.sources import open_tables, warn_of_guesses
from fasttree.read.table_file import TableFile
from fasttree.read.table_reader import Reading, TableReader
from fasttree.read.wide import WideReader, is_wide
from fasttree.threads import thread_count

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger("fasttree")
NewReader = Callable[[Sequence[FileReader], Progress | None], TableReader]


def read_table(path: Source, **overrides: Any) -> "pd.DataFrame":
    """Reads a file as the typed table that `train` would see.

    Parameters
    ----------
    path : path, glob or list of paths
        Delimited text, JSON Lines or ARFF (each also in gzip, zstd, zip, bzip2 or xz), Excel,
        Parquet, or a folder of Parquet files. "-" is standard input.
    **overrides
        `separator`, `decimal`, `encoding`, `header`, `names`, `skip_lines`, `missing_values`,
        `types`, `date_order`, `ragged_rows` and `sheet`; see `fasttree.read.options.ReadOptions`.

    Returns
    -------
    pandas.DataFrame
    """
    import pandas as pd

    table = read_arrow(path, ReadOptions.named(overrides)).table
    frame = table.to_pandas(ignore_metadata=True)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.bool_() and column.null_count:
            frame[name] = frame[name].astype(pd.BooleanDtype())
    return frame


def read_arrow(
    source: Source,
    options: ReadOptions | None = None,
    *,
    columns: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    target: str | None = None,
    needed: Iterable[str] = (),
    n_threads: int | None = None,
    progress: Progress | None = None,
    new_reader: NewReader | None = None,
) -> Reading:
    """Reads `columns`, or else all the columns but those in `ignore`.

    Columns in `categorical` may mix words and numbers. They and `target` keep labels such as
    "36 months". A data frame's stored index is read only if it is named here, as by `needed`.
    """
    options = options or ReadOptions()
    with ExitStack() as stack:
        files = list(open_tables(source, Opener(stack), options))
        warn_of_guesses(files)
        known = files[0].names
        wanted = None if columns is None else set(map(known.position, columns))
        ignored = {j for name in ignore for j in known.matches(name) or [known.position(name)]}
        labelled = {j for name in categorical for j in known.matches(name)}
        named = {known.position(name) for name in [*needed, *filter(None, [target])]}
        offered = {*range(len(known.names) - files[0].n_index_columns)}
        offered |= {*named, *labelled, *ignored, *(wanted or ())}
        names = [known.names[j] for j in sorted((offered if wanted is None else wanted) - ignored)]
        fixed = {
            known.names[known.position(name)]: FixedType(CellType[kind.upper()])
            for name, kind in options.types.items()
        }
        readers = [
            FileReader(
                file,
                dict(zip(names, file.names.positions(names), strict=True)),
                fixed,
                options,
                thread_count(n_threads),
                categorical={known.names[j] for j in labelled},
                target=target and known.names[known.position(target)],
            )
            for file in files
        ]
        if columns is None:
            check_no_other_columns(files)
        if new_reader is None:
            wide = len(files) == 1 and is_wide(files[0], len(names))
            new_reader = WideReader if wide else TableReader
        table_reader = new_reader(readers, progress)
        table_reader.read()
    reading = table_reader.reading([known.names[j] for j in sorted(offered)], options)
    for note in reading.notes:
        logger.info("%s", note)
    return reading


def names_in(source: Source, options: ReadOptions) -> list[str]:
    """The first file's column names."""
    with ExitStack() as stack:
        return next(open_tables(source, Opener(stack), options)).names.names


def check_no_other_columns(files: Sequence[TableFile]) -> None:
    first, *others = files
    for file in others:
        columns = file.columns[: len(file.columns) - file.n_index_columns]
        if extra := [name for name in columns if name and not first.names.matches(name)]:
            raise InputError(f"{file.name} has columns that {first.name} lacks: {listing(extra)}")
