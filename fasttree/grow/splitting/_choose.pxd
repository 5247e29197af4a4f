from fasttree.grow.splitting._splitter cimport SplitInfo, Splitter


cdef SplitInfo* choose(Splitter splitter) noexcept nogil
cdef void place_threshold(SplitInfo* info) noexcept nogil
cdef double split_information(Splitter splitter, const SplitInfo* info) noexcept nogil
