"""Which columns only identify their rows. A tree would memorise the rows by such a column.

Text identifies rows if it hardly ever repeats. Numbers that hardly repeat may as well be incomes,
and 1, 2, 3, ... may as well be days, so for numbers the column's name has a say too.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.statistics import (
    LabelStatistics,
    Statistics,
    WholeNumbers,
    whole_numbers,
)
from fasttree.encode.values import Numbers, first_numbers
from fasttree.model.schema import Kind

COUNTS_ROWS = "it only counts the rows"
IDENTIFIES_ROWS = "most rows hold a value of their own"

# In a small table, values may all differ by chance, so more of them have to. In a tiny one, text
# is never taken for an identifier.
SMALL_TABLE, TINY_TABLE = 20, 5
# A column named as an identifier is one even if its values repeat a little, as copied rows do.
MANY_VALUES, MOST_ROWS_PER_VALUE = 100, 4
# Numbering that starts this high is no measurement, whatever its name, unless it is years, or
# dates such as 20240131.
HIGH_START, CALENDAR_RANGES = 1000, ((1200, 2200), (1900_01_01, 2200_12_31))
FILLED_SHARE = 0.8  # A row counter has this share of the numbers in its range; rows get deleted.
# A thinner numbering, down to one number in WIDEST_STEP, shows by lacking the repeats that chance
# would give a measurement. That tells only if chance would give TELLING_REPEATS or more.
WIDEST_STEP, TELLING_REPEATS = 10, 10

# These patterns match a name's words, in lower case and joined by single spaces.
THINGS = (
    "account|acct|applicant|application|booking|card|case|claim|client|code|contract|cust|customer|"
    "document|emp|employee|entry|household|invoice|item|line|loan|member|obs|observation|order|"
    "participant|passenger|patient|person|phone|policy|receipt|record|ref|reference|registration|"
    "respondent|roll|row|sample|serial|student|subject|ticket|transaction|user|kunden"
)
NUMBER_WORDS = "no|nr|num|number|nummer|numero|número|key|index|code"
TIME_NAME = re.compile(
    r"\b(year|yr|quarter|month|week|day|date|hour|minute|second|time|timestamp|period|epoch|"
    r"step|cycle|age)s?\b|[年月日]"
)
IDENTIFIER_NAME = re.compile(
    rf"^id\b|(id|\bidx|\bidentifier|\bpk|\b({THINGS}) ?({NUMBER_WORDS})|编号|編號|序号|番号)$"
)
WORDS_ENDING_IN_ID = re.compile(
    r"(aid|acid|bid|covid|fluid|grid|humid|hybrid|lipid|liquid|\bmid|oid|rapid|rigid|solid|valid)$"
)
COUNTER_NAME = re.compile(
    rf"^({THINGS}|{NUMBER_WORDS}|row ?names?|seq|sno|unnamed( \d+)?|column 1|level 0|1?)$|\bn[or]$"
)


class Suggests(Enum):
    """What a column's name says about whole numbers in it."""

    NOTHING = auto()
    TIME = auto()  # never an identifier
    COUNTER = auto()  # an identifier if the values number the rows
    IDENTIFIER = auto()  # an identifier if the values hardly repeat


@lru_cache(maxsize=1024)
def name_suggests(name: str) -> Suggests:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = " ".join(re.findall(r"[^\W_]+", spaced))
    if TIME_NAME.search(words):
        return Suggests.TIME
    if IDENTIFIER_NAME.search(words) and not WORDS_ENDING_IN_ID.search(words):
        return Suggests.IDENTIFIER
    return Suggests.COUNTER if COUNTER_NAME.search(words) else Suggests.NOTHING


