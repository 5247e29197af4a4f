"""Hashes of rows, from which folds are drawn. They depend on a row's values, not on its place."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fasttree._hints cimport prefetch
from fasttree.model._cells cimport Cells, column_gather

import numpy as np

cdef enum:
    BATCH = 256  # rows whose cells are read together
    AHEAD = 16  # keys by which memory is fetched ahead of its use


cdef inline uint64_t mix(uint64_t state) noexcept nogil:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state += 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)


cdef inline uint64_t bits_of(double value) noexcept nogil:
    """Both zeros count as one value, and so do all NaNs."""
    cdef uint64_t bits
    value += 0.0
    memcpy(&bits, &value, 8)
    return bits if value == value else 1


def hash_rows(Cells cells not None, const uint32_t[::1] rows, uint64_t seed, uint64_t[::1] hashes):
    """Fills `hashes` with a number for each row, the same for rows whose cells are all equal."""
    cdef double values[BATCH]
    cdef Py_ssize_t i, j, size, start = 0
    with nogil:
        while start < rows.shape[0]:
            size = min(rows.shape[0] - start, BATCH)
            for i in range(start, start + size):
                hashes[i] = mix(seed)
            for j in range(cells.n_columns):
                column_gather(&cells.views[j], &rows[start], size, values)
                for i in range(size):
                    hashes[start + i] = mix(hashes[start + i] ^ bits_of(values[i]))
            start += size


def rehash(const uint64_t[::1] keys, const double[:] values):
    """A new hash of each key together with its value."""
    result = np.empty(keys.shape[0], np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            hashes[i] = mix(mix(keys[i]) ^ bits_of(values[i]))
    return result


def find_equal(const uint64_t[::1] keys):
    """For each hash, where its first equal stands, and how many equals come before it."""
    cdef Py_ssize_t i, n = keys.shape[0]
    cdef uint64_t slot, mask = (1 << (2 * <object>n).bit_length()) - 1
    cdef int32_t[::1] slots = np.zeros(mask + 1, np.int32)  # 1 + the place of a first; 0 if free
    result = np.zeros((3, n), np.int32)
    cdef int32_t[::1] first = result[0], n_before = result[1], n_seen = result[2]
    with nogil:
        for i in range(n):
            if i + AHEAD < n:
                prefetch(&slots[keys[i + AHEAD] & mask])
            slot = keys[i] & mask
            while slots[slot] != 0 and keys[slots[slot] - 1] != keys[i]:
                slot = (slot + 1) & mask
            if slots[slot] == 0:
                slots[slot] = i + 1
            first[i] = slots[slot] - 1
            n_before[i] = n_seen[first[i]]
            n_seen[first[i]] += 1
    return result[0], result[1]


def count_values(Cells cells not None, const uint32_t[::1] rows, Py_ssize_t n_slots):
    """For each column, the rows in each of `n_slots` (a power of two) that its values hash to."""
    result = np.zeros((cells.n_columns, n_slots), np.int64)
    cdef int64_t[:, ::1] counts = result
    cdef double values[BATCH]
    cdef Py_ssize_t i, j, size, start = 0
    with nogil:
        while start < rows.shape[0]:
            size = min(rows.shape[0] - start, BATCH)
            for j in range(cells.n_columns):
                column_gather(&cells.views[j], &rows[start], size, values)
                for i in range(size):
                    counts[j, mix(bits_of(values[i])) & (n_slots - 1)] += 1
            start += size
    return result


def multiply_shares(Cells cells not None, const uint32_t[::1] rows, const double[:, ::1] shares):
    """For each row, the product of its values' shares, which are laid out as in `count_values`."""
    result = np.ones(rows.shape[0])
    cdef double[::1] products = result
    cdef double values[BATCH]
    cdef Py_ssize_t i, j, size, start = 0, n_slots = shares.shape[1]
    with nogil:
        while start < rows.shape[0]:
            size = min(rows.shape[0] - start, BATCH)
            for j in range(cells.n_columns):
                column_gather(&cells.views[j], &rows[start], size, values)
                for i in range(size):
                    products[start + i] *= shares[j, mix(bits_of(values[i])) & (n_slots - 1)]
            start += size
    return result
