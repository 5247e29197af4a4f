"""Turns a sheet into CSV text, so that one set of rules finds its header and types its columns.

A stored fraction or duration is written after `STORED_MARK`, so that it is read back exactly,
whatever decimal mark the sheet's text cells use.
"""

import csv
import datetime
import io
from contextlib import nullcontext

from fasttree.errors import InputError
from fasttree.read._shapes import STORED_MARK
from fasttree.read.files import File
from fasttree.read.names import folded, listing
from fasttree.read.text import TextSource


def sheet_as_csv(file: File, sheet: str | int | None) -> TextSource:
    """The chosen sheet, or else the first visible one that has cells."""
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
    content, owner, notes = text.getvalue().encode(), file.name, []
    if sheet is None and len(visible) > 1:
        # Any error may come from reading the wrong sheet, so each one lists the sheets.
        choice = f"sheet {name!r} of {listing(names)}; --sheet chooses another"
        owner, notes = f"{file.name} ({choice})", [f"read the {choice}"]
    return TextSource(
        owner,
        len(content),
        "utf-8",
        lambda: nullcontext(File(owner, io.BytesIO(content), len(content))),
        sheet_notes=tuple(notes),
    )


def sheet_name(sheet: str | int, names: list[str], owner: str) -> str:
    for name in names:
        if isinstance(sheet, str) and folded(name) == folded(sheet):
            return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{owner} has no sheet {sheet!r}; its sheets are {listing(names)}")


def cell_text(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else f"{STORED_MARK}{cell!r}"
    if isinstance(cell, datetime.timedelta):
        hours, rest = divmod(abs(cell), datetime.timedelta(hours=1))
        clock = f"{hours}:{rest.seconds // 60:02}:{rest.seconds % 60:02}.{rest.microseconds:06}"
        return f"{STORED_MARK}{'-' * (cell.days < 0)}{clock}"
    return cell
