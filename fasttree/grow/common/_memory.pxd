# Scratch memory that kernels can enlarge without the GIL.

cimport cython


@cython.final
cdef class Buffer:
    cdef char* block  # the memory as it was allocated
    cdef void* data  # its first address on a cache line
    cdef Py_ssize_t size  # the usable bytes from there

    cdef void* enlarge(self, Py_ssize_t size) except NULL nogil


@cython.final
cdef class Arena:
    cdef list buffers  # one for each array that was handed out

    cdef void* zeros(self, Py_ssize_t size) except NULL


cdef inline void* reserve(Buffer buffer, Py_ssize_t size) except NULL nogil:
    """At least `size` bytes. The contents stay, but may move."""
    return buffer.data if size < buffer.size else buffer.enlarge(size)
