"""From the head of a delimited file: its delimiter, its header, and where its data starts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise

from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError
from regcheck.readers.kinds.forms import DATES, FRACTIONS, Sort, form_of
from regcheck.readers.text.rows import ALIGNED, WITNESSES, Row, is_value, is_word, rows_of

DELIMITERS = "\t;|,"  # by precedence: a comma is the likeliest to be part of a cell
SAMPLE_ROWS = 60
MOST_DETAILS = 20  # lines above a table …
MOST_PROSE = 300  # … or of prose, which has no columns to mislead
MOST_UNITS = 2  # rows under the header
FEWEST_ROWS = 3  # of figures that are a table of their own, and not the details of an export
SAMPLE_CELLS = 120  # how many are looked at one by one, at four rows or more


@record
class Layout:
    delimiter: str
    names: list[str]  # one for each field of a record; empty where the header has none
    header: Row
    heading: list[Row]  # all above the data: titles, the header, units
    sample: list[Row]  # the first few of the data
    value_fields: list[int]  # of numbers, dates or booleans

    @property
    def first_line(self) -> int:
        return self.heading[-1].next_line


def find_layout(head: str, delimiter: str | None) -> Layout:
    """`head` is whole lines from the start of the file."""
    if stated := re.match(r'"?sep=([\t !#-~])"?[ \t,;]*(?=[\r\n])', head):  # a hint for Excel
        head, delimiter = head[stated.end() :], delimiter or stated[1]
    best = _best_split(head, delimiter, 0)
    if best is None or not best.is_table:
        below_prose = range(MOST_DETAILS, min(MOST_PROSE, len(head.splitlines())), MOST_DETAILS)
        later = (_best_split(head, delimiter, skipped) for skipped in below_prose)
        best = next((split for split in later if split and split.is_below_prose), best)
    if best is None or (not delimiter and best.is_one_column_of_numbers):
        best = _Split(head, ",")
        if any(row.cells[1:] for row in best.rows):
            best = _Split(head, "\t")  # any delimiter that leaves the one column whole
    return best.layout()


def _best_split(head: str, delimiter: str | None, skipped: int) -> _Split | None:
    choices = [delimiter] if delimiter else [choice for choice in DELIMITERS if choice in head]
    splits = [_Split(head, choice, skipped) for choice in choices]
    best = max(splits, key=lambda split: split.agreement, default=None)
    splits = [best] if best and (delimiter or best.agreement) else []
    # Any text has spaces, so they are the delimiter only where they make a better table than it has without.
    if delimiter == " ":
        splits.append(_Split(head, ALIGNED, skipped))
    elif not delimiter and not (best and best.is_headed and best.is_free_of_spaces):
        latest = best.header.line if best and best.is_headed else len(head)
        spaced = [_Split(head, choice, skipped) for choice in (" ", ALIGNED)]
        splits += [split for split in spaced if split.has_many_values and split.header.line <= latest]
    return max(splits, key=lambda split: split.merit) if len(splits) > 1 else next(iter(splits), None)


class _Split:
    """The head, as one delimiter would cut it."""

    def __init__(self, head: str, delimiter: str, skipped: int = 0) -> None:
        self.delimiter = delimiter
        rows = list(islice(_without_leading_comments(rows_of(head, delimiter)), skipped + SAMPLE_ROWS))
        start, stop = _first_table(rows[skipped:])
        self._above, self.rows = rows[: skipped + start], rows[skipped + start : skipped + stop]
        widths = Counter(len(row.cells) for row in self.rows[len(self.rows) // 3 :])
        self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        self.agreement = sum(len(row.cells) == self.width > 1 for row in rows[skipped:])
        self.is_table = self.width > 1 and 2 * widths[self.width] > widths.total()
        self.depth = max(4, SAMPLE_CELLS // self.width)

    @cached_property
    def _body(self) -> list[list[str]]:
        """Rows that are surely data."""
        rows = [row.cells for row in self.rows[max(1, len(self.rows) // 3) :] if len(row.cells) == self.width]
        return rows[-self.depth :]

    @cached_property
    def value_columns(self) -> list[int]:
        """Those of numbers, dates or booleans."""
        columns = enumerate(islice(zip(*self._body, strict=True), WITNESSES))
        return [at for at, cells in columns if sum(map(is_value, cells)) > sum(map(is_word, cells))]

    @cached_property
    def is_headed(self) -> bool:
        """Whether a row names the columns, unlike in one column of words with spaces in them."""
        return self.agreement > 0 and len(self.header.cells) >= max(2, self.width - 1) and self._is_header(self.header)

    @property
    def is_below_prose(self) -> bool:
        has_figures = (len(row.cells) == self.width and all(map(is_value, row.filled)) for row in self._above)
        return self.is_table and self.is_headed and not any(has_figures)

    @property
    def header(self) -> Row:
        return self.rows[self._header_position]

    @property
    def has_many_values(self) -> bool:
        """Under a header, or else nothing but values, which is then refused for the lack of one."""
        if self.width < 2 or 3 * len(self.value_columns) < min(self.width, WITNESSES):
            return False
        is_bare = len(self.rows[0].cells) == self.width and all(map(is_value, self.rows[0].cells[:WITNESSES]))
        return is_bare or (self.is_headed and all(self.header.cells[1:-1]))

    @property
    def is_free_of_spaces(self) -> bool:
        is_even = all(len(row.cells) == self.width for row in self.rows[self._header_position :])
        return is_even and not any(" " in cell for cells in self._body for cell in cells)

    @property
    def merit(self) -> tuple[bool, int, int]:
        below = self.rows[self._header_position + 1 :] if self.rows else []
        misfits = sum(len(row.cells) != self.width and row.has_values for row in below)
        return self.is_headed, -misfits, len(self.value_columns) - self.width

    @property
    def is_one_column_of_numbers(self) -> bool:
        """With decimal commas, and not R's row names beside one column."""
        if self.delimiter != "," or self.width != 2 or len(self.rows[0].cells) != 1:
            return False
        is_counted = all(row.cells[0] == str(number) for number, row in enumerate(self.rows[1:], 1))
        return not is_counted and all(is_value(",".join(row.cells)) or not row.cells[1:] for row in self.rows[1:])

    def layout(self) -> Layout:
        if not self.rows:
            raise RegcheckError("the file has no header and no rows.")
        header, first = self.header, self._header_position + 1
        if not self._is_header(header):
            raise RegcheckError(f"line {header.line} holds values where the column names should be. Add a header.")
        names = [" ".join(name.splitlines()) for name in self._names(header, self.rows[first:])]
        for units in self.rows[first : first + MOST_UNITS]:
            if not self._is_units(units, [row for row in self.rows[first + 1 :] if row.cells != units.cells]):
                break
            first += 1
        sample = [row for row in self.rows[first:] if len(row.cells) == len(names) and row.cells != header.cells]
        heading = self._above + self.rows[:first]
        return Layout(self.delimiter, names, header, heading, sample[: self.depth], self.value_columns)

    @cached_property
    def _header_position(self) -> int:
        """Of the rows above the data, the one that names most columns: more than a title, groups or units do."""
        used = sum(any(cells) for cells in zip(*self._body, strict=True)) or self.width
        is_spaced = self.delimiter.startswith(" ")
        rows, first = self.rows, 0 if is_spaced else self._after_details(used)
        data = next((at for at in range(first, len(rows)) if self._is_data(rows[at])), None)
        above = range(first, len(rows) if data is None else data)
        if is_spaced and data is not None:  # where any line of prose may have as many words as there are columns
            above = above[-1 - MOST_UNITS :]
        full = [at for at in above if 2 * len(rows[at].filled) > used and not rows[at].is_comment]
        choices = full[:1] + [at for at in above if self._words(rows[at])] or above
        best = max(sorted(choices), key=lambda at: self._rank(at, used), default=first)
        if data is None:
            return best
        # Names that are numbers make a header look like data, and then only a title stands above it.
        count, under = len(rows[best].filled), len(rows[data].filled)
        may_be_title = count != under and rows[best].cells[0] and (count == 1 or rows[data].after_gap or is_spaced)
        return data if 2 * count < used or (may_be_title and self._are_labels(rows[data])) else best

    def _is_data(self, row: Row) -> bool:
        return not row.is_comment and self._values(row) >= max(1, self._words(row))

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

    def _rank(self, at: int, used: int) -> tuple[int, ...]:
        row = self.rows[at]
        is_indexed = not row.cells[0] or (len(row.cells) == self.width - 1 and self._has_row_names)
        names = len(set(row.filled))
        # A sentence may have as many parts as there are columns. No header has a paragraph or a misfit below it.
        pairs = pairwise(self.rows[: at + 1])
        block = sum(
            not self._fits(upper) or (lower.after_gap and upper.filled[-1][-1] == ".") for upper, lower in pairs
        )
        is_aligned = self.delimiter == ALIGNED and bool(re.search(r"\t|\S  ", row.text))
        is_full = names + is_indexed >= used
        return not row.is_comment, self._fits(row), is_full, block * is_full, names + is_indexed, names, is_aligned

    def _fits(self, row: Row) -> bool:
        return len(row.cells) >= self.width - 1 and len(row.filled) - self._is_introduced(row) <= self.width

    def _is_introduced(self, row: Row) -> bool:
        """Whether a sign or a word such as "Data:" stands before the names."""
        is_long = len(row.cells) == self.width + 1 and self.delimiter.startswith(" ")
        return is_long and bool(re.fullmatch(r"%|\w+:", row.cells[0]))

    @cached_property
    def _has_row_names(self) -> bool:
        """As R writes them, under a header that is one field short."""
        firsts = [row.cells[0] for row in self.rows if len(row.cells) == self.width]
        is_named = any(form_of(cells[0]).sort not in {*FRACTIONS, Sort.MISSING} for cells in self._body)
        return is_named and len(set(firsts)) == len(firsts)

    def _under_values(self, row: Row) -> list[str]:
        cells = [""] * (len(row.cells) == self.width - 1 and self._has_row_names) + row.cells
        return [cells[at] for at in self.value_columns if at < len(cells)]

    def _values(self, row: Row) -> int:
        return sum(map(is_value, self._under_values(row)))

    def _words(self, row: Row) -> int:
        return sum(map(is_word, self._under_values(row)))

    def _are_labels(self, row: Row) -> bool:
        """Whether numbers or dates name columns: years, wavelengths, or pandas' 0, 1, 2."""
        cells = [cell for cell in self._under_values(row) if is_value(cell)]
        if all(re.fullmatch("(1[89]|2[01])[0-9]{2}([^0-9.,].*)?", cell) for cell in cells):
            return True
        if len(cells) > 1 and all(form_of(cell).sort in DATES for cell in cells):
            return True
        try:
            steps = [float(after) - float(before) for before, after in pairwise(cells)]
        except ValueError:
            return False
        is_counted = set(steps) == {1} and (cells[0] == "0" or len(steps) > 1)
        return is_counted or (len(steps) > 6 and (min(steps) > 0 or max(steps) < 0))

    def _is_header(self, row: Row) -> bool:
        return not (row.has_values and self._values(row)) or bool(self._words(row)) or self._are_labels(row)

    def _names(self, header: Row, below: Sequence[Row]) -> list[str]:
        names = header.cells[self._is_introduced(header) :]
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
        if row.is_ruled:
            return True
        if row.has_values:
            return False
        if not (words := self._words(row)):  # a dash says that a column has no unit
            return set(row.filled) == {"-"} and not any("-" in other.cells for other in below)
        others = [(at, cell) for at, cell in enumerate(row.cells[:WITNESSES]) if is_word(cell)]
        if any(cell in other.cells[at : at + 1] for at, cell in others for other in below):
            return False  # a level, or a stray word that recurs
        return words > 1 or (len(others) == 1 < self.width) or all(cell[0] in "[(" for _, cell in others)


def _first_table(rows: Sequence[Row]) -> tuple[int, int]:
    """The span of the first table, where figures are followed by an empty row and words. Above it are details."""
    start = 0
    for at in range(1, len(rows)):
        row, last = rows[at], rows[at - 1]
        if row.after_gap and last.has_values and not row.has_values:
            figures = [other for other in rows[start:at] if len(other.cells) == len(last.cells) and other.has_values]
            if len(figures) >= (FEWEST_ROWS if len(last.filled) > 2 else MOST_DETAILS) and _are_alike(figures):
                return start, at
            if len(rows[-1].cells) != len(last.cells) and len(rows) - at > at - start:
                start = at
    return start, len(rows)


def _are_alike(rows: Sequence[Row]) -> bool:
    """Whether some column of values goes through the last few."""
    return any(all(map(is_value, cells)) for cells in zip(*(row.cells for row in rows[-FEWEST_ROWS:]), strict=True))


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
