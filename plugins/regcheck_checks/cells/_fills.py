"""Tells a value that was filled in from one that is common by nature."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from regcheck import Bulk, Floats, Regression, record
from regcheck_checks.cells._digits import SINGLE, computed, may_be_a_mean
from regcheck_checks.cells._likeness import A_KIND, ALIKE, Likeness
from regcheck_checks.cells._piles import MANY_ROWS, MANY_VALUES, Piles, others_than, watched
from regcheck_checks.cells._stand_ins import StandIn

# Which piles are spikes.
SPIKE = 0.5  # of a pile's rows are in excess of its neighbours'
MOST_SHARE = 0.65  # of a column; past it the value is the rule, as with refunds of zero
FEWEST_VALUES = 8  # on a shorter scale, one answer may well outnumber all others
LONE = 3  # times the excess of any other pile; people who round make many piles
LEADS, STARK = 2, 5  # times the rows of any other value but the lowest
UNSURE_SHARE = 0.03  # of a column; smaller spikes are common in real tables, and harm little, so they need proof
MOST_TRIES = 32  # spikes that prove natural, the likeliest fills first, before a table counts as sparse by nature
# What a spike's own value says.
EXACT, ROUNDED = 1e-4, 0.01  # standard deviations from the mean
STANDARD = 0.01  # from 1, the spread of standard scores
MIDDLE = 0.2  # standard deviations from the mean, or the difference between the shares below and above
SAMPLING = 2.5  # standard errors, by which a sample's median may miss the column's
LONG, CONTINUOUS = 5, 100  # digits past which rows do not agree by chance; the different values of such a column
UNTIED = 0.9  # different values for each cell; such a column is no property of places or firms
CONVENTIONS = (12, 24, 37.5, 40, 52)  # the norm in years of school, hours and weeks, and so often their median
CLEAR_OF_ZERO, STRAYS = 1, 0.05  # standard deviations, for all but this share of the other cells
RARE_ZEROS = 0.05  # of a column; fewer, just below the other values, are often its natural floor
MOST_ZEROS = 0.4  # the share past which "none" is likelier than "not known", unless other columns could have told
# What the other columns say. `Likeness.keeping` is 0 for a fill, and 1 for a true value.
HALFWAY = 0.5
REFUTED, DECIDED, SURE = 3, 4, 6  # standard errors: from 0, and from 1


@record
class Spike:
    """One value of a column, in far more of the sample's rows than the values beside it."""

    bulk: Bulk
    piles: Piles
    at: int
    is_lone: bool  # no other value inside the range has a like excess

    @property
    def column(self) -> int:
        return int(self.piles.columns[self.at])

    @property
    def value(self) -> float:
        return float(self.piles.values[self.at])

    @property
    def count(self) -> int:
        return int(self.piles.counts[self.at])

    @property
    def share(self) -> float:
        return float(self.count / self.bulk.sampled[self.column])

    @cached_property
    def rest(self) -> Floats:
        return others_than(self.bulk, self.column, self.value)

    @cached_property
    def lead(self) -> float:
        """Its rows, over those of the next commonest value but the lowest."""
        own = self.piles.span(self.column)
        return float(self.count / np.delete(self.piles.counts[own], [0, self.at - own.start]).max())

    @property
    def rival(self) -> float:
        """The largest excess of another value."""
        own = self.piles.span(self.column)
        return float(np.delete(self.piles.excess[own], self.at - own.start).max())

    @cached_property
    def imbalance(self) -> int:
        """Between the cells below it and those above."""
        return abs(2 * int(np.searchsorted(self.rest, self.value)) - len(self.rest))

    @property
    def is_in_middle(self) -> bool:
        rest = self.rest
        return bool(self.imbalance < MIDDLE * len(rest) or abs(self.value - rest.mean()) < MIDDLE * rest.std())

    @property
    def is_the_median(self) -> bool:
        """Of the rest, with as many true cells at the value as beside it. A natural mode is only near the median."""
        true_cells = self.count - self.piles.excess[self.at]
        error = np.sqrt(len(self.rest) * (1 - 1 / self.bulk.weight(self.column)))
        return bool(self.imbalance <= true_cells + 1 + SAMPLING * error)

    @property
    def is_long(self) -> bool:
        has_digits = abs(float(f"{self.value:.{LONG}g}") - self.value) > SINGLE * abs(self.value)
        return bool(has_digits and self.bulk.distinct[self.column] >= CONTINUOUS)

    @property
    def is_far_zero(self) -> bool:
        rest = self.rest
        is_clear = rest[0] > 0 and rest[int(STRAYS * len(rest))] > CLEAR_OF_ZERO * rest.std()
        return bool(self.value == 0 and is_clear and LONE * self.piles.excess[self.at] >= self.rival)


