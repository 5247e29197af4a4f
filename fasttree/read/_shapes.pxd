from libc.stdint cimport int64_t, uint32_t

# What a cell's text looks like: one of the first six, with any of the details. 0 is an empty cell.
cpdef enum Shape:
    WORD = 1
    MISSING = 1 << 1  # such as NA, which is missing among numbers and a word among words
    BOOLEAN = 1 << 2
    NUMBER = 1 << 3
    DATE = 1 << 4
    TIME = 1 << 5

    REAL = 1 << 6  # not a whole number
    CODE = 1 << 7  # digits that a number would lose: leading zeros, or too many for 64 bits
    POINT = 1 << 8  # the decimal mark can only be a point, as in 1.5 or 1,234,567
    COMMA = 1 << 9
    OPEN_POINT = 1 << 10  # 1.234: the mark may be a decimal mark or a thousands mark
    OPEN_COMMA = 1 << 11
    PERCENT = 1 << 12
    DOLLAR = 1 << 13
    EURO = 1 << 14
    POUND = 1 << 15
    YEN = 1 << 16
    MEASURE = 1 << 17  # a word made of a number and a unit, such as 12 kg

    DMY = 1 << 18  # the orders that give a real date; none where the spelling shows the order
    MDY = 1 << 19
    YMD = 1 << 20
    DOTTED = 1 << 21
    DASHED = 1 << 22
    ZONED = 1 << 23
    LONG = 1 << 24  # a time of 24 hours or more, or a code of too many digits

ctypedef const unsigned char* Bytes

# The part of a cell that is still to be read.
cdef struct Cursor:
    Bytes at
    Bytes end

cdef struct Value:
    int64_t whole  # also a truth value, or microseconds
    double real


cdef inline bint at_digit(const Cursor* text) noexcept nogil:
    return text.at < text.end and c"0" <= text.at[0] <= c"9"


cdef inline bint at_letter(const Cursor* text) noexcept nogil:
    return text.at < text.end and c"a" <= (text.at[0] | 32) <= c"z"


cdef inline bint take(Cursor* text, const char* word) noexcept nogil:
    """Steps over `word`, which is in lower case, if it comes next in any case."""
    cdef Bytes at = text.at
    while word[0]:
        if at == text.end or (at[0] | (32 if c"A" <= at[0] <= c"Z" else 0)) != (<Bytes>word)[0]:
            return False
        at += 1
        word += 1
    text.at = at
    return True


cdef inline bint take_space(Cursor* text) noexcept nogil:
    """A plain, no-break, narrow no-break or thin space."""
    return (
        take(text, b" ") or take(text, b"\xc2\xa0")
        or take(text, b"\xe2\x80\xaf") or take(text, b"\xe2\x80\x89")
    )
