"""Searches that give every row some scores, and look for a gap in the upper tail of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from regcheck import Block, Bulk, Floats, Integers, Regression, Rows, Search, Suspects, record, robust_scale
from regcheck_checks.rows._choosers import Listed, Outside
from regcheck_checks.rows._groups import FEW, Sign, measured
from regcheck_checks.rows._tails import DOUBTFUL, FAR, FEW_ROWS, LEAST_REFERENCE, Tail, choose_gap

FALSE_ALARMS = 2e-4  # allowed to each kind of probe, for a table
ODD_COLUMN, FEWEST_PEERS = 2e-3, 20  # the chance allowed to a gap that has no like among so many columns
KEPT = 320  # exact scores for each probe: enough for a listed group, and a tail beneath it
SLACK = 8  # times as many are gathered before they are sorted and cut
NEAR = 4  # robust standard deviations, in place of FAR in a small table
MOST_PROBES = 200  # columns on each side whose tails are fitted in one round, which sets aside far fewer groups
WILD = 30  # the ratio across a gap that the sample alone can vouch for
MINORITY = 0.45  # of the rows; with more, it is not clear which side of the gap is the table
FEWEST_SPARE_ROWS = 3  # with fewer, residuals have no scale
Natural = Mapping[tuple[str, str], float]
Scorer = Callable[[Rows], Floats]  # a matrix, with a probe in each row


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


class Probes(Search):
    def scorer(self) -> Scorer | None:
        raise NotImplementedError

    @cached_property
    def bulk(self) -> Bulk:
        return self.fit.present if self.by_column else self.fit.bulk

    @property
    def weight(self) -> float:
        """The rows that each sampled one stands for."""
        return self.bulk.count / len(self.bulk.sample)

    def scanner(self) -> Callable[[Rows], Peaks] | None:
        scorer = None if self.bulk.is_whole else self.scorer()
        return partial(_peaks, scorer, self.floors) if scorer else None

    @cached_property
    def sampled(self) -> Floats:
        """A missing cell scores lowest."""
        fit, sample, scorer = self.fit, self.bulk.sample, self.scorer()
        if not scorer:
            return np.empty((0, len(sample)))
        return np.fmax(scorer(fit.sample_rows if sample is fit.sample else fit.rows_of(sample)), -np.inf)

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.sampled, axis=1)

    def tail(self, probe: int, peaks: Peaks | None) -> tuple[Floats, int, Integers]:
        """A probe's scores, descending; how many of them are exact; and the rows of those."""
        if peaks is None:
            order = np.argsort(-self.sampled[probe], kind="stable")[: np.count_nonzero(self.sampled[probe] > -np.inf)]
            return self.sampled[probe][order], len(order), self.bulk.sample.numbers[order]
        mine = np.flatnonzero(peaks.probes == probe)
        mine = mine[np.argsort(-peaks.scores[mine], kind="stable")[:KEPT]]
        exact, sampled = peaks.scores[mine], self.ordered[probe, ::-1]
        rest = sampled[(sampled > -np.inf) & (sampled <= (exact[-1] if len(mine) == KEPT else self.floors[probe]))]
        return np.append(exact, rest), len(mine), peaks.rows[mine]

    def level(self, column: int) -> float:
        """The chance allowed to a gap in this column. In a wide table, the others show what gaps come by chance."""
        return ODD_COLUMN if column in self._odd_columns else column_level(self.fit)

    @cached_property
    def _odd_columns(self) -> list[int]:
        """Those whose widest gap stands apart from the widest gaps of the others."""
        bulk, columns = self.bulk, np.flatnonzero(self.bulk.smooth)
        if len(columns) < FEWEST_PEERS or not bulk.is_whole:
            return []
        sizes = abs(bulk.ordered[columns] - bulk.median[columns, None]) / bulk.scale[columns, None]
        widths = np.exp(_widest_gaps(sizes, 1, FEW))
        order = np.argsort(-widths, kind="stable")
        found = choose_gap(Tail(widths[order], len(order)).gaps(len(order) / 4), FALSE_ALARMS, doubtful=0)
        return columns[order[: int(found[0].count) if found else 0]].tolist()  # type: ignore[no-any-return]

    @cached_property
    def floors(self) -> Floats:
        """For each probe, the score above which the scan keeps a row."""
        return self.ordered[:, -min(len(self.bulk.sample), max(LEAST_REFERENCE + 1, round(KEPT / self.weight)))]


