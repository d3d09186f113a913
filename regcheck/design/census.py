"""What the first pass counts besides the fit: missing and bad cells, and the rows in each level."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.core.finding import LISTED_ROWS
from regcheck.core.states import merge
from regcheck.design.cells import Cells
from regcheck.readers.table import Batch


@record
class Marked:
    """A count of rows, with the first few and what they hold."""

    count: int
    rows: list[int]
    values: list[str]

    @classmethod
    def of(cls, rows: Integers, values: Sequence[str] = ()) -> Marked:
        return cls(len(rows), rows[:LISTED_ROWS].tolist(), list(values[:LISTED_ROWS]))

    def __add__(self, other: Marked) -> Marked:
        rows, values = self.rows + other.rows, self.values + other.values
        return Marked(self.count + other.count, rows[:LISTED_ROWS], values[:LISTED_ROWS])


@record
class LevelCounts:
    """The used rows in each level of a category."""

    counts: Integers
    last_row: Integers

    def __add__(self, other: LevelCounts) -> LevelCounts:
        return LevelCounts(self.counts + other.counts, np.maximum(self.last_row, other.last_row))


@record
class Presence:
    """The target where a feature is missing, and where it is not."""

    missing: dict[str, Summary]
    present: dict[str, Summary | None]  # has every name in `missing`
    everywhere: Summary

    def __add__(self, other: Presence) -> Presence:
        present = {
            name: merge(self.present.get(name, self.everywhere), other.present.get(name, other.everywhere))
            for name in self.present | other.present
        }
        return Presence(merge(self.missing, other.missing), present, self.everywhere + other.everywhere)


@record
class Census:
    rows: int
    incomplete: int  # rows with a missing cell
    zero_weights: int
    missing: dict[str, Marked]  # by column
    bad: dict[
        tuple[str, str], Marked
    ]  # by source and cause: word, infinite, negative-weight, outside-family, undefined
    tallies: dict[str, LevelCounts]
    presence: Presence | None

    @classmethod
    def of(cls, batch: Batch, cells: Cells) -> Census:
        design, missing, bad = cells.design, {}, {}
        incomplete = np.zeros(len(cells.rows), bool)
        for name, faulty in cells.faulty.items():
            absent = faulty.copy()
            if words := batch.strays.get(name):
                at = sorted(words)
                bad[name, "word"] = Marked.of(cells.rows[at], [words[position] for position in at])
                absent[at] = False
            if name not in design.codings and (infinite := np.isinf(cells.numbers(name)).any(axis=0)).any():
                bad[name, "infinite"] = Marked.of(cells.rows[infinite])
                absent &= ~infinite
            if absent.any():
                missing[name] = Marked.of(cells.rows[absent])
                incomplete |= absent
        for (name, cause), invalid in cells.invalid.items():
            shown = design.table_columns([name]) if cause == "undefined" else [name]
            values = np.vstack([cells.numbers(source)[:, invalid][:, :LISTED_ROWS] for source in shown])
            bad[name, cause] = Marked.of(cells.rows[invalid], [", ".join(f"{x:.15g}" for x in row) for row in values.T])
        zero_weights = 0
        if design.roles.weights and cells.weights is not None:
            zero_weights = int(np.count_nonzero(cells.weights == 0))
            if (negative := (cells.weights < 0) & np.isfinite(cells.weights)).any():
                bad[design.roles.weights.name, "negative-weight"] = Marked.of(cells.rows[negative])
        tallies = {name: _tally(cells, name, len(coding.levels)) for name, coding in design.codings.items()}
        presence = _presence(cells, cells.numbers(design.target)[0]) if design.target else None
        return cls(len(cells.rows), int(incomplete.sum()), zero_weights, missing, bad, tallies, presence)

    def __add__(self, other: Census) -> Census:
        return Census(*(merge(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)))

    def unusable(self, name: str) -> int:
        """The cells of a column that are missing or bad."""
        marks = self.missing.get(name), self.bad.get((name, "word")), self.bad.get((name, "infinite"))
        return sum(marked.count for marked in marks if marked)


def _tally(cells: Cells, name: str, size: int) -> LevelCounts:
    codes = cells.codes[name][cells.usable]
    last_row = np.zeros(size, np.int64)
    last_row[codes] = cells.used.numbers
    return LevelCounts(np.bincount(codes, minlength=size), last_row)


def _presence(cells: Cells, target: Floats) -> Presence | None:
    def summarise(values: Floats) -> Summary | None:
        return Summary.of(values[None]) if len(values) else None

    known = np.isfinite(target)
    if not (everywhere := summarise(target if known.all() else target[known])):
        return None
    missing = {name: found for name, faulty in cells.faulty.items() if (found := summarise(target[known & faulty]))}
    return Presence(missing, {name: summarise(target[known & ~cells.faulty[name]]) for name in missing}, everywhere)
