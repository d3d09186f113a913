"""A few lines of text as rows of cells, for the decisions that look at cells one by one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from regcheck.readers.kinds.forms import FLAG_LETTERS, Sort, form_of
from regcheck.readers.limits import MOST_COLUMNS, check_columns

ALIGNED = " \t"  # as a delimiter, any run of spaces and tabs
WITNESSES = 256  # the first columns, which tell as much about a row as thousands would


class Row(NamedTuple):
    line: int
    cells: list[str]
    after_gap: bool
    text: str

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        return first.startswith(("# ", "##")) or (first.startswith("#") and len(self.cells) == 1)

    @property
    def is_ruled(self) -> bool:
        return not self.text.strip("-=_`+|: \t") and any(sign * 3 in self.text for sign in "-=_`")

    @property
    def has_values(self) -> bool:
        return any(map(is_value, self.cells[:WITNESSES]))

    @property
    def next_line(self) -> int:
        return self.line + 1 + _line_ends(self.text)


def is_value(cell: str) -> bool:
    """A number, a date or a boolean, and not a name such as 100m or "2 Yr"."""
    form = form_of(cell)
    if form.suffix:
        return " " in cell and bool(re.fullmatch(FLAG_LETTERS, form.suffix))
    return form.sort not in (Sort.WORD, Sort.MISSING)


def is_word(cell: str) -> bool:
    return form_of(cell).sort is not Sort.MISSING and not is_value(cell)


def rows_of(text: str, delimiter: str) -> Iterator[Row]:
    """Those that are not blank, with their cells trimmed."""
    gap = f"[{delimiter}]+" if delimiter == ALIGNED else re.escape(delimiter)
    padding = {" ": "", ALIGNED: f"[{ALIGNED}]*+"}.get(delimiter, " *+")
    cell_pattern = rf'{padding}(?:"((?:[^"]++|"")*+)")?([^{re.escape(delimiter)}\r\n]*+)(?:({gap})|\r\n?|\n|\Z)'
    line_pattern = re.compile(r"([^\r\n]*+)(\r\n?|\n|\Z)")
    place, line, after_gap = 0, 1, False
    while place < len(text):
        match = line_pattern.match(text, place)
        assert match
        if '"' in match[1] and not match[1].startswith(("# ", "##")):
            cells = []
            for match in islice(re.compile(cell_pattern).finditer(text, place), MOST_COLUMNS + 1):
                quoted = (match[1] or "").replace('""', '"')
                cells.append(quoted + match[2] if _line_ends(quoted) else (quoted + match[2]).strip())
                if not match[3]:
                    break
            if delimiter == ALIGNED and not match[0].strip():
                cells.pop()
        else:
            cells = match[1].split(None if delimiter == ALIGNED else delimiter, MOST_COLUMNS)
            cells = list(map(str.strip, cells))
            if delimiter.startswith(" ") and cells[:1] == ["#"] and cells[1:]:
                cells[:2] = [f"# {cells[1]}"]
        check_columns(len(cells))
        record = text[place : match.end()]
        if any(cells):
            yield Row(line, cells, after_gap, record.rstrip("\r\n"))
        line += _line_ends(record)
        place, after_gap = match.end(), not any(cells)


def _line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