def may_hold_identifier(
    names: tuple[str, ...], matrix: NDArray[Any], rows: NDArray[np.uint32] | None
) -> bool:
    """A quick test on a matrix of numbers, which spares a small fit a visit to each column."""
    if _any_suggestive(names):
        return True
    cells = matrix if rows is None else matrix[rows]
    high = cells[:, ~(cells[0] < HIGH_START)]
    widest = float(WIDEST_STEP * len(cells))
    return high.size > 0 and not (high.max(axis=0) > high.min(axis=0) + widest).all()


@lru_cache(maxsize=8)
def _any_suggestive(names: tuple[str, ...]) -> bool:
    return any(name_suggests(name) in (Suggests.COUNTER, Suggests.IDENTIFIER) for name in names)


def identifier_evidence(
    name: str, values: Numbers, rows: NDArray[np.uint32] | None, is_partition: bool
) -> WholeNumbers | None:
    """None if the column is no identifier, which most columns show in their first cells."""
    suggests = name_suggests(name)
    if values.kind is not Kind.NUMBER or suggests is Suggests.TIME:
        return None
    least = HIGH_START if suggests is Suggests.NOTHING else -np.inf
    first = first_numbers(values)
    if rows is not None:
        first = first[rows[: np.searchsorted(rows, len(first))]]
    if (first < least).any() or (first > np.floor(first)).any():
        return None
    numbers = whole_numbers(values, rows)
    if numbers is None:
        return None
    if suggests is Suggests.IDENTIFIER or is_partition or _may_number_rows(numbers):
        return WholeNumbers.of(numbers)
    return None


def _may_number_rows(numbers: NDArray[np.int64]) -> bool:
    """A test that needs no sorting, and that any whole column of row numbers passes."""
    span = int(numbers.max()) - int(numbers.min()) + 1 if len(numbers) else 0
    if not 0 < span <= WIDEST_STEP * len(numbers):
        return False
    occurs = np.zeros(span, bool)
    occurs[numbers - numbers.min()] = True
    return bool(np.count_nonzero(occurs) >= FILLED_SHARE * len(numbers))


def reason_to_leave_out(name: str, statistics: Statistics) -> str | None:
    """Why the column is an identifier, if it is one."""
    n_rows = statistics.n_rows
    if isinstance(statistics, LabelStatistics):
        if statistics.declared or n_rows < TINY_TABLE:
            return None
        return IDENTIFIES_ROWS if _hardly_repeats(statistics.n_single, n_rows) else None
    numbers, suggests = statistics.whole_numbers, name_suggests(name)
    if numbers is None or n_rows < 2:
        return None
    named = suggests in (Suggests.COUNTER, Suggests.IDENTIFIER)
    are_dates = any(low <= numbers.low and numbers.high <= high for low, high in CALENDAR_RANGES)
    starts_high = numbers.low >= HIGH_START and not are_dates and n_rows >= SMALL_TABLE
    if (named or starts_high) and _numbers_the_rows(numbers, n_rows):
        return COUNTS_ROWS
    many = numbers.n_distinct >= max(MANY_VALUES, n_rows / MOST_ROWS_PER_VALUE)
    if suggests is Suggests.IDENTIFIER and (many or _hardly_repeats(numbers.n_single, n_rows)):
        return IDENTIFIES_ROWS
    return None


def _hardly_repeats(n_single: float, n_rows: int) -> bool:
    return n_single >= 0.8 * n_rows if n_rows < SMALL_TABLE else n_single > 0.5 * n_rows


def _numbers_the_rows(numbers: WholeNumbers, n_rows: int) -> bool:
    """Whether each row has a number of its own, where measurements would have repeated."""
    span = numbers.high - numbers.low + 1
    if numbers.n_single < 0.9 * n_rows or span > WIDEST_STEP * n_rows:
        return False
    # Values that are drawn evenly from the range repeat least, and about this many would.
    by_chance = len(numbers.counts) * n_rows / (2 * span)
    n_repeated = int(np.count_nonzero(numbers.counts > 1))
    return n_rows >= FILLED_SHARE * span or by_chance >= TELLING_REPEATS * max(n_repeated, 1)
