"""The command line: `fasttree-cli`, or `python -m fasttree`."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from fasttree.cli.memory_cap import address_cap, is_out_of_memory, memory_advice, run_capped
from fasttree.errors import InputError

INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. A user's mistake is one line, not a traceback."""
    if argv is None:
        prepare_process()
        if address_cap() is not None:
            status = run_capped(lambda: run(None))
            return complain(f"error: {memory_advice()}") if status is None else status
    return run(argv)


def run(argv: Sequence[str] | None) -> int:
    try:
        from fasttree.cli.arguments import COMMANDS, parse

        flags = vars(parse(argv))
        name = flags.pop("command")
        # Only this command's module is imported, so that `--help` and `predict` start quickly.
        module = import_module(f"fasttree.cli.{COMMANDS[name].module}")
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            getattr(module, name.replace("-", "_"))(flags)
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
    except Exception as error:
        if is_out_of_memory(error):
            return complain(f"error: {memory_advice()}")
        if isinstance(error, InputError | ImportError):
            return complain(f"error: {error}")
        raise


def prepare_process() -> None:
    # NumPy's BLAS threads spin when they start, and trees have no use for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # SIGTERM becomes an exception, so that a half-written output file is removed on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def complain(message: str, status: int = 1) -> int:
    with suppress(OSError):
        print("fasttree-cli:", *message.splitlines(), file=sys.stderr)
    return status


def show_warning(message: object, *_: object, **__: object) -> None:
    complain(f"warning: {message}")


def drop_pending_output() -> None:
    """Discards what cannot be written, or Python would fail on it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
