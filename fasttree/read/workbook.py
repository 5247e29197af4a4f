"""A spreadsheet as CSV text, so that one set of rules finds its header and types its columns."""

import csv
import datetime
import io

from fasttree.errors import InputError
from fasttree.read.files import File
from fasttree.read.names import folded, listing


def sheet_as_csv(file: File, sheet: str | int | None) -> tuple[bytes, list[str]]:
    """The chosen sheet, or else the first that has cells, and a note if there are others."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise InputError(
            f"{file.name} is a workbook; to read it, run: pip install python-calamine"
        ) from None
    file.raw.seek(0)
    try:
        book = calamine.CalamineWorkbook.from_filelike(file.raw)
        names = book.sheet_names
        shown = calamine.SheetVisibleEnum.Visible
        visible = [each.name for each in book.sheets_metadata if each.visible == shown]
        for name in visible if sheet is None else [sheet_name(sheet, names, file.name)]:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = cells.to_python(skip_empty_area=False)
            if rows:
                break
        else:
            raise InputError(f"{file.name} is empty")
    except calamine.CalamineError as error:
        raise InputError(f"{file.name} is not a workbook that can be read: {error}") from None
    text = io.StringIO()
    csv.writer(text).writerows(map(cell_text, row) for row in rows)
    note = f"read the sheet {name!r} of {listing(names)}; --sheet chooses another"
    return text.getvalue().encode(), [note] if sheet is None and len(visible) > 1 else []


def sheet_name(sheet: str | int, names: list[str], owner: str) -> str:
    for name in names:
        if isinstance(sheet, str) and folded(name) == folded(sheet):
            return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{owner} has no sheet {sheet!r}; its sheets are {listing(names)}")


def cell_text(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return cell
