"""The command line: `fasttree-cli`, or `python -m fasttree`."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from fasttree.errors import InputError

INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. A user's mistake is one line, not a traceback."""
    if argv is None:
        prepare_process()
    try:
        from fasttree.cli.arguments import parse

        arguments = parse(argv)
        from fasttree.cli import commands  # after `--help` has had its chance to be quick

        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            getattr(commands, arguments.command)(arguments)
        return 0
    except KeyboardInterrupt:
        return complain("interrupted", INTERRUPTED)
    except BrokenPipeError:
        drop_pending_output()
        return complain("error: the pipe closed before all the output was written", PIPE_CLOSED)
    except OSError as error:
        drop_pending_output()
        place = f"{error.filename}: " if error.filename else ""
        return complain(f"error: {place}{error.strerror or error}")
    except MemoryError:
        return complain("error: out of memory; use fewer columns, or --workers or --scheduler")
    except (InputError, ImportError) as error:
        return complain(f"error: {error}")


def prepare_process() -> None:
    # NumPy's BLAS threads spin when they start, and trees have no use for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Leaving by an exception removes a half-written output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def complain(message: str, status: int = 1) -> int:
    with suppress(OSError):
        print("fasttree-cli:", *message.splitlines(), file=sys.stderr)
    return status


def show_warning(message: object, *_: object, **__: object) -> None:
    complain(f"warning: {message}")


def drop_pending_output() -> None:
    """Else Python fails again, with a traceback, when it flushes standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
