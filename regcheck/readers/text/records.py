"""Text as bytes: where its quotes, records and lines are. Knows nothing of columns."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regcheck.core.errors import RegcheckError
from regcheck.readers.files import File
from regcheck.readers.limits import LONGEST_RECORD, MB
from regcheck.readers.table import SkippedText

QUOTE, LF, CR, SPACE, TAB = b'"\n\r \t'
TOO_LONG = f"is longer than {LONGEST_RECORD // MB} MB, which is the limit."
FOOTER_BYTES = 8192
MOST_ASIDES = 40  # records between two rows, or under the last
_NOWHERE = np.empty(0, np.intp)


class BadLine(Exception):
    """A fault some lines into a chunk. Only the thread that takes the chunks in order knows its line."""

    def __init__(self, offset: int, fault: str) -> None:
        self.offset, self.fault = offset, fault

    def located(self, first_line: int) -> RegcheckError:
        return RegcheckError(f"line {first_line + self.offset} {self.fault}")


class Parsed(NamedTuple):
    raw: pa.RecordBatch | None  # None for a chunk without rows
    line_count: int
    offsets: NDArray[np.intp] | None = None  # the line on which each row starts, from 0, unless each row is a line
    skipped: Sequence[SkippedText] = ()  # with lines from 0. Nothing is read after a "table"


def utf8_blocks(file: File, encoding: str | None, size: int) -> Iterator[bytes]:
    """The file's text. Without an encoding it is the bytes as they are, for `check_text` to judge."""
    with file.open() as stream:
        blocks = iter(lambda: stream.read(size), b"")
        try:
            if encoding and codecs.lookup(encoding).name != "utf-8":
                blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
            yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            yield from blocks
        except UnicodeError as error:
            raise RegcheckError(f"the file is not {encoding} text. Check --encoding.") from error
        except LookupError as error:
            raise RegcheckError(f"--encoding {encoding} is not a known encoding.") from error


def check_text(data: bytes) -> None:
    try:
        if not data.isascii():
            data.decode()
        fault = data.find(b"\0")
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        advice = "Name the file's encoding with --encoding, such as cp1252 or utf-16. If it is UTF-8, it is damaged."
        raise BadLine(count_lines(data[:fault]), f"is not UTF-8 text. {advice}")


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


class Quotes(NamedTuple):
    """Where quoted cells open and close. The last may not close."""

    opens: NDArray[np.intp] = _NOWHERE
    closes: NDArray[np.intp] = _NOWHERE
    padded: bool = False  # spaces may stand before an opening quote, where Arrow would take it literally

    def cover(self, places: NDArray[np.intp] | int) -> Any:
        return np.searchsorted(self.opens, places) > np.searchsorted(self.closes, places)


def quoted_cell(delimiter: int) -> re.Pattern[bytes]:
    """With its padding, its content and its closing quote as groups."""
    padding = b"" if delimiter == SPACE else b" *+"
    return re.compile(rb'(?<![^%s\r\n])(%s)"((?:[^"]++|"")*+)("?)' % (re.escape(bytes([delimiter])), padding))


def find_quotes(data: bytes, delimiter: int) -> Quotes:
    if QUOTE not in data:
        return Quotes()
    text = np.frombuffer(data, np.uint8)
    places = np.flatnonzero(text == QUOTE)
    opens, closes = places[::2], places[1::2]
    is_edge = np.zeros(256, bool)
    is_edge[[delimiter, QUOTE, LF, CR]] = True
    if is_edge[text.take(opens - 1, mode="clip")].all() and is_edge[text.take(closes + 1, mode="clip")].all():
        return Quotes(opens, closes)  # strict quoting, where quotes simply alternate
    cell_end = re.compile(rb" *(?:[%s\r\n]|\Z)" % re.escape(bytes([delimiter])))
    opened, closed, padded = [], [], False
    for cell in quoted_cell(delimiter).finditer(data):
        opened.append(cell.end(1))
        padded |= bool(cell[1])
        if not cell[3] or (not cell_end.match(data, cell.end()) and count_lines(cell[2])):
            break  # never closed, or closed by the opening quote of a later row
        closed.append(cell.end() - 1)
    return Quotes(np.array(opened, np.intp), np.array(closed, np.intp), padded)


class Records(NamedTuple):
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]  # past the line end
    lines: NDArray[np.intp]  # on which each starts, from 0
    line_count: int


