"""Scores of every row whose upper tails are searched for a gap: by column, against other columns, against the fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.tails import FAR, Tail
from regcheck.core.classes import record
from regcheck.model.fit import Fit
from regcheck.model.rows import Rows
from regcheck.screen.profile import Profile, robust_scale
from regcheck.screen.suspects import Beyond, Listed, Outside, Sign, Suspects, choose_gap

FALSE_ALARMS = 2e-4  # allowed to each family of probes, for a table
KEPT = 320  # exact scores for each probe
BOTH_SIDES_BELOW = 100  # rows; so few cannot show the two tails of a column apart
TINY = 50  # times smaller than the median
WILD = 30  # the ratio across a gap that the sample alone can vouch for
NEGLIGIBLE = 0.1  # of a column's spread; a smaller break of a relation is rounding
RELATED = 1.5  # a VIF below which a column's residual on the others is little more than the column
LARGEST_SHARE = 0.45


@record
class Peaks:
    """The highest scores of each probe, over all the rows."""

    probes: Integers
    scores: Floats
    rows: Integers
    room: int

    def __add__(self, other: Peaks) -> Peaks:
        probes, scores = np.append(self.probes, other.probes), np.append(self.scores, other.scores)
        rows = np.append(self.rows, other.rows)
        if len(probes) > self.room:
            order = np.lexsort((-scores, probes))
            place = np.arange(len(order)) - np.searchsorted(probes[order], probes[order])
            kept = order[place < KEPT]
            probes, scores, rows = probes[kept], scores[kept], rows[kept]
        return Peaks(probes, scores, rows, self.room)


@record
class Scorer:
    """The part of the probes that joins the row scan. Each family is a matrix, with a probe in each row."""

    high: Integers  # columns, for each family
    low: Integers
    related: Integers
    distance_weights: Floats  # of each feature's squared residual on the others
    residual: bool

    def families(self, rows: Rows) -> list[Floats]:
        none: Floats = np.empty((0, len(rows)))
        partial = distance = residual = none
        rough = rows.rough if self.residual or self.distance_weights.any() else rows
        if self.distance_weights.any():
            partial = abs(rough.partial[self.related])
            distance = np.sqrt(self.distance_weights @ np.square(rough.partial))[None]
        if self.residual:
            residual = np.nan_to_num(abs(rough.standardized))[None]
        return [rows.block.values[self.high], -rows.block.values[self.low], partial, distance, residual]

    def peaks(self, floors: list[Floats], rows: Rows) -> tuple[Peaks, ...]:
        found = []
        for scores, floor in zip(self.families(rows), floors, strict=True):
            probes, at = np.divmod(np.flatnonzero(scores > floor[:, None]), len(rows))
            found.append(Peaks(probes, scores[probes, at], rows.numbers[at], 8 * KEPT * len(floor)))
        return tuple(found)


HIGH, LOW, PARTIAL, DISTANCE, RESIDUAL = range(5)
RELATIONS = (
    (PARTIAL, Sign.STRUCTURE, FALSE_ALARMS / 2),
    (DISTANCE, Sign.DISTANCE, FALSE_ALARMS / 20),
    (RESIDUAL, Sign.RESIDUAL, FALSE_ALARMS),
)


class Probes:
    def __init__(self, fit: Fit, profile: Profile) -> None:
        self.fit, self.profile = fit, profile
        solution, features = fit.solution, fit.design.features
        size = len(profile.median)
        low, high, median = fit.summary.low[:size], fit.summary.high[:size], profile.median
        watched = profile.numeric & (profile.scale > 0)
        far_high, far_low = (watched & (reach >= FAR * profile.scale) for reach in (high - median, median - low))
        self._tiny = profile.smooth & (low > 0) & (low * TINY <= median)
        roomy = solution.residual_df > 2
        smooth = profile.smooth[:features] & solution.scaling.varies[:features] & roomy & (features > 1)
        related = smooth & (solution.vif >= RELATED)
        if smooth.any():  # in an exact dependency the pseudo-inverse serves, unless it ties the column to a category
            dependent = ~solution.identified & solution.scaling.varies[:features]
            related = np.where(dependent, smooth & ~fit.design.is_dummy[:features][dependent].any(), related)
        self.scorer = Scorer(
            high=np.flatnonzero(far_high),
            low=np.flatnonzero(far_low | self._tiny),
            related=np.flatnonzero(related),
            distance_weights=np.where(smooth, 1 / solution.vif, 0).astype(np.float32),
            residual=bool(roomy and fit.design.target and profile.smooth[features] and not solution.is_exact),
        )
        self._sampled = self.scorer.families(fit.sample_rows)
        self._ordered = [np.sort(scores, axis=1) for scores in self._sampled]
        self._weight = fit.summary.count / len(fit.sample)
        depth = min(len(fit.sample), max(8, round(KEPT / self._weight)))
        self.floors = [ordered[:, -depth] for ordered in self._ordered]

    def by_column(self, peaks: tuple[Peaks, ...] | None, most: Mapping[str, float]) -> Iterator[Suspects]:
        """Values far out in their own column. `peaks` is None when the sample is the whole table."""
        level = _column_level(self.profile)
        for family, side, columns in (HIGH, 1, self.scorer.high), (LOW, -1, self.scorer.low):
            for probe, column in enumerate(columns.tolist()):
                median, scale = self.profile.median[column], self.profile.scale[column]
                values, exact, _ = self._tail(family, probe, peaks)
                scores, low, high = (values - side * median) / scale, side < 0, side > 0
                tail, key = Tail(scores, exact, self._weight), f"value {column} {side}"
                if side < 0 and self._tiny[column]:
                    yield from self._near_zero(column, -values, tail, most, level)
                if self.fit.summary.count < BOTH_SIDES_BELOW:
                    tail, low, high = Tail(np.sort(abs(scores))[::-1], exact), True, True
                if found := choose_gap(tail.gaps(self._most(most, key)), level):
                    reach = found[0].cut * scale
                    outside = Outside(column, median - reach if low else -np.inf, median + reach if high else np.inf)
                    yield Suspects(Sign.VALUE, column, key, outside, *found)

    def _near_zero(
        self, column: int, ascending: Floats, distances: Tail, most: Mapping[str, float], level: float
    ) -> Iterator[Suspects]:
        """A gap in the ratios to the median. In a bell-shaped column the tail can reach zero by itself, though."""
        median, key = self.profile.median[column], f"tiny {column}"
        gaps = replace(distances, scores=median / ascending).gaps(self._most(most, key), far=TINY)
        lower, upper = self.profile.ordered[column, [len(self.fit.sample) // 10, -1 - len(self.fit.sample) // 10]]
        if upper - median < 1.5 * (median - lower):
            natural = [distances.chance(gap.count) * (gap.inner / gap.outer) ** gap.count for gap in gaps]
            gaps = [
                replace(gap, chance=max(gap.chance, 10 * chance)) for gap, chance in zip(gaps, natural, strict=True)
            ]
        if found := choose_gap(gaps, level):
            yield Suspects(Sign.TINY, column, key, Outside(column, low=median / found[0].cut), *found)

    def by_relation(self, peaks: tuple[Peaks, ...] | None, most: Mapping[str, float]) -> Iterator[Suspects]:
        """Rows that break a relation among the features, or between them and the target."""
        for family, sign, level in RELATIONS:
            ordered = self._ordered[family]
            scales = robust_scale(ordered)
            least = FAR * scales
            if family == PARTIAL:
                least = np.maximum(least, NEGLIGIBLE * self.fit.solution.vif[self.scorer.related])
            if family == DISTANCE:  # in many columns, every row is about equally far from the centre
                middle = ordered[:, len(self.fit.sample) // 2]
                least = middle + FAR * robust_scale(np.sort(abs(ordered - middle[:, None])))
            highest = ordered[:, -1].copy()
            if peaks:
                np.maximum.at(highest, peaks[family].probes, peaks[family].scores)
            for probe in np.flatnonzero((highest >= least) & (scales > 0)).tolist():
                scores, exact, rows = self._tail(family, probe, peaks)
                scale, key = scales[probe], f"relation {family} {probe}"
                tail = Tail(scores / scale, exact, self._weight, is_noise=family == RESIDUAL)
                gaps = tail.gaps(
                    min(self._most(most, key), exact if family == DISTANCE else np.inf), least[probe] / scale
                )
                if found := choose_gap(gaps, level / len(ordered)):
                    count, cut = int(found[0].count), found[0].cut * scale
                    excess = Listed(rows[:count]) if count < exact else self._beyond(family, probe, cut)
                    yield Suspects(sign, None, key, excess, *found)

    def _tail(self, family: int, probe: int, peaks: tuple[Peaks, ...] | None) -> tuple[Floats, int, Integers]:
        """A probe's scores, descending; how many of them are exact; and the rows of those."""
        if peaks is None:
            order = np.argsort(-self._sampled[family][probe])
            return self._sampled[family][probe][order], len(order), self.fit.sample.numbers[order]
        mine = np.flatnonzero(peaks[family].probes == probe)
        mine = mine[np.argsort(-peaks[family].scores[mine], kind="stable")[:KEPT]]
        exact, sampled = peaks[family].scores[mine], self._ordered[family][probe, ::-1]
        rest = sampled[sampled <= (exact[-1] if len(mine) == KEPT else self.floors[family][probe])]
        return np.append(exact, rest), len(mine), peaks[family].rows[mine]

    def _beyond(self, family: int, probe: int, cut: float) -> Beyond:
        """The same probe as a linear rule, for more rows than can be listed."""
        solution, features = self.fit.solution, self.fit.design.features
        direction = np.zeros(len(self.fit.design.labels))
        if family == PARTIAL:
            direction[:features] = solution.inverse[self.scorer.related[probe]]
            return Beyond(solution.scaling, direction, cut, either_side=True)
        direction[: features + 1] = np.append(-solution.slopes, 1) / np.sqrt(solution.noise_variance)
        return Beyond(solution.scaling, direction, cut, either_side=True, mean_weight=solution.weight / solution.count)

    def _most(self, most: Mapping[str, float], key: str) -> float:
        return most.get(key, LARGEST_SHARE * self.fit.summary.count)


