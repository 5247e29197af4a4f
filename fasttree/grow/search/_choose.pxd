from fasttree.grow.search._search cimport Cut, Search


cdef Cut* choose(Search search) noexcept nogil
cdef void place_threshold(Cut* cut) noexcept nogil
cdef double split_information(Search search, const Cut* cut) noexcept nogil
