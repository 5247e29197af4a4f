"""Converts between `SplitInfo` and `PackedSplit`.

The raw bytes are the struct itself, then the weights of its branches, then its categories.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from fasttree.grow.binning._partition cimport is_fractional
from fasttree.grow.splitting._splitter cimport branch_weights_of

from fasttree.grow.building.task import PackedSplit


cdef object pack_split(const SplitInfo* info):
    cdef const double* weights = branch_weights_of(info)
    cdef Py_ssize_t n_categories = info.split.n_listed + info.n_seen_other
    raw = (
        (<char*>info)[:sizeof(SplitInfo)]
        + (<char*>weights)[:info.split.n_children * sizeof(double)]
        + (<char*>info.split.listed)[:n_categories * sizeof(int32_t)]
    )
    return PackedSplit(
        info.split.feature, info.gain, info.split.threshold,
        [weight for weight in weights[:info.split.n_children]], is_fractional(info), raw,
    )


cdef void unpack_split(bytes raw, SplitInfo* info) noexcept:
    """`info` points into `raw`, and is valid for as long as that lives."""
    memcpy(info, <char*>raw, sizeof(SplitInfo))
    info.branch_weights = <double*>(<char*>raw + sizeof(SplitInfo))
    info.split.listed = <const int32_t*>(info.branch_weights + info.split.n_children)
