"""Delimited text to the same dialect. Only the bytes of changed cells change, so quotes, titles and line ends stay."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa

from regcheck.algebra import Integers
from regcheck.core.threads import ordered_map
from regcheck.mending.patching import spelled_like
from regcheck.mending.plan import Done, Edit, Edits, Plan
from regcheck.mending.stored import Stored
from regcheck.mending.writers import is_utf8, joined, quoted, write_text
from regcheck.readers.arrays import from_numpy, from_strings
from regcheck.readers.files import reading
from regcheck.readers.text import records
from regcheck.readers.text.delimited import Delimited
from regcheck.readers.text.records import CR, LF, QUOTE, BadLine, Chunk, Parsed

Splice = tuple[Integers, Integers, pa.Array | None]  # where some spans start and stop, and what takes their place


class CellGrid:
    """Where the cells of a chunk lie."""

    def __init__(self, chunk: Chunk) -> None:
        self.data, self.text = chunk.data, np.frombuffer(chunk.data, np.uint8)
        self.starts, self.stops, self.lines, _ = chunk.records
        self.ends = self.stops - (self.text[self.stops - 1] == LF)
        self.ends -= (self.text[self.ends - 1] == CR) & (self.ends > self.starts)
        marks = np.flatnonzero(self.text == chunk.delimiter)
        marks = marks[~chunk.quotes.cover(marks)] if len(chunk.quotes.opens) else marks
        self._first = np.searchsorted(marks, self.starts)
        self.widths = np.searchsorted(marks, self.stops) - self._first + 1
        self._marks = np.append(marks, 0)

    def span(self, rows: Integers, field: int) -> tuple[Integers, Integers]:
        after = self._first[rows] + field
        starts = self._marks[after - 1] + 1 if field else self.starts[rows]
        return starts, np.where(self.widths[rows] > field + 1, self._marks[after], self.ends[rows])

    def cells(self, starts: Integers, stops: Integers) -> pa.Array:
        return self._pieces(starts, stops).take(from_numpy(2 * np.arange(len(starts)) + 1))

    def spliced(self, splices: Sequence[Splice]) -> bytes:
        starts, stops = (np.concatenate([self.starts[:0], *(each[side] for each in splices)]) for side in (0, 1))
        texts = [pa.nulls(len(each[0]), pa.string()) if each[2] is None else each[2] for each in splices]
        order = np.lexsort((stops, starts))
        pieces = self._pieces(starts[order], stops[order])
        places = np.arange(len(pieces))
        places[1::2] = len(pieces) + order
        return joined(pa.concat_arrays([pieces, *texts]).take(from_numpy(places)))

    def _pieces(self, starts: Integers, stops: Integers) -> pa.Array:
        """All of the text: what lies before the first span, that span, what lies between it and the next, …"""
        offsets = np.concatenate([[0], np.column_stack([starts, stops]).ravel(), [len(self.data)]]).astype(np.int32)
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, *map(pa.py_buffer, (offsets, self.data))])


class Splicer:
    def __init__(self, stored: Stored, plan: Plan) -> None:
        assert stored.text
        self._stored, self._plan, self._source = stored, plan, stored.text
        self._layout = self._source.layout
        self._fields = {name: self._source.fields[at] for name, at in stored.places.items()}
        self._dropped = sorted(self._fields[name] for name in plan.dropped)
        self._last = max(set(self._fields.values()) - set(self._dropped))

    def write(self, file: IO[bytes]) -> Done:
        source, results = self._source, []

        def pieces() -> Iterator[bytes]:
            with reading(source.what):
                heading, chunks = source.split(source.chunk_bytes)
                if _has_bom(source):
                    yield codecs.BOM_UTF8
                yield self._heading(heading)
                for piece, done in ordered_map(self._mended, _numbered(ordered_map(self._parsed, chunks))):
                    results.append(done)
                    yield piece
            source.check_unchanged()

        write_text(file, pieces(), source.encoding)
        return sum(results, self._plan.nothing_done())

    def _heading(self, text: bytes) -> bytes:
        """Line by line above the header, where quotes need not close."""
        lines, at = text.splitlines(keepends=True), self._source.header_line - 1
        delimiter = ord(self._source.delimiter)
        pieces = []
        for place, part in enumerate([*lines[:at], b"".join(lines[at:])]):
            is_title = place < at and sum(map(bool, part.strip().split(bytes([delimiter])))) < 2
            if self._dropped and not is_title:
                grid = CellGrid(Chunk(part, delimiter, records.find_quotes(part, delimiter)))
                part = grid.spliced(list(self._drops_in_asides(grid, np.arange(len(grid.starts)))))
            pieces.append(part)
        return b"".join(pieces)

    def _parsed(self, chunk: Chunk) -> tuple[Chunk, Parsed | None]:
        try:
            return chunk, self._source.parser.parse(chunk, [self._fields[name] for name in self._plan.names] or [0])
        except BadLine:  # the lint has read all of the table, so this lies under it
            return chunk, None

    def _mended(self, item: tuple[Chunk, Parsed | None, int, bool]) -> tuple[bytes, Done]:
        chunk, parsed, first_row, is_last = item
        if parsed is None or parsed.raw is None:
            return chunk.data, self._plan.nothing_done()
        edits = self._plan.edits(self._stored.typed(self._plan.names, parsed.raw, first_row))
        if not (self._dropped or edits.by_column) and edits.kept.all():
            return chunk.data, edits.done
        grid = CellGrid(chunk)
        rows = np.arange(len(parsed.raw)) if parsed.offsets is None else np.searchsorted(grid.lines, parsed.offsets)
        asides = np.ones(rows[-1] if is_last else len(grid.starts), bool)
        asides[rows[rows < len(asides)]] = False
        gone = rows[~edits.kept]
        splices = [
            (grid.starts[gone], grid.stops[gone], None),
            *self._drops(grid, rows[edits.kept]),
            *self._drops_in_asides(grid, np.flatnonzero(asides)),
            *self._cells(grid, rows, edits),
        ]
        return grid.spliced(splices), edits.done

    def _cells(self, grid: CellGrid, rows: Integers, edits: Edits) -> Iterator[Splice]:
        """A missing cell is empty, unless that would leave a row that readers skip, or spaces that run together."""
        every = [edit for own in edits.by_column.values() for edit in own]
        spans = [grid.span(rows[edit.at], self._fields[edit.column]) for edit in every]
        texts = [self._texts(grid, rows, edit, span) for edit, span in zip(every, spans, strict=True)]
        left = grid.ends[rows] - grid.starts[rows] - grid.widths[rows] + 1
        for field in self._dropped:
            left += np.subtract(*grid.span(rows, field))
        for edit, (starts, stops), new in zip(every, spans, texts, strict=True):
            left[edit.at] -= stops - starts if new is None else 0
        for edit, span, new in zip(every, spans, texts, strict=True):
            if new is None:
                is_spelled = (left[edit.at] == 0) | (self._source.delimiter == " ")
                new = from_strings(["", "NA"]).take(from_numpy(is_spelled.astype(np.int8)))
            yield *span, new

    def _texts(self, grid: CellGrid, rows: Integers, edit: Edit, span: tuple[Integers, Integers]) -> pa.Array | None:
        if edit.source is not None:
            return grid.cells(*grid.span(rows[edit.at], self._fields[edit.source]))
        if edit.numbers is not None:
            old = [cell.strip(' "') for cell in grid.cells(*span).to_pylist()]
            texts: Sequence[str] = spelled_like(edit.numbers, old, self._stored.mark(edit.column))
        elif edit.texts is not None:
            texts = edit.texts
        else:
            return None
        had_quotes = grid.text.take(span[0], mode="clip") == QUOTE
        is_na = np.array([text == "NA" for text in texts], bool)  # a level only in quotes
        return quoted(from_strings(texts), self._source.delimiter, had_quotes | is_na)

    def _drops(self, grid: CellGrid, rows: Integers, shift: int = 0) -> Iterator[Splice]:
        """Each cell with the delimiter after it, or past the last column that stays, the one before it."""
        for field in self._dropped:
            starts, stops = grid.span(rows, field - shift)
            yield (starts, stops + 1, None) if field < self._last else (starts - 1, stops, None)

    def _drops_in_asides(self, grid: CellGrid, rows: Integers) -> Iterator[Splice]:
        """Headers and units lose the columns too. R's header has no name for the first."""
        width, widths = max(self._fields.values()) + 1, grid.widths[rows]
        is_short = not self._layout.names[0] and len(self._layout.header.cells) < width
        yield from self._drops(grid, rows[widths >= width])
        yield from self._drops(grid, rows[widths == width - 1], shift=1) if is_short else ()


def _numbered(chunks: Iterator[tuple[Chunk, Parsed | None]]) -> Iterator[tuple[Chunk, Parsed | None, int, bool]]:
    """With the number of the first row, and whether the table ends here. A second table is copied as it is."""
    row, has_ended = 1, False
    for chunk, parsed in chunks:
        ends = parsed is None or any(skipped.cause == "table" for skipped in parsed.skipped)
        yield chunk, None if has_ended else parsed, row, ends or chunk.is_last
        has_ended |= ends
        row += len(parsed.raw) if parsed and parsed.raw else 0


def _has_bom(source: Delimited) -> bool:
    """That of UTF-8, which the reader takes off. Other encodings see to their own."""
    with source.file.open() as stream:
        return is_utf8(source.encoding) and stream.read(3).startswith(codecs.BOM_UTF8)
