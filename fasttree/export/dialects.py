"""How each SQL database spells names and values, and reads a column as the tree does."""

import math
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np

from fasttree.errors import InputError
from fasttree.export.inputs import EXACT_INTEGERS
from fasttree.model.schema import Column, Kind, Label
from fasttree.use.wording import SECOND, clock_text, time_text


class Dialect:
    """DuckDB's SQL. The other dialects override what they do differently."""

    quote = '"'
    greatest = "GREATEST"
    true, false = "TRUE", "FALSE"
    has_booleans = True
    ignores_case_of_names = True
    max_nesting = 200  # levels of parentheses in the sum for a spread row

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise InputError(f"SQL cannot name the column {name!r}. Rename it and train again.")
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def label(self, label: Label) -> str:
        if isinstance(label, str):
            if "\0" in label:
                raise InputError(f"SQL text cannot hold the NUL character in {label!r}.")
            return self.text(label)
        if isinstance(label, bool):
            return self.true if label else self.false
        return self.number(label) if isinstance(label, float) else str(label)

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def number(self, number: float) -> str:
        """A double. Without an exponent it would be a decimal, and be rounded to the column."""
        if math.isinf(number):
            return f"CAST('{number}' AS DOUBLE)"
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def limit(self, threshold: float) -> str:
        """A number to compare a column with: a plain decimal, if no numeric type would round it."""
        is_exact = abs(threshold) < 1e7 and Decimal(repr(threshold)) == float(np.float32(threshold))
        return repr(threshold).removesuffix(".0") if is_exact else self.number(threshold)

    def member(self, label: Label) -> str:
        return self.label(label)

    def as_text(self, operand: str, trimmed: bool) -> str:
        """The cell as text that compares byte for byte, whatever the column's collation."""
        return f'{trim(f"CAST({operand} AS TEXT)", trimmed)} COLLATE "C"'

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        """NULL for a NULL cell. NaN counts as above every number."""
        name = self.name(column.name)
        if column.kind is Kind.NUMBER:
            return f"{name} {operator} {self.limit(threshold)}"
        return f"{name} {operator} {self.moment(column, last_integer(threshold))}"

    def value(self, column: Column) -> str:
        """The expression that is NULL when the cell is empty."""
        return self.name(column.name)

    def can_hold_nan(self, column: Column) -> bool:
        return column.kind is Kind.NUMBER

    def is_nan(self, column: Column) -> str:
        return f"isnan({self.name(column.name)})"

    def is_number(self, column: Column) -> str:
        return f"NOT {self.is_nan(column)}"

    def is_null(self, column: Column) -> str:
        return f"{self.value(column)} IS NULL"

    def is_missing(self, column: Column) -> str:
        null = self.is_null(column)
        return f"{null} OR {self.is_nan(column)}" if self.can_hold_nan(column) else null

    def is_known(self, column: Column) -> str:
        if self.can_hold_nan(column):
            return self.is_number(column)
        return f"{self.value(column)} IS NOT NULL"

    def moment(self, column: Column, microseconds: int) -> str:
        if column.kind is Kind.DURATION:
            seconds, rest = divmod(microseconds, SECOND)
            return (
                f"INTERVAL '{seconds // 3600} hours {seconds % 3600 * SECOND + rest} microseconds'"
            )
        if column.kind is Kind.TIME:
            return f"TIME '{clock_text(microseconds, with_seconds=True)}'"
        stamp = timestamp_text(column, microseconds)
        return f"TIMESTAMPTZ '{stamp}+00'" if column.timezone else f"TIMESTAMP '{stamp}'"


