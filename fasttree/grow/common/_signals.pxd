cimport cython


@cython.final
cdef class Signals:
    cdef public volatile bint cancelled
    cdef public volatile int n_idle

    cdef int stop(self) except -1 nogil


cdef inline int check_cancelled(Signals signals) except -1 nogil:
    return signals.stop() if signals.cancelled else 0
