"""CSV and its kin, parsed in chunks on all cores."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, islice

import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.files import File, reading
from regcheck.readers.kinds.forms import form_of
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.kinds.verdicts import Tally, Verdict
from regcheck.readers.limits import LONGEST_RECORD, MB, SMALL_TABLE
from regcheck.readers.source import Result
from regcheck.readers.table import SkippedText, Table
from regcheck.readers.text import records
from regcheck.readers.text.base import TextSource
from regcheck.readers.text.layout import find_layout
from regcheck.readers.text.parser import Parser
from regcheck.readers.text.records import BadLine, Chunk
from regcheck.readers.text.rows import is_value

HEAD_BYTES = MB // 4
HEAD_LINES = 12
LEAST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK = MB, 4 * MB, 16 * MB
FEWEST_ROWS, MOST_ROWS = 1024, 32_768  # in a chunk
_OTHER_FORMATS = {b"PAR1": "Parquet", b"ARROW1": "Arrow", b"PK\3\4": "a zip or a workbook", b"\x1f\x8b": "gzip"}


def open_file(file: File, options: Options) -> Table:
    return TypedTable(Delimited(file, options.encoding, options.delimiter), options)


class Delimited(TextSource):
    what = "delimited text"
    is_padded = True

    def __init__(self, file: File, encoding: str | None, delimiter: str | None) -> None:
        self.file, self.encoding = file, encoding
        if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0'):
            raise RegcheckError("--delimiter must be one ASCII character, and no quote or line end.")
        for magic, content in _OTHER_FORMATS.items():
            if file.start.startswith(magic) and not file.is_packed and b"\0" in file.start:
                raise RegcheckError(f"the file is {content}, not text. Give it the right suffix.")
        with reading(self.what):
            head, is_whole = self._head()
        self.layout = layout = find_layout(head, delimiter)
        self.parser = Parser(layout)
        # Delimiters at the end of each line make no columns.
        self._sample = [row.cells for row in layout.sample]
        self.fields = [at for at, name in enumerate(layout.names) if name or any(row[at] for row in self._sample)]
        self.schema = pa.schema([(layout.names[at], pa.string()) for at in self.fields])
        self.header_line, self.first_line, self.delimiter = layout.header.line, layout.first_line, layout.delimiter[0]
        self.is_small = is_whole or (not file.is_packed and file.size < SMALL_TABLE)
        row_bytes = sum(len(row.text) + 1 for row in layout.sample) // max(1, len(layout.sample))
        self.chunk_bytes = max(file.size, HEAD_BYTES) if self.is_small else _chunk_bytes(row_bytes)

    def samples(self) -> Mapping[int, Tally]:
        tallies, plain = {}, cache(lambda forms: Tally(Counter(forms)))  # shared by the columns of a wide table
        for at, field in enumerate(self.fields):
            forms = tuple(map(form_of, cells := [row[field] for row in self._sample]))
            tallies[at] = plain(forms) if all(form.bare_with for form in forms) else Tally.of(cells)
        return tallies

    def learn(self, position: int, tally: Tally, verdict: Verdict) -> None:
        self.parser.learn(self.fields[position], tally, verdict)

    def batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        return self.parsed(self._chunks(self.chunk_bytes), self._parsing(positions, as_text=True), lambda raw: raw)

    def scan(self, positions: Sequence[int], work: Callable[[pa.RecordBatch], Result]) -> Iterator[Result]:
        return self.parsed(self._chunks(self.chunk_bytes), self._parsing(positions), work)

    def head(self, positions: Sequence[int]) -> pa.RecordBatch | None:
        return next(
            self.parsed(
                islice(self._chunks(min(HEAD_BYTES, self.chunk_bytes)), 1), self._parsing(positions), lambda raw: raw
            ),
            None,
        )

    def skipped_text(self) -> Sequence[SkippedText]:
        above = (row for row in self.layout.heading if row.line < self.header_line and not row.is_comment)
        figures = [row for row in above if sum(map(is_value, row.cells)) >= max(2, len(row.filled) / 2)]
        details = [SkippedText("details", figures[0].line, len(figures))] if figures else []
        return [*details, *super().skipped_text()]

    def _parsing(self, positions: Sequence[int], as_text: bool = False) -> Callable[[Chunk], records.Parsed]:
        return partial(self.parser.parse, fields=[self.fields[at] for at in positions], as_text=as_text)

    def _head(self) -> tuple[str, bool]:
        """Whole lines from the start of the file, and whether they are all of it."""
        blocks = records.utf8_blocks(self.file, self.encoding, HEAD_BYTES)
        head = next(blocks)
        while (block := next(blocks, None)) is not None and len(head) <= LONGEST_RECORD:
            if len(head.splitlines()) > HEAD_LINES:
                break
            head += block + b"".join(islice(blocks, len(head) // HEAD_BYTES))
        try:
            if block is not None:
                head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
                if not head:
                    raise BadLine(0, records.TOO_LONG)
            records.check_text(head)
        except BadLine as bad:
            raise bad.located(1) from None
        return head.decode(), block is None

    def split(self, size: int) -> tuple[bytes, Iterator[Chunk]]:
        """What stands above the data, and all the rest in chunks."""
        blocks = records.utf8_blocks(self.file, self.encoding, size)
        # What stands above the data need not be well quoted, so it is skipped by lines.
        preamble = re.compile(rb"(?:[^\r\n]*+(?:\r\n|\r(?=[^\n])|\n)){%d}+" % (self.first_line - 1))
        head = b""
        for block in blocks:
            head += block
            if skipped := preamble.match(head):
                data = chain([head[skipped.end() :]], blocks)
                return skipped[0], records.chunks(data, ord(self.delimiter), is_aside=self.parser.breaks.is_aside)
        return head, iter(())

    def _chunks(self, size: int) -> Iterator[Chunk]:
        yield from self.split(size)[1]


def _chunk_bytes(row_bytes: int) -> int:
    """Small enough for the processor's cache, unless that leaves too few rows to be worth a batch."""
    wanted = max(LEAST_CHUNK, min(MOST_ROWS * row_bytes, USUAL_CHUNK), FEWEST_ROWS * row_bytes)
    return min(wanted, LARGEST_CHUNK)
