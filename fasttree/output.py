"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block has ended without an error."""
    given = Path(path).expanduser()
    # A device or a pipe cannot be replaced, nor can a file that the shell has opened for us.
    is_descriptor = given.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    if is_descriptor or (given.exists() and not given.is_file()):
        with given.open("ab") as stream:
            yield stream
        return
    final = given.resolve()
    draft = final.with_name(f".{final.name[:40]}.{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if final.exists():
                shutil.copymode(final, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(final)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