def fills(fit: Regression) -> Iterator[StandIn]:
    piles, likeness, tries = Piles.of(fit.present), Likeness(fit.present), 0
    known = computed(fit, piles)
    yield from (_fill(piles, at, "has digits that the other values lack", True) for at in known)
    for spike in _spikes(fit, piles):
        if spike.at in known:
            continue
        reason, is_sure = _judged(fit, likeness, spike) or ("", False)
        if is_sure or (reason and spike.share >= UNSURE_SHARE):
            yield _fill(piles, spike.at, reason, is_sure)
        elif (tries := tries + 1) == MOST_TRIES:
            return


def _spikes(fit: Regression, piles: Piles) -> Iterator[Spike]:
    """Each column's largest spike inside its range, and the spikes at zero; the likeliest fills first."""
    bulk, at = fit.present, np.flatnonzero(piles.excess * watched(fit)[piles.columns])
    at = at[np.lexsort((-piles.excess[at], piles.columns[at]))]
    columns, values = piles.columns[at], piles.values[at]
    zeros, inner = at[values == 0], at[(values != 0) & (values > bulk.low[columns]) & (values < bulk.high[columns])]
    is_first = np.diff(piles.columns[inner], prepend=-1) > 0
    rivals = np.where(np.roll(is_first, -1), 0, np.roll(piles.excess[inner], -1))
    at = np.append(inner[is_first], zeros)
    lone = np.isin(at, inner[piles.excess[inner] >= np.maximum(LONE * rivals, MANY_ROWS)])
    columns, counts = piles.columns[at], piles.counts[at]
    is_spike = (piles.excess[at] >= SPIKE * counts) & (counts <= MOST_SHARE * bulk.sampled[columns])
    clearance = piles.values[piles.beside(at, 1)] / bulk.scale[columns]
    promise = np.where(lone, np.inf, np.where(piles.values[at] == 0, clearance, 0))
    chosen = np.flatnonzero(is_spike & (bulk.distinct[columns] >= FEWEST_VALUES)).tolist()
    chosen.sort(key=lambda place: (-promise[place], fit.design.labels[columns[place]]))
    return (Spike(bulk, piles, int(at[place]), bool(lone[place])) for place in chosen)


def _judged(fit: Regression, likeness: Likeness, spike: Spike) -> tuple[str, bool] | None:
    """Why the spike is a fill, and whether that is sure. The value speaks first, and then the other columns."""
    column, value, distinct = spike.column, spike.value, fit.present.distinct[spike.column]
    if _is_the_mean(fit, spike):
        return "is exactly the mean of the other values", True
    if not (spike.is_lone or value == 0 or spike.is_in_middle):
        return None
    if value in CONVENTIONS and (spike.rival or spike.lead < STARK):
        return None  # those who keep to a norm are of every kind, so the other columns prove nothing
    difference = likeness.difference(column, likeness.cells(column) == value)
    is_computed = spike.is_lone and spike.is_long and spike.lead >= STARK and may_be_a_mean(value, spike.rest)
    if is_computed and (distinct > UNTIED * len(spike.rest) or difference < A_KIND):
        return "is the only spike of a continuous column", False
    if difference > ALIKE:
        return None
    kept, error = likeness.keeping(column, value)
    is_likely = spike.is_lone or (value == 0 and (spike.share >= RARE_ZEROS or spike.is_far_zero))
    if abs(kept) < HALFWAY and kept + (DECIDED if is_likely else SURE) * error < 1:
        return "does not go with the rest of those rows", kept + SURE * error < 1
    if kept > max(HALFWAY + error, REFUTED * error) or distinct < MANY_VALUES:
        return None
    if spike.is_far_zero and (error < np.inf or spike.share < MOST_ZEROS):
        return "is far from the other values, in rows like all others", False
    if spike.is_lone and spike.is_in_middle and spike.lead > 1 and not _is_round(value):
        return "is the only spike of a smooth column, and in its middle", False
    if value in (0, *CONVENTIONS) or spike.lead < LEADS:
        return None
    if abs(value - spike.rest.mean()) < ROUNDED * spike.rest.std():
        return "is the mean of the other values, rounded", False
    return ("is exactly the median of the other values", False) if spike.is_the_median else None


def _is_the_mean(fit: Regression, spike: Spike) -> bool:
    """Not the middle point of a symmetric design, nor the zero of differences. That of standard scores is a fill."""
    column, value, rest = spike.column, spike.value, spike.rest
    tolerance = EXACT * fit.present.scale[column]
    is_mean = min(abs(value - rest.mean()), abs(value - fit.summary.centre[column])) < tolerance
    return bool(
        is_mean and abs(rest[0] + rest[-1] - 2 * value) > tolerance and (value or abs(rest.std() - 1) < STANDARD)
    )


def _is_round(value: float) -> bool:
    """As 40, 37.5, 0.8 and 350 are, which people choose."""
    digits = f"{abs(value):.6e}".partition("e")[0].replace(".", "").rstrip("0")
    return digits[1:] in ("", "5") or value % 5 == 0 or value % 1 == 0.5 or value in CONVENTIONS


def _fill(piles: Piles, at: int, reason: str, is_sure: bool) -> StandIn:
    value = float(piles.values[at]) + 0.0
    return StandIn(int(piles.columns[at]), value, value, reason, "middle" if value else "zero", bool(is_sure))
