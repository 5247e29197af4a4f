cimport cython


@cython.final
cdef class Signals:
    cdef public volatile bint cancelled  # set to make the kernels raise CancelledError
    cdef public volatile int n_idle  # how many threads are waiting for work

    cdef int stop(self) except -1 nogil


cdef inline int check_cancelled(Signals signals) except -1 nogil:
    return signals.stop() if signals.cancelled else 0
