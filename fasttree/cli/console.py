"""Where results, summaries and progress go."""

import errno
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from fasttree.errors import InputError
from fasttree.output import replacing
from fasttree.read.files import paths_of

PROGRESS_DELAY = 0.3  # Work that is over sooner needs no bar, nor the time to import one.


@contextmanager
def destination(path: str | None) -> Iterator[BinaryIO]:
    """Opens the output: standard output, or a file that is replaced only if all goes well."""
    if path is not None and path != "-":
        with replacing(path) as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.flush()


def write(data: bytes, path: str | None = None) -> None:
    with destination(path) as file:
        write_all(file, data)


def write_all(file: BinaryIO, *pieces: bytes | memoryview) -> None:
    """An unbuffered standard output may take only a part of what it is given."""
    for piece in pieces:
        rest = memoryview(piece)
        while rest:
            rest = rest[file.write(rest) :]


def print_result(text: str) -> None:
    encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
    write(f"{text}\n".encode(encoding, "backslashreplace"))


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuses, before the work starts, what could not be written or would destroy an input."""
    taken = {os.path.realpath(path) for given in inputs for path in paths_of(given)}
    for given in outputs:
        if given is None or given == "-":
            continue
        path = os.path.realpath(os.path.expanduser(given))
        if os.path.isdir(path):
            raise InputError(f"{given} is a folder; name a file to write")
        if os.path.exists(given) and not os.path.isfile(given):
            continue
        if path in taken:
            raise InputError(f"{given} is already an input or output; write to another file")
        folder = os.path.dirname(path)
        if not os.path.isdir(folder):
            raise InputError(f"cannot write {given}: there is no folder {folder}")
        if not all(os.access(place, os.W_OK) for place in (folder, path) if os.path.exists(place)):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), given)
        taken.add(path)


class ProgressBar:
    """Called with a stage and its share done, from any thread. Draws only on a terminal."""

    def __init__(self, wanted: bool) -> None:
        self.shown = wanted and sys.stderr.isatty()
        self.start, self.lock = time.monotonic(), threading.Lock()
        self.bar: Any = None

    def __call__(self, stage: str, share: float) -> None:
        if not self.shown or time.monotonic() - self.start < PROGRESS_DELAY:
            return
        with self.lock:
            if self.bar is None or self.bar.desc != stage:
                from tqdm import tqdm

                self.close()
                layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} to go"
                self.bar = tqdm(desc=stage, total=1, initial=share, bar_format=layout, leave=False)
            self.bar.update(max(min(share, 1) - self.bar.n, 0))

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
