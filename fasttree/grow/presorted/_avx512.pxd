# Two passes over a sorted list, sixteen items at a time, for processors that have AVX-512.
#
# Both look each item up in `bits`, which holds one bit for each item of the index. It must have
# room for at least 1,024, because that many are kept in two registers.

from libc.stdint cimport uint32_t

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(FASTTREE_NO_AVX512)
    #include <immintrin.h>
    #define fasttree_has_avx512() __builtin_cpu_supports("avx512vpopcntdq")
    #define fasttree_avx512 __attribute__((target("avx512f,avx512vpopcntdq,popcnt"))) static inline

    fasttree_avx512 __mmask16 fasttree_look_up(
        __m512i item, __mmask16 live, const uint32_t* bits, int n_bits
    ) {
        __m512i low = _mm512_loadu_si512(bits), high = _mm512_loadu_si512(bits + 16);
        __m512i at = _mm512_srli_epi32(item, 5);
        __m512i word = n_bits <= 1024 ? _mm512_permutex2var_epi32(low, at, high)
                                      : _mm512_i32gather_epi32(at, bits, 4);
        return _mm512_mask_test_epi32_mask(
            live, _mm512_rorv_epi32(word, item), _mm512_set1_epi32(1));
    }

    fasttree_avx512 void fasttree_partition_by_bits(
        uint32_t* items, int n, const uint32_t* bits, int n_bits, uint32_t* moved
    ) {
        for (uint32_t* next = items; n > 0; n -= 16, next += 16) {
            __mmask16 live = n < 16 ? (1 << n) - 1 : 0xFFFF;
            __m512i item = _mm512_maskz_loadu_epi32(live, next);
            __mmask16 goes = fasttree_look_up(item, live, bits, n_bits);
            int gone = __builtin_popcount(goes);
            _mm512_mask_storeu_epi32(items, live, _mm512_mask_compress_epi32(item, ~goes, item));
            _mm512_mask_storeu_epi32(
                moved, (1 << gone) - 1, _mm512_mask_compress_epi32(item, goes, item));
            moved += gone;
            items += 16 - gone;
        }
    }

    fasttree_avx512 float fasttree_largest_deviation(
        const uint32_t* items, int n, const uint32_t* bits, int n_bits,
        double mean, const float* scales
    ) {
        __m512i lanes = _mm512_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
        __m512i so_far = ~_mm512_sllv_epi32(_mm512_set1_epi32(-1), lanes);
        __m512 expected = _mm512_cvtepi32_ps(lanes) * (float)mean, most = _mm512_setzero_ps();
        for (int i = 0, count = 0; i < n; i += 16) {
            __mmask16 live = n - i < 16 ? (1 << (n - i)) - 1 : 0xFFFF;
            int set = fasttree_look_up(
                _mm512_maskz_loadu_epi32(live, items + i), live, bits, n_bits);
            __m512i seen = _mm512_popcnt_epi32(_mm512_set1_epi32(set) & so_far);
            __m512 deviation = _mm512_abs_ps(
                _mm512_cvtepi32_ps(seen) - expected + (float)(count - mean * i));
            most = _mm512_max_ps(most, deviation * _mm512_maskz_loadu_ps(live, scales + i));
            count += __builtin_popcount(set);
        }
        return _mm512_reduce_max_ps(most);
    }
    #else
    #define fasttree_has_avx512() 0
    #define fasttree_partition_by_bits(items, n, bits, n_bits, moved)
    #define fasttree_largest_deviation(items, n, bits, n_bits, mean, scales) 0
    #endif
    """
    bint has_avx512 "fasttree_has_avx512"() noexcept nogil

    # The items whose bit is set go to `moved`, and the others close up.
    void partition_by_bits "fasttree_partition_by_bits"(
        uint32_t* items, int n, const uint32_t* bits, int n_bits, uint32_t* moved
    ) noexcept nogil

    # The largest |bits set among the first i items - mean * i| * scales[i - 1].
    float largest_deviation "fasttree_largest_deviation"(
        const uint32_t* items, int n, const uint32_t* bits, int n_bits,
        double mean, const float* scales,
    ) noexcept nogil
