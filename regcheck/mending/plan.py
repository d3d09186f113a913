"""The mends of one round, and what they do to one batch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.core.classes import record
from regcheck.core.finding import Finding
from regcheck.core.mends import Mend, Where
from regcheck.design.layout import Design
from regcheck.mending.findings import place_of
from regcheck.mending.view import View, columns_of
from regcheck.readers.table import Batch

DIGITS = 14  # of a converted number. With more, 1.15 × 100 would be 114.99999999999999


@record
class Step:
    finding: Finding
    mend: Mend

    @property
    def key(self) -> tuple[object, ...]:
        return self.finding.fingerprint, self.mend.action, self.mend.columns

    @property
    def where(self) -> Where:
        return place_of(self.finding, self.mend) or Where.rows([])


@record
class Edit:
    """New contents for some cells of a column. With neither numbers, texts nor a source, they become missing."""

    column: str
    at: Integers  # positions in the batch, in order
    numbers: Floats | None = None
    texts: Sequence[str] | None = None
    source: str | None = None  # the column whose cells these become; `numbers` holds them too, if they are numbers


@record
class Done:
    """What a plan did to some rows."""

    counts: Integers  # for each step: cells, or rows
    rejected: list[Integers]  # in pieces of two rows: row numbers, and steps

    def reject(self, rows: Integers, step: int) -> None:
        self.counts[step] = len(rows)
        self.rejected.append(np.array([rows, np.full(len(rows), step)]))

    def __add__(self, later: Done) -> Done:
        return Done(self.counts + later.counts, self.rejected + later.rejected)


@record
class Edits:
    by_column: dict[str, list[Edit]]
    kept: Mask  # of the rows
    done: Done


class Plan:
    def __init__(self, steps: Sequence[Step], design: Design, rows: int, totals: Sequence[int]) -> None:
        """A cell is changed once, by a safe mend before any other. A row is rejected only if no cell of it changes."""
        self.steps = sorted(
            steps, key=lambda step: (not step.mend.safe, (step.mend.action == "reject") != step.mend.safe)
        )
        self.dropped = {name for step in steps if step.mend.action == "drop" for name in step.mend.columns}
        self.design, self.rows, self._totals = design, rows, totals
        self._wheres = {at: step.where for at, step in enumerate(self.steps) if step.mend.action != "drop"}
        needs = ((*self.steps[at].mend.columns, *columns_of(where, design)) for at, where in self._wheres.items())
        self.names = list(dict.fromkeys(name for names in needs for name in names))  # the columns that `edits` reads

    @property
    def needs_rows(self) -> bool:
        return bool(self._wheres)

    def columns(self, *actions: str) -> set[str]:
        return {name for step in self.steps if step.mend.action in actions for name in step.mend.columns}

    def nothing_done(self) -> Done:
        return Done(np.zeros(len(self.steps), np.int64), [])

    def of_totals(self) -> Done:
        """For a caller whose batches lack the totals rows, as the readers' own do."""
        done, left = self.nothing_done(), np.array(self._totals, np.int64)
        for place, where in self._wheres.items():
            if self.steps[place].mend.action == "reject" and where.test == "rows":
                chosen = np.isin(left, where.arguments[0])
                done.reject(left[chosen], place)
                left = left[~chosen]
        return done

    def edits(self, batch: Batch) -> Edits:
        view, done = View(self.design, batch, self._totals), self.nothing_done()
        kept = np.ones(len(view.rows), bool)
        changed: dict[str, Mask] = defaultdict(lambda: np.zeros(len(kept), bool))
        by_column = defaultdict(list)
        for place, where in self._wheres.items():
            mend = self.steps[place].mend
            if mend.columns and self.dropped.issuperset(mend.columns):
                continue
            with np.errstate(all="ignore"):
                chosen = view(where) & kept
                for name in mend.columns or list(changed):
                    chosen &= ~changed[name]
                edits = list(_edits(mend, view, chosen))
            if mend.action == "reject":
                kept &= ~chosen
                done.reject(view.rows[chosen], place)
            for edit in edits:
                done.counts[place] = len(edit.at)
                changed[edit.column][edit.at] = True
                if len(edit.at) and edit.column not in self.dropped:
                    by_column[edit.column].append(edit)
        return Edits(dict(by_column), kept, done)


def steps_for(findings: Sequence[Finding], unsafe: bool, spent: Collection[object]) -> list[Step]:
    """Rows may stand apart only because of a leak or a broken batch, so they are rejected once the rest is mended."""
    steps = [Step(finding, mend) for finding in findings for mend in finding.mends if mend.safe or unsafe]
    steps = [step for step in steps if step.key not in spent]
    sooner = [step for step in steps if step.mend.safe or step.mend.action != "reject"]
    return steps if all(step.mend.safe for step in sooner) else sooner


def _edits(mend: Mend, view: View, chosen: Mask) -> Iterator[Edit]:
    match mend.action, mend.columns:
        case "blank", (column,):
            yield Edit(column, np.flatnonzero(chosen & ~view.missing(column)))
        case "convert", (column,):
            old = view.numbers(column)
            at = np.flatnonzero(chosen & np.isfinite(old))
            yield Edit(column, at, _converted(old[at], mend.scale, mend.shift))
        case "rename", (column,):
            names = {old: new for old, new in (mend.names or {}).items() if old != new}
            places = view.places(column, list(names))
            at = np.flatnonzero(chosen & (places >= 0))
            new = np.array(list(names.values()), object)[places[at]]
            yield (
                Edit(column, at, new.astype(float)) if view.holds_numbers(column) else Edit(column, at, None, list(new))
            )
        case "swap", columns:
            at = np.flatnonzero(chosen)
            for column, other in columns, columns[::-1]:
                yield Edit(column, at, view.numbers(other)[at] if view.holds_numbers(other) else None, source=other)


def _converted(old: Floats, scale: float, shift: float) -> Floats:
    """Rounded at the size of the terms, so that 32 °F is 0 °C and not 3.6e-15."""
    new = old * scale + shift
    decimals = DIGITS - 1 - np.floor(np.log10(np.maximum(abs(old * scale), abs(shift))))
    exact = (decimals >= 0) & (decimals <= 22)  # as far as a float holds the powers of ten
    power = 10.0 ** np.where(exact, decimals, 0)
    return np.where(exact, np.rint(new * power) / power, new) + 0.0
