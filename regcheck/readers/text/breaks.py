"""What interrupts or ends the rows of a delimited file: the header again, another table, or notes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regcheck.readers.table import SkippedText
from regcheck.readers.text.layout import Layout
from regcheck.readers.text.records import MOST_ASIDES, Chunk
from regcheck.readers.text.rows import ALIGNED, Row, is_value, is_word, rows_of


class Sifted(NamedTuple):
    kept: NDArray[np.bool_]  # of the records
    skipped: list[SkippedText]  # with lines from 0


class Breaks:
    """An aside is a record that can be no observation: an empty row, a title, a row of names, a note."""

    def __init__(self, layout: Layout) -> None:
        self._delimiter, self._width, self._value_fields = layout.delimiter, len(layout.names), layout.value_fields
        self._header = header = layout.header
        self._heading = {_wording(row) for row in layout.heading} - {""}
        # A header of numbers or of levels could be a row, too.
        words = any(map(is_word, header.cells))
        is_telling = words and (layout.value_fields or self._width > 2)
        pieces = header.text.split() if layout.delimiter == ALIGNED else header.text.splitlines()
        self._needle = max(pieces, key=len).strip().encode() if is_telling and self._width > 1 else None
        edge = re.escape(layout.delimiter.encode())
        self._plain = re.compile(rb'(?:^|[%s])[ "]*-?[0-9][0-9.]*[ "]*(?:[%s\r\n]|$)' % (edge, edge))

    def may_be_in(self, chunk: Chunk) -> bool:
        """Apart from empty rows, which the parser notices."""
        # The search for one byte is many times as fast, and rules out a chunk of numbers.
        if self._needle and max(self._needle) in chunk.data and self._needle in chunk.data:
            return True
        return chunk.is_last and any(map(self.is_aside, chunk.last_lines(2)))

    def is_aside(self, record: bytes) -> bool:
        row = self._row(record)
        return row is None or self._is_title(row) or self._names(row) > 0

    def sift(self, chunk: Chunk) -> Sifted:
        starts, stops, lines, _ = chunk.records
        blank = chunk.blank_records()
        if self._width == 1:  # where an empty line is a missing value
            return Sifted(np.logical_or.accumulate(~blank[::-1])[::-1] | (not chunk.is_last), [])
        kept, skipped = ~blank, []
        for at in np.flatnonzero(np.frombuffer(chunk.data, np.uint8)[starts] == ord("#")).tolist():
            record = chunk.record(at)
            kept[at] = record[1:2] not in b" #" or chunk.count_fields(record) == self._width
        end = len(starts)
        for at in np.flatnonzero(blank[:-1] & ~blank[1:]).tolist():
            if (found := self._ending(chunk, at + 1)) is not None:
                end, skipped = at, found
                break
        else:
            if chunk.is_last and (end := self._footer(chunk, kept)) < len(starts):
                skipped = [SkippedText("footer", int(lines[end]), text=self._said(chunk.record(end)))]
        kept[end:] = False
        for place in re.finditer(re.escape(self._needle), chunk.data) if self._needle else ():
            at = int(np.searchsorted(stops, place.start(), "right"))
            if at < end and (row := self._row(chunk.record(at))) and row.cells == self._header.cells:
                block = self._heading_around(chunk, at)
                if kept[at] or not row.is_comment:
                    skipped.append(SkippedText("header", int(lines[at])))
                kept[block] = False
        return Sifted(kept, list(dict.fromkeys(skipped)))

    def _ending(self, chunk: Chunk, start: int) -> list[SkippedText] | None:
        """Whether the table ends at the empty row above this record, and what the user should hear of the rest."""
        if self._plain.search(record := chunk.record(start)) and not self.is_aside(record):
            return None
        asides: list[Row] = []
        line, below = int(chunk.records.lines[start]), None
        for row in self._rows(chunk, range(start, len(chunk.records.starts))):
            if row.cells == self._header.cells:  # under a title of its own, it heads other figures
                is_titled = asides and _wording(asides[-1]) not in self._heading and not asides[-1].is_comment
                return [SkippedText("table", line, text=self._said(record))] if is_titled else None
            if not (self._is_title(row) or self._names(row)) or len(asides) == MOST_ASIDES:
                below = row
                break
            asides.append(row)
        asides = [row for row in asides if not row.is_comment]
        if below is None:
            if not chunk.is_last:
                return None
            is_plain = all(map(self._is_title, asides))
            return [] if is_plain else [SkippedText("footer", line, text=self._said(record))]
        above = next(self._rows(chunk, range(start - 1, -1, -1)), None)
        if not asides or (above and self._names(above) > 1 and above.cells != self._header.cells):
            return None  # the latter is still a part of the heading
        is_titled = self._is_title(asides[0])
        has_header = any(self._names(row) >= 2 - is_titled for row in asides[is_titled:]) and below.has_values
        is_other = len(below.cells) != self._width or (below.cells[0] == self._header.cells[0] != "")
        return [SkippedText("table", line, text=self._said(record))] if has_header or is_other else None

    def _footer(self, chunk: Chunk, kept: NDArray[np.bool_]) -> int:
        """Where notes start right under the table. A row that is cut short is none."""
        start = len(kept)
        for at in np.flatnonzero(kept)[::-1][:MOST_ASIDES].tolist():
            row = self._row(chunk.record(at))
            if not row or not self._is_title(row):
                break
            is_out_of_place = 0 in self._value_fields and " " in row.text.strip()
            if row.is_ruled or is_out_of_place or re.match(r'"?([*†©]|[^\W\d]+( \w+)?: )', row.text):
                start = at
        return start

    def _heading_around(self, chunk: Chunk, header: int) -> list[int]:
        """The records of a repeated header, with the titles above it and the units below."""
        block = [header]
        for step in (-1, 1):
            for at in range(header + step, len(chunk.records.starts) if step > 0 else -1, step)[:MOST_ASIDES]:
                row = self._row(chunk.record(at))
                if row and _wording(row) not in self._heading and not (step < 0 and self._is_title(row)):
                    break
                block.append(at)
        return block

    def _is_title(self, row: Row) -> bool:
        """Words in one cell, a sentence with delimiters in it, or what also stands above the first row."""
        if (row.is_comment or row.is_ruled) and len(row.cells) != self._width:
            return True
        first, *rest = row.filled
        if not is_word(first):
            return False
        figures = sum(map(is_value, rest)) - (" " in first)  # a sentence may end with a year
        is_sentence = len(row.cells) != self._width and 2 * figures <= len(rest)
        return not rest or is_sentence or _wording(row) in self._heading

    def _names(self, row: Row) -> int:
        """How many different words stand where values should, in a row without any value there."""
        cells = [row.cells[at] for at in self._value_fields if at < len(row.cells)]
        return 0 if any(map(is_value, cells)) else len(set(filter(is_word, cells)))

    def _row(self, record: bytes) -> Row | None:
        return next(rows_of(record.decode("utf-8-sig", "replace"), self._delimiter), None)

    def _rows(self, chunk: Chunk, places: range) -> Iterator[Row]:
        return filter(None, (self._row(chunk.record(at)) for at in places))

    def _said(self, record: bytes) -> str:
        return " ".join(record.decode("utf-8-sig").strip(f'{self._delimiter}" \r\n').split())


def _wording(row: Row) -> str:
    """Without figures, in which the titles of pages and of daily exports differ."""
    return " ".join(re.findall(r"[^\W\d]+", row.text))
