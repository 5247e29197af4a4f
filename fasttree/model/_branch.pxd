# Which branch a value takes: the one rule that growing, pruning and predicting share.
# nodes.py documents the fields and has the same constants for Python.

from libc.stdint cimport int32_t

cdef enum:
    LEAF = 0
    THRESHOLD = 1
    SUBSET = 2
    MULTIWAY = 3

cdef enum:
    FRACTIONAL = -1
    EMPTY = -2

cdef struct Split:
    double threshold  # values above it take branch 1
    const int32_t* listed  # the categories that the test names, ascending
    int32_t n_listed
    int32_t test  # LEAF, THRESHOLD, SUBSET or MULTIWAY
    int32_t feature
    int32_t n_children
    int32_t missing_branch  # a branch, or FRACTIONAL for all of them
    int32_t other_branch  # of a category that is not listed; EMPTY if the node itself answers


cdef inline int32_t branch_of(const Split* split, double value) noexcept nogil:
    """A branch, FRACTIONAL or EMPTY. A missing value is NaN, and a category is its code."""
    if value != value:
        return split.missing_branch
    if split.test == THRESHOLD:
        return value > split.threshold
    cdef int32_t code = <int32_t>value, at = 0, span = split.n_listed, half
    while span > 1:
        half = span >> 1
        at += half if split.listed[at + half] <= code else 0
        span -= half
    if span == 0 or split.listed[at] != code:
        return split.other_branch
    return at if split.test == MULTIWAY else 1 - split.other_branch
