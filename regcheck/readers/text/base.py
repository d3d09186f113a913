"""What the text formats share: chunks parsed on threads, and the line of each row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regcheck.core.threads import ordered_map
from regcheck.readers.files import File
from regcheck.readers.source import Result, Source
from regcheck.readers.table import SkippedText
from regcheck.readers.text.records import BadLine, Chunk, Parsed


class Lines:
    """The line of each row, kept only where it is not the line after the last row's."""

    def __init__(self, first_line: int) -> None:
        self.next_line, self.next_row = first_line, 1
        self._rows = [np.zeros(1, np.intp)]
        self._shifts = [np.zeros(1, np.intp)]
        self.skipped: dict[str, SkippedText] = {}  # by cause

    def add(self, parsed: Parsed) -> None:
        rows = 0 if parsed.raw is None else len(parsed.raw)
        shifts: NDArray[np.intp] = np.zeros(1, np.intp) if parsed.offsets is None else parsed.offsets - np.arange(rows)
        jumps = np.flatnonzero(np.diff(shifts, prepend=-1))
        self._rows.append(jumps + self.next_row)
        self._shifts.append(shifts[jumps] + (self.next_line - self.next_row))
        for found in parsed.skipped:
            first = self.skipped.get(found.cause) or replace(found, line=self.next_line + found.line, count=0)
            self.skipped[found.cause] = replace(first, count=first.count + 1)
        self.next_row += rows
        self.next_line += parsed.line_count

    def of(self, rows: Sequence[int]) -> list[int]:
        shifts = np.concatenate(self._shifts)[np.searchsorted(np.concatenate(self._rows), rows, "right") - 1]
        return [int(row + shift) for row, shift in zip(rows, shifts, strict=True)]


class TextSource(Source):
    costly = is_text = True
    file: File
    first_line = 1  # of the first chunk
    _lines: Lines | None = None  # from the pass that got furthest

    def parsed(
        self, chunks: Iterable[Chunk], parse: Callable[[Chunk], Parsed], work: Callable[[pa.RecordBatch], Result]
    ) -> Iterator[Result]:
        def parse_and_work(chunk: Chunk) -> tuple[Parsed, list[Result]]:
            parsed = parse(chunk)
            return parsed, [] if parsed.raw is None else [work(parsed.raw)]

        lines = Lines(self.first_line)
        try:
            for parsed, results in ordered_map(parse_and_work, chunks):
                lines.add(parsed)
                if self._lines is None or lines.next_line > self._lines.next_line:
                    self._lines = lines
                yield from results
                if "table" in lines.skipped:
                    break
        except BadLine as bad:
            raise bad.located(lines.next_line) from None

    def lines(self, rows: Sequence[int]) -> list[int]:
        return self._lines.of(rows) if self._lines else []

    def skipped_text(self) -> Sequence[SkippedText]:
        return list(self._lines.skipped.values()) if self._lines else []

    def check_unchanged(self) -> None:
        self.file.check_unchanged()
