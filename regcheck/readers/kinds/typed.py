"""The table over any source: text typed by all of its cells, and totals rows left out."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import chain, islice

import pyarrow as pa

from regcheck.core.errors import RegcheckError, suggest
from regcheck.core.options import Options
from regcheck.readers.files import reading
from regcheck.readers.kinds import stored, totals
from regcheck.readers.kinds.columns import Columns, Converted, tally_text
from regcheck.readers.kinds.verdicts import Tally
from regcheck.readers.names import matching
from regcheck.readers.source import Result, Source
from regcheck.readers.table import Batch, Column, Kind, Retyped, SkippedText, SummaryRow, Table

READABLE = (Kind.NUMBER, Kind.TEXT, Kind.DATE, Kind.VECTOR)


class TypedTable(Table):
    """A small table is typed exactly when it is opened. A large one is typed by its head, and the first pass over
    a column settles it. Each `Retyped` settles a column or the totals for good, so restarts come to an end.
    """

    def __init__(
        self, source: Source, options: Options, columns: Sequence[Column] | None = None, first_row: int = 1
    ) -> None:
        """With `columns`, the source is the part of a larger table that starts at `first_row`."""
        self.source, self._first_row = source, first_row
        self.header_line, self.costly, self.is_text = source.header_line, source.costly, source.is_text
        self._kept: tuple[dict[int, int], list[pa.RecordBatch]] | None = None
        self._summaries: list[SummaryRow] = []
        self._knows_totals = self._is_part = columns is not None
        with reading(source.what):
            self.kinds = Columns(source, options)
            self.columns = self.kinds.described
            self._adopt({at: tally for at, tally in source.samples().items() if at in self.kinds.unsettled})
            if source.is_small:
                self._survey_whole()
            else:
                self._survey_head(options)
            if columns is None:
                self._measure_vectors()
            else:
                self.kinds.impose(columns)
                self.columns = self.kinds.described

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        known = {column.name: at for at, column in enumerate(self.columns) if column.kind in READABLE}
        for name in names:
            if name not in known:
                raise RegcheckError(f"there is no readable column {name}.{suggest(name, known)}")
        positions = [known[name] for name in names]
        self.source.check_unchanged()
        try:
            with reading(self.source.what):
                self._clear_doubts(positions)
                yield from self._pass(positions, list(names))
        except RegcheckError:
            self.source.check_unchanged()  # the better explanation, where it applies
            raise
        self.source.check_unchanged()

    def parts(self) -> Sequence[Table]:
        """May change `columns`, since a part cannot: text that looks like numbers or dates is settled first."""
        with reading(self.source.what):
            pieces = self.source.parts()
            if len(pieces) < 2:
                return [self]
            self._census([at for at in self.kinds.unsettled if self.columns[at].kind is not Kind.TEXT])
            self._look_at_ends(pieces[0][0], pieces[-1][0], sum(rows for _, rows in pieces))
        whole = copy(self)
        whole.kinds = copy(self.kinds)
        whole.kinds.unsettled, whole.kinds.tallies = set(), {}
        whole._kept, whole._is_part, whole._knows_totals = None, True, True
        parts = []
        for piece, rows in pieces:
            parts.append(part := copy(whole))
            part.source = piece
            whole._first_row += rows
        return parts

    def summary_rows(self) -> Sequence[SummaryRow]:
        return self._summaries

    def skipped_text(self) -> Sequence[SkippedText]:
        return self.source.skipped_text()

    def lines(self, rows: Sequence[int]) -> list[int]:
        return self.source.lines(rows)

    def labels(self, rows: Sequence[int]) -> list[Hashable]:
        return self.source.labels([row - self._first_row + 1 for row in rows])

    def _pass(self, positions: list[int], names: list[str]) -> Iterator[Batch]:
        seen: dict[int, Tally] = {}
        ends = totals.Ends(self.kinds, positions)
        row = self._first_row
        for done in self._converted(positions):
            size = len(done.raw)
            self._note(seen, done.tallies)
            # A flood of strays need not wait for the end of the pass.
            if self._census([at for at, strays in done.strays.items() if 2 * len(strays) > size > 100]):
                raise Retyped
            ends.add(done.raw)
            data = pa.RecordBatch.from_arrays(done.arrays, names=names) if names else done.raw.select([])
            start, stop = self._observed(row, size)
            if stop > start:
                strays = {
                    self.columns[at].name: kept
                    for at, words in done.strays.items()
                    if (kept := {place - start: word for place, word in words.items() if start <= place < stop})
                }
                yield Batch(data if stop - start == size else data[start:stop], row + start, strays)
            row += size
        rows = row - self._first_row
        changed = self._settle(positions, seen, rows)
        if self._look_for_totals(ends, rows) or changed:
            raise Retyped

    def _converted(self, positions: list[int]) -> Iterator[Converted]:
        try:
            if positions:
                yield from self._scan(positions, partial(self.kinds.convert, positions))
            elif self.columns:  # only rows to count
                any_column = self.kinds.of_kind(*READABLE)[:1] or [0]
                yield from self._scan(any_column, lambda raw: Converted(raw, [], {}, {}))
        except stored.UnevenLists as uneven:
            name = str(uneven)
            if self._is_part:
                raise RegcheckError(f"the column {name} holds {stored.UNEVEN_LISTS}.") from None
            at = next(at for at in positions if self.columns[at].name == name)
            self.kinds.described[at] = stored.left_out(name, stored.UNEVEN_LISTS)
            raise Retyped from None

    def _scan(self, positions: Sequence[int], work: Callable[[pa.RecordBatch], Result]) -> Iterator[Result]:
        if self._kept is None or not all(at in self._kept[0] for at in positions):
            return self.source.scan(positions, work)
        places, kept = self._kept
        return (work(raw.select([places[at] for at in positions])) for raw in kept)

    def _observed(self, first_row: int, size: int) -> tuple[int, int]:
        """The span of a batch that is not summary rows, which are at the table's ends."""
        start, stop = 0, size
        for summary in self._summaries:
            if summary.row > totals.TOP:
                stop = min(stop, summary.row - first_row)
            elif summary.row == first_row:
                start = 1
        return start, max(start, stop)

    def _survey_whole(self) -> None:
        positions = self.kinds.of_kind(*READABLE, Kind.INDEX)
        if not positions:
            return
        kept = list(self.source.scan(positions, lambda raw: raw))
        self._kept = {at: place for place, at in enumerate(positions)}, kept
        text = sorted(self.kinds.unsettled)
        seen: dict[int, Tally] = {}
        for tallies in self._scan(text, partial(tally_text, text)) if text else ():
            self._note(seen, tallies)
        rows = sum(map(len, kept))
        self._settle(text, seen, rows)
        ends = totals.Ends(self.kinds, positions)
        for raw in kept:
            ends.add(raw)
        self._look_for_totals(ends, rows)
        self._knows_totals = True

    def _survey_head(self, options: Options) -> None:
        text = sorted(self.kinds.unsettled)
        if text and (head := self.source.head(text)) is not None:
            self._adopt(tally_text(text, head))
        # The engine refuses these at once unless they are numbers, so the head must not have the last word.
        roles = filter(None, (options.target, options.weights, options.predictions))
        named = {name for role in roles for name in matching(role, (self.columns[at].name for at in text))}
        refused = [at for at in text if self.columns[at].name in named and self.columns[at].kind is not Kind.NUMBER]
        # Nor on dates in doubt, which the engine would not take for the table's time.
        doubtful = [at for at in text if self.columns[at].kind is Kind.DATE and self.columns[at].doubt]
        self._census(sorted({*refused, *doubtful}))

    def _measure_vectors(self) -> None:
        for at in self.kinds.of_kind(Kind.VECTOR):
            column = self.columns[at]
            if not column.size:
                found = (stored.measured(column, raw.column(0)) for raw in self._scan([at], lambda raw: raw))
                empty = stored.left_out(column.name, "empty lists")
                self.kinds.described[at] = next((other for other in found if other.size), empty)

    def _clear_doubts(self, positions: list[int]) -> None:
        verdicts = self.kinds.verdicts
        for at in positions:
            if at in verdicts and verdicts[at].doubt:
                # Its own later rows may hold the clue, and for a decimal mark so may any column's.
                others = self.kinds.of_kind(Kind.NUMBER) if verdicts[at].kind is Kind.NUMBER else []
                if self._census([at]) or self._census(others):
                    raise Retyped
                raise RegcheckError(f"the column {self.columns[at].name} {verdicts[at].doubt}")

    def _note(self, seen: dict[int, Tally], tallies: dict[int, Tally]) -> None:
        for at, tally in tallies.items():
            seen[at] = seen[at] + tally if at in seen else tally
            self.source.learn(at, tally, self.kinds.verdicts[at])

    def _settle(self, positions: Iterable[int], seen: dict[int, Tally], rows: int) -> bool:
        """After a whole pass, whether a verdict has changed. What was not tallied was parsed as plain numbers."""
        columns = self.kinds
        settled = columns.unsettled.intersection(positions)
        tallies = {at: seen[at] for at in settled if at in seen}
        whole = {at for at, tally in tallies.items() if tally.forms.total() == rows}
        changed = self._adopt(
            {at: tally if at in whole else tally + columns.tallies[at] for at, tally in tallies.items()}
        )
        columns.unsettled -= whole
        self._census([at for at in changed if at in settled])
        columns.unsettled -= settled
        return bool(changed)

    def _census(self, positions: Sequence[int], force: bool = False) -> bool:
        """Settles these columns from every cell as it is stored, and tells whether a verdict has changed."""
        positions = [at for at in positions if force or at in self.kinds.unsettled]
        if not positions:
            return False
        seen = {at: Tally() for at in positions}
        row = self._first_row
        for raw in self.source.batches(positions):
            start, stop = self._observed(row, len(raw))
            self._note(seen, tally_text(positions, raw[start:stop]))
            row += len(raw)
        self.kinds.unsettled -= set(positions)
        return bool(self._adopt(seen))

    def _adopt(self, tallies: dict[int, Tally]) -> list[int]:
        changed = self.kinds.adopt(tallies) if tallies else []
        for at in {*tallies, *changed}:
            self.source.learn(at, self.kinds.tallies[at], self.kinds.verdicts[at])
        if self._kept and changed:
            places, kept = self._kept
            if any(raw.field(places[at]).type.id in stored.PLAIN_NUMBERS for at in changed for raw in kept):
                self._kept = None  # parsed by a verdict that no longer holds
        return changed

    def _look_at_ends(self, first: Source, last: Source, rows: int) -> None:
        if positions := totals.Ends(self.kinds, self.kinds.of_kind(Kind.NUMBER, Kind.TEXT)).positions:
            ends = totals.Ends(self.kinds, positions)
            for raw in chain(islice(first.batches(positions), 1), last.batches(positions)):
                ends.add(raw)
            self._look_for_totals(ends, rows)

    def _look_for_totals(self, ends: totals.Ends, rows: int) -> bool:
        """Whether it has found some. Only rows that look the part cost a pass of their own."""
        if self._knows_totals or not self.kinds.of_kind(Kind.NUMBER) or not ends.are_suspect(rows):
            return False
        self._knows_totals = True
        positions = self.kinds.of_kind(Kind.NUMBER, Kind.TEXT, Kind.DATE, Kind.INDEX)
        self._summaries = totals.find(self.kinds, positions, self._scan(positions, lambda raw: raw), rows)
        if self._summaries:  # their labels may have made a column text
            self._census([at for at in self.kinds.tallies if self.columns[at].kind is Kind.TEXT], force=True)
        return bool(self._summaries)
