"""Scratch memory that kernels can enlarge without the GIL."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdlib cimport free, realloc
from libc.string cimport memmove

cdef extern from *:
    """
    #if defined(__linux__)
    #include <sys/mman.h>
    #define fasttree_use_huge_pages(at, size) \
        madvise((at) - (size_t)(at) % 4096, (size) + (size_t)(at) % 4096, MADV_HUGEPAGE)
    #define fasttree_give_back(at, size) \
        madvise((at) + -(size_t)(at) % 4096, ((size) / 4096 - 1) * 4096, MADV_DONTNEED)
    #else
    #define fasttree_give_back(at, size)
    #define fasttree_use_huge_pages(at, size)
    #endif
    """
    void use_huge_pages "fasttree_use_huge_pages"(char* at, size_t size) noexcept nogil
    void give_back "fasttree_give_back"(char* at, size_t size) noexcept nogil

cdef enum:
    LINE = 64  # Data starts at a cache line, so that no sums straddle two.
    HUGE = 1 << 22  # From this size, as in NumPy, a fault for each small page would tell.


@cython.final
cdef class Buffer:
    """NumPy may borrow one that will not be enlarged again."""

    cdef void* enlarge(self, Py_ssize_t size) except NULL nogil:
        size = max(size + LINE, self.size + self.size // 2)
        cdef Py_ssize_t offset = <char*>self.data - self.block
        cdef char* block = <char*>realloc(self.block, size + LINE)
        if block == NULL:
            with gil:
                raise MemoryError(f"growing the tree needs another {size:,} bytes")
        if size >= HUGE:
            use_huge_pages(block, size + LINE)
        self.block, self.data = block, block + -<size_t>block % LINE
        if self.data != block + offset:
            memmove(self.data, block + offset, self.size)
        self.size = size
        return self.data

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, False, flags)

    def __dealloc__(self):
        if self.size >= HUGE:  # malloc would keep it for this thread, unused
            give_back(self.block, self.size)
        free(self.block)
