from libc.stdint cimport int64_t, uint32_t

# What a cell's text looks like, as bit flags. A cell has exactly one of the first six flags and
# any of the others. An empty cell has none.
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
    COMMA = 1 << 9  # the decimal mark can only be a comma
    OPEN_POINT = 1 << 10  # as in 1.234, where the point may be a decimal or a thousands mark
    OPEN_COMMA = 1 << 11  # the same for 1,234
    UNIT = 1 << 12  # has a currency sign, a percent sign or a unit in letters
    PERCENT = 1 << 13
    MEASURE = 1 << 14  # a WORD made of a number and a unit in letters, such as 12 kg

    # The orders of day, month and year that give a real date. A date whose spelling shows the
    # order, such as 2024-03-15, has none of them.
    DMY = 1 << 15
    MDY = 1 << 16
    YMD = 1 << 17
    DOTTED = 1 << 18  # 15.03.2024
    DASHED = 1 << 19  # 15-03-24
    ZONED = 1 << 20  # has an offset from UTC
    PERIOD = 1 << 21  # a month or a quarter with no day, such as Jan-2019
    DOUBTFUL = 1 << 22  # a PERIOD that could be something else, as 2011-12 could be a season
    LONG = 1 << 23  # a time that can only be a duration, or a code of too many digits

ctypedef const unsigned char* Bytes

# The part of a cell that is still to be read. The `take_` functions advance it if they match.
cdef struct Cursor:
    Bytes at
    Bytes end

# The choices that a cell's own text may leave open. They affect its value, never its shape.
cdef struct Conventions:
    bint decimal_comma  # whether 1,234 is 1.234
    uint32_t date_order  # DMY, MDY, YMD or 0
    bint wall_clock  # whether to ignore a date's offset from UTC

cdef struct Value:
    int64_t whole  # a whole number, a truth value, or microseconds
    double real
    uint32_t unit  # a hash of the unit's text, if the shape has UNIT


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
    """Steps over a plain, no-break, narrow no-break or thin space."""
    return (
        take(text, b" ") or take(text, b"\xc2\xa0")
        or take(text, b"\xe2\x80\xaf") or take(text, b"\xe2\x80\x89")
    )
