"""Fills the table of x log2(x) that `_logarithm.pxd` reads."""

cdef double tabulated[N_TABULATED]
cdef int count
for count in range(1, N_TABULATED):
    tabulated[count] = count * portable_log2(count)
X_LOG2_X = tabulated
