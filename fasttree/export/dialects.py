"""How each SQL database spells names and values, and reads a column as the tree does."""

import math
from datetime import datetime, timedelta
from decimal import Decimal

from fasttree.errors import InputError
from fasttree.export.inputs import EXACT_INTEGERS
from fasttree.model.schema import Column, Kind, Label
from fasttree.use.wording import DAY, SECOND, clock_text


class Dialect:
    """What DuckDB and PostgreSQL have in common, and the others depart from."""

    quote = '"'
    greatest = "GREATEST"
    true, false = "TRUE", "FALSE"
    ignores_case_of_names = True
    max_nesting = 200  # of parentheses, in the sum for a spread row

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

    def is_among(self, column: Column, labels: list[Label], negated: bool) -> str:
        operand = self.name(column.name)
        if any(isinstance(label, str) for label in column.categories):
            operand, labels = self.as_text(operand), [str(label) for label in labels]
        return f"{operand} {'NOT ' * negated}IN ({', '.join(map(self.member, labels))})"

    def member(self, label: Label) -> str:
        return self.label(label)

    def as_text(self, operand: str) -> str:
        return f"CAST({operand} AS TEXT)"

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        """True only if the value is not NULL. NaN counts as above infinity."""
        name = self.name(column.name)
        if column.kind is Kind.NUMBER:
            return f"{name} {operator} {self.number(threshold)}"
        return f"{name} {operator} {self.moment(column, last_integer(threshold))}"

    def is_known(self, column: Column) -> str:
        if column.kind is Kind.NUMBER:
            return self.compare(column, "<=", math.inf)
        return f"{self.name(column.name)} IS NOT NULL"

    def is_known_above(self, column: Column, threshold: float) -> str:
        above = self.compare(column, ">", threshold)
        return f"{above} AND {self.is_known(column)}" if column.kind is Kind.NUMBER else above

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


class MySQL(Dialect):
    quote = "`"

    def text(self, text: str) -> str:
        # What a backslash means depends on sql_mode, and hexadecimal does not.
        if "\\" in text:
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return "_utf8mb4" + super().text(text)

    def as_text(self, operand: str) -> str:
        # The usual collations ignore case, accents and trailing spaces.
        return f"CAST(CONVERT({operand} USING utf8mb4) AS BINARY)"

    def number(self, number: float) -> str:
        if math.isinf(number):
            raise InputError("MySQL has no infinity, which this tree names. Use another dialect.")
        return super().number(number)

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        if math.isinf(threshold):  # which no value here reaches
            holds = (operator == "<=") == (threshold > 0)
            return f"{self.name(column.name)} IS NOT NULL" if holds else self.false
        if column.kind is Kind.NUMBER and abs(threshold) >= EXACT_INTEGERS:
            # Integers would be compared exactly, where the tree first rounds them to doubles.
            return f"{self.name(column.name)} + 0e0 {operator} {self.number(threshold)}"
        return super().compare(column, operator, threshold)

    def is_known_above(self, column: Column, threshold: float) -> str:
        return self.compare(column, ">", threshold)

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
    max_nesting = 60  # Before 3.46 its parser's stack has 100 places.

    def number(self, number: float) -> str:
        # SQLite reads decimals almost, but not quite, to the nearest double. So keep clear of
        # the ends of the range, and of the point halfway to the next double.
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if number and not 1e-250 < abs(number) < 1e250:
            scale = 2.0**300 if abs(number) > 1 else 2.0**-300
            return f"({self.number(number / scale)} * {self.number(scale)})"
        gap = math.ulp(math.nextafter(number, 0))
        is_clear = abs(Decimal(repr(number)) - Decimal(number)) <= 0.45 * gap
        return repr(number) if is_clear else f"{number:.17e}"

    def as_text(self, operand: str) -> str:
        return f"CAST({operand} AS TEXT) COLLATE BINARY"

    def member(self, label: Label) -> str:
        if isinstance(label, bool):  # It has no such type, and imported files hold the words.
            return f"{label:d}, '{label}', '{str(label).lower()}', '{str(label).upper()}'"
        return self.label(label)

    def compare(self, column: Column, operator: str, threshold: float) -> str:
        name = self.name(column.name)
        if column.kind is not Kind.NUMBER:
            return f"{self.microseconds(column)} {operator} {last_integer(threshold)}"
        if EXACT_INTEGERS <= abs(threshold) < 2.0**63:
            # Integers are compared exactly, where the tree first rounds them to doubles.
            return f"{name} {operator} CAST({last_integer(threshold)} AS INTEGER)"
        # The cast makes a column of imported text compare as numbers. Other text sorts last.
        return f"{name} {operator} CAST({self.number(threshold)} AS REAL)"

    def is_known(self, column: Column) -> str:
        if column.kind is Kind.NUMBER:
            return super().is_known(column)
        return f"{self.microseconds(column)} IS NOT NULL"

    def microseconds(self, column: Column) -> str:
        """From ISO 8601 text. julianday keeps only milliseconds, so the fraction is read apart."""
        name = self.name(column.name)
        if column.kind is Kind.DURATION:
            raise InputError(
                f"SQLite has no type for durations such as {column.name!r}. "
                "Train on it as a number, or use another dialect."
            )
        stamp = name if column.kind is Kind.DATETIME else f"'1970-01-01 ' || {name}"
        fraction = f"CAST('0' || substr({stamp}, 20) AS REAL)"
        seconds = f"round((julianday({stamp}) - 2440587.5) * {DAY // SECOND} - {fraction})"
        return f"CAST({seconds} AS INTEGER) * {SECOND} + CAST(round({fraction} * 1e6) AS INTEGER)"


DIALECTS = {"sqlite": SQLite(), "duckdb": Dialect(), "postgresql": PostgreSQL(), "mysql": MySQL()}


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
