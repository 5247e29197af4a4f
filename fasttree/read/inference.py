"""From stats to a column's type. Nothing here reads a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from fasttree.model.spelling import Spelling
from fasttree.read._shapes import Shape
from fasttree.read.options import option
from fasttree.read.stats import ColumnStats, Example

ORDERS = {"dmy": Shape.DMY, "mdy": Shape.MDY, "ymd": Shape.YMD}
ANY_ORDER = Shape.DMY | Shape.MDY | Shape.YMD
MARKS = {".": Shape.POINT, ",": Shape.COMMA}
OPEN = Shape.OPEN_POINT | Shape.OPEN_COMMA
UNITS = (Shape.DOLLAR, Shape.EURO, Shape.POUND, Shape.YEN, Shape.PERCENT)
ANY_UNIT = sum(UNITS)
FILLED = Shape.WORD | Shape.BOOLEAN | Shape.NUMBER | Shape.DATE | Shape.TIME

# Words are strays, not categories, among more than this many different whole numbers,
FEW_WHOLES = 12
# or this many fractions, dates or times,
FEW_MEASUREMENTS = 2
# if they are at most this share of the cells, or at most this many different words.
STRAY_SHARE = 0.2
FEW_WORDS = 3


class CellType(Enum):
    """What a column is read as. Each value is the shape that its cells must have."""

    TEXT = FILLED | Shape.MISSING
    NUMBER = Shape.NUMBER
    BOOLEAN = Shape.BOOLEAN
    DATE = Shape.DATE
    TIME = Shape.TIME
    STORED = 0  # The file has types of its own.


VALUE_TYPES = (CellType.NUMBER, CellType.DATE, CellType.TIME, CellType.BOOLEAN)


@dataclass(frozen=True)
class FixedType:
    """A type that the user or the model has fixed."""

    form: CellType
    by_model: bool = False
    labels: tuple[str, ...] = ()  # the model's categories, which cells are matched to
    lenient: bool = False  # A cell of another shape is an unseen category, not a mistake.


@dataclass(frozen=True)
class ColumnType:
    """All that it takes to convert a column. Equal types give equal arrays."""

    form: CellType
    details: int = 0  # of REAL, ZONED and LONG, which choose the array's type
    decimal: str = "."
    order: str | None = None
    labels: tuple[str, ...] = ()
    mixed: bool = False  # text that has values in it, so the words may be strays
    # Numbers in a spelling that the CSV parser converts by itself, which is quicker.
    plain: bool = field(default=False, compare=False)
    # Whether the column's own cells left the mark or the order open.
    inferred: bool = field(default=False, compare=False)
    problem: str | None = field(default=None, compare=False)


def infer_types(
    stats: Mapping[str, ColumnStats],
    fixed_types: Mapping[str, FixedType],
    separator: str,
    given: Spelling,
    elsewhere: Spelling,
    whole: Mapping[str, ColumnStats] | None = None,
) -> dict[str, ColumnType]:
    """The types of one file's columns.

    `given` is what the user said, and `elsewhere` what other files showed. `whole` is the
    stats of all the files that are read as one table, if there are more.
    """
    shown = spelling_shown(stats, fixed_types)
    types = {}
    for name, own in stats.items():
        fixed, shared = fixed_types.get(name), (whole or stats)[name]
        form = fixed.form if fixed else form_of(shared)
        if form is CellType.NUMBER:
            found = number_type(name, own, separator, given, shown, elsewhere)
            if needs_floats(own, found.decimal) or not shared.count(Shape.NUMBER):
                own_mark = own.seen & (Shape.POINT | Shape.COMMA) == MARKS[found.decimal]
                plain = own_mark and not own.seen & ANY_UNIT
                found = replace(found, details=Shape.REAL, plain=plain)
            else:
                found = replace(found, plain=own.seen & ~Shape.MISSING == Shape.NUMBER)
        elif form is CellType.DATE:
            found = date_type(name, own, given, shown, elsewhere)
            found = replace(found, details=shared.seen & Shape.ZONED)
        elif form is CellType.TEXT and not fixed:
            found = ColumnType(form, mixed=bool(stray_form(shared)))
        else:
            long = shared.seen & Shape.LONG if form is CellType.TIME else 0
            found = ColumnType(form, long, labels=fixed.labels if fixed else ())
        problem = (
            fixed_type_problem(name, shared, fixed)
            if fixed
            else inferred_type_problem(name, shared, form)
        )
        if form is CellType.DATE:
            problem = problem or time_zone_problem(name, shared)
        types[name] = replace(found, problem=problem) if problem else found
    return types


def form_of(stats: ColumnStats) -> CellType:
    seen = stats.seen
    if not seen:
        return CellType.NUMBER
    if seen & Shape.CODE and not seen & Shape.REAL:
        return CellType.TEXT
    return next((form for form in VALUE_TYPES if seen & FILLED == form.value), CellType.TEXT)


def needs_floats(stats: ColumnStats, decimal: str) -> bool:
    thousands = Shape.OPEN_COMMA if decimal == "." else Shape.OPEN_POINT
    return any(
        shape & (Shape.REAL | Shape.LONG) and (shape & Shape.PERCENT or not shape & thousands)
        for shape in stats.counts
    )


def spelling_shown(
    stats: Mapping[str, ColumnStats], fixed_types: Mapping[str, FixedType]
) -> Spelling:
    """The decimal mark and the date order, where the columns that show one agree on it."""
    marks, orders = set(), set()
    for name, own in stats.items():
        form = fixed_types[name].form if name in fixed_types else form_of(own)
        if form is CellType.NUMBER:
            marks |= {mark for mark, shape in MARKS.items() if own.seen & shape}
        elif form is CellType.DATE and len(likely := likely_orders(own)) == 1:
            orders |= set(likely)
    mark, order = (found.pop() if len(found) == 1 else None for found in (marks, orders))
    return Spelling(mark, order)


def number_type(
    name: str,
    stats: ColumnStats,
    separator: str,
    given: Spelling,
    shown: Spelling,
    other: Spelling,
) -> ColumnType:
    seen = stats.seen
    own = [mark for mark, shape in MARKS.items() if seen & shape]
    if len(own) == 1:
        return ColumnType(CellType.NUMBER, decimal=own[0])
    example = stats.example(OPEN)
    if example is None:
        return ColumnType(CellType.NUMBER)
    if given.decimal or own:
        mark = given.decimal
    elif separator == "," and not seen & Shape.OPEN_COMMA:
        mark = None if shown.decimal == "," else "."
    else:
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        usual = separator == "," or (separator != ";" and not seen & Shape.OPEN_COMMA)
        mark = shown.decimal or other.decimal or ("." if usual else None)
    problem = (
        f"{cell(name, example)} may have a decimal mark or a thousands mark; name the decimal "
        f"mark with {option('decimal', '.')} or {option('decimal', ',')}"
    )
    return ColumnType(
        CellType.NUMBER, decimal=mark or ".", inferred=True, problem=None if mark else problem
    )


def possible_orders(stats: ColumnStats) -> list[str]:
    ordered = [shape for shape in stats.counts if shape & ANY_ORDER]
    return [order for order, bit in ORDERS.items() if ordered and all(s & bit for s in ordered)]


def likely_orders(stats: ColumnStats) -> list[str]:
    """Only dashes put a two-digit year first, and no country writes month.day.year."""
    possible, seen = possible_orders(stats), stats.seen
    unlikely = {"ymd": not seen & Shape.DASHED, "mdy": seen & Shape.DOTTED}
    return [order for order in possible if not unlikely.get(order)] or possible


def date_type(
    name: str, stats: ColumnStats, given: Spelling, shown: Spelling, other: Spelling
) -> ColumnType:
    example = stats.example(ANY_ORDER)
    if example is None:
        return ColumnType(CellType.DATE)
    possible, likely = possible_orders(stats), likely_orders(stats)
    if given.date_order or not possible:
        first = next(shape for shape in stats.examples if shape & ANY_ORDER)
        order = given.date_order or next(order for order, bit in ORDERS.items() if first & bit)
        problem = None
        if odd := stats.example(ANY_ORDER, without=ORDERS[order]):
            whose = "given" if given.date_order else f"of {example.quoted}"
            problem = f"{cell(name, odd)} is no date in the order {whose}, {order}; correct it"
        return ColumnType(CellType.DATE, order=order, problem=problem)
    if len(possible) == 1:
        return ColumnType(CellType.DATE, order=possible[0])
    for hint, among in [
        (shown.date_order, likely),
        (other.date_order, possible if other.date_order == "ymd" else likely),
        (likely[0], likely if len(likely) == 1 else []),
    ]:
        if hint in among:
            return ColumnType(CellType.DATE, order=hint, inferred=True)
    choices = " or ".join(option("date_order", order) for order in likely)
    problem = f"{cell(name, example)} can be read as more than one date; pass {choices}"
    return ColumnType(CellType.DATE, order=likely[0], inferred=True, problem=problem)


def stray_form(stats: ColumnStats) -> CellType | None:
    """For a column of text, what most of its values are, if it has any and is not one of codes."""
    form = max(VALUE_TYPES[:3], key=lambda form: stats.count(form.value))
    if not stats.count(form.value) or stats.seen & (Shape.CODE | Shape.REAL) == Shape.CODE:
        return None
    return form


def inferred_type_problem(name: str, stats: ColumnStats, form: CellType) -> str | None:
    """Why a column cannot be read as its cells suggest."""
    seen = stats.seen
    as_text = option("types", {name: "text"})
    if form is CellType.TEXT:
        return stray_word_problem(name, stats)
    units = [unit for unit in UNITS if seen & unit]
    if form is CellType.NUMBER and units:
        # An amount may lack its currency, but 5 beside 7% may be either 5% or 500%.
        others = Shape.NUMBER if units[0] is Shape.PERCENT else ANY_UNIT
        odd, usual = stats.example(others, without=units[0]), stats.example(units[0])
        if odd and usual:
            return (
                f"{cell(name, odd)} is in another unit than {usual.quoted}; correct it, or pass "
                f"{option('types', {name: 'number'})} or {as_text}"
            )
    return None


def time_zone_problem(name: str, stats: ColumnStats) -> str | None:
    odd = stats.example(Shape.DATE, without=Shape.ZONED)
    if odd and stats.seen & Shape.ZONED:
        return f"{cell(name, odd)} has no time zone, but other cells have one; add it"
    return None


def stray_word_problem(name: str, stats: ColumnStats) -> str | None:
    form = stray_form(stats)
    if form is None:
        return None
    others = FILLED & ~form.value
    odd = stats.example(others)
    are_whole = form is CellType.NUMBER and not stats.seen & Shape.REAL
    n_values = stats.n_distinct(form.value)
    rare = stats.count(others) <= STRAY_SHARE * stats.count(FILLED)
    few = stats.n_distinct(others) <= min(FEW_WORDS, n_values // 3)
    if not odd or n_values <= (FEW_WHOLES if are_whole else FEW_MEASUREMENTS) or not (rare or few):
        return None
    return (
        f"{cell(name, odd)} is not a {form.name.lower()}, but {stats.count(form.value):,} other "
        f"cells are; correct it, or pass {option('missing_values', [odd.text[:40]])} or "
        f"{option('types', {name: 'text'})}"
    )


def fixed_type_problem(name: str, stats: ColumnStats, fixed: FixedType) -> str | None:
    """Why a column cannot be read as demanded."""
    odd = stats.example(FILLED & ~fixed.form.value)
    if odd is None or fixed.lenient:
        return None
    reason = "as in training" if fixed.by_model else "as its given type says"
    return (
        f"{cell(name, odd)} is not a {fixed.form.name.lower()}, {reason}; correct it, or pass "
        f"{option('missing_values', [odd.text[:40]])}"
    )


def remark(name: str, stats: ColumnStats, found: ColumnType) -> str | None:
    """What a user might not expect of how a column was read."""
    seen = stats.seen
    if found.form is CellType.NUMBER and seen & Shape.PERCENT:
        return f"{name!r} holds percentages, read as fractions (12% is 0.12)"
    if found.form is not CellType.TEXT:
        return None
    if seen & FILLED == Shape.NUMBER and (code := stats.example(Shape.CODE)):
        return (
            f"{name!r} is text, as it holds codes such as {code.quoted}; "
            f"for numbers pass {option('types', {name: 'number'})}"
        )
    measure, word = stats.example(Shape.MEASURE), stats.example(Shape.WORD)
    if measure and stats.count(Shape.MEASURE | Shape.NUMBER) == stats.count(FILLED):
        return f"{name!r} is text, as its numbers have units, such as {measure.quoted}"
    if word and found.mixed and 2 * stats.count(Shape.WORD) < stats.count(FILLED):
        return f"{name!r} is text, as it holds words such as {word.quoted} ({word.place})"
    return None


def cell(name: str, example: Example) -> str:
    return f"{example.place}: {example.quoted} in column {name!r}"
