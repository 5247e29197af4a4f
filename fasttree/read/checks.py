"""Finds the cells that do not fit their column's type, and words what the user is told."""

from fasttree.read._shapes import Shape
from fasttree.read.column_types import FILLED, CellType, ColumnType, FixedType, Problem
from fasttree.read.options import option
from fasttree.read.stats import ColumnStats, Example
from fasttree.read.units import is_multiplier

# Words among values are mistakes, not categories, when both of these hold:
# - the values are varied: more than FEW_WHOLES different whole numbers, or more than
#   FEW_MEASUREMENTS different fractions, dates or times;
# - the words are few: at most STRAY_SHARE of the cells, or at most FEW_WORDS different ones.
FEW_WHOLES = 12
FEW_MEASUREMENTS = 2
STRAY_SHARE = 0.2
FEW_WORDS = 3


def mostly_values(stats: ColumnStats) -> CellType | None:
    """The commonest type among the values in a column of text. Codes such as 007 are none."""
    candidates = (CellType.NUMBER, CellType.DATE, CellType.TIME)
    cell_type = max(candidates, key=lambda each: stats.count(each.value))
    are_codes = stats.flags(Shape.NUMBER) & (Shape.CODE | Shape.REAL) == Shape.CODE
    are_doubtful = stats.count(Shape.DOUBTFUL) == stats.count(Shape.DATE)
    if not stats.count(cell_type.value) or are_codes:
        return None
    return None if cell_type is CellType.DATE and are_doubtful else cell_type


def inferred_type_problem(name: str, stats: ColumnStats, found: ColumnType) -> Problem | None:
    """Why a column cannot be read as its cells suggest."""
    if found.cell_type is CellType.TEXT:
        return stray_measure_problem(name, stats) or stray_word_problem(name, stats)
    if not stats.units:
        return time_zone_problem(name, stats, found)
    (unit, (_, usual)), *others = stats.units.items()
    odd = others[0][1][1] if others else None
    if is_multiplier(unit):  # An amount may lack its currency, but 5 beside 7% is 5% or 500%.
        odd = odd or stats.example(Shape.NUMBER, without=Shape.UNIT)
    return odd and other_unit_problem(name, odd, usual, ("number", "text"))


def other_unit_problem(name: str, odd: Example, usual: Example, types: tuple[str, ...]) -> Problem:
    options = tuple(option("types", {name: each}) for each in types)
    return Problem(name, odd, f"is in another unit than {usual.quoted}", options=options)


def time_zone_problem(name: str, stats: ColumnStats, found: ColumnType) -> Problem | None:
    is_zoned = found.cell_type is CellType.DATE and found.wide
    odd = stats.example(Shape.DATE, without=Shape.ZONED) if is_zoned else None
    return odd and Problem(name, odd, "has no time zone, but other cells have one", "add it")


