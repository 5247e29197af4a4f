"""Scratch memory that kernels can enlarge without the GIL."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from libc.stdlib cimport free, realloc
from libc.string cimport memmove, memset

cdef extern from *:
    """
    #if defined(__linux__)
    #include <sys/mman.h>
    #include <unistd.h>
    #define fasttree_page_size() sysconf(_SC_PAGESIZE)
    #else
    #define fasttree_page_size() 4096
    #define madvise(start, size, advice)
    #endif
    """
    size_t page_size "fasttree_page_size"() noexcept nogil
    void madvise(void* start, size_t size, int advice) noexcept nogil
    enum:
        MADV_DONTNEED
        MADV_HUGEPAGE

cdef enum:
    LINE = 64  # Data starts at a cache line, so that no statistics straddle two.
    HUGE = 1 << 22  # From this size, as in NumPy, huge pages save many page faults.


@cython.final
cdef class Buffer:
    """A block of memory that can grow. NumPy may view one that will not be enlarged again."""

    cdef void* enlarge(self, Py_ssize_t size) except NULL nogil:
        size = max(size + LINE, self.size + self.size // 2)
        cdef Py_ssize_t offset = <char*>self.data - self.block
        cdef size_t before
        cdef char* block = <char*>realloc(self.block, size + LINE)
        if block == NULL:
            with gil:
                raise MemoryError(f"growing the tree needs another {size:,} bytes")
        if size >= HUGE:
            before = <size_t>block % page_size()
            madvise(block - before, before + size + LINE, MADV_HUGEPAGE)
        self.block, self.data = block, block + -<size_t>block % LINE
        if self.data != block + offset:
            memmove(self.data, block + offset, self.size)
        self.size = size
        return self.data

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, False, flags)

    def __dealloc__(self):
        # malloc would keep a large buffer's pages for this thread, unused. Only pages that lie
        # wholly inside the buffer may be given back, because the system zeroes them.
        cdef size_t page = page_size(), skipped = -<size_t>self.block % page
        if self.size >= HUGE:
            madvise(self.block + skipped, (self.size - skipped) // page * page, MADV_DONTNEED)
        free(self.block)


@cython.final
cdef class Arena:
    """Hands out arrays of a fixed size, which live as long as it does."""

    def __cinit__(self):
        self.buffers = []

    cdef void* zeros(self, Py_ssize_t size) except NULL:
        cdef Buffer buffer = Buffer()
        self.buffers.append(buffer)
        return memset(reserve(buffer, size), 0, size)
