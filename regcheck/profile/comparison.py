"""Some rows beside what came before them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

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


@record
class Comparison:
    before: Portrait
    ties: Ties  # before
    history: History
    rows: Series
    edges: Sequence[tuple[Portrait, Series]] = ()  # the few rows on each side of where before and the rows meet

    @classmethod
    def within(cls, series: Series, start: int, stop: int, target: int | None) -> Comparison:
        """A run of a series, against the rows on each side of it."""
        earlier, later = series[:start], series[stop:]
        rest, run = earlier + later, series[start:stop]
        length = max(SHORTEST_STRETCH, min(len(run), len(rest) // STRETCHES))
        near = max(length, min(NEIGHBOURS, len(rest) // 4))
        ties = Ties.of(rest, Portrait.of(rest), target)
        sides = (earlier[-EDGE_ROWS:], run[:EDGE_ROWS]), (later[:EDGE_ROWS], run[-EDGE_ROWS:])
        edges = [(Portrait.of(outside), inside) for outside, inside in sides if len(outside) == EDGE_ROWS]
        if len(run) > 2 * near:  # the further off, the more a trend would count
            run = run[: near * bool(earlier)] + run[len(run) - near * bool(later) :]
        before = Portrait.of(earlier[-near:] + later[:near])
        return cls(before, ties, History.of([earlier, later], length, ties), run, edges)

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

    def _centres(self, portrait: Portrait) -> Floats:
        columns, marks, size = self.ties.columns, self.ties.marks, len(self.ties.places)
        shares = portrait.shares[columns[size:] - len(portrait.bands), marks[size:]]
        return np.append(portrait.bands[columns[:size]].mean(axis=1), shares)
