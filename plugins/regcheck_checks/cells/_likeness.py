"""What the other columns say about some rows: are they like the rest, or like the rows that hold a similar value?"""

from functools import cached_property

import numpy as np

from regcheck import Bulk, Floats, Mask

MOST_ROWS = 4096  # of the sample; a pile of 2% still has 80 of them
FARTHEST = 3  # standard deviations; a cell farther out counts as if it were here
ALIKE = 0.15  # standard deviations; on real tables, a natural kind of row differs by more in some column
A_KIND = 1  # likewise; the rows of one place or firm differ by more in some column, and a season's by less
LEAST_MARGIN = 2  # standard errors that are put down to chance, however few the columns
MOST_PARTNERS = 8  # columns that predict another; more add cost, and little else
PARTNER_MARGIN = 1.5  # standard errors, past the largest that chance gives among so many columns
NEAREST = 0.25  # of the other rows: those whose value is most like the pile's


class Likeness:
    def __init__(self, bulk: Bulk) -> None:
        self._bulk = bulk

    @cached_property
    def _standard(self) -> Floats:
        """A missing cell counts as the column's median."""
        bulk = self._bulk
        values = bulk.sample.values[: len(bulk.median), :MOST_ROWS] - bulk.median[:, None]
        values /= np.fmax(bulk.high - bulk.median, bulk.median - bulk.low)[:, None]  # or the squares could overflow
        values[~np.isfinite(values)] = 0
        values -= values.mean(axis=1)[:, None]
        values /= np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1]).clip(1e-300)[:, None]
        return np.asarray(values.clip(-FARTHEST, FARTHEST, out=values))

    @property
    def _by_chance(self) -> float:
        """About the largest of as many normal deviates as there are columns."""
        return float(np.sqrt(2 * np.log(len(self._standard))))

    def cells(self, column: int) -> Floats:
        return np.asarray(self._bulk.sample.values[column, :MOST_ROWS])

    def difference(self, column: int, chosen: Mask, among: Mask | None = None) -> float:
        """The most that these rows differ from the rest in any other column, in standard deviations beyond chance."""
        rest = ~chosen & (~np.isnan(self.cells(column)) if among is None else among)
        if not (chosen.any() and rest.any()):
            return np.inf
        differences = abs(self._standard @ (chosen / chosen.sum() - rest / rest.sum()))
        differences[column] = 0
        return float(
            differences.max() - max(self._by_chance, LEAST_MARGIN) * np.sqrt(1 / chosen.sum() + 1 / rest.sum())
        )

    def implied(self, column: int, rest: Mask) -> Floats | None:
        """For each row, the rank of the column that its partners imply, as fitted to `rest`. None without partners."""
        others = self._standard[:, rest]
        others -= others.mean(axis=1)[:, None]
        others[column] = 0
        place = ranks(self.cells(column)[rest]) - 0.5
        errors = np.nan_to_num(abs(others @ place) / np.linalg.norm(others, axis=1) / place.std())
        partners = np.argsort(-errors)[:MOST_PARTNERS]
        if not len(partners := partners[errors[partners] > self._by_chance + PARTNER_MARGIN]):
            return None
        slopes = np.linalg.lstsq(others[partners] @ others[partners].T, others[partners] @ place, rcond=1e-6)[0]
        return ranks((slopes @ self._standard[partners]).round(9))

    def keeping(self, column: int, value: float) -> tuple[float, float]:
        """How well the rows with this value keep the column's relation to the others, with a standard error.

        It is 1 if their other columns are as those of rows with a similar value, and 0 if as those of any row.
        """
        cells = self.cells(column)
        pile, rest = cells == value, (cells != value) & ~np.isnan(cells)
        if not pile.any() or (implied := self.implied(column, rest)) is None:
            return 0.0, np.inf
        apart = abs(ranks(cells[rest]) - np.mean(cells[rest] < value))
        near = apart <= np.sort(apart)[int(NEAREST * len(apart))]
        miss = abs(implied - implied[rest][near].mean())
        if (gain := miss[rest].mean() - miss[rest][near].mean()) <= 0:
            return 0.0, np.inf
        error = miss[rest].std() * np.sqrt(1 / pile.sum() + 1 / rest.sum())
        return float((miss[rest].mean() - miss[pile].mean()) / gain), float(error / gain)


def ranks(values: Floats) -> Floats:
    """From 0 to 1; equal values share one."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[inverse] / len(values))
