"""How far the training rows reach, and the chance that an honest split takes test rows beyond that.

A row has several scores: how far each number column lies above and below its median, and its leverage. Under an
honest split the j highest of a score are all test rows with the chance (test share)^j, whatever the distribution.
A gap beneath them lowers that chance as it would under a power law fitted to the training tail.
"""

from functools import cached_property, partial

import numpy as np

from regcheck import Floats, Integers, Regression, Rows, Split, Top, binomial_tail, record

CHANCE = 1e-3
EDGE, CROWDED = 0.02, 0.1  # the outermost share of the training rows; too large a share of test rows out there
RATIOS = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 15, 30, 100, 1e3, 1e6])  # to the furthest training row
FEWEST_SPARE_ROWS = 10  # with fewer, leverage says nothing
LIGHT_TAIL, BEYOND_LIGHT_TAILS = 0.8, 5  # a heaviness, and a ratio that such a tail all but never gives
TAIL_ROWS, LIGHTEST_TAIL = 30, 10  # that show a tail; the largest power that it is credited with
SAME = 1 + 1e-9  # equal rows keep equal leverages, whether left out or not
ROUGHLY = 1.05  # allows for the rounding of a rough leverage
LEAST_REST = 0.01  # of a leverage, to 1; a row that alone decides a coefficient is far, and not infinitely so


@record
class Scores:
    columns: Integers  # the number columns
    spread: Integers  # those of them that are no flags, and so count toward the leverage
    covariance: Floats  # of those, given the other features

    def of(self, rows: Rows, left_out: bool = False) -> Floats:
        """One score in each row of the result; the last is the leverage, as a distance."""
        values = rows.block.values[self.columns]
        return np.vstack([values, -values, self._distance(rows, left_out)])

    def distances_past(self, least: float, rows: Rows, left_out: bool) -> Floats:
        """Of the rows that may lie further out than this. The distance over all features is a cheap bound on theirs."""
        rest = (1 - ROUGHLY * rows.rough.hat).clip(LEAST_REST) if left_out else 1
        is_near = ROUGHLY * rows.rough.distance < (least * rest) ** 2
        return self._distance(rows.only(~is_near), left_out)

    def _distance(self, rows: Rows, left_out: bool) -> Floats:
        residuals = rows.partial[self.spread]
        squares = np.einsum("ij,ij->j", residuals, self.covariance @ residuals).clip(0)
        if left_out:
            own, rest = squares * rows.weights / rows.solution.count, 1 - rows.leverage
            squares /= (rest * (rest + own)).clip(LEAST_REST**2)
        return np.asarray(np.sqrt(squares))


