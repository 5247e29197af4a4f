from libc.stdint cimport uint32_t

from fasttree.read._shapes cimport Cursor, Value


cdef uint32_t read_number(Cursor text, bint decimal_comma, Value* value) noexcept nogil
