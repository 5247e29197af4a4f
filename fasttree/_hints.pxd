# Hints for the compiler and the processor. None changes a result.

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define fasttree_prefetch(address) __builtin_prefetch(address)
    #define fasttree_rarely(condition) __builtin_expect(!!(condition), 0)
    #else
    #define fasttree_prefetch(address)
    #define fasttree_rarely(condition) (condition)
    #endif
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define fasttree_vectorised __attribute__((target_clones("avx512f", "avx2", "default"))) void
    #else
    #define fasttree_vectorised void
    #endif
    """
    void prefetch "fasttree_prefetch"(const void* address) noexcept nogil
    bint rarely "fasttree_rarely"(bint condition) noexcept nogil
    # As a return type: void, with a copy of the function for each width of vector unit.
    ctypedef void vectorised "fasttree_vectorised"
