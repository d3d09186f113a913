"""Values that many rows share, found in the sorted sample for all columns at once."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from regcheck import Block, Bulk, Design, Fit, Floats, Integers, Mask, Regression, Top, binomial_tail

FEWEST_ROWS = 5  # in a pile; fewer agree by chance
LEAST_SHARE = 0.01  # of a column; a smaller pile inside its range moves a slope by less than that
MANY_ROWS, MANY_VALUES = 20, 20  # in a pile that only its place speaks against, and in a column that is smooth
NEIGHBOURS = 2  # on each side; two, because some columns favour even numbers
BEYOND_CHANCE = 3.5  # standard errors between two counts, on the scale of square roots (Anscombe, 1948)
SHARED_CHANCE, SHARED_PART = 1e-3, 0.5  # a test table's pile is new if the training table's share is plainly smaller


class Piles:
    """Each different value of the columns that have a pile, ascending within its column."""

    def __init__(self, bulk: Bulk) -> None:
        step = max(FEWEST_ROWS // 2, int(LEAST_SHARE * bulk.sampled.min(initial=len(bulk.sample)) / 2))
        glance = bulk.ordered[:, ::step]  # a pile spans two steps
        piled = np.flatnonzero(bulk.numeric & (bulk.distinct > 2) & (glance[:, 1:] == glance[:, :-1]).any(axis=1))
        ordered = bulk.ordered[piled]
        starts = np.ones(ordered.shape, bool)
        starts[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
        at = np.flatnonzero(starts)
        values = ordered.ravel()[at]
        present = ~np.isnan(values)
        self.values: Floats = values[present]
        self.counts: Integers = np.diff(at, append=ordered.size)[present]
        self.columns: Integers = piled[at[present] // ordered.shape[1]]
        self.large: Mask = self.counts >= np.maximum(FEWEST_ROWS, LEAST_SHARE * bulk.sampled)[self.columns]

    @staticmethod
    def of(bulk: Bulk) -> "Piles":
        """Several rules ask, and one counts."""
        if bulk not in _counted:
            _counted[bulk] = Piles(bulk)
        return _counted[bulk]

    def beside(self, at: Integers, step: int) -> Integers:
        """The places of the values `step` further up their columns, or `at` itself past the column's end."""
        other = (at + step).clip(0, len(self.values) - 1)
        return np.where(self.columns[other] == self.columns[at], other, at)

    @cached_property
    def excess(self) -> Floats:
        """For a large pile, the rows that it has more than any of its neighbours, if that is beyond chance."""
        at, excess = np.flatnonzero(self.large), np.zeros(len(self.values))
        others = (self.beside(at, step) for step in range(-NEIGHBOURS, NEIGHBOURS + 1))
        near = np.max([np.where(other == at, 0, self.counts[other]) for other in others], axis=0)
        excess[at] = (self.counts[at] - near) * exceeds(self.counts[at], near)
        return excess

    def span(self, column: int) -> slice:
        return slice(*np.searchsorted(self.columns, [column, column + 1]).tolist())


_counted: WeakKeyDictionary[Bulk, Piles] = WeakKeyDictionary()


def watched(fit: Regression) -> Mask:
    """The number columns, one for each of the table's. Products and powers have piles by construction."""
    chosen, seen = plain_numbers(fit), set[tuple[str, ...]]()
    if fit.options.formula:
        chosen[fit.design.target_at :] = fit.present.numeric[fit.design.target_at :]
        for term in sorted(fit.design.terms, key=lambda term: not term.is_stored):
            if not term.pieces and len(term.sources) == 1 and term.sources not in seen:
                chosen[term.columns] = fit.present.numeric[term.columns]
                seen.add(term.sources)
    return chosen


def plain_numbers(fit: Regression) -> Mask:
    """The number columns that no formula has changed."""
    return fit.present.numeric & fit.design.is_stored[: len(fit.present.numeric)]


def can_mend(design: Design, column: int) -> bool:
    """Whether a column of the design is a whole column of the table: no term of a formula, and no part of a list."""
    return bool(design.is_stored[column]) and design.labels[column] == design.sources[column]


def others_than(bulk: Bulk, column: int, value: float) -> Floats:
    cells = bulk.values(column)
    return np.asarray(cells[cells != value])


def first_rows(block: Block, faults: Integers | Mask) -> Top:
    """The rows with the most cells at fault, and of those the first, in whatever order the blocks come."""
    return Top.of(block, scored(block, faults), 0)


def scored(block: Block, faults: Integers | Mask) -> Floats:
    return np.asarray(np.where(faults, faults + 1 / (1 + block.numbers), 0))


def exceeds(count: Integers, other: Integers) -> Mask:
    return np.asarray(2 * (np.sqrt(count) - np.sqrt(other)) > BEYOND_CHANCE)


def is_in_training(fit: Fit, column: int, value: float) -> bool:
    """Whether the training table piles up on this value too, so that the model has learnt it."""
    label = fit.design.labels[column]
    if not fit.split or label not in (labels := fit.split.training.design.labels):
        return False
    own, earlier = fit.present.values(column), fit.split.training.stored.present.values(labels.index(label))
    count, share = int(np.count_nonzero(own == value)), float(np.mean(earlier == value))
    return share > SHARED_PART * count / len(own) or binomial_tail(count, len(own), share) > SHARED_CHANCE
