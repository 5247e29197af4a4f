from libc.stdint cimport uint32_t

from fasttree.read._shapes cimport Cursor, Value


cdef uint32_t read_date(Cursor text, uint32_t order, Value* value) noexcept nogil
cdef uint32_t read_time(Cursor text, Value* value) noexcept nogil
