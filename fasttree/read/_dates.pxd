from libc.stdint cimport uint32_t

from fasttree.read._shapes cimport Span, Value


cdef uint32_t read_date(Span span, uint32_t order, Value* value) noexcept nogil
cdef uint32_t read_time(Span span, Value* value) noexcept nogil