class FarCells(Probes):
    """Values far out in their own column. A small table cannot show its tails, so there the fit judges any gap."""

    stage, by_column = 30, True

    def __init__(self, fit: Regression, columns: range) -> None:
        self.fit, self._fit_judges = fit, fit.present.count <= FEW_ROWS and fit.solution.spare_rows > 0
        self._probes = _reaching(fit, columns, NEAR if self._fit_judges else FAR)

    def scorer(self) -> Scorer | None:
        return partial(signed_values, *np.transpose(self._probes)) if self._probes else None

    def suspects(self, peaks: Peaks | None, natural: Natural) -> Iterator[Suspects]:
        fit = self.fit
        for probe, (column, side) in enumerate(self._probes):
            median, scale, key = self.bulk.median[column], self.bulk.scale[column], f"{column} {side}"
            values, exact, _ = self.tail(probe, peaks)
            scores, low, high = (values - side * median) / scale, side < 0, side > 0
            tail, far, doubtful = Tail(scores, exact, self.weight), float(FAR), column_doubt(fit)
            if self._fit_judges:
                tail, far, doubtful, low, high = Tail(np.sort(abs(scores))[::-1], exact), NEAR, 1, True, True
            gaps = tail.gaps(most_rows(fit, natural, Sign.VALUE, key, column), far)
            if gaps and (found := choose_gap(gaps, self.level(column), doubtful)):
                reach = found[0].cut * scale
                outside = Outside(column, median - reach if low else -np.inf, median + reach if high else np.inf)
                yield Suspects(Sign.VALUE, outside, column, key, *found)


class WildCells(Search):
    """In a large table, values so far beyond the sample that no scan is needed to see the gap."""

    stage = 20

    def __init__(self, fit: Regression, columns: range) -> None:
        self.fit, self._probes = fit, [] if fit.present.is_whole else _reaching(fit, columns, WILD * FAR)

    def suspects(self, state: None, natural: Natural) -> Iterator[Suspects]:
        fit, bulk = self.fit, self.fit.present
        for column, side in self._probes:
            median, scale, key = bulk.median[column], bulk.scale[column], f"{column} {side}"
            extreme = (bulk.high if side > 0 else bulk.low)[column]
            scores = side * (np.append(extreme, bulk.values(column)[::-side]) - median) / scale
            gaps = Tail(scores, 1, bulk.weight(column)).gaps(most_rows(fit, natural, Sign.VALUE, key, column))
            found = choose_gap([gap for gap in gaps if gap.outer > WILD * gap.inner], column_level(fit))
            if found and found[1]:
                edge = median + side * found[0].cut * scale
                outside = Outside(column, high=edge) if side > 0 else Outside(column, low=edge)
                yield Suspects(Sign.VALUE, outside, column, key, *found)


