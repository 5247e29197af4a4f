"""Running under a cap on the address space, as `ulimit -v` and batch schedulers set.

Allocators reserve far more addresses than they use, and native code aborts the process when a
reservation fails. So under a cap we reserve less, and do the work in a child process, whose abort
the parent can explain.
"""

import ctypes
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress

M_ARENA_MAX = -8  # from glibc's malloc.h
# How a process ends when native code cannot allocate. The dynamic loader exits with 127.
NATIVE_FAILURES = (-signal.SIGABRT, -signal.SIGSEGV, 127)
# What Arrow, Python and the dynamic loader say when a thread or a library finds no addresses.
SYMPTOMS = ("Failed to launch worker thread", "can't start new thread", "failed to map segment")


def address_cap() -> int | None:
    """In bytes, if there is one. Only Linux enforces it."""
    if sys.platform != "linux":
        return None
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if cap == resource.RLIM_INFINITY else cap


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError):
        return True
    return address_cap() is not None and any(symptom in str(error) for symptom in SYMPTOMS)


def memory_advice() -> str:
    cap = address_cap()
    if cap is None:
        return "out of memory; use fewer columns, or --workers or --scheduler"
    return (
        f"out of memory, as this process may use only {cap / 1e6:,.0f} MB of addresses; raise that "
        "limit (ulimit -v), or use fewer columns or a lower --n-jobs"
    )


def run_capped(command: Callable[[], int]) -> int | None:
    """The command's exit status, or None if native code ended it. It must start no thread first."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Its own reserves a gigabyte.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # glibc reserves 64 MB for each thread.
    with tempfile.TemporaryFile() as native_messages:
        # These signals wait until each process has set its handlers for them.
        held = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1}
        usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, held)
        child = os.fork()
        if child == 0:
            # Ctrl-C reaches the child once, from the parent, whether or not both were sent it.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGUSR1, signal.default_int_handler)
            sys.stderr = open(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")  # noqa: SIM115
            os.dup2(native_messages.fileno(), 2)
            signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
            if status := command():
                os._exit(status)  # It has said why. Tidying up without memory could abort too.
            sys.exit(0)
        signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGUSR1))
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
        signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        native_messages.seek(0)
        messages = native_messages.read().decode(errors="replace")
    if status in NATIVE_FAILURES or (status and "OpenBLAS error: Memory" in messages):
        return None
    if status == 0:
        sys.stderr.write(messages)
    return status if status >= 0 else 128 - status