class Reach:
    def __init__(self, split: Split) -> None:
        self._split, training = split, split.training
        self._scores = scores = _scores(training)
        sampled = np.sort(scores.of(training.sample_rows, left_out=True), axis=1)
        self._middle = sampled[:, (sampled.shape[1] - 1) // 2]
        self._sampled = sampled - self._middle[:, None]
        self._edge = np.quantile(sampled, 1 - EDGE, axis=1, method="higher")
        self._edge[-1] *= SAME
        leverage, summary = max(training.scan(partial(_furthest, scores, sampled[-1, -1]))), training.summary
        self._furthest = np.hstack([summary.high[scores.columns], -summary.low[scores.columns], SAME * leverage])
        steps = np.diff(sampled, axis=1)  # whole numbers pass their highest value by a whole step, or not at all
        step = np.nan_to_num(np.where(steps > 0, steps, np.inf).min(axis=1, initial=np.inf), posinf=0)
        further = np.outer(self._furthest - self._middle, RATIOS - 1) + np.outer(step, RATIOS > 1)
        self._cuts = self._furthest[:, None] + further
        counted = split.scan(partial(_count, scores, np.column_stack([self._edge, self._cuts]), False))
        self._counts = np.zeros((len(self._edge), 1 + len(RATIOS)), int) if counted is None else counted
        self._limits = np.append(np.full(len(self._edge) - 1, 0.5 / max(1, len(self._edge) - 1)), 0.5) * CHANCE

    def far(self) -> dict[int, float]:
        """By score, the cut beyond which test rows are too far for an honest split."""
        found = {}
        for score in np.flatnonzero((self._counts[:, 2] > 0) & (self._furthest > self._middle)).tolist():
            counts = self._counts[score, 2:]
            chances = self._chances(score, counts)
            if chances[best := int(chances.argmin())] < 3 * self._limits[score]:  # the bound is cautious
                is_odd_too = self._chances(score, (counts - counts[best]).clip(0)) < 0.02
                found[score] = self._cuts[score, 1 + (is_odd_too.argmax() if is_odd_too.any() else best)]
        return found

    def outside(self) -> dict[int, float]:
        """The scores in which too many test rows pass every training row."""
        is_odd = self._split.share ** self._counts[:, 1] < self._limits / 10
        return {score: self._furthest[score] for score in np.flatnonzero(is_odd).tolist()}

    def crowded(self) -> dict[int, float]:
        """The scores in which too many test rows lie at the edge of the training data."""
        beyond, share = self._counts[:, 0].tolist(), self._split.share
        return {
            score: self._edge[score]
            for score, count in enumerate(beyond)
            if count >= CROWDED * self._split.count
            and binomial_tail(count, count + int(self._at_edge[score]), share) < self._limits[score]
        }

    @cached_property
    def _at_edge(self) -> Integers:
        """The training rows beyond it."""
        cuts = np.column_stack([self._edge, self._furthest])
        return np.asarray(self._split.training.scan(partial(_count, self._scores, cuts, True))[:, 0])

    def beyond(self, cuts: dict[int, float]) -> tuple[Top, list[int]]:
        """The test rows past these cuts, and the features that put them there."""
        columns, leverage = self._scores.columns, len(self._edge) - 1
        top: Top = self._split.scan(partial(_beyond, self._scores, self._middle, cuts))
        if blamed := [int(columns[score % len(columns)]) for score in cuts if score != leverage]:
            return top, blamed
        rows, spread = self._split.training.rows_of(top.block), self._scores.spread
        parts = np.mean(rows.standard[spread] * rows.partial[spread], axis=1)
        return top, [int(spread[at]) for at in np.argsort(-parts)[:5] if parts[at] >= 0.2 * parts.max()]

    def _chances(self, score: int, counts: Integers) -> Floats:
        """Of this many test rows beyond each ratio past the first, by Hill's estimate and its uncertainty."""
        tail = self._sampled[score, ::-1][: min(TAIL_ROWS, self._sampled.shape[1] // 4) + 1]
        tail = tail[tail > 0]
        size, share = max(0, len(tail) - 1), self._split.share
        index = float(np.log(tail[:-1] / tail[-1:]).sum()) / max(size, 1)
        heaviness = index * np.log(self._sampled.shape[1] / max(size, 1))  # 1 if exponential, and about ½ if normal
        index = max(index * np.clip(heaviness**2, 0.4, 1), 1 / LIGHTEST_TAIL)  # a light tail grows lighter further out
        gap = -size * np.log1p(counts * np.log(RATIOS[1:]) / (index * max(size, 1)))
        if size >= 10 and heaviness < LIGHT_TAIL:
            gap = np.where((RATIOS[1:] >= BEYOND_LIGHT_TAILS) & (counts > 0), gap - 5, gap)
        return np.asarray(np.exp(np.minimum(counts * np.log(share), counts * np.log(share / (1 - share)) + gap)))


def _scores(training: Regression) -> Scores:
    design, summary, sample = training.design, training.summary, training.sample.values
    is_number = (summary.high > summary.low) & ~design.is_dummy
    is_flag = ((sample == summary.low[:, None]) | (sample == summary.high[:, None])).all(axis=1)
    columns, spread = (np.flatnonzero(mask[: design.features]) for mask in (is_number, is_number & ~is_flag))
    if training.solution.spare_rows < FEWEST_SPARE_ROWS:
        spread = spread[:0]
    covariance = np.linalg.pinv(training.solution.inverse[np.ix_(spread, spread)], 1e-13, hermitian=True)
    return Scores(columns, spread, covariance)


def _furthest(scores: Scores, sampled: float, rows: Rows) -> list[float]:
    return [float(scores.distances_past(sampled, rows, left_out=True).max(initial=sampled))]


def _count(scores: Scores, cuts: Floats, left_out: bool, rows: Rows) -> Integers:
    """For each score and each of its ascending cuts, the rows beyond."""
    values, (high, low) = rows.block.values[scores.columns], np.split(cuts[:-1], 2)
    above = _above(values, high)
    distances = scores.distances_past(cuts[-1, 0], rows, left_out)
    return np.vstack([above, _above(np.negative(values, out=values), low), _above(distances[None], cuts[-1:])])


def _above(values: Floats, cuts: Floats) -> Integers:
    counts = np.zeros(cuts.shape, int)
    counts[:, 0] = np.bitwise_count(np.packbits(values > cuts[:, :1], axis=1)).sum(axis=1)
    for score in np.flatnonzero(values.max(axis=1, initial=-np.inf) > cuts[:, 1]).tolist():
        counts[score, 1:] = np.count_nonzero(values[score] > cuts[score, 1:, None], axis=1)
    return counts


def _beyond(scores: Scores, middle: Floats, cuts: dict[int, float], rows: Rows) -> Top:
    chosen, limits = list(cuts), np.array(list(cuts.values()))[:, None]
    reach = limits - middle[chosen, None]
    return rows.top(((scores.of(rows)[chosen] - limits) / np.where(reach > 0, reach, 1)).max(axis=0), above=0)
