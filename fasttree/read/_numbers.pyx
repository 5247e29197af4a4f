"""Numbers as people write them: 1,234.5, 1 234,5, (12), -$3, 45%, 1e-3, 60 hp."""

from libc.math cimport INFINITY, fabs, floor
from libc.stdint cimport INT64_MAX, int64_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod

from fasttree.read._shapes cimport (
    Bytes, Cursor, Shape, Value, at_digit, at_letter, take, take_space
)

cdef enum:
    MOST_DIGITS = 400  # more than the largest float64 has when written in full
    EXACT_POWERS = 22  # 10^22 is the last power of ten that a float64 holds exactly
    LONGEST_UNIT = 12  # in bytes

cdef double[EXACT_POWERS + 1] POWERS = [float(10**power) for power in range(23)]
cdef uint64_t EXACT_WHOLES = 2**53

cdef struct Digits:
    char[MOST_DIGITS + 16] text  # without marks, and with room for an exponent
    int count
    int significant
    uint64_t mantissa  # the digits as a number; it overflows if more than 19 are significant


cdef inline int take_digits(Cursor* text, Digits* digits) noexcept nogil:
    cdef int before = digits.count
    while at_digit(text) and digits.count < MOST_DIGITS:
        digits.text[digits.count] = text.at[0]
        digits.mantissa = digits.mantissa * 10 + (text.at[0] - c"0")
        digits.significant += digits.significant > 0 or text.at[0] != c"0"
        digits.count += 1
        text.at += 1
    return digits.count - before


cdef inline char take_mark(Cursor* text) noexcept nogil:
    """Returns a decimal or thousands mark, or 0. Spaces and apostrophes count before a digit."""
    cdef Cursor rest = text[0]
    if take(text, b".") or take(text, b","):
        return (text.at - 1)[0]
    if (take_space(&rest) or take(&rest, b"'") or take(&rest, b"\xe2\x80\x99")) and at_digit(&rest):
        text[0] = rest
        return c" "
    return 0


cdef inline bint take_minus(Cursor* text) noexcept nogil:
    return take(text, b"-") or take(text, b"\xe2\x88\x92") or take(text, b"\xe2\x80\x93")


cdef inline bint take_currency(Cursor* text) noexcept nogil:
    """Steps over $, £, ¥, or a sign from Unicode's currency block, such as € or ₹."""
    cdef Cursor rest = text[0]
    if take(&rest, b"\xe2\x82") and rest.at < rest.end and rest.at[0] >= 0xA0:
        text.at = rest.at + 1
        return True
    return (
        take(text, b"$") or take(text, b"\xc2\xa3")
        or take(text, b"\xc2\xa5") or take(text, b"\xef\xbf\xa5")
    )


cdef inline void add_to_unit(Value* value, Bytes start, Bytes end) noexcept nogil:
    """Adds these bytes to the hash that tells units apart."""
    while start < end:
        value.unit = value.unit * 257 + start[0]
        start += 1


cdef inline bint take_exponent(Cursor* text, int* exponent) noexcept nogil:
    cdef Cursor rest = text[0]
    cdef int size = 0
    if not take(&rest, b"e"):
        return False
    cdef bint negative = not take(&rest, b"+") and take_minus(&rest)
    if not at_digit(&rest):
        return False
    while at_digit(&rest):
        size = min(size * 10 + (rest.at[0] - c"0"), 100_000)
        rest.at += 1
    exponent[0], text[0] = -size if negative else size, rest
    return True


cdef inline double scaled(Digits* digits, int exponent) noexcept nogil:
    """The nearest float64 to digits x 10^exponent."""
    if digits.significant <= 15 and -EXACT_POWERS <= exponent <= EXACT_POWERS:
        # Both operands are exact, so the one operation rounds correctly (Clinger, 1990).
        if exponent < 0:
            return digits.mantissa / POWERS[-exponent]
        return digits.mantissa * POWERS[exponent]
    snprintf(&digits.text[digits.count], 16, "e%d", exponent)
    return strtod(digits.text, NULL)  # With no decimal mark in the text, the locale has no say.


cdef inline bint is_unit(Cursor text) noexcept nogil:
    """Whether what follows a number is short, starts with a letter or a symbol, and has no digit.

    The one digit allowed is the power in m2 or ft3.
    """
    if text.end - text.at > LONGEST_UNIT or not (at_letter(&text) or text.at[0] >= 128):
        return False
    while text.at < text.end and not at_digit(&text):
        text.at += 1
    return text.at == text.end or (
        text.at + 1 == text.end and text.at[0] in b"23" and (text.at - 1)[0] in b"mt"
    )


