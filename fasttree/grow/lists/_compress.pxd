# Divides a list sixteen items at a time with AVX-512, where the processor turns out to have it.

from libc.stdint cimport uint32_t

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__)
    #include <immintrin.h>
    #define fasttree_can_compress() __builtin_cpu_supports("avx512f")
    __attribute__((target("avx512f,popcnt")))
    static void fasttree_compress(
        uint32_t* items, int n, const uint32_t* bits, int n_bits, uint32_t* moved
    ) {
        __m512i low = _mm512_loadu_si512(bits), high = _mm512_loadu_si512(bits + 16);
        for (uint32_t *next = items; n > 0; n -= 16, next += 16) {
            __mmask16 live = n < 16 ? (1 << n) - 1 : 0xFFFF;
            __m512i item = _mm512_maskz_loadu_epi32(live, next);
            __m512i at = _mm512_srli_epi32(item, 5);
            __m512i word = n_bits <= 1024 ? _mm512_permutex2var_epi32(low, at, high)
                                          : _mm512_i32gather_epi32(at, bits, 4);
            __mmask16 goes = _mm512_mask_test_epi32_mask(
                live, _mm512_rorv_epi32(word, item), _mm512_set1_epi32(1));
            _mm512_mask_storeu_epi32(items, live, _mm512_mask_compress_epi32(item, ~goes, item));
            int gone = __builtin_popcount(goes);
            _mm512_mask_storeu_epi32(
                moved, (1 << gone) - 1, _mm512_mask_compress_epi32(item, goes, item));
            moved += gone;
            items += 16 - gone;
        }
    }
    #else
    #define fasttree_can_compress() 0
    #define fasttree_compress(items, n, bits, n_bits, moved)
    #endif
    """
    bint can_compress "fasttree_can_compress"() noexcept nogil
    # The items whose bit is set go to `moved`. `bits` has room for at least 1,024.
    void compress "fasttree_compress"(
        uint32_t* items, int n, const uint32_t* bits, int n_bits, uint32_t* moved
    ) noexcept nogil
