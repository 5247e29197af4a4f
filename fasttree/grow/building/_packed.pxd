from fasttree.grow.splitting._splitter cimport SplitInfo


cdef object pack_split(const SplitInfo* info)
cdef void unpack_split(bytes raw, SplitInfo* info) noexcept
