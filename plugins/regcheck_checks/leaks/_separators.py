"""The columns, levels and combinations that leave only one outcome in some rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from regcheck import Block, Design, Fit, Floats, Integers, Mask, Rows, Top, record
from regcheck_checks.leaks._leak import FEW, number_columns
from regcheck_checks.leaks._planes import ROUNDING, overlap, plainest, separable, spanning

GLANCE = 256  # rows, in which the outcomes overlap in nearly every column
ROWS_PER_COLUMN = 20  # in which they nearly always overlap in every direction
WIDEST = 300  # columns that are searched for a combination; the cost grows with their square
MOST_PASSES = 12  # each brings the rows that most contradict the sample's direction


@record
class Outcome:
    """Which rows count as 1: those above the lower of two values, or above a count of zero."""

    at: int
    low: float
    is_count: bool

    def of(self, block: Block) -> Mask:
        return np.asarray(block.values[self.at] > self.low)


@record
class Cut:
    """The rows beyond a value of one column, or on either side of it."""

    column: int
    below: float
    above: float

    def __call__(self, block: Block) -> Mask:
        return np.asarray((block.values[self.column] < self.below) | (block.values[self.column] > self.above))


@record
class Levels:
    name: str
    place: int  # in a block's levels
    codes: Integers

    def __call__(self, block: Block) -> Mask:
        assert block.levels is not None
        return np.isin(block.levels[self.place], self.codes)


@record
class Plane:
    """The rows off a plane, but for those that other separators claim."""

    direction: Floats  # of the standardised features, and then the constant
    centre: Floats
    scale: Floats
    others: Sequence[Cut | Levels]

    def coordinates(self, block: Block) -> Floats:
        standard = (block.values[: len(self.centre)] - self.centre[:, None]) / self.scale[:, None]
        return np.vstack([standard, np.ones(len(block))])

    def margins(self, block: Block) -> Floats:
        margins = self.direction @ np.where(self.direction[:, None] != 0, self.coordinates(block), 0)
        return np.where(claimed(self.others, block) | (abs(margins) < ROUNDING * abs(self.direction).sum()), 0, margins)

    def __call__(self, block: Block) -> Mask:
        return np.asarray(abs(self.margins(block)) > 0)


Separator = Cut | Levels | Plane


@record
class Ranges:
    """Of some columns, for each outcome."""

    low: Floats  # outcomes × columns
    high: Floats

    @classmethod
    def of(cls, cells: Floats, is_one: Mask) -> Ranges:
        parts = cells[:, ~is_one], cells[:, is_one]
        low = np.array([part.min(axis=1, initial=np.inf) for part in parts])
        return cls(low, np.array([part.max(axis=1, initial=-np.inf) for part in parts]))

    def __add__(self, other: Ranges) -> Ranges:
        return Ranges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def part(self, outcome: Outcome) -> Mask:
        """The columns in which the outcomes at most touch. Positive counts must also share one value."""
        apart = (self.high[0] <= self.low[1]) | (self.high[1] <= self.low[0])
        return np.asarray(apart & (self.low[1] >= self.high[1]) if outcome.is_count else apart)


def claimed(separators: Sequence[Cut | Levels], block: Block) -> Mask:
    return np.asarray(np.logical_or.reduce([np.zeros(len(block), bool), *(one(block) for one in separators)]))


def doubtful_columns(fit: Fit, outcome: Outcome) -> Integers:
    """Those in which the sample does not show the outcomes to overlap."""
    columns, is_one = number_columns(fit), outcome.of(fit.sample)
    for size in GLANCE, len(is_one):
        columns = columns[Ranges.of(fit.sample.values[columns, :size], is_one[:size]).part(outcome)]
    return columns


def tally(design: Design, outcome: Outcome, columns: Integers, block: Block) -> tuple[Ranges, dict[str, Integers]]:
    """With the rows of each outcome in each level."""
    is_one = outcome.of(block)
    counts: dict[str, Integers] = {
        name: np.bincount(2 * design.levels(block, name) + is_one, minlength=2 * len(coding.levels)).reshape(-1, 2).T
        for name, coding in design.codings.items()
    }
    return Ranges.of(block.values[columns], is_one), counts


def singles(
    design: Design, outcome: Outcome, columns: Integers, ranges: Ranges, counts: dict[str, Integers]
) -> Iterator[Cut | Levels]:
    for at in np.flatnonzero(ranges.part(outcome)):
        (low, high), upper = (ranges.low[:, at], ranges.high[:, at]), int(ranges.high[0, at] <= ranges.low[1, at])
        below, above = low[upper], high[1 - upper]
        if outcome.is_count:
            below, above = (below, np.inf) if upper else (-np.inf, above)
        yield Cut(int(columns[at]), below, above)
    for name, (zeros, ones) in counts.items():
        is_pure = (ones == 0) if outcome.is_count else (ones == 0) | (zeros == 0)
        if len(codes := np.flatnonzero(is_pure & (zeros + ones > 0))):
            yield Levels(name, list(design.categories).index(name), codes)


def combination(fit: Fit, outcome: Outcome, known: Sequence[Cut | Levels], columns: Integers) -> Plane | None:
    """Among the rows that are left. The sample proposes a plane, and each pass adds the rows that it gets wrong."""
    design, summary, features = fit.design, fit.summary, fit.design.features
    if features > WIDEST:
        return None
    scale = summary.spread[:features]
    plane = Plane(np.zeros(features + 1), summary.centre[:features], np.where(scale > 0, scale, 1), known)
    # A rare level may hold one outcome in the sample alone, and the counts have settled that already.
    seeming = list(singles(design, outcome, columns, *tally(design, outcome, columns, fit.sample)))
    block = fit.sample[~claimed([*known, *seeming], fit.sample)]
    if len(block) > (few := max(GLANCE, ROWS_PER_COLUMN * features)):
        head = block[np.arange(few)]
        spans = len(spanning(plane.coordinates(head))[0]) > len(fit.linear.centred.singular)
        if spans and overlap(*_sides(plane, outcome, head)):
            return None
    for _ in range(MOST_PASSES):
        sides, level = _sides(plane, outcome, block)
        if not sides.size or overlap(sides, level) or not (off := separable(sides, level)).any():
            return None
        direction = plainest(sides, level, off, [term.columns for term in design.terms], FEW)
        if direction is None or not direction[:-1].any():
            return None
        plane = Plane(direction, plane.centre, plane.scale, known)
        if not (wrong := fit.scan(partial(_contradicting, plane, outcome))):
            return plane
        block = Block.joined([block, wrong.block])
    return None


def names(fit: Fit, outcome: Outcome, one: Separator) -> list[str]:
    """A plane also needs the columns of those separators whose rows it would get wrong."""
    if not isinstance(one, Plane):
        return [one.name] if isinstance(one, Levels) else fit.design.sources_of([one.column])
    alone = Plane(one.direction, one.centre, one.scale, ())
    wrong = fit.sample[_errors(alone, outcome, fit.sample) > 0]
    helping = [name for other in one.others if other(wrong).any() for name in names(fit, outcome, other)]
    return list(dict.fromkeys([*fit.design.sources_of(np.flatnonzero(one.direction[:-1])), *helping]))


def _sides(plane: Plane, outcome: Outcome, block: Block) -> tuple[Floats, Floats]:
    rows, is_one = plane.coordinates(block), outcome.of(block)
    return (-rows[:, ~is_one], rows[:, is_one]) if outcome.is_count else (np.where(is_one, rows, -rows), rows[:, :0])


def _contradicting(plane: Plane, outcome: Outcome, rows: Rows) -> Top:
    return rows.top(_errors(plane, outcome, rows.block), 0)


def _errors(plane: Plane, outcome: Outcome, block: Block) -> Floats:
    margins = plane.margins(block)
    return np.where(outcome.of(block), abs(margins) if outcome.is_count else -margins, margins)
