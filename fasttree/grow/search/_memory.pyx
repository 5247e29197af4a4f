"""Scratch memory that kernels can enlarge without the GIL."""

cimport cython
from libc.stdlib cimport free, realloc


@cython.final
cdef class Buffer:
    cdef void* enlarge(self, Py_ssize_t size) except NULL nogil:
        size = max(size + 64, self.size + self.size // 2)
        cdef void* data = realloc(self.data, size)
        if data == NULL:
            with gil:
                raise MemoryError(f"growing the tree needs another {size:,} bytes")
        self.data, self.size = data, size
        return data

    def __dealloc__(self):
        free(self.data)
