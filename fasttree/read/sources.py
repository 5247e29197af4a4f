"""Opens the files of any format that a source names, behind one interface."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator

from fasttree.errors import InputError
from fasttree.model.spelling import Spelling
from fasttree.read.delimited import TextFile
from fasttree.read.files import Opener, paths_of
from fasttree.read.inference import NO_SPELLING
from fasttree.read.options import ReadOptions, Source
from fasttree.read.stored import ArffFile, JsonLinesFile, ParquetFile, partition_values
from fasttree.read.table_file import TableFile
from fasttree.read.text import EncodingGuessWarning, TextSource, text_source
from fasttree.read.workbook import sheet_as_csv

SIGNATURE_BYTES = 1 << 18  # ARFF files can start with long comments.
ARFF = re.compile(rb"\s*+(%.*+\s*+)*+@relation", re.IGNORECASE)
JSON_LINES = re.compile(rb'\s*+\{[ \t]*+"')
UNSUPPORTED = {
    "JSON with all its rows in one value": re.compile(rb'\s*+(\[\s*+)?\{\s*+"'),
    "XML or HTML": re.compile(rb"\s*+(<\?xml|<!doctype|<html)", re.IGNORECASE),
    "in LIBSVM format, which sklearn.datasets.load_svmlight_file reads": re.compile(
        rb"(#.*+\n)*+([-+\d.,e]++[ \t]*+\r?\n)*+"
        rb"[-+\d.,e]++([ \t]++(qid|\d++):[-+\d.eE]++)++[ \t]*+(#.*+)?\r?(\n|$)"
    ),
}


def open_tables(
    source: Source,
    opener: Opener,
    options: ReadOptions,
    trained: Spelling = NO_SPELLING,
    known_names: Collection[str] = (),
) -> Iterator[TableFile]:
    """Each file in turn. For scoring, `trained` and `known_names` say what the model expects."""
    paths, partitions = paths_of(source), None
    for index, path in enumerate(paths):
        with opener(path) as file:
            is_parquet, is_workbook = file.is_parquet, file.is_workbook
            if options.sheet is not None and not is_workbook:
                raise InputError(f"{file.name} is not a workbook, so it has no sheets to choose")
            sheet = sheet_as_csv(file, options.sheet) if is_workbook else None
        if is_parquet:
            partitions = partitions or partition_values(source, paths)
            yield ParquetFile(path, opener, options, partitions[index])
            continue
        text = sheet or text_source(path, opener, options, trained)
        stored = None if sheet or options.separator else open_stored_text(text, options)
        yield stored or TextFile(text, options, trained, known_names)


def warn_of_guesses(files: Iterable[TableFile]) -> None:
    """Warns once for each guessed encoding, however many files have it."""
    texts = [file.text for file in files if file.text and file.text.guess]
    for text in {text.encoding: text for text in reversed(texts)}.values():
        warnings.warn(f"{text.name}: {text.guess}.", EncodingGuessWarning, stacklevel=2)


def open_stored_text(text: TextSource, options: ReadOptions) -> TableFile | None:
    """Opens a text format that has types of its own. Returns None for delimited text."""
    with text.open() as (read, _):
        start = bytes(read(SIGNATURE_BYTES)).removeprefix("\ufeff".encode())
    if ARFF.match(start):
        return ArffFile(text, options)
    if JSON_LINES.match(start):
        return JsonLinesFile(text, options)
    for description, signature in UNSUPPORTED.items():
        if signature.match(start):
            raise InputError(
                f"{text.name} is {description}; save it as CSV, Parquet, Excel, ARFF or JSON Lines"
            )
    return None
