# Hints for the compiler and the processor. None changes a result.

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define fasttree_prefetch(address) __builtin_prefetch(address)
    #define fasttree_rarely(condition) __builtin_expect(!!(condition), 0)
    #define fasttree_lowest_bit(word) __builtin_ctzll(word)
    typedef double fasttree_four __attribute__((vector_size(32), aligned(8), may_alias));
    #define fasttree_add_four(to, a, b, c, d) (*(fasttree_four*)(to) += (fasttree_four){a, b, c, d})
    #else
    #include <intrin.h>
    #define fasttree_add_four(to, a, b, c, d) (*(to) += a, (to)[1] += b, (to)[2] += c, (to)[3] += d)
    static __inline int fasttree_lowest_bit(unsigned __int64 word) {
        unsigned long bit;
        _BitScanForward64(&bit, word);  /* on x64 and ARM64 alike */
        return (int)bit;
    }
    #define fasttree_prefetch(address)
    #define fasttree_rarely(condition) (condition)
    #endif
    #if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__)
    #define fasttree_vectorised void
    #elif defined(FASTTREE_NO_AVX512)
    #define fasttree_vectorised __attribute__((target_clones("avx2", "default"))) void
    #else
    #define fasttree_vectorised __attribute__((target_clones("avx512f", "avx2", "default"))) void
    #endif
    """
    void prefetch "fasttree_prefetch"(const void* address) noexcept nogil
    bint rarely "fasttree_rarely"(bint condition) noexcept nogil
    int lowest_bit "fasttree_lowest_bit"(unsigned long long word) noexcept nogil
    # As one vector, which the compiler would not see by itself.
    void add_four "fasttree_add_four"(double* to, double, double, double, double) noexcept nogil
    # As a return type: void, with a copy of the function for each width of vector unit.
    ctypedef void vectorised "fasttree_vectorised"
