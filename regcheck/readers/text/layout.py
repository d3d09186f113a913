"""From the head of a delimited file: its delimiter, its header, and where its data starts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from regcheck.core.errors import RegcheckError
from regcheck.readers.kinds.forms import DATES, FRACTIONS, MISSING, WORD, Sort, form_of
from regcheck.readers.limits import MOST_COLUMNS, check_columns

DELIMITERS = "\t;|,"  # by precedence: a comma is the likeliest to be part of a cell
ALIGNED = "  "  # stands for any run of spaces
SAMPLE_ROWS = 60
MOST_DETAILS = 20  # lines above a table
SAMPLE_CELLS = 120  # how many are looked at one by one, at four rows or more


class Row(NamedTuple):
    line: int
    cells: list[str]
    after_gap: bool

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        return first.startswith(("# ", "##")) or (first.startswith("#") and len(self.cells) == 1)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]  # one for each field of a record; empty where the header has none
    header_line: int
    first_line: int  # of what follows the header and any units
    sample: list[list[str]]  # the first few rows


def find_layout(head: str, delimiter: str | None) -> Layout:
    """`head` is whole lines from the start of the file."""
    if stated := re.match(r'"?sep=([\t !#-~])"?[ \t,;]*(?=[\r\n])', head):  # a hint for Excel
        head, delimiter = head[stated.end() :], delimiter or stated[1]
    choices = [delimiter] if delimiter else [choice for choice in DELIMITERS if choice in head]
    splits = [_Split(head, choice) for choice in choices]
    if delimiter == " " or not (delimiter or any(split.agreement for split in splits)):
        spaced = [_Split(head, choice) for choice in (" ", ALIGNED)]
        splits = [split for split in spaced if delimiter or (split.agreement and split.is_mostly_values)]
    best = max(splits, key=lambda split: split.agreement, default=None)
    if best is None or (not delimiter and best.is_one_column_of_numbers):
        best = _Split(head, ",")
        if any(row.cells[1:] for row in best.rows):
            best = _Split(head, "\t")  # any delimiter that leaves the one column whole
    return best.layout()


class _Split:
    """The head, as one delimiter would cut it."""

    def __init__(self, head: str, delimiter: str) -> None:
        self.delimiter = delimiter
        self.rows = list(islice(_without_leading_comments(_rows(head, delimiter)), SAMPLE_ROWS))
        widths = Counter(len(row.cells) for row in self.rows[len(self.rows) // 3 :])
        self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        self.agreement = sum(len(row.cells) == self.width > 1 for row in self.rows)
        self.depth = max(4, SAMPLE_CELLS // self.width)

    @cached_property
    def _body(self) -> list[list[str]]:
        """Rows that are surely data."""
        rows = [row.cells for row in self.rows[max(1, len(self.rows) // 3) :] if len(row.cells) == self.width]
        return rows[-self.depth :]

    @cached_property
    def _value_columns(self) -> list[int]:
        """Those of numbers, dates or booleans."""
        forms = [
            [form for form in map(form_of, cells) if form is not MISSING] for cells in zip(*self._body, strict=True)
        ]
        return [at for at, column in enumerate(forms) if 2 * column.count(WORD) < len(column)]

    @property
    def is_mostly_values(self) -> bool:
        """And has a header to match, unlike one column of words with spaces in them."""
        headed = any(len(row.cells) >= max(2, self.width - 1) and not self._values(row) for row in self.rows)
        return headed and 3 * len(self._value_columns) >= self.width

    @property
    def is_one_column_of_numbers(self) -> bool:
        """With decimal commas, and not R's row names beside one column."""
        if self.delimiter != "," or self.width != 2 or len(self.rows[0].cells) != 1:
            return False
        is_counted = all(row.cells[0] == str(number) for number, row in enumerate(self.rows[1:], 1))
        return not is_counted and all(_is_value(",".join(row.cells)) or not row.cells[1:] for row in self.rows[1:])

    def layout(self) -> Layout:
        if not self.rows:
            raise RegcheckError("the file has no header and no rows.")
        at = self._header_position()
        header, below = self.rows[at], self.rows[at + 1 :]
        self._check_is_header(header)
        names = self._names(header, below)
        first_line = header.line + 1 + sum(_line_ends(cell) for cell in header.cells)
        for units in below[:2]:
            if not self._is_units(units, below[1:]):
                break
            below, first_line = below[1:], units.line + 1 + sum(_line_ends(cell) for cell in units.cells)
        sample = [row.cells for row in below[: self.depth] if len(row.cells) == len(names)]
        return Layout(self.delimiter, [" ".join(name.splitlines()) for name in names], header.line, first_line, sample)

    def _header_position(self) -> int:
        """Of the rows above the data, the one that names most columns: more than a title, groups or units do."""
        used = sum(any(cells) for cells in zip(*self._body, strict=True)) or self.width
        rows, first = self.rows, self._after_details(used)
        data = next((at for at in range(first, len(rows)) if not rows[at].is_comment and self._values(rows[at])), None)
        above = range(first, len(rows) if data is None else data)
        full = [at for at in above if 2 * len(rows[at].filled) > used and not rows[at].is_comment]
        choices = full[:1] + [at for at in above if self._words(rows[at])] or above
        best = max(sorted(choices), key=lambda at: self._rank(rows[at]), default=first)
        if data is None:
            return best
        # Names that are numbers make a header look like data, and then only a title stands above it.
        count = len(rows[best].filled)
        may_be_title = count < len(rows[data].filled) and rows[best].cells[0] and (count == 1 or rows[data].after_gap)
        return data if 2 * count < used or (may_be_title and self._are_labels(rows[data])) else best

    def _after_details(self, used: int) -> int:
        """Where the table starts under lines such as "Year,2026", which could pass for a header or for data."""
        for at, row in enumerate(self.rows[:MOST_DETAILS]):
            count = len(row.filled)
            is_names = count >= max(2, used - 1) and self._words(row) and not self._values(row)
            if at and is_names and (count > 2 or row.after_gap) and row.cells != self.rows[0].cells:
                return at
            if count > 2 and not row.is_comment:
                break
        return 0

    def _rank(self, row: Row) -> tuple[bool, bool, int, int]:
        fits = len(row.cells) >= self.width - 1 and len(row.filled) <= self.width
        is_indexed = not row.cells[0] or (len(row.cells) == self.width - 1 and self._has_row_names)
        names = len(set(row.filled))
        return not row.is_comment, fits, names + is_indexed, names

    @cached_property
    def _has_row_names(self) -> bool:
        """As R writes them, under a header that is one field short."""
        firsts = [row.cells[0] for row in self.rows if len(row.cells) == self.width]
        is_named = any(form_of(cells[0]).sort not in {*FRACTIONS, Sort.MISSING} for cells in self._body)
        return is_named and len(set(firsts)) == len(firsts)

    def _under_values(self, row: Row) -> list[str]:
        cells = [""] * (len(row.cells) == self.width - 1 and self._has_row_names) + row.cells
        return [cells[at] for at in self._value_columns if at < len(cells)]

    def _values(self, row: Row) -> int:
        return sum(map(_is_value, self._under_values(row)))

    def _words(self, row: Row) -> int:
        return sum(form_of(cell) is WORD for cell in self._under_values(row))

    def _are_labels(self, row: Row) -> bool:
        """Whether numbers or dates name columns: years, wavelengths, or pandas' 0, 1, 2."""
        cells = [cell for cell in self._under_values(row) if _is_value(cell)]
        if all(re.fullmatch("(1[89]|2[01])[0-9]{2}([-/].+)?", cell) for cell in cells):
            return True
        if len(cells) > 1 and all(form_of(cell).sort in DATES for cell in cells):
            return True
        try:
            steps = [float(after) - float(before) for before, after in pairwise(cells)]
        except ValueError:
            return False
        is_counted = set(steps) == {1} and (cells[0] == "0" or len(steps) > 1)
        return is_counted or (len(steps) > 6 and (min(steps) > 0 or max(steps) < 0))

    def _check_is_header(self, row: Row) -> None:
        if any(map(_is_value, row.cells)) and self._values(row) and not (self._words(row) or self._are_labels(row)):
            raise RegcheckError(f"line {row.line} holds values where the column names should be. Add a header.")

    def _names(self, header: Row, below: Sequence[Row]) -> list[str]:
        names = list(header.cells)
        if re.fullmatch(r"# \S+", names[0]):  # as numpy.savetxt writes a header
            names[0] = names[0][2:]
        if not below:
            return names
        while len(names) > self.width and not names[-1]:
            names.pop()
        if self._body and not any(any(cells[len(names) :]) for cells in self._body):
            return names + [""] * (self.width - len(names))  # the rows end with delimiters
        is_short = len(names) == self.width - 1 == len(below[0].cells) - 1
        return ["", *names] if is_short and self._has_row_names else names

    def _is_units(self, row: Row, below: Sequence[Row]) -> bool:
        if any(map(_is_value, row.cells)) or not (words := self._words(row)):
            return False
        others = [(at, cell) for at, cell in enumerate(row.cells) if form_of(cell) is WORD]
        if any(cell in other.cells[at : at + 1] for at, cell in others for other in below):
            return False  # a level, or a stray word that recurs
        return words > 1 or (len(others) == 1 < self.width) or all(cell[0] in "[(" for _, cell in others)


