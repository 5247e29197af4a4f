"""Functions that `to_python` copies into the code that it writes.

They may use only the standard library and `model/labels.py`, which is copied with them. Each reads
a cell as `encode.coder.Coder` does, or else raises an error.
"""

import datetime
from typing import Any


def _is_blank(cell: object) -> bool:
    return cell is None or str(cell).strip() in ("", "nan", "NaT", "<NA>")


def _number(cell: Any) -> float:
    """NaN if it is missing."""
    try:
        return float(cell)
    except (TypeError, ValueError):
        if _is_blank(cell):
            return float("nan")
        raise


def _timestamp(cell: Any, zoned: bool) -> float:
    """Microseconds since 1970-01-01, or NaN."""
    if _is_blank(cell):
        return float("nan")
    moment = datetime.datetime.fromisoformat(str(cell).strip())
    if zoned and moment.tzinfo is None:
        raise ValueError(f"{cell!r} needs a time zone, as the training data had one")
    epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
    return _duration((moment if zoned else moment.replace(tzinfo=epoch.tzinfo)) - epoch)


def _time_of_day(cell: Any) -> float:
    """Microseconds since midnight, or NaN."""
    return float("nan") if _is_blank(cell) else _timestamp(f"1970-01-01 {cell}", False)


def _duration(cell: Any) -> float:
    """Microseconds, or NaN."""
    if _is_blank(cell):
        return float("nan")
    if type(cell).__module__ == "numpy":
        cell = cell.astype("m8[us]").item()
    return float(cell // datetime.timedelta(microseconds=1))


def _category(cell: Any, matcher: Any, results: Any, unknown: Any = None) -> Any:
    """The entry of `results` for the category that the cell stands for, or else `unknown`."""
    if type(cell).__module__ == "numpy":
        cell = (cell.astype("M8[us]") if cell.dtype.kind == "M" else cell).item()
    if not isinstance(cell, str) and _is_blank(cell):
        return unknown
    if isinstance(cell, datetime.datetime):  # Its label is ISO 8601 text in UTC, without zeros.
        text = (cell.replace(tzinfo=None) - (cell.utcoffset() or datetime.timedelta())).isoformat()
        labels: list[Any] = [text.removesuffix(end) for end in ("", "000", ":00", "T00:00:00")]
    elif isinstance(cell, str | bool):
        labels = [cell]
    elif hasattr(cell, "__float__"):
        labels = [int(cell) if float(cell).is_integer() else float(cell)]
    else:
        labels = [str(cell)]
    return next((results[code] for code in map(matcher.code, labels) if code >= 0), unknown)


def _spread(values: list[float], splits: list[Any], answers: dict[int, Any]) -> list[float]:
    """The mean answer of the leaves that the row reaches, by the share of it that each gets."""
    parts, waiting = [], [(0, 1.0)]
    while waiting:
        place, share = waiting.pop()
        if place in answers:
            parts.append([share * answer for answer in answers[place]])
            continue
        column, test, yes, no, if_missing = splits[place]
        value = values[column]
        if value != value:
            pairs = zip((yes, no), if_missing, strict=True)
            waiting += [(side, share * part) for side, part in pairs if part]
        else:
            passes = value in test if isinstance(test, set) else value <= test
            waiting.append((yes if passes else no, share))
    return [sum(column) for column in zip(*parts, strict=True)]
