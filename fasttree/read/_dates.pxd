from libc.stdint cimport uint32_t

from fasttree.read._shapes cimport Conventions, Cursor, Value


cdef uint32_t read_date(Cursor text, const Conventions* conventions, Value* value) noexcept nogil
cdef uint32_t read_period(Cursor text, Value* value) noexcept nogil
cdef uint32_t read_time(Cursor text, Value* value) noexcept nogil
