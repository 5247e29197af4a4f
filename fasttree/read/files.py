"""Finds the files that a source names, and reads their bytes with any compression undone."""

import bz2
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any, Protocol

import pyarrow as pa

from fasttree.errors import InputError
from fasttree.read.names import listing
from fasttree.read.options import Source, is_source

ZIP = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
MARKER_FILES = ("_SUCCESS", "_metadata", "_common_metadata")  # left by Spark and Dask
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)


class Read(Protocol):
    def __call__(self, size: int, before: bytes = b"") -> memoryview:
        """Returns `before` followed by about `size` more bytes, or by none at the end."""


@dataclass(frozen=True)
class File:
    """An open file that can be read more than once."""

    name: str
    raw: IO[bytes]
    size: int
    path: str = ""  # empty if no other process could open it, as for a pipe or a sheet

    def start(self) -> bytes:
        """The first bytes, which show the format. The file is left at its start."""
        self.raw.seek(0)
        first = self.raw.read(10)
        self.raw.seek(0)
        return first

    @property
    def is_parquet(self) -> bool:
        return self.start().startswith(b"PAR1\x15")

    @property
    def is_workbook(self) -> bool:
        if not self.start().startswith(ZIP):
            return self.start().startswith(OLD_EXCEL)
        with self.naming_damage(), zipfile.ZipFile(self.raw) as archive:
            return not WORKBOOK_MEMBERS.isdisjoint(archive.namelist())

    @property
    def share_read(self) -> float:
        return self.raw.tell() / self.size

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise InputError(f"{self.name} is damaged or cut short: {error}") from None

    def unpacked(self) -> Read:
        """A function that reads the decompressed contents from their start."""
        first = self.start()
        stream: Any = self.raw
        with self.naming_damage():
            if first.startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=self.raw, mode="rb")
            elif first.startswith(b"\x28\xb5\x2f\xfd"):
                stream = pa.CompressedInputStream(KeptOpen(self.raw), "zstd")
            elif re.match(rb"BZh\d1AY&SY", first):
                stream = bz2.BZ2File(self.raw)
            elif first.startswith(b"\xfd7zXZ"):
                stream = lzma.LZMAFile(self.raw)  # noqa: SIM115
            elif first.startswith(ZIP):
                stream = self.zipped_table()

        def read(size: int, before: bytes = b"") -> memoryview:
            # pyarrow's memory pool reuses its pages, while `bytes` would fault in new ones.
            buffer = memoryview(pa.allocate_buffer(len(before) + size)).cast("B")
            buffer[: len(before)] = before
            with self.naming_damage():
                return buffer[: len(before) + stream.readinto(buffer[len(before) :])]

        return read

    def zipped_table(self) -> IO[bytes]:
        archive = zipfile.ZipFile(self.raw)
        names = [
            member.filename
            for member in archive.infolist()
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        ]
        tables = [name for name in names if name.lower().endswith(TABLE_SUFFIXES)] or names
        if len(tables) != 1:
            raise InputError(f"{self.name} must hold one table, not [{listing(tables)}]; unzip it")
        try:
            return archive.open(tables[0])
        except RuntimeError as error:  # encrypted, or packed by a method that Python lacks
            raise InputError(f"{self.name} cannot be unpacked here; unzip it ({error})") from None


class KeptOpen:
    """Wraps a file so that it stays open, as pyarrow closes any file that it is given."""

    closed = False

    def __init__(self, raw: IO[bytes]) -> None:
        self.read = raw.read

    def close(self) -> None:
        self.closed = True


def paths_of(source: Source) -> list[str]:
    """The files, with each glob and each folder of Parquet files expanded."""
    if not is_source(source):
        raise InputError(f"expected a file's path or a list of paths, not {type(source).__name__}")
    paths = []
    for given in [source] if isinstance(source, str | os.PathLike) else source:
        path = os.path.expanduser(given)
        if os.path.isdir(path):
            paths += parquet_files_in(path)
        elif path == "-" or os.path.exists(path):
            paths.append(path)
        else:
            # A path that matches nothing stays, so that opening it says what is wrong.
            found = filter(os.path.isfile, glob.glob(path, recursive=True))
            tables = (each for each in found if os.path.basename(each) not in MARKER_FILES)
            paths += sorted(tables) or [path]
    return paths


def parquet_files_in(folder: str) -> list[str]:
    import pyarrow.dataset

    with suppress(pa.ArrowInvalid):
        if files := pyarrow.dataset.dataset(os.path.abspath(folder), format="parquet").files:
            return list(files)
    pattern = os.path.join(folder, "*.csv")
    raise InputError(
        f"{folder} is a folder, and not one of Parquet files; name its files, as in {pattern!r}"
    )


class Opener:
    """Opens files one at a time, as a glob may name more than a process can hold open."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.copies: dict[str, IO[bytes]] = {}

    @contextmanager
    def __call__(self, path: str) -> Iterator[File]:
        with ExitStack() as stack:
            raw = self.copies.get(path)
            if raw is None:
                raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
                if path == "-" or not raw.seekable():
                    raw = self.copies[path] = self.copy_of(raw)
            name = "standard input" if path == "-" else path
            size = raw.seek(0, os.SEEK_END)
            if size == 0:
                raise InputError(f"{name} is empty")
            yield File(name, raw, size, "" if path in self.copies else path)

    def copy_of(self, pipe: IO[bytes]) -> IO[bytes]:
        """Saves a pipe, because a column is read again if the last row changes its type."""
        copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(pipe, copy, 1 << 20)
        return copy
