"""What some rows look like, in aggregates that each rest on several rows."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import Floats
from regcheck.core.classes import record
from regcheck.profile.series import MARKS, Series

EDGES = np.linspace(0.05, 0.95, 10)  # of the bands; the outer twentieths are left out, so that no extreme counts
FEWEST_CELLS = 20  # that have bands
FARTHEST = 1e3  # the distance between columns of which one hardly varies


@record
class Portrait:
    """Of one stretch of rows; or of several, with an axis for them after that of the columns."""

    rows: int
    missing: Floats  # the share of each column's cells
    commonest: Floats  # the share of the present cells that hold one value
    bands: Floats  # for each number column, the mean of each tenth of its sorted values
    shares: Floats  # for each category, the share of the present cells that hold each mark

    @classmethod
    def of(cls, series: Series) -> Portrait:
        many = cls.of_stretches(series, len(series))
        return cls(many.rows, many.missing[:, 0], many.commonest[:, 0], many.bands[:, 0], many.shares[:, 0])

    @classmethod
    def of_stretches(cls, series: Series, rows: int) -> Portrait:
        """Of as many stretches of this length as fit, the last ending with the last row."""
        cells = np.sort(stretches(series.cells, rows))  # NaN sorts last
        present = rows - np.count_nonzero(np.isnan(cells), axis=-1)
        places = np.arange(rows, dtype=np.int32)
        starts = np.maximum.accumulate((cells[..., 1:] != cells[..., :-1]) * places[1:], axis=-1)
        commonest = ((places[1:] - starts).max(axis=-1, initial=0) + 1) / present.clip(1) * (present > 0)
        marks, count = cells[series.numeric :], present[series.numeric :]
        owners = np.arange(count.size).reshape(*count.shape, 1) * MARKS
        counts = np.bincount((marks + owners)[~np.isnan(marks)].astype(int), minlength=count.size * MARKS)
        shares = counts.reshape(*count.shape, MARKS) / count.clip(1)[..., None]
        return cls(
            rows, 1 - present / rows, commonest, _bands(cells[: series.numeric], present[: series.numeric]), shares
        )

    def distances(self, other: Portrait) -> Floats:
        """By column: how far its values have moved, in their own spread, or the share that has changed its level."""
        return np.concatenate([distance(self.bands, other.bands), abs(self.shares - other.shares).sum(axis=-1) / 2])


def distance(bands: Floats, others: Floats) -> Floats:
    """The same in both directions and in any unit. A factor f gives at least (f − 1) / √f. NaN without bands."""
    unit = np.maximum(abs(bands), abs(others)).max(axis=-1, keepdims=True).clip(1e-300)
    bands, others = bands / unit, others / unit
    gap = np.sqrt(np.mean((bands - others) ** 2, axis=-1))
    spread = np.sqrt(bands.std(axis=-1) * others.std(axis=-1))
    return np.asarray(gap / np.maximum(spread, gap / FARTHEST).clip(1e-9))


def stretches(cells: Floats, rows: int) -> Floats:
    count = cells.shape[-1] // rows
    return cells[:, cells.shape[-1] - count * rows :].reshape(len(cells), count, rows)


def _bands(ordered: Floats, present: np.ndarray) -> Floats:
    edges = np.rint(present[..., None] * EDGES).astype(np.intp)
    starts = (edges + np.arange(present.size).reshape(*present.shape, 1) * ordered.shape[-1]).ravel()
    sums = np.add.reduceat(np.append(ordered, 0), starts).reshape(edges.shape)[..., :-1]
    return np.where(present[..., None] >= FEWEST_CELLS, sums / np.diff(edges).clip(1), np.nan)