@dataclass(frozen=True)
class Chunk:
    """Whole records."""

    data: bytes
    delimiter: int
    quotes: Quotes
    is_last: bool = False

    @property
    def filler(self) -> bytes:
        return bytes([self.delimiter, QUOTE, SPACE, TAB, LF, CR])

    def check(self) -> None:
        check_text(self.data)
        if len(self.quotes.opens) > len(self.quotes.closes):
            raise BadLine(count_lines(self.data[: self.quotes.opens[-1]]), "opens a quote that is never closed.")
        if len(self.data) > LONGEST_RECORD and not self.data.endswith((b"\n", b"\r")):
            raise BadLine(self.records.lines[-1], TOO_LONG)

    @cached_property
    def records(self) -> Records:
        text = np.frombuffer(self.data, np.uint8)
        ends = np.flatnonzero(text == LF)
        if CR in self.data:
            returns = np.flatnonzero(text == CR)
            lone = returns[text.take(returns + 1, mode="clip") != LF]
            ends = np.sort(np.append(ends, lone)) if len(lone) else ends
        if len(text) and (not len(ends) or ends[-1] != len(text) - 1):
            ends = np.append(ends, len(text) - 1)
        last_lines = np.flatnonzero(~self.quotes.cover(ends + 1)) if len(self.quotes.opens) else np.arange(len(ends))
        stops = ends[last_lines] + 1
        return Records(np.append(0, stops)[:-1], stops, np.append(0, last_lines + 1)[:-1], len(ends))

    def record(self, at: int) -> bytes:
        return self.data[self.records.starts[at] : self.records.stops[at]]

    def last_lines(self, count: int) -> list[bytes]:
        return self.data[-FOOTER_BYTES:].splitlines()[-count:]

    def blank_records(self) -> NDArray[np.bool_]:
        """Those with nothing but delimiters, spaces and empty quotes."""
        starts, stops, *_ = self.records
        text = np.frombuffer(self.data, np.uint8)
        is_filler = np.zeros(256, bool)
        is_filler[list(self.filler)] = True
        blank: NDArray[np.bool_] = (text[starts] == LF) | (text[starts] == CR)
        maybe = ~blank
        for place in (starts, (starts + stops) // 2, np.maximum(starts, stops - 3)):
            maybe &= is_filler[text[place]]
        spans = zip(starts[maybe].tolist(), stops[maybe].tolist(), strict=True)
        blank[maybe] = [not self.data[start:stop].strip(self.filler) for start, stop in spans]
        return blank

    def count_fields(self, record: bytes) -> int:
        return quoted_cell(self.delimiter).sub(b"", record).count(self.delimiter) + 1

    def only(self, kept: NDArray[np.bool_]) -> bytes:
        starts, stops, *_ = self.records
        edges = np.flatnonzero(np.diff(kept, prepend=False, append=False))
        spans = zip(starts[edges[::2]].tolist(), stops[edges[1::2] - 1].tolist(), strict=True)
        return b"".join([self.data[start:stop] for start, stop in spans])


def chunks(
    blocks: Iterator[bytes], delimiter: int, quoting: bool = True, is_aside: Callable[[bytes], bool] | None = None
) -> Iterator[Chunk]:
    """Cuts at record ends, and not after an aside, whose meaning depends on the records that follow.

    A fault ends the chunks, and is left for `Chunk.check` to report in its turn.
    """
    data = next(blocks, b"")
    for block in blocks:
        if len(block) < FOOTER_BYTES and len(data) <= LONGEST_RECORD:  # the last chunk must hold all of a footer
            data += block
            continue
        quotes = find_quotes(data, delimiter) if quoting else Quotes()
        cut = _last_record_end(data, quotes, len(data) - data.endswith(b"\r"))  # which may be half of a CRLF
        if cut and is_aside:
            cut = _before_asides(data, quotes, cut, is_aside)
        if cut:
            count = np.searchsorted(quotes.opens, cut)
            yield Chunk(data[:cut], delimiter, Quotes(quotes.opens[:count], quotes.closes[:count], quotes.padded))
        elif len(data) > LONGEST_RECORD:
            yield Chunk(data, delimiter, quotes)
            return
        data = data[cut:] + block
    if data:
        yield Chunk(data, delimiter, find_quotes(data, delimiter) if quoting else Quotes(), is_last=True)


def _before_asides(data: bytes, quotes: Quotes, cut: int, is_aside: Callable[[bytes], bool]) -> int:
    stop = cut
    for _ in range(MOST_ASIDES):
        start = _last_record_end(data, quotes, stop - 1 - data.endswith(b"\r\n", 0, stop))
        if not is_aside(data[start:stop]):
            return stop
        if not (stop := start):
            break
    return cut


def _last_record_end(data: bytes, quotes: Quotes, limit: int) -> int:
    while (end := _last_line_end(data, limit)) >= 0 and quotes.cover(end):
        limit = quotes.opens[np.searchsorted(quotes.opens, end) - 1]
    return end + 1


def _last_line_end(data: bytes, limit: int) -> int:
    feed = data.rfind(b"\n", 0, limit)
    return max(feed, data.rfind(b"\r", feed + 1, limit))
