"""Scores of every row whose upper tails are searched for a gap: by column, against other columns, against the fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.algebra.tails import FAR, Tail
from regcheck.fit import Fit
from regcheck.rows import Rows
from regcheck.screen.profile import Profile, robust_scale
from regcheck.screen.suspects import Beyond, Listed, Outside, Sign, Suspects, choose_gap

FALSE_ALARMS = 1e-3  # allowed to each family of probes, for a table
KEPT = 320  # exact scores for each probe
BOTH_SIDES_BELOW = 100  # rows; so few cannot show the two tails of a column apart
TINY = 50  # times smaller than the median
NEGLIGIBLE = 0.1  # of a column's spread; a smaller break of a relation is rounding
LARGEST_SHARE = 0.45


@dataclass(frozen=True)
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
            probes, scores, rows = (part[order[place < KEPT]] for part in (probes, scores, rows))
        return Peaks(probes, scores, rows, self.room)


@dataclass(frozen=True)
class Scorer:
    """The part of the probes that joins the row scan. Each family is a matrix, with a probe in each row."""

    high: Integers  # columns, for each family
    low: Integers
    smooth: Integers
    residual: bool

    def families(self, rows: Rows) -> list[Floats]:
        partial = distance = residual = np.empty((0, len(rows)))
        if len(self.smooth):
            partial = abs(rows.partial if len(self.smooth) == len(rows.partial) else rows.partial[self.smooth])
            distance = np.sqrt(
                np.einsum("ij,ij,i->j", partial, partial, 1 / np.diag(rows.solution.inverse)[self.smooth])
            )[None]
        if self.residual:
            residual = np.nan_to_num(abs(rows.standardized))[None]
        return [rows.block.values[self.high], -rows.block.values[self.low], partial, distance, residual]

    def peaks(self, floors: list[Floats], rows: Rows) -> tuple[Peaks, ...]:
        found = []
        for scores, floor in zip(self.families(rows), floors, strict=True):
            probes, at = np.divmod(np.flatnonzero(scores > floor[:, None]), len(rows))
            found.append(Peaks(probes, scores[probes, at], rows.numbers[at], 8 * KEPT * len(floor)))
        return tuple(found)


HIGH, LOW, PARTIAL, DISTANCE, RESIDUAL = range(5)


class Probes:
    def __init__(self, fit: Fit, profile: Profile) -> None:
        self.fit, self.profile = fit, profile
        solution, features = fit.solution, fit.design.features
        size = len(profile.median)
        low, high, median = fit.summary.low[:size], fit.summary.high[:size], profile.median
        watched = profile.numeric & (profile.scale > 0)
        self._far_high = watched & (high - median >= FAR * profile.scale)
        self._far_low = watched & (median - low >= FAR * profile.scale)
        self._tiny = profile.smooth & (low > 0) & (low * TINY <= median)
        roomy = solution.residual_df > 2
        # A column in an exact dependency is scored against the pseudo-inverse, which serves as well.
        smooth = np.flatnonzero(profile.smooth[:features] & solution.scaling.varies[:features] & roomy & (features > 1))
        residual = bool(roomy and fit.design.target and profile.smooth[features] and not solution.is_exact)
        self.scorer = Scorer(
            np.flatnonzero(self._far_high), np.flatnonzero(self._far_low | self._tiny), smooth, residual
        )
        self._sampled = self.scorer.families(fit.sample_rows)
        self._ordered = [np.sort(scores, axis=1) for scores in self._sampled]
        self._weight = fit.summary.count / len(fit.sample)
        depth = min(len(fit.sample), max(8, round(KEPT / self._weight)))
        self.floors = [ordered[:, -depth] for ordered in self._ordered]

    def by_column(self, peaks: tuple[Peaks, ...] | None, most: Mapping[str, float]) -> Iterator[Suspects]:
        """Values far out in their own column. `peaks` is None when the sample is the whole table."""
        profile = self.profile
        level = FALSE_ALARMS / max(1, 2 * np.count_nonzero(profile.numeric))
        for family, side, columns in (HIGH, 1, self.scorer.high), (LOW, -1, self.scorer.low):
            for probe, column in enumerate(columns.tolist()):
                median, scale = profile.median[column], profile.scale[column]
                values, exact, _ = self._tail(family, probe, peaks)
                key = f"value {column} {side}"
                if side > 0 or self._far_low[column]:
                    scores, low, high = (values - side * median) / scale, side < 0, side > 0
                    if self.fit.summary.count < BOTH_SIDES_BELOW:
                        scores, low, high = np.sort(abs(scores))[::-1], True, True
                    if found := choose_gap(Tail(scores, exact, self._weight).gaps(self._most(most, key)), level):
                        reach = found[0].cut * scale
                        outside = Outside(
                            column, median - reach if low else -np.inf, median + reach if high else np.inf
                        )
                        yield Suspects(Sign.VALUE, column, key, outside, *found)
                if side < 0 and self._tiny[column]:
                    tail, key = Tail(median / -values, exact, self._weight), f"tiny {column}"
                    if found := choose_gap(tail.gaps(self._most(most, key), far=TINY), level):
                        yield Suspects(Sign.TINY, column, key, Outside(column, low=median / found[0].cut), *found)

    def by_relation(self, peaks: tuple[Peaks, ...] | None, most: Mapping[str, float]) -> Iterator[Suspects]:
        """Rows that break a relation among the features, or between them and the target."""
        solution, smooth = self.fit.solution, self.scorer.smooth
        for family in PARTIAL, DISTANCE, RESIDUAL:
            ordered = self._ordered[family]
            origins = ordered[:, len(self.fit.sample) // 2] * (family == DISTANCE)
            scales = robust_scale(np.sort(abs(ordered - origins[:, None])) if family == DISTANCE else ordered)
            least = FAR * scales
            if family == PARTIAL:
                least = np.maximum(least, NEGLIGIBLE * np.diag(solution.inverse)[smooth])
            highest = ordered[:, -1].copy()
            if peaks:
                np.maximum.at(highest, peaks[family].probes, peaks[family].scores)
            for probe in np.flatnonzero((highest - origins >= least) & (scales > 0)).tolist():
                scores, exact, rows = self._tail(family, probe, peaks)
                tail, key = (
                    Tail((scores - origins[probe]) / scales[probe], exact, self._weight),
                    f"relation {family} {probe}",
                )
                limit = min(self._most(most, key), exact if family == DISTANCE else np.inf)
                gaps = tail.gaps(limit, far=least[probe] / scales[probe])
                if found := choose_gap(gaps, FALSE_ALARMS / 2 / len(ordered)):
                    gap = found[0]
                    choose = (
                        Listed(rows[: int(gap.count)])
                        if gap.count < exact
                        else self._beyond(family, probe, gap.cut * scales[probe])
                    )
                    yield Suspects(Sign.RESIDUAL if family == RESIDUAL else Sign.STRUCTURE, None, key, choose, *found)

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
            direction[:features] = solution.inverse[self.scorer.smooth[probe]]
            return Beyond(solution.scaling, direction, cut, either_side=True)
        direction[: features + 1] = np.append(-solution.slopes, 1) / np.sqrt(solution.noise_variance)
        return Beyond(solution.scaling, direction, cut, either_side=True, mean_weight=solution.weight / solution.count)

    def _most(self, most: Mapping[str, float], key: str) -> float:
        return most.get(key, LARGEST_SHARE * self.fit.summary.count)
