"""The names and kinds of a source's columns, kept up to date as their cells are seen."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from unicodedata import normalize

import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.kinds import stored
from regcheck.readers.kinds.verdicts import Notation, Tally, Verdict, judge
from regcheck.readers.limits import check_columns
from regcheck.readers.names import matching
from regcheck.readers.source import Source
from regcheck.readers.table import Column, Kind

# As pandas, Arrow, Dask and R name an index that was saved without a name.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.[0-9]+)*|__index_level_[0-9]+__|__null_dask_index__|\.\.\.1|row\.?names")


class Converted(NamedTuple):
    raw: pa.RecordBatch
    arrays: list[pa.Array]
    strays: dict[int, dict[int, str]]
    tallies: dict[int, Tally]


class Columns:
    def __init__(self, source: Source, options: Options) -> None:
        self.described = _described(source)
        strings = [at for at, stored_type in enumerate(source.schema.types) if stored.is_string(stored_type)]
        names = [column.name for column in self.described]
        levels = set(self.of_kind(Kind.TEXT))
        categorical = {name for pattern in options.categorical for name in matching(pattern, names)}
        # Text that may turn out to be numbers or dates.
        self.tallies = dict.fromkeys((at for at in strings if at in levels and names[at] not in categorical), Tally())
        self.unsettled = set(self.tallies)
        self.verdicts = dict.fromkeys(levels, Verdict(Kind.TEXT))
        if options.decimal not in (None, ".", ","):
            raise RegcheckError("--decimal must be a point or a comma.")
        self._is_padded = source.is_padded
        self._notation = Notation(options.decimal, source.delimiter)

    def of_kind(self, *kinds: Kind) -> list[int]:
        return [at for at, column in enumerate(self.described) if column.kind in kinds]

    def adopt(self, tallies: Mapping[int, Tally]) -> list[int]:
        """Judges the text again with these tallies, and tells which verdicts have changed."""
        self.tallies |= tallies
        notation, before = self._notation.having_seen(self.tallies.values()), self._notation
        self._notation = notation
        changed = []
        judged: dict[Hashable, Verdict] = {}  # the columns of a wide table are much alike
        for at in tallies if notation == before else self.tallies:
            tally, name = self.tallies[at], self.described[at].name
            verdict = judged.get(key := tally.outline()) or judged.setdefault(key, judge(tally, notation))
            example = tally.obstacle() if verdict.kind is Kind.TEXT else ""
            self.described[at] = Column(
                name,
                verdict.kind,
                example=example,
                unit=verdict.suffixes.unit,
                flags=verdict.flags,
                doubt=verdict.doubt,
            )
            if verdict != self.verdicts[at]:
                self.verdicts[at] = verdict
                changed.append(at)
        return changed

    def impose(self, columns: Sequence[Column]) -> None:
        """Takes the kinds that were decided for the whole table of which this is a part."""
        imposed = {column.name: column for column in columns}
        self.described = [imposed.get(column.name, column) for column in self.described]
        for at, column in enumerate(self.described):
            if column.kind is Kind.TEXT or at in self.verdicts:
                self.verdicts[at] = self.verdicts.get(at, Verdict(Kind.TEXT))._replace(kind=column.kind)
        self.unsettled.clear()

    def convert(self, positions: Sequence[int], raw: pa.RecordBatch) -> Converted:
        """Safe on any thread."""
        done = Converted(raw, raw.columns, {}, {})
        for place, (at, stored_type) in enumerate(zip(positions, raw.schema.types, strict=True)):
            column = self.described[at]
            if column.kind is Kind.NUMBER and stored_type.id in stored.PLAIN_NUMBERS:
                continue
            if at not in self.verdicts:
                done.arrays[place] = stored.convert(column, done.arrays[place])
                continue
            from regcheck.readers.kinds.cells import TextCells  # a table of plain numbers never needs Arrow's kernels

            cells = TextCells(stored.unwrapped(done.arrays[place]))
            done.arrays[place], strays = cells.read(self.verdicts[at], self._is_padded)
            if strays:
                done.strays[at] = strays
            if at in self.unsettled:
                done.tallies[at] = cells.tally()
        return done


def tally_text(positions: Sequence[int], raw: pa.RecordBatch) -> dict[int, Tally]:
    """Of the columns that are not parsed yet."""
    tallies = {}
    for place, (at, stored_type) in enumerate(zip(positions, raw.schema.types, strict=True)):
        if stored_type.id not in stored.PLAIN_NUMBERS:
            from regcheck.readers.kinds.cells import TextCells

            tallies[at] = TextCells(raw.column(place)).tally()
    return tallies


def _described(source: Source) -> list[Column]:
    check_columns(len(source.schema))
    index = set(source.index_names())
    columns: list[Column] = []
    for at, field in enumerate(source.schema):
        name = normalize("NFC", field.name).strip()
        is_leading = not columns or (columns[-1].kind is Kind.INDEX and columns[0].name == _unnamed(0))
        if field.name in index or _INDEX_NAME.fullmatch(name) or (not name and is_leading):
            columns.append(Column(name or _unnamed(at), Kind.INDEX))
        elif not name:
            columns.append(stored.left_out(_unnamed(at), "a column without a name"))
        else:
            columns.append(stored.describe_field(name, field))
    for at, labels in source.value_labels().items():
        columns[at] = replace(columns[at], labels=labels)
    for name, count in Counter(column.name for column in columns).items():
        if count > 1:
            raise RegcheckError(f"{count} columns are named {name}. Give each its own name.")
    return columns


def _unnamed(position: int) -> str:
    return f"(column {position + 1})"
