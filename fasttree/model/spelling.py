"""How the training file wrote its values. The model keeps this to read later files alike."""

import codecs
from dataclasses import dataclass

from fasttree.errors import InputError

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, slots=True)
class Spelling:
    """The conventions of a file.

    Attributes
    ----------
    decimal, date_order : str or None
        They apply to a later file only where its own cells can be read in two ways.
    missing_values : tuple of str
        The user's own markers for a missing value.
    encoding : str or None
        The code page, if the file was not Unicode. It applies to later files that are not either.
    separator : str or None
        The separator, if the user named one that the reader would not have tried.
    units : tuple of (str, str), or None
        The name and the unit, such as "%" or "hp", of each column whose numbers had one. It is
        None in models of format 1, which did not record units.
    headerless_columns : tuple of str
        The names of all the file's columns, in order, if it had no header.
    """

    decimal: str | None = None
    date_order: str | None = None
    missing_values: tuple[str, ...] = ()
    encoding: str | None = None
    separator: str | None = None
    units: tuple[tuple[str, str], ...] | None = ()
    headerless_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"date_order must be dmy, mdy or ymd, not {self.date_order!r}")
        object.__setattr__(self, "encoding", checked_encoding(self.encoding))
        object.__setattr__(self, "separator", checked_separator(self.separator))
        for name in ("missing_values", "headerless_columns"):
            if not _is_texts(texts := getattr(self, name)):
                raise InputError(f"{name} must be a list of texts, not {texts!r}")
            object.__setattr__(self, name, tuple(texts))
        if (units := self.units) is not None:
            is_list = isinstance(units, list | tuple)
            if not is_list or not all(_is_texts(pair) and len(pair) == 2 for pair in units):
                raise InputError(f"units must be pairs of a column and a unit, not {units!r}")
            object.__setattr__(self, "units", tuple(map(tuple, units)))

    def unit(self, column: str) -> str | None:
        """The unit that the column's numbers had, if any."""
        return next((unit for name, unit in self.units or () if name == column), None)


def checked_separator(separator: object) -> str | None:
    if separator is None:
        return None
    mark = SEPARATOR_NAMES.get(str(separator), str(separator))
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise InputError(f"separator must be one ASCII character or 'tab', not {separator!r}")
    return mark


def checked_encoding(encoding: str | None) -> str | None:
    """Python's own name for a text encoding."""
    if encoding is None:
        return None
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252 or gbk") from None
    return codecs.lookup(encoding).name


def _is_texts(items: object) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, str) for item in items)
