"""Columns that are set apart by runs of spaces and tabs, rewritten with one space between cells."""

import re
from collections.abc import Sequence

from regcheck.readers.text.layout import Layout
from regcheck.readers.text.rows import ALIGNED, is_word, rows_of

_CELL = re.compile(r'"[^"]*"|\S+')


def squeezed(data: bytes) -> bytes:
    return re.sub(rb'("[^"]*")|(?<![^\r\n]) +| ++(?![^\r\n])|( )+', rb"\1\2", data.replace(b"\t", b" "))


class Grid:
    """Makes sense of a row with too few cells or too many, where its layout leaves no doubt."""

    def __init__(self, layout: Layout) -> None:
        self._width = len(layout.names)
        self._ends_with_value = self._width - 1 in layout.value_fields
        spans = [[cell.span() for cell in _CELL.finditer(row.text)] for row in layout.sample if "\t" not in row.text]
        # The field that starts (0) or ends (1) at a place in every row of the sample.
        self._fields = {
            (side, column[0][side]): field
            for field, column in enumerate(zip(*spans, strict=False))
            for side in (0, 1)
            if len(column) > 2 and len({span[side] for span in column}) == 1
        }

    def fitted(self, record: bytes) -> tuple[bytes, str]:
        """The record, with as many cells as the header if that can be done, and the remark that was cut off it."""
        text = record.decode()
        cells = list(_CELL.finditer(text))
        if len(cells) > self._width and self._ends_with_value:
            last, remark = cells[self._width - 1], text[cells[self._width].start() :].strip()
            if not is_word(last[0]) and is_word(next(rows_of(remark + " x", ALIGNED)).cells[0]):
                return text[: last.end()].encode() + b"\n", remark
        if len(cells) < self._width and text.endswith(("\n", "\r")):  # or else the file may be cut short
            return self._placed(cells) or record, ""
        return record, ""

    def _placed(self, cells: Sequence[re.Match[str]]) -> bytes | None:
        placed = {self._fields.get((1, cell.end()), self._fields.get((0, cell.start()))): cell[0] for cell in cells}
        if None in placed or len(placed) < len(cells):
            return None
        return " ".join(placed.get(field, '""') for field in range(self._width)).encode() + b"\n"
