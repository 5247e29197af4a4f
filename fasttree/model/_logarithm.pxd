# Logarithms that give the same bits on every processor, so that trees do too.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    N_TABULATED = 32768

cdef const double* X_LOG2_X  # x log2(x) for the whole numbers below N_TABULATED


cdef inline double portable_log2(double x) noexcept nogil:
    """log2 of a positive number, to a few ulps and, unlike libm's, the same on every CPU."""
    cdef uint64_t bits
    cdef double mantissa
    memcpy(&bits, &x, 8)
    # x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
    cdef int64_t exponent = <int64_t>(bits - 0x3FE6A09E667F3BCDULL) >> 52
    bits -= <uint64_t>exponent << 52
    memcpy(&mantissa, &bits, 8)
    # ln(mantissa) = 2 atanh(s) = 2 (s + s^3/3 + s^5/5 + ...), and |s| < 0.172.
    cdef double s = (mantissa - 1) / (mantissa + 1)
    cdef double s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
    cdef double series = (
        (1.0 + s2 * (1.0 / 3) + s4 * (1.0 / 5 + s2 * (1.0 / 7)))
        + s8 * (1.0 / 9 + s2 * (1.0 / 11) + s4 * (1.0 / 13 + s2 * (1.0 / 15)))
        + s8 * s8 * (1.0 / 17 + s2 * (1.0 / 19))
    )
    return exponent + 2.8853900817779268 * s * series  # 2 / ln 2


cdef inline double natural_log(double x) noexcept nogil:
    return 0.6931471805599453 * portable_log2(x)


cdef inline double x_log2_x(double x) noexcept nogil:
    if x <= 0:
        return 0
    if x < N_TABULATED and <int>x == x:
        return X_LOG2_X[<int>x]
    return x * portable_log2(x)
