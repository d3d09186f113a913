"""Some rows beside what came before them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add

import numpy as np

from regcheck.algebra import Floats
from regcheck.core.classes import record
from regcheck.profile.history import History
from regcheck.profile.portrait import Portrait
from regcheck.profile.series import Series
from regcheck.profile.ties import REACH, Ties, correlations

STRETCHES = 8  # that a history has at least, where it is long enough
SHORTEST_STRETCH, NEIGHBOURS = 25, 400  # rows
EDGE_ROWS = 40  # on each side of an edge, that show whether a change came at a stroke
BROKEN = 10  # standard deviations; a column that has moved so far is at fault itself, and predicts nothing
LAGS = 4  # rows back, in which a smooth column repeats itself
ENOUGH_CELLS, ENOUGH_ROWS = 2**16, 250  # in a history, and in each of its stretches; more only cost time


@record
class Comparison:
    whole: Portrait  # of all that came before
    before: Portrait  # of the part of it that is nearest to the rows
    ties: Ties
    history: History
    rows: Series
    edges: Sequence[tuple[Portrait, Series]] = ()  # the few rows on each side of where the two meet
    run: tuple[Series, int, int] | None = None  # the series of which the rows are a part, their start and their stop

    @classmethod
    def within(cls, series: Series, start: int, stop: int, target: str | None) -> Comparison:
        """A run of a series, against the rows on each side of it."""
        earlier, later, run = series[:start], series[stop:], series[start:stop]
        size = len(earlier) + len(later)
        length = max(SHORTEST_STRETCH, min(len(run), size // STRETCHES))
        near = max(length, min(NEIGHBOURS, size // 4))
        sides = (earlier[-EDGE_ROWS:], run[:EDGE_ROWS]), (later[:EDGE_ROWS], run[-EDGE_ROWS:])
        edges = [(Portrait.of(outside), inside) for outside, inside in sides if len(outside) == EDGE_ROWS]
        if len(run) > 2 * near:  # the further off, the more a trend would count
            run = run[: near * bool(earlier)] + run[len(run) - near * bool(later) :]
        whole, ties, history = _past([earlier, later], length, target)
        before = Portrait.of(earlier[-near:] + later[:near])
        return cls(whole, before, ties, history, run, edges, (series, start, stop))

    @classmethod
    def beside(cls, others: Series, rows: Series, target: str | None) -> Comparison:
        """Rows that have no place among the others."""
        whole, ties, history = _past([others], max(SHORTEST_STRETCH, min(len(rows), len(others) // STRETCHES)), target)
        return cls(whole, whole, ties, history, rows)

    @cached_property
    def after(self) -> Portrait:
        return Portrait.of(self.rows)

    @cached_property
    def distances(self) -> Floats:
        return np.nan_to_num(self.before.distances(self.after))

    @cached_property
    def expected(self) -> Floats:
        """The old bands, each column's moved by as much as the other columns predict."""
        ties, bands = self.ties, self.before.bands.copy()
        size, columns = len(ties.places), list(ties.places)
        moves = np.nan_to_num(self._centres(self.after) - self._centres(self.before)) / ties.scale
        moves[abs(moves) > BROKEN] = 0
        bands[columns] += (ties.slopes @ moves.clip(-REACH, REACH) * ties.scale[:size])[:, None]
        return bands

    @cached_property
    def correlation(self) -> Floats:
        """Of the variables of `ties`, in the rows."""
        return correlations(self._scores)

    @cached_property
    def strengths(self) -> dict[int, float]:
        """By number column that varies, its correlation with what the others predict by their old ties."""
        strengths = self.ties.strengths(self._scores, len(self.rows))[:, 0]
        return {column: strengths[at] for column, at in self.ties.places.items() if self._scores[at].any()}

    @cached_property
    def _scores(self) -> Floats:
        return self.ties.scores(self.rows, self.after.bands)

    def smoothness(self, column: int) -> float:
        """How much a row's value is like that of one just before it. Several stations may take turns."""
        scores = self._scores[self.ties.places[column]]
        scores = (scores - scores.mean()) / scores.std()
        return max(float(scores[lag:] @ scores[:-lag]) / len(scores) for lag in range(1, min(len(scores), LAGS + 1)))

    def _centres(self, portrait: Portrait) -> Floats:
        columns, marks, size = self.ties.columns, self.ties.marks, len(self.ties.places)
        shares = portrait.shares[columns[size:] - len(portrait.bands), marks[size:]]
        return np.append(portrait.bands[columns[:size]].mean(axis=1), shares)


def _past(parts: Sequence[Series], length: int, target: str | None) -> tuple[Portrait, Ties, History]:
    length = min(length, max(map(len, parts)))
    step = max(1, min(sum(part.cells.size for part in parts) // ENOUGH_CELLS, length // ENOUGH_ROWS))
    parts = [part[::step] for part in parts]
    joined = reduce(add, parts)
    whole = Portrait.of(joined)
    ties = Ties.of(joined, whole, joined.place(target))
    return whole, ties, History.of(parts, length // step, ties)
