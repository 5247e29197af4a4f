"""Flags that Python sets and running kernels watch."""

cimport cython

from concurrent.futures import CancelledError


@cython.final
cdef class Signals:
    """Shared by all the threads that grow one tree."""

    cdef int stop(self) except -1 nogil:
        with gil:
            raise CancelledError()
