"""A sheet of an Excel workbook. It is written out as CSV, one line a row, so that both are read by the same rules."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from regcheck.core.errors import RegcheckError, suggest
from regcheck.core.options import Options
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.forms import NUMBERS, form_of, spelled
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.limits import LARGEST_WORKBOOK, MB, MOST_SHEET_CELLS, check_expansion
from regcheck.readers.names import matching
from regcheck.readers.table import Table
from regcheck.readers.text.delimited import Delimited

WHAT = "an xlsx workbook"
_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)([0-9]+)[^<>]*+(?<!/)>""")
# Past column JZ or row 99,999. A sheet without such a cell is within the limit, and need not be measured.
_FAR = re.compile(rb"""r=["'](?:[A-Za-z]{3}|[K-Zk-z][A-Za-z]|[A-Za-z]++[0-9]{6})""")


def open_file(file: File, options: Options) -> Table:
    if file.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise RegcheckError("the workbook has a password, or is in the old .xls format. Save it as a plain .xlsx.")
    with reading(WHAT):
        _check_size(file)
        with open(file.path, "rb") as stream:
            sheet = _chosen_sheet(CalamineWorkbook.from_filelike(stream), options.sheet)
        text = File.holding(lambda copy: _write(sheet, copy, options.decimal or "."))
    file.check_unchanged()
    return TypedTable(Delimited(text, None, ","), options)


def _check_size(file: File) -> None:
    """Before calamine, which holds each sheet as a full rectangle, and ends the process if that does not fit."""
    with ZipFile(file.path) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        unpacked = sum(part.file_size for part in parts)
        check_expansion(file.size, unpacked)
        if unpacked > LARGEST_WORKBOOK:
            raise RegcheckError(f"the workbook unpacks to over {LARGEST_WORKBOOK // MB:,} MB. Save the sheet as CSV.")
        for part in parts:
            if any(map(_FAR.search, _blocks(archive, part))) and _extent(_blocks(archive, part)) > MOST_SHEET_CELLS:
                raise RegcheckError(
                    f"a sheet spans more than {MOST_SHEET_CELLS:,} cells, which is the limit. "
                    "Delete the cells far from the table, or save the sheet as CSV."
                )


def _blocks(archive: ZipFile, part: ZipInfo) -> Iterator[bytes]:
    """They overlap, so that no cell is lost at an edge."""
    rest = b""
    with archive.open(part) as xml:
        while block := xml.read(MB):
            yield rest + block
            rest = block[-1024:]


def _extent(blocks: Iterable[bytes]) -> int:
    """The cells from A1 to the last row and column that a sheet fills."""
    height = width = 0
    for block in blocks:
        if cells := _CELL.findall(block):
            letters, rows = map(set, zip(*cells, strict=True))
            height = max(height, *map(int, rows))
            width = max(width, *map(_column_number, letters))
    return height * width


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(letters.upper()[::-1][:8]))


def _chosen_sheet(book: CalamineWorkbook, name: str | None) -> CalamineSheet:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if name is not None:
        wanted = matching(name, names)
        if len(wanted) != 1:
            raise RegcheckError(f"--sheet names {name}, which is no sheet.{suggest(name, names)}")
    else:
        wanted = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    filled = [sheet for each in wanted if (sheet := book.get_sheet_by_name(each, load_merged_cells=True)).start]
    if not filled:
        raise RegcheckError("the sheet is empty, so it has no rows.")
    tables = filled if len(filled) == 1 else [sheet for sheet in filled if _has_numbers(sheet)] or filled
    if len(tables) > 1:
        raise RegcheckError(f"several sheets hold data: {', '.join(s.name for s in tables)}. Choose with --sheet.")
    return tables[0]


def _has_numbers(sheet: CalamineSheet) -> bool:
    """Unlike a cover or a page of notes. Numbers stored as text count."""
    rows = (any(form_of(_text(cell, ".")).sort in NUMBERS for cell in row) for row in sheet.iter_rows())
    return len(list(islice(filter(None, rows), 2))) > 1


def _write(sheet: CalamineSheet, copy: IO[bytes], mark: str) -> None:
    text = io.TextIOWrapper(copy, "utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    text.write("\n" * (sheet.start or (0, 0))[0])
    for row in _unmerged(sheet):  # most cells are floats, which are spared a call
        writer.writerow([spelled(cell, mark) if type(cell) is float else _text(cell, mark) for cell in row])
    text.detach()


def _unmerged(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged down several rows stands in each, as pandas writes the outer levels of an index.

    One that is merged across columns is a title, or names a group of them.
    """
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in range(first - top + 1, min(last - top + 1, len(rows))):
                if any(cell != "" for cell in rows[row]):
                    rows[row][column - left] = rows[first - top][column - left]
    return rows


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    return spelled(cell, mark) if isinstance(cell, float) else " ".join(str(cell).splitlines())
