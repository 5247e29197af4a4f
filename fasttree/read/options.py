"""The options with which a user overrides what the reader would work out from a file."""

import csv
import io
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from fasttree.errors import InputError
from fasttree.model.spelling import Spelling, checked_encoding, checked_separator

Path = str | os.PathLike[str]
Source = Path | Sequence[Path]

TYPE_NAMES = ("number", "text", "boolean", "date", "time")
TYPE_ALIASES: dict[Any, str] = {
    **dict.fromkeys((float, int, "float", "int", "integer", "numeric"), "number"),
    **dict.fromkeys((str, "str", "string", "category", "categorical"), "text"),
    **dict.fromkeys((bool, "bool"), "boolean"),
    "datetime": "date",
}
RAGGED_ROWS = ("error", "pad", "skip")


def is_source(data: object) -> bool:
    """Whether `data` names files: a path, a glob, "-" for standard input, or a list of them."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and all(isinstance(item, str | os.PathLike) for item in data)
    return isinstance(data, str | os.PathLike)


def option(name: str, value: object) -> str:
    """Spells an option for a message, both as a command-line flag and as a Python keyword."""
    items = [f"{key}={item}" for key, item in value.items()] if isinstance(value, dict) else value
    typed = str(items)
    if isinstance(items, list):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(items)
        typed = line.getvalue()
    joint = "=" if typed.startswith("-") else " "
    return f"--{name.replace('_', '-')}{joint}{shlex.quote(typed)} ({name}={value!r})"


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for reading a file. What is left at None is worked out from the file.

    Attributes
    ----------
    separator : str
        The character between cells, or "tab" or "space". "space" also reads aligned columns.
    decimal : {".", ","}
    encoding : str
        Any name that Python's codecs know.
    header : int or bool
        The line that holds the column names, counted from 1; False or "none" if no line does.
    names : list of str
        Names for all the columns, in place of the header's.
    skip_lines : list of int
        Lines to leave out, counted from 1, such as a row of units or of totals.
    missing_values : list of str
        Further cells that mean "missing", in columns of every type.
    types : dict
        "number", "text", "boolean", "date" or "time", by column name.
    date_order : {"dmy", "mdy", "ymd"}
    ragged_rows : {"error", "pad", "skip"}
        For a row with too few or too many cells. "pad" fills a short row with missing values.
    sheet : str or int
        A workbook's sheet, by name or counted from 1.
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | str | None = None
    names: Sequence[str] | None = None
    skip_lines: Sequence[int] = ()
    missing_values: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    ragged_rows: str = "error"
    sheet: str | int | None = None

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> "ReadOptions":
        """Removes the reading options from `keywords`, and returns them."""
        return cls(**take_reading_keywords(keywords))

    @classmethod
    def named(cls, keywords: Mapping[str, Any]) -> "ReadOptions":
        """Makes options from keywords, with a clear error for a name that is not an option."""
        for name in keywords:
            if name not in OPTION_NAMES:
                known = ", ".join(OPTION_NAMES)
                raise InputError(f"there is no reading option {name!r}; the options are {known}")
        return cls(**keywords)

    def __post_init__(self) -> None:
        tidied = {
            "separator": checked_separator(self.separator),
            "encoding": checked_encoding(self.encoding),
            "header": checked_header(self.header),
            "names": None if self.names is None else texts(self.names),
            "skip_lines": checked_lines(self.skip_lines),
            "missing_values": texts(self.missing_values),
            "types": checked_types(self.types),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        Spelling(self.decimal, self.date_order)
        if self.ragged_rows not in RAGGED_ROWS:
            raise InputError(f"ragged_rows must be error, pad or skip, not {self.ragged_rows!r}")


OPTION_NAMES = tuple(each.name for each in fields(ReadOptions))


def take_reading_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    """Removes the reading options from `keywords`, and returns them unchecked."""
    return {name: keywords.pop(name) for name in OPTION_NAMES if name in keywords}


def texts(values: object) -> tuple[str, ...]:
    if values is None:
        return ()
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return tuple(str(value).strip() for value in listed)


def checked_header(header: object) -> int | None:
    if header is None or isinstance(header, bool):
        return header
    if str(header).lower() == "none":
        return False
    # 0 is refused, because it means the first line to pandas users and no line to others.
    if not str(header).isdecimal() or int(str(header)) < 1:
        raise InputError(f"header must be a line number counted from 1, or 'none', not {header!r}")
    return int(str(header))


def checked_lines(lines: object) -> tuple[int, ...]:
    if not all(line.isdecimal() and int(line) > 0 for line in texts(lines)):
        raise InputError(f"skip_lines must be line numbers counted from 1, not {lines!r}")
    return tuple(sorted(map(int, texts(lines))))


def checked_types(types: object) -> dict[str, str]:
    if not isinstance(types, Mapping | None):
        raise InputError(f"types must map column names to types, not {types!r}")
    checked: dict[str, Any] = {
        str(name): TYPE_ALIASES.get(kind, kind) for name, kind in (types or {}).items()
    }
    for name, kind in checked.items():
        if kind not in TYPE_NAMES:
            raise InputError(f"the type of {name!r} must be {', '.join(TYPE_NAMES)}; not {kind!r}")
    return checked
