"""Flags that Python sets and running kernels watch."""

cimport cython

from concurrent.futures import CancelledError


@cython.final
cdef class Signals:
    """`cancelled` stops the kernels. While `n_idle` threads lack work, the others share theirs."""

    cdef int stop(self) except -1 nogil:
        with gil:
            raise CancelledError()