class PostgreSQL(Dialect):
    ignores_case_of_names = False

    def text(self, text: str) -> str:
        # An E string reads the same whatever standard_conforming_strings is set to.
        plain = super().text(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def number(self, number: float) -> str:
        return f"'{number}'::float8"

    def limit(self, threshold: float) -> str:
        # A decimal becomes a double beside any floating-point column, and is exact beside others.
        is_plain = abs(threshold) < EXACT_INTEGERS
        return repr(threshold).removesuffix(".0") if is_plain else self.number(threshold)

    def is_nan(self, column: Column) -> str:
        return f"{self.name(column.name)} = 'NaN'::float8"

    def is_number(self, column: Column) -> str:
        return f"{self.name(column.name)} <> 'NaN'::float8"


class MySQL(Dialect):
    quote = "`"
    has_booleans = False

    def text(self, text: str) -> str:
        # What a backslash means depends on sql_mode, and hexadecimal does not.
        if "\\" in text:
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return "_utf8mb4" + super().text(text)

    def as_text(self, operand: str, trimmed: bool) -> str:
        # The usual collations ignore case, accents and trailing spaces.
        return f"CAST({trim(f'CONVERT({operand} USING utf8mb4)', trimmed)} AS BINARY)"

    def number(self, number: float) -> str:
        if math.isinf(number):
            raise InputError("MySQL has no infinity, which this tree names. Use another dialect.")
        return super().number(number)

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        if math.isinf(threshold):  # No value in MySQL is infinite.
            holds = (operator == "<=") == (threshold > 0)
            return f"{self.name(column.name)} IS NOT NULL" if holds else self.false
        if column.kind is Kind.NUMBER and abs(threshold) >= EXACT_INTEGERS:
            # Integers would be compared exactly, where the tree first rounds them to doubles.
            return f"{self.name(column.name)} + 0e0 {operator} {self.number(threshold)}"
        return super().compare(column, operator, threshold)

    def can_hold_nan(self, column: Column) -> bool:
        return False

    def moment(self, column: Column, microseconds: int) -> str:
        if column.kind is Kind.DATETIME:
            return f"TIMESTAMP '{timestamp_text(column, microseconds)}'"
        if abs(microseconds) >= 838 * 3600 * SECOND:
            raise InputError(
                f"MySQL's TIME ends at 838 hours, and {column.name!r} is split beyond that. "
                "Train on it as a number."
            )
        return f"TIME '{'-' * (microseconds < 0)}{clock_text(abs(microseconds), True)}'"


class SQLite(Dialect):
    quote = "`"  # In double quotes, the name of an absent column would be taken for text.
    greatest = "max"
    true, false = "1", "0"  # The words would mean a column, if one had that name.
    has_booleans = False
    max_nesting = 60  # Before 3.46 its parser's stack has 100 places.

    def number(self, number: float) -> str:
        # SQLite does not always parse a decimal to the nearest double. It errs on very large and
        # very small numbers, which are therefore written as a product, and on decimals that are
        # nearly halfway between two doubles, which therefore get more digits.
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if number and not 1e-250 < abs(number) < 1e250:
            scale = 2.0**300 if abs(number) > 1 else 2.0**-300
            return f"({self.number(number / scale)} * {self.number(scale)})"
        gap = math.ulp(math.nextafter(number, 0))
        is_clear = abs(Decimal(repr(number)) - Decimal(number)) <= 0.45 * gap
        return repr(number) if is_clear else f"{number:.17e}"

    def as_text(self, operand: str, trimmed: bool) -> str:
        # A function's result is text, and has no collation.
        return f"trim({operand})" if trimmed else f"CAST({operand} AS TEXT) COLLATE BINARY"

    def member(self, label: Label) -> str:
        if isinstance(label, bool):  # SQLite stores 0 and 1, or the words of an imported file.
            return f"{label:d}, '{label}', '{str(label).lower()}', '{str(label).upper()}'"
        return self.label(label)

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        name = self.name(column.name)
        if column.kind is not Kind.NUMBER:
            moment = last_integer(threshold)
            return f"{self.value(column)} {operator} {moment} /* {time_text(column, moment)} */"
        if EXACT_INTEGERS <= abs(threshold) < 2.0**63:
            # Integers are compared exactly, where the tree first rounds them to doubles.
            return f"{name} {operator} CAST({last_integer(threshold)} AS INTEGER)"
        # The cast makes SQLite compare imported text as numbers. Text that is no number, such as
        # an empty cell, sorts above them all, and so plays the part of NaN.
        return f"{name} {operator} CAST({self.number(threshold)} AS REAL)"

    def is_nan(self, column: Column) -> str:
        name = self.name(column.name)
        return f"{name} <> CAST({name} AS NUMERIC)"

    def is_number(self, column: Column) -> str:
        name = self.name(column.name)
        return f"{name} = CAST({name} AS NUMERIC)"

    def value(self, column: Column) -> str:
        """A date or time, which SQLite holds as ISO 8601 text, is converted to microseconds.

        SQLite's own functions keep only milliseconds, and reject offsets such as +0100 and +01.
        So they get just the first 16 characters, to the minute, and the rest is read here.
        """
        name = self.name(column.name)
        if column.kind is Kind.DURATION:
            raise InputError(
                f"SQLite has no type for durations such as {column.name!r}. "
                "Train on it as a number, or use another dialect."
            )
        if column.kind not in (Kind.DATETIME, Kind.TIME):
            return name
        stamp = name if column.kind is Kind.DATETIME else f"'1970-01-01 ' || {name}"
        whole = f"strftime('%s', substr({stamp}, 1, 16))"
        if column.timezone is not None:
            zone = f"replace(ltrim(substr({stamp}, 17), ':.0123456789 '), ':', '')"
            hhmm = f"CAST(substr({zone} || '00', 1, 5) AS INTEGER)"
            whole = f"({whole} - {hhmm} / 100 * 3600 - {hhmm} % 100 * 60)"
        seconds = f"CAST(substr({stamp}, 18) AS REAL) * (substr({stamp}, 17, 1) = ':')"
        return f"{whole} * {SECOND} + CAST(round({seconds} * 1e6) AS INTEGER)"


DIALECTS = {"sqlite": SQLite(), "duckdb": Dialect(), "postgresql": PostgreSQL(), "mysql": MySQL()}


def trim(text: str, trimmed: bool) -> str:
    return f"trim({text})" if trimmed else text


def last_integer(threshold: float) -> int:
    """The largest integer that is at most `threshold` once it is rounded to a double."""
    if abs(threshold) < EXACT_INTEGERS:
        return math.floor(threshold)
    halfway = (int(threshold) + int(math.nextafter(threshold, math.inf))) // 2
    return halfway if float(halfway) <= threshold else halfway - 1


def timestamp_text(column: Column, microseconds: int) -> str:
    try:
        return str(datetime(1970, 1, 1) + timedelta(microseconds=microseconds))
    except OverflowError:
        raise InputError(
            f"{column.name!r} is split outside the years 1 to 9999, which SQL cannot write."
        ) from None
