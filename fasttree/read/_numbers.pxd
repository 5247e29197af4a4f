from libc.stdint cimport uint32_t

from fasttree.read._shapes cimport Span, Value


cdef uint32_t read_number(Span span, bint decimal_comma, Value* value) noexcept nogil