class Departures(Probes):
    """Rows that break a relation. Each score is a size, which is zero for a row that keeps it."""

    stage = 50
    sign: ClassVar[Sign]

    def least(self, scales: Floats) -> Floats:
        """For each probe, the lowest score that can stand apart."""
        return FAR * scales

    def beyond(self, probe: int, cut: float) -> Callable[[Block], Floats] | None:
        """The same probe as a linear rule, for more rows than can be listed."""
        return None

    def suspects(self, peaks: Peaks | None, natural: Natural) -> Iterator[Suspects]:
        if not len(self.ordered):
            return
        scales, highest = robust_scale(self.ordered), self.ordered[:, -1].copy()
        least = self.least(scales)
        if peaks:
            np.maximum.at(highest, peaks.probes, peaks.scores)
        for probe in np.flatnonzero((highest >= least) & (scales > 0)).tolist():
            (scores, exact, rows), scale = self.tail(probe, peaks), scales[probe]
            tail = Tail(scores / scale, exact, self.weight, is_noise=self.sign is Sign.RESIDUAL)
            most = min(most_rows(self.fit, natural, self.sign, str(probe)), np.inf if self.beyond(probe, 0) else exact)
            if found := choose_gap(tail.gaps(most, least[probe] / scale), FALSE_ALARMS / len(scales)):
                count = int(found[0].count)
                beyond = self.beyond(probe, found[0].cut * scale) if count >= exact else None
                yield Suspects(self.sign, beyond or Listed(rows[:count]), None, str(probe), *found)


def most_rows(fit: Regression, natural: Natural, sign: Sign, probe: str, column: int | None = None) -> float:
    """That may lie beyond a gap: among the used rows, or among the present cells of a column."""
    return natural.get((sign, probe), MINORITY * (fit.summary.count if column is None else fit.present.cells[column]))


def column_level(fit: Regression) -> float:
    """The chance allowed to each side of each column."""
    return FALSE_ALARMS / max(1, 2 * int(np.count_nonzero(fit.present.numeric)))


def column_doubt(fit: Regression) -> float:
    """The chance under which a column's gap is tried. Without a fit to judge it, that is shared among the columns."""
    return DOUBTFUL if fit.solution.spare_rows else shared_doubt(fit)


def shared_doubt(fit: Regression) -> float:
    """The chance under which a gap is doubtful over all of the columns."""
    return DOUBTFUL / max(1, int(np.count_nonzero(fit.present.numeric)))


def signed_values(columns: Integers, sides: Integers, rows: Rows) -> Floats:
    values = np.asarray(rows.block.values[columns], float)  # a copy
    values *= sides[:, None].astype(float)
    return values


def _reaching(fit: Regression, columns: range, far: float) -> list[tuple[int, int]]:
    """Each column and side on which some value lies this many robust standard deviations out."""
    bulk, found = fit.present, list[tuple[int, int]]()
    watched = np.flatnonzero(bulk.numeric & measured(fit) & (bulk.scale > 0))
    watched = watched[(watched >= columns.start) & (watched < columns.stop)]
    for side, extreme in (1, bulk.high), (-1, bulk.low):
        own = watched[side * (extreme - bulk.median)[watched] >= far * bulk.scale[watched]]
        if len(own) > MOST_PROBES:
            cells = np.column_stack([bulk.ordered[own], extreme[own]])
            own = np.sort(own[starkest(side * (cells - bulk.median[own, None]) / bulk.scale[own, None], far)])
        found += [(column, side) for column in own.tolist()]
    return found


def starkest(scores: Floats, far: float) -> Integers:
    """The probes with the widest gaps."""
    return np.argsort(-_widest_gaps(scores, far, scores.shape[1]), kind="stable")[:MOST_PROBES]


def _widest_gaps(scores: Floats, far: float, depth: int) -> Floats:
    """For each probe, as depth × log ratio, which in a power law is exponential at every depth."""
    depth = min(depth, np.count_nonzero(scores >= far, axis=1).max(initial=1))
    scores = np.sort(np.fmax(scores, 1), axis=1)[:, ::-1][:, : depth + 1]
    spacings = np.log(scores[:, :-1] / scores[:, 1:]) * np.arange(1, scores.shape[1]) * (scores[:, :-1] >= far)
    return np.asarray(np.fmax.reduce(spacings, axis=1))


def _peaks(scorer: Scorer, floors: Floats, rows: Rows) -> Peaks:
    scores = scorer(rows)
    probes, at = np.divmod(np.flatnonzero(scores > floors[:, None]), len(rows))
    return Peaks(probes, scores[probes, at], rows.numbers[at], SLACK * KEPT * len(floors))