cdef uint32_t read_number(Cursor text, bint decimal_comma, Value* value) noexcept nogil:
    """Sets the value and returns the shape, or 0 if the text is not a number."""
    cdef Digits digits
    cdef uint32_t shape = Shape.NUMBER, unit = 0
    cdef int run, decimals = 0, exponent = 0, n_groups = 0
    cdef char mark, grouping = 0, decimal = 0
    cdef bint bare = at_digit(&text), bracketed = take(&text, b"(")
    cdef bint negative = bracketed or (not take(&text, b"+") and take_minus(&text))
    cdef Bytes unit_start = text.at
    value.unit = 0
    if take_currency(&text):
        unit = Shape.UNIT
        add_to_unit(value, unit_start, text.at)
        take_space(&text)
        negative = negative or take_minus(&text)
    if take(&text, b"infinity") or take(&text, b"inf"):
        value.real = -INFINITY if negative else INFINITY
        return shape | Shape.REAL if text.at == text.end and not bracketed else 0

    digits.count = digits.significant = digits.mantissa = 0
    run = take_digits(&text, &digits)
    cdef bint groupable = 1 <= run <= 3 and digits.text[0] != c"0"
    while not decimal:
        mark = take_mark(&text)
        if not mark:
            break
        if n_groups and mark != grouping and run != 3:
            return 0
        run = take_digits(&text, &digits)
        # India groups by two before the last three: 12,34,567.
        if groupable and (n_groups == 0 or mark == grouping) and (
            run == 3 or (run == 2 and mark == c"," and text.at < text.end and text.at[0] == mark)
        ):
            grouping, n_groups = mark, n_groups + 1
        elif mark == c" " or mark == grouping:
            return 0
        else:
            decimal, decimals = mark, run
    if digits.count == 0 or (decimal == c"," and run == 0):
        return 0
    cdef bint scientific = take_exponent(&text, &exponent)
    cdef bint is_open = n_groups == 1 and not decimal and grouping != c" "
    if is_open:
        decimal, decimals = grouping, 3
        is_open = not scientific
    if is_open:
        shape |= Shape.OPEN_COMMA if decimal == c"," else Shape.OPEN_POINT
    elif decimal:
        shape |= Shape.COMMA if decimal == c"," else Shape.POINT
    elif n_groups and grouping != c" ":
        shape |= Shape.POINT if grouping == c"," else Shape.COMMA

    if text.at < text.end:
        take_space(&text)
        unit_start = text.at
        if not unit and take(&text, b"%"):
            unit = Shape.UNIT | Shape.PERCENT
        elif not unit and take_currency(&text):
            unit = Shape.UNIT
        add_to_unit(value, unit_start, text.at)
        if bracketed:
            bracketed = not take(&text, b")")
        elif not negative and decimal and text.end - text.at <= 3:
            negative = take_minus(&text)  # Without decimals, "5-" is as likely a grade.
        if text.at < text.end:
            if not is_unit(text):
                return 0
            add_to_unit(value, text.at, text.end)
            shape ^= Shape.NUMBER | Shape.WORD
            unit |= Shape.UNIT | Shape.MEASURE
    if bracketed:
        return 0
    exponent -= 2 * (unit & Shape.PERCENT != 0)

    value.real = scaled(&digits, exponent - decimals)
    if decimal or scientific or unit & Shape.PERCENT:
        if value.real != floor(value.real) or value.real >= EXACT_WHOLES:
            shape |= Shape.REAL
        if is_open and decimal_comma != (decimal == c","):
            value.real = scaled(&digits, exponent)
        value.whole = <int64_t>value.real if fabs(value.real) < EXACT_WHOLES else 0
    elif digits.significant > 19 or digits.mantissa > <uint64_t>INT64_MAX:
        shape |= Shape.REAL if unit else Shape.CODE | Shape.LONG
        value.whole = 0
    else:
        shape |= Shape.CODE if bare and digits.count > 1 and digits.text[0] == c"0" else 0
        value.whole = digits.mantissa
    if negative:
        value.real, value.whole = -value.real, -value.whole
    return shape | unit
