"""Dates and times as people write them, as microseconds since 1970 or since midnight."""

from libc.stdint cimport int64_t, uint32_t

from fasttree.read._shapes cimport (
    Conventions, Cursor, Shape, Value, at_digit, at_letter, take, take_space
)

cdef int64_t SECOND = 1_000_000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR
cdef int64_t INVALID = -(2**62)

cdef const char** MONTHS = [
    b"january", b"february", b"march", b"april", b"may", b"june", b"july", b"august",
    b"september", b"october", b"november", b"december",
]
cdef const char** WEEKDAYS = [
    b"monday", b"tuesday", b"wednesday", b"thursday", b"friday", b"saturday", b"sunday"
]
cdef int[13] DAYS_BEFORE = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]

cdef struct Field:
    int number
    int n_digits  # 0 for a month's name


cdef inline Field take_field(Cursor* text, int most_digits) noexcept nogil:
    cdef Field field = Field(0, 0)
    while at_digit(text) and field.n_digits < most_digits:
        field.number = field.number * 10 + (text.at[0] - c"0")
        field.n_digits += 1
        text.at += 1
    return field


cdef int take_name(Cursor* text, const char** names, int count) noexcept nogil:
    """Returns the number, from 1, of the name that comes next, or 0. Three letters are enough."""
    cdef Cursor rest
    cdef int i
    for i in range(count):
        rest = text[0]
        while at_letter(&rest) and (rest.at[0] | 32) == names[i][rest.at - text.at]:
            rest.at += 1
        if rest.at - text.at >= 3 and not at_letter(&rest):
            text[0] = rest
            return i + 1
    return 0


cdef inline char take_divider(Cursor* text, const char* cjk_word) noexcept nogil:
    """Returns the character between two fields of a date, or 0 if there is none."""
    cdef char divider = 0
    if text.at < text.end and text.at[0] in b"-/.,":
        divider = text.at[0]
        text.at += 1
    elif take(text, cjk_word):
        divider = c"/"
    return c" " if take_space(text) and not divider else divider


cdef inline int64_t midnight(Field year, Field month, Field day) noexcept nogil:
    cdef int y = year.number, m = month.number
    if year.n_digits == 2:
        y += 1900 if y >= 69 else 2000  # as POSIX's strptime does
    elif year.n_digits != 4 or y == 0:
        return INVALID
    if month.n_digits > 2 or not 1 <= m <= 12 or not 1 <= day.n_digits <= 2:
        return INVALID
    cdef bint leap = y % 4 == 0 and (y % 100 != 0 or y % 400 == 0)
    if not 1 <= day.number <= DAYS_BEFORE[m] - DAYS_BEFORE[m - 1] + (leap and m == 2):
        return INVALID
    y -= 1
    cdef int64_t days = y * 365 + y // 4 - y // 100 + y // 400 - 719_162  # from year 1 to 1970
    return (days + DAYS_BEFORE[m - 1] + (leap and m > 2) + day.number - 1) * DAY


cdef inline int64_t take_clock(Cursor* text) noexcept nogil:
    cdef Field minute = Field(0, 2), second = Field(0, 2), hour = take_field(text, 4)
    cdef int64_t micros = 0, place = SECOND
    cdef bint afternoon
    if hour.n_digits == 0 or not take(text, b":"):
        return INVALID
    minute = take_field(text, 2)
    if take(text, b":"):
        second = take_field(text, 2)
        if take(text, b".") or take(text, b","):
            while at_digit(text):
                place //= 10
                micros += place * take_field(text, 1).number
    if minute.n_digits != 2 or second.n_digits != 2 or minute.number > 59 or second.number > 60:
        return INVALID
    take_space(text)
    afternoon = take(text, b"pm") or take(text, b"p.m.")
    if afternoon or take(text, b"am") or take(text, b"a.m."):
        if hour.number > 12:
            return INVALID
        hour.number = hour.number % 12 + 12 * afternoon
    return hour.number * HOUR + minute.number * MINUTE + second.number * SECOND + micros


cdef inline int64_t take_zone(Cursor* text) noexcept nogil:
    """Returns how many microseconds the zone is ahead of UTC."""
    cdef bint named = take(text, b"z") or take(text, b"utc") or take(text, b"gmt")
    cdef int sign = 1 if take(text, b"+") else -1 if take(text, b"-") else 0
    if sign == 0:
        return 0 if named else INVALID
    cdef Field hours = take_field(text, 2)
    take(text, b":")
    cdef Field minutes = take_field(text, 2)
    if hours.n_digits == 0 or hours.number > 23 or minutes.number > 59:
        return INVALID
    return sign * (hours.number * HOUR + minutes.number * MINUTE)


cdef uint32_t read_time(Cursor text, Value* value) noexcept nogil:
    """Sets the value and returns the shape, or 0 if the text is not a time or a duration."""
    cdef bint negative = take(&text, b"-")
    cdef int64_t clock = take_clock(&text)
    if clock == INVALID or text.at < text.end:
        return 0
    value.whole = -clock if negative else clock
    return Shape.TIME | (Shape.LONG if negative or clock >= DAY else 0)