def _is_value(cell: str) -> bool:
    return form_of(cell) not in (WORD, MISSING)


def _line_ends(cell: str) -> int:
    return cell.count("\n") + cell.count("\r") - cell.count("\r\n")


def _without_leading_comments(rows: Iterator[Row]) -> Iterator[Row]:
    """However many there are. The last is kept, since it may be the header."""
    comment = None
    for row in rows:
        if not row.is_comment:
            yield from [row] if comment is None else [comment, row]
            yield from rows
            return
        comment = row
    if comment:
        yield comment


def _rows(head: str, delimiter: str) -> Iterator[Row]:
    """Those that are not blank, with their cells trimmed."""
    gap = " +" if delimiter == ALIGNED else re.escape(delimiter)
    padding = "" if delimiter == " " else " *+"
    rest = f"[^{re.escape(delimiter[0])}\r\n]*+"
    cell_pattern = rf'{padding}(?:"((?:[^"]++|"")*+)")?({rest})({gap}|\r\n?|\n|\Z)'
    line_pattern = re.compile(r"([^\r\n]*+)(\r\n?|\n|\Z)")
    place, line, after_gap = 0, 1, False
    while place < len(head):
        match = line_pattern.match(head, place)
        assert match
        if '"' in match[1] and not match[1].startswith(("# ", "##")):
            cells = []
            for match in islice(re.compile(cell_pattern).finditer(head, place), MOST_COLUMNS + 1):
                quoted = (match[1] or "").replace('""', '"')
                cells.append(quoted + match[2] if _line_ends(quoted) else (quoted + match[2]).strip())
                if not match[3].startswith(delimiter[0]):
                    break
            if delimiter == ALIGNED and not cells[-1]:
                cells.pop()
        else:
            cells = match[1].split(None if delimiter == ALIGNED else delimiter, MOST_COLUMNS)
            cells = list(map(str.strip, cells))
            if delimiter.startswith(" ") and cells[:1] == ["#"] and cells[1:]:
                cells[:2] = [f"# {cells[1]}"]
        check_columns(len(cells))
        if any(cells):
            yield Row(line, cells, after_gap)
        line += _line_ends(head[place : match.end()])
        place, after_gap = match.end(), not any(cells)
