"""How the columns go together, measured so that neither units nor a few wild cells count."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.core.classes import record
from regcheck.profile.portrait import Portrait, stretches
from regcheck.profile.series import MARKS, Series

MOST_NUMBERS, MOST_LEVELS = 64, 48  # bound the size of a stored profile
FEWEST_ROWS = 20  # in a level; a smaller one is no crowd to hide in, and its correlations are noise
ROWS_PER_NUMBER = 8  # with fewer, any column is predicted well by chance
REACH = 3  # standard deviations, at which a value is clipped
SPREAD_OF_BANDS = 0.78  # of a normal column, in standard deviations
RIDGE = 0.02  # keeps a prediction from leaning on the difference of two near copies


@record
class Ties:
    """Of variables: first number columns, then flags for common levels."""

    columns: Integers  # of the series
    marks: Integers  # the level that a variable stands for; -1 for a number column
    centre: Floats
    scale: Floats
    correlation: Floats

    @classmethod
    def of(cls, series: Series, portrait: Portrait, target: int | None) -> Ties:
        """Of a wide table, the target and the columns that go with it most."""
        numbers = np.flatnonzero(portrait.bands.std(axis=1) > 0)
        most = min(MOST_NUMBERS, max(FEWEST_ROWS // 2, len(series) // ROWS_PER_NUMBER))
        if len(numbers) > most and target in numbers:
            scores = _unit(_scores(series.cells[numbers], *_moments(portrait.bands[numbers])))
            numbers = numbers[np.argsort(-abs(scores @ scores[numbers == target][0]), kind="stable")]
        counts = portrait.shares * portrait.rows * (portrait.shares < 1)
        levels = np.argsort(-counts, axis=None, kind="stable")[:MOST_LEVELS]
        categories, marks = np.divmod(np.sort(levels[counts.ravel()[levels] >= FEWEST_ROWS]), MARKS)
        numbers, shares = np.sort(numbers[:most]), portrait.shares[categories, marks]
        centre, scale = _moments(portrait.bands[numbers])
        columns, marks = np.append(numbers, categories + series.numeric), np.append(np.full(len(numbers), -1), marks)
        rough = cls(columns, marks, np.append(centre, shares), np.append(scale, np.ones(len(shares))), np.empty(0))
        scores = rough.scores(series)
        centre, scale = rough.centre + rough.scale * scores.mean(axis=1), rough.scale * scores.std(axis=1)
        return cls(columns, marks, centre, scale, correlations(scores))

    @cached_property
    def places(self) -> dict[int, int]:
        """The variable of each number column that has one."""
        return {column: at for at, column in enumerate(self.columns[self.marks < 0].tolist())}

    @cached_property
    def slopes(self) -> Floats:
        """For each number column, what predicts its score from the other scores."""
        inverse = np.linalg.inv(self.correlation + RIDGE * np.eye(len(self.columns)))
        return np.asarray(np.eye(len(inverse)) - inverse / np.diag(inverse)[:, None])[: len(self.places)]

    def scores(self, series: Series, bands: Floats | None = None) -> Floats:
        """The variables, standardised as they were, or else by these bands. A missing cell is 0."""
        size, cells = len(self.places), series.cells[self.columns]
        moments = (self.centre[:size], self.scale[:size]) if bands is None else _moments(bands[self.columns[:size]])
        cells[:size] = _scores(cells[:size], *moments)
        cells[size:] = ((cells[size:] == self.marks[size:, None]) - self.centre[size:, None]) / self.scale[size:, None]
        return cells

    def strengths(self, scores: Floats, rows: int) -> Floats:
        """For each number column and each stretch of this length, its correlation with what the others predict."""
        own, predicted = (_unit(stretches(part, rows)) for part in (scores[: len(self.places)], self.slopes @ scores))
        return np.asarray(np.einsum("ijk,ijk->ij", own, predicted))

    def residuals(self, scores: Floats) -> Floats:
        return np.asarray(scores[: len(self.places)] - self.slopes @ scores)


def correlations(scores: Floats) -> Floats:
    scaled = _unit(scores)
    products = scaled @ scaled.T
    np.fill_diagonal(products, 1)
    return products


def _moments(bands: Floats) -> tuple[Floats, Floats]:
    return bands.mean(axis=1), bands.std(axis=1) / SPREAD_OF_BANDS


def _scores(cells: Floats, centre: Floats, scale: Floats) -> Floats:
    return np.asarray(np.nan_to_num(((cells - centre[:, None]) / scale[:, None]).clip(-REACH, REACH), copy=False))


def _unit(scores: Floats) -> Floats:
    centred = scores - scores.mean(axis=-1, keepdims=True)
    lengths = np.sqrt(np.einsum("...i,...i->...", centred, centred))[..., None]
    return np.asarray(centred / np.where(lengths > 1e-6, lengths, np.inf))