cdef inline Field take_month_or_year(Cursor* text) noexcept nogil:
    """A month's name, or a quarter as its first month, has no digits. A failure has -1."""
    cdef Field field
    if take(text, b"q"):
        field = take_field(text, 1)
        return Field(3 * field.number - 2, 0)
    field = take_field(text, 4)
    if field.n_digits == 0:
        field.number = take_name(text, MONTHS, 12)
    return field if field.number or field.n_digits else Field(0, -1)


cdef uint32_t read_period(Cursor text, Value* value) noexcept nogil:
    """Reads Jan-2019, 2022-06, 06/2022, Jan-19, 2022年6月 or 2022Q1 as the period's first day."""
    cdef Field year, month
    cdef Field first = take_month_or_year(&text)
    if first.n_digits < 0:
        return 0
    cdef char divider = take_divider(&text, b"\xe5\xb9\xb4")  # 年
    cdef Field second = take_month_or_year(&text)
    cdef bint named = take(&text, b"\xe6\x9c\x88")  # 月
    if second.n_digits < 0 or text.at < text.end:
        return 0
    year, month = (first, second) if first.n_digits == 4 else (second, first)
    named |= month.n_digits == 0
    if year.n_digits == 2:
        # Spreadsheets show January 2019 as Jan-19, while "Jan 19" and "19-Jan" are days.
        if month.n_digits or divider != c"-":
            return 0
    elif not 1800 <= year.number <= 2200 or not (named or divider in b"-/"):
        return 0
    value.whole = midnight(year, month, Field(1, 1))
    if value.whole == INVALID:
        return 0
    return Shape.DATE | Shape.PERIOD | (0 if named and year.n_digits == 4 else Shape.DOUBTFUL)


cdef uint32_t read_date(Cursor text, const Conventions* conventions, Value* value) noexcept nogil:
    """Sets the value and returns the shape, or 0 if the text is not a date."""
    cdef Field[3] fields
    cdef char[2] dividers
    cdef uint32_t shape = Shape.DATE
    cdef int64_t clock = 0, zone = 0
    cdef int i
    if at_letter(&text) and take_name(&text, WEEKDAYS, 7) and not take_divider(&text, b","):
        return 0
    for i in range(3):
        fields[i] = take_field(&text, 4)
        if fields[i].n_digits == 0:
            fields[i].number = take_name(&text, MONTHS, 12)
            if fields[i].number == 0:
                return 0
        if i < 2:
            if at_letter(&text):
                take(&text, b"st") or take(&text, b"nd") or take(&text, b"rd") or take(&text, b"th")
            dividers[i] = take_divider(&text, b"\xe5\xb9\xb4" if i == 0 else b"\xe6\x9c\x88")  # 年月
            if not dividers[i] and fields[i].n_digits and at_digit(&text):
                return 0
    take(&text, b"\xe6\x97\xa5")  # 日

    if text.at < text.end:
        if not take(&text, b"t") and not take_divider(&text, b","):
            return 0
        clock = take_clock(&text)
        take_space(&text)
        if text.at < text.end:
            zone = take_zone(&text)
            shape |= Shape.ZONED
        if not 0 <= clock <= DAY or zone == INVALID or text.at < text.end:
            return 0

    cdef bint named = fields[0].n_digits == 0 or fields[1].n_digits == 0
    if not named and (dividers[0] != dividers[1] or dividers[0] not in b"-/."):
        return 0
    if fields[0].n_digits == 4:
        value.whole = midnight(fields[0], fields[1], fields[2])
    elif named:
        i = fields[0].n_digits > 0
        value.whole = midnight(fields[2], fields[i], fields[1 - i])
    elif dividers[0] == c"." and fields[0].n_digits + fields[1].n_digits + fields[2].n_digits < 6:
        return 0  # a version, such as 1.2.10
    else:
        shape |= Shape.DOTTED if dividers[0] == c"." else Shape.DASHED if dividers[0] == c"-" else 0
        shape |= in_each_order(fields, conventions.date_order, value)
    if value.whole == INVALID:
        return 0
    value.whole += clock if conventions.wall_clock else clock - zone
    return shape


cdef inline uint32_t in_each_order(Field* fields, uint32_t order, Value* value) noexcept nogil:
    """Returns the orders that give a real date. The value follows `order`, if that is one."""
    cdef int64_t[3] readings = [
        midnight(fields[2], fields[1], fields[0]),
        midnight(fields[2], fields[0], fields[1]),
        midnight(fields[0], fields[1], fields[2]),
    ]
    cdef uint32_t i, orders = 0
    value.whole = INVALID
    for i in range(3):
        if readings[i] != INVALID:
            if not orders & order:
                value.whole = readings[i]
            orders |= Shape.DMY << i
    return orders
