"""Turns a file's bytes into UTF-8 text."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

import chardet

from fasttree.errors import InputError
from fasttree.model.spelling import Spelling
from fasttree.read.files import File, Opener, Read
from fasttree.read.options import ReadOptions, option

SAMPLE_BYTES = 1 << 18
# The Windows code pages in which Excel saves. With fewer to choose from, chardet errs less.
# cp1250 is left out because chardet also picks it for many Western tables, and reads £5 as Ł5.
CODE_PAGES = (
    *("cp1252", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("gb18030", "big5hkscs", "cp932", "cp949"),
)
READ_AS_IS = ("ascii", "utf-8", "utf-8-sig")
UNICODE = (*READ_AS_IS, "utf-16", "utf-16-le", "utf-16-be", "utf-32")
WORD_BEYOND_ASCII = re.compile(r"\w{0,12}[^\x00-\x7f](?:\w|[^\x00-\x7f]){0,12}")


class EncodingGuessWarning(UserWarning):
    """A file is not Unicode, so its code page was guessed. No guess is certain."""


@dataclass(frozen=True)
class TextSource:
    """Text that can be read from its start any number of times."""

    name: str
    size: int
    encoding: str
    open_file: Callable[[], AbstractContextManager[File]]
    guess: str | None = None  # what to tell the user, if the code page was guessed
    sheet_notes: tuple[str, ...] | None = None  # None unless the text is a workbook's sheet

    @contextmanager
    def open(self) -> Iterator[tuple[Read, File]]:
        """A function that reads the text as UTF-8, and the file, whose position shows progress."""
        with self.open_file() as file:
            yield utf8_reader(file, self.encoding), file


def text_source(path: str, opener: Opener, options: ReadOptions, trained: Spelling) -> TextSource:
    """When scoring, the code page that `trained` remembers stands in for a guess."""
    with opener(path) as file:
        source = partial(TextSource, file.name, file.size, open_file=partial(opener, path))
        if options.encoding:
            return source(options.encoding)
        sample = bytes(file.unpacked()(SAMPLE_BYTES))
    separator = (options.separator or trained.separator or ",").encode()
    encoding = chardet.detect(
        # A control character would make the text look binary.
        sample.replace(separator, b"\t") if separator < b" " else sample,
        max_bytes=SAMPLE_BYTES,
        include_encodings=UNICODE + CODE_PAGES,
        no_match_encoding=trained.encoding,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{file.name} is binary, not CSV, Parquet or Excel; if it is text, name its "
            "encoding with --encoding, or its separator with --separator"
        )
    if encoding in UNICODE:
        return source(encoding)
    if trained.encoding:
        return source(trained.encoding)
    word = WORD_BEYOND_ASCII.search(sample.decode(encoding, "ignore"))
    guess = (
        f"guessed the encoding {encoding}, which reads one word as {word and word[0]!r}; if that "
        "is wrong, name the right one with --encoding NAME (encoding='NAME')"
    )
    return source(encoding, guess=guess)


def utf8_reader(file: File, encoding: str) -> Read:
    read = file.unpacked()
    if encoding in READ_AS_IS:
        return read
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1

    def read_utf8(size: int, before: bytes = b"") -> memoryview:
        nonlocal line
        while True:
            data = bytes(read(size))
            try:
                text = decoder.decode(data, final=not data)
                encoded = text.encode()
            except UnicodeError as error:
                line += data[: getattr(error, "start", 0)].count(b"\n")
                raise undecodable(file.name, line, encoding) from None
            line += text.count("\n")
            if text or not data:
                return memoryview(before + encoded)

    return read_utf8


def undecodable(name: str, line: int, encoding: str) -> InputError:
    as_is = encoding in READ_AS_IS
    return InputError(
        f"{name}, line {line} is not {'UTF-8' if as_is else encoding} text; name the encoding "
        f"that it was saved in, for example {option('encoding', 'cp1252' if as_is else 'utf-8')}"
    )