def stray_word_problem(name: str, stats: ColumnStats) -> Problem | None:
    cell_type = mostly_values(stats)
    if cell_type is None:
        return None
    others = FILLED & ~cell_type.value
    odd = stats.example(others)
    are_whole = cell_type is CellType.NUMBER and not stats.flags(Shape.NUMBER) & Shape.REAL
    n_values = stats.n_distinct(cell_type.value)
    rare = stats.count(others) <= STRAY_SHARE * stats.count(FILLED)
    few = stats.n_distinct(others) <= min(FEW_WORDS, n_values // 3)
    if not odd or n_values <= (FEW_WHOLES if are_whole else FEW_MEASUREMENTS) or not (rare or few):
        return None
    return stray_problem(name, odd, cell_type, stats.count(cell_type.value))


def stray_measure_problem(name: str, stats: ColumnStats) -> Problem | None:
    """A few words, or a few cells in another unit, among varied cells such as 60 hp."""
    if stats.n_distinct(Shape.MEASURE) <= FEW_WHOLES:
        return None
    (count, usual), *others = sorted(stats.units.values(), reverse=True)
    if count < (1 - STRAY_SHARE) * stats.count(FILLED):
        return None
    if others:
        return other_unit_problem(name, others[0][1], usual, ("text",))
    odd = stats.example(FILLED, without=Shape.MEASURE | Shape.NUMBER)
    return odd and stray_problem(name, odd, CellType.NUMBER, count)


def stray_problem(name: str, odd: Example, cell_type: CellType, n_values: int) -> Problem:
    cause = f"is not a {cell_type.name.lower()}, but {n_values:,} other cells are"
    options = option("missing_values", [odd.text]), option("types", {name: "text"})
    return Problem(name, odd, cause, options=options[len(odd.text) > 40 :])


def fixed_type_problem(
    name: str, stats: ColumnStats, found: ColumnType, fixed: FixedType, stores_numbers: bool
) -> Problem | None:
    """Why a column cannot be read as the user or the model says."""
    odd = stats.example(FILLED & ~fixed.cell_type.value, without=Shape.MEASURE * found.measured)
    if odd and not fixed.lenient:
        reason = "as in training" if fixed.by_model else "as its given type says"
        cause = f"is not a {fixed.cell_type.name.lower()}, {reason}"
        return Problem(name, odd, cause, options=(option("missing_values", [odd.text[:40]]),))
    if fixed.unit is not None:
        return trained_unit_problem(name, stats, fixed, stores_numbers)
    return time_zone_problem(name, stats, found)


def trained_unit_problem(
    name: str, stats: ColumnStats, fixed: FixedType, stores_numbers: bool
) -> Problem | None:
    """Why the column's numbers would not be on the scale that they had in training."""
    as_fractions = f"{option('types', {name: 'number'})} if 0.12 stands for 12%"
    for unit, (_, cell) in stats.units.items():
        if fixed.unit and unit != fixed.unit:
            return Problem(name, cell, f"is not in {fixed.unit!r}, the unit in training")
        # Percentages are read as fractions, which suits a tree whose thresholds are all below 1.
        is_rescaled = (fixed.cut or 0) > 1 if unit == "%" else is_multiplier(unit)
        if not fixed.unit and is_rescaled:
            cause = f"has the unit {unit!r}, but training had bare numbers"
            options = (as_fractions,) * (unit == "%")
            return Problem(name, cell, cause, "write it as training did", options)
    bare = stats.example(Shape.NUMBER, without=Shape.UNIT)
    if bare and fixed.unit and is_multiplier(fixed.unit) and not stores_numbers:
        cause = f"has no unit, but training had {fixed.unit!r}"
        options = (as_fractions,) * (fixed.unit == "%")
        return Problem(name, bare, cause, f"write it with {fixed.unit}", options)
    return None


def remark(name: str, stats: ColumnStats, found: ColumnType) -> str | None:
    """A note for the summary, if the column was read in a way that a user might not expect."""
    flags, measure = stats.flags(), stats.example(Shape.MEASURE)
    if found.cell_type is CellType.NUMBER and flags & Shape.PERCENT:
        return f"{name!r} holds percentages, read as fractions (12% is 0.12)"
    if found.cell_type is CellType.NUMBER and measure:
        return f"{name!r} is read as numbers, without the unit in {measure.quoted}"
    if found.cell_type is not CellType.TEXT:
        return None
    if flags & FILLED == Shape.NUMBER and (code := stats.example(Shape.CODE)):
        return (
            f"{name!r} is text, as it holds codes such as {code.quoted}; "
            f"for numbers pass {option('types', {name: 'number'})}"
        )
    if len(stats.units) > 1 and stats.count(Shape.MEASURE | Shape.NUMBER) == stats.count(FILLED):
        first, second, *_ = (cell.quoted for _, cell in stats.units.values())
        return f"{name!r} is text, as its numbers have different units: {first} and {second}"
    word = stats.example(Shape.WORD)
    if word and found.mixed and 2 * stats.count(Shape.WORD) < stats.count(FILLED):
        return f"{name!r} is text, as it holds words such as {word.quoted} ({word.place})"
    return None