def propose_wild(fit: Fit, profile: Profile, most: Mapping[str, float]) -> Iterator[Suspects]:
    """In a large table, values so far beyond the sample that no scan is needed to see the gap."""
    size, weight = len(profile.median), fit.summary.count / len(fit.sample)
    for side, extremes in (1, fit.summary.high[:size]), (-1, fit.summary.low[:size]):
        reach = side * (extremes - profile.median) / profile.scale
        for column in np.flatnonzero(profile.numeric & (profile.scale > 0) & (reach > WILD * FAR)).tolist():
            median, scale, key = profile.median[column], profile.scale[column], f"value {column} {side}"
            sampled = side * (profile.ordered[column, ::-side] - median) / scale
            tail = Tail(np.append(reach[column], sampled), 1, weight)
            gaps = tail.gaps(most.get(key, LARGEST_SHARE * fit.summary.count))
            found = choose_gap([gap for gap in gaps if gap.outer > WILD * gap.inner], _column_level(profile))
            if found and found[1]:
                edge = median + side * found[0].cut * scale
                outside = Outside(column, high=edge) if side > 0 else Outside(column, low=edge)
                yield Suspects(Sign.VALUE, column, key, outside, *found)


def _column_level(profile: Profile) -> float:
    """The chance allowed to each side of each column."""
    return FALSE_ALARMS / max(1, 2 * int(profile.numeric.sum()))
