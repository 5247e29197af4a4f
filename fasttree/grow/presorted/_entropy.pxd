from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport Scan, Splitter
from fasttree.grow.splitting._sweep cimport SortedRun


cdef int sweep_in_blocks(
    Splitter splitter, const Scan* scan, const SortedRun* run, double* left, double* scratch,
    Buffer memory,
) except -1 nogil
cdef int sweep_with_mdl(
    Splitter splitter, const Scan* scan, const SortedRun* run, double* left, double* scratch,
    Buffer memory,
) except -1 nogil
