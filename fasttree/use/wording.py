"""Names, values and thresholds as people read them."""

import json
import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from fasttree.model.schema import CODED_KINDS, Column, Kind, Label

SECOND = 1_000_000
DAY = 86_400 * SECOND
ROUND_TIMES = (DAY, 60 * SECOND, SECOND, 1000, 1)  # units that a time threshold may be rounded to
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MIN_DIGITS = 6

HARD_TO_SEE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|^\s|\s$|^$")
SET_SYNTAX = re.compile(r'[,{}]|^"')
RAW_CONTROL = re.compile(r"[\x7f-\x9f\u2028\u2029]")  # JSON leaves these as they are


def label_text(label: Label, in_set: bool = False) -> str:
    """A name on one line, in quotes only where it could be misread without them."""
    text = str(label)
    if HARD_TO_SEE.search(text) or (in_set and SET_SYNTAX.search(text)):
        quoted = json.dumps(text, ensure_ascii=False)
        return RAW_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
    return text


def number_text(number: float) -> str:
    """Six significant digits, or every digit of a large whole part."""
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:.6g}"


def counted(count: int, one: str, several: str = "") -> str:
    """A number with its noun. `several` is the plural, if it takes more than an s."""
    return f"1 {one}" if count == 1 else f"{count:,} {several or one + 's'}"


def share_text(share: float) -> str:
    """A percentage that reads 0% or 100% only if it is."""
    if share in (0, 1):
        return "100%" if share else "0%"
    return f"{min(max(100 * share, 0.1), 99.9):.3g}%" if share >= 0.001 else "<0.1%"


def value_text(column: Column, value: float) -> str:
    """An encoded cell, which must not be missing, as text with no rounding."""
    if column.kind in CODED_KINDS:
        return label_text(column.categories[int(value)])
    if column.kind is Kind.NUMBER or math.isinf(value):
        return repr(value).removesuffix(".0")
    return time_text(column, math.floor(value))


def threshold_text(column: Column, threshold: float, below: float, above: float) -> str:
    """The threshold, rounded as much as it can be while `below <= threshold < above` holds."""
    if column.kind is Kind.NUMBER or math.isinf(threshold):
        return rounded_number(threshold, below, above)
    if column.kind is Kind.ORDERED:
        return label_text(column.categories[max(0, math.floor(threshold))])
    moment = math.floor(threshold)
    local = moment + utc_offset(column, moment)
    units = ROUND_TIMES if column.kind is Kind.DATETIME else ROUND_TIMES[1:]
    unit = next((unit for unit in units if moment - local % unit >= below), 1)
    return time_text(column, moment - local % unit)


def rounded_number(number: float, below: float, above: float) -> str:
    """The number with the fewest digits, from six, that keep it in `below <= number < above`."""
    size = abs(number)
    if size < 1e5 and below <= float(text := f"{number:.6g}") < above:
        return text  # The usual case, tried first because a large tree has many thresholds.
    least = len(str(int(size))) + 1 if 1e5 <= size < 1e15 else MIN_DIGITS
    for digits in range(least, 17):
        text = f"{number:.{digits}g}"
        rounded = float(text)
        if below <= rounded < above:
            return text
        if rounded < below == number and float(f"{number:.12g}") != number:
            # C4.5's threshold is itself a training value. If that has many digits, rounding it
            # down would put its row on the wrong side, so round it up.
            step = 10.0 ** (math.floor(math.log10(size)) + 1 - digits)
            text = f"{rounded + step:.{digits}g}"
            if below <= float(text) < above:
                return text
    return repr(number).removesuffix(".0")


def time_text(column: Column, microseconds: int) -> str:
    if column.kind is Kind.TIME:
        return clock_text(microseconds)
    if column.kind is Kind.DURATION:
        days, rest = divmod(abs(microseconds), DAY)
        sign = "-" if microseconds < 0 else ""
        return sign + (f"{days} days " if days else "") + clock_text(rest, with_seconds=True)
    offset = utc_offset(column, microseconds)
    days, rest = divmod(microseconds + offset, DAY)
    date = str(np.datetime64(days, "D"))
    if column.timezone is None:
        return f"{date} {clock_text(rest)}" if rest else date
    return f"{date} {clock_text(rest)}{'-' if offset < 0 else '+'}{clock_text(abs(offset))}"


def clock_text(microseconds: int, with_seconds: bool = False) -> str:
    seconds, fraction = divmod(microseconds, SECOND)
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
    if with_seconds or fraction or seconds % 60:
        text += f":{seconds % 60:02}"
    return f"{text}.{fraction:06}".rstrip("0") if fraction else text


def utc_offset(column: Column, moment: int) -> int:
    """How far the column's clocks are ahead of UTC at that moment, in microseconds."""
    if column.timezone is None:
        return 0
    try:
        local = (EPOCH + timedelta(microseconds=moment)).astimezone(zone_named(column.timezone))
    except (OverflowError, KeyError, ValueError):
        return 0  # A year or zone that Python does not know is still shown rightly, in UTC.
    return (local.utcoffset() or timedelta()) // timedelta(microseconds=1)


def zone_named(name: str) -> tzinfo | None:
    return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
