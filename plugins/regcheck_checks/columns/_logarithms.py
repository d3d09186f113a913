"""A few columns that give the target through logarithms: a product, a ratio, a power, or its own log."""

from __future__ import annotations

from dataclasses import field, replace

import numpy as np

from regcheck import Floats, Integers, Mask, Summary, record

WIDEST = 200  # columns
ROWS_PER_COLUMN, FEWEST_ROWS = 4, 200  # an exact formula shows itself in few rows


@record
class LogRelation:
    columns: Integers
    logs: bool  # of the columns
    log_target: bool
    coefficients: Floats = field(default_factory=lambda: np.empty(0))
    constant: float = 0
    noise: float = 0

    def sides(self, values: Floats) -> tuple[Floats, Floats]:
        """The formula's columns, and its target, which is the last row of `values`."""
        columns, target = values[self.columns], values[-1]
        return np.log(columns) if self.logs else columns, np.log(target) if self.log_target else target

    def misfit(self, values: Floats) -> Summary:
        """Of the formula's error, and of its target."""
        columns, target = self.sides(values)
        return Summary.of(np.array([target - self.coefficients @ columns, target]))


def log_relation(values: Floats, usable: Mask, positive: Mask, limit: float, most: int) -> LogRelation | None:
    """The closest formula of at most `most` columns that leaves under `limit` of the last column's variance."""
    values = values[:, :: max(1, values.shape[1] // max(FEWEST_ROWS, ROWS_PER_COLUMN * len(values)))]
    found = []
    for logs, log_target in (True, True), (False, True), (True, False):
        columns = np.flatnonzero((positive if logs else usable)[:-1])
        if 0 < len(columns) <= min(WIDEST, values.shape[1] - 10) and (positive[-1] or not log_target):
            found += _shortest(LogRelation(columns, logs, log_target), values, limit, most)
    return min(found, key=lambda pair: pair[0])[1] if found and not _is_linear(values, usable, limit) else None


def _shortest(whole: LogRelation, values: Floats, limit: float, most: int) -> list[tuple[float, LogRelation]]:
    """The fewest of these columns that do nearly as well as all, with what they leave; or nothing."""
    table = np.vstack(whole.sides(values))
    table -= table.mean(axis=1, keepdims=True)
    scale = np.linalg.norm(table, axis=1)
    if not (np.isfinite(scale).all() and scale[-1]):
        return []
    table /= np.where(scale > 0, scale, 1)[:, None]
    inverse = np.linalg.inv(table @ table.T + 1e-10 * np.eye(len(table)))
    ranked = np.argsort(-(inverse[-1] ** 2 / np.diag(inverse))[:-1])
    for size in range(1, 1 + min(most, len(ranked)) * (1 / inverse[-1, -1] <= limit)):
        chosen = np.sort(ranked[:size])
        slopes = np.linalg.lstsq(table[chosen].T, table[-1], rcond=None)[0]
        if (left := float(np.sum((table[-1] - slopes @ table[chosen]) ** 2))) <= max(4 / inverse[-1, -1], 1e-9):
            relation = replace(whole, columns=whole.columns[chosen], coefficients=slopes * scale[-1] / scale[chosen])
            misfit = relation.misfit(values)
            return [(left, replace(relation, constant=float(misfit.centre[0]), noise=float(misfit.spread[0])))]
    return []


def _is_linear(values: Floats, usable: Mask, limit: float) -> bool:
    """Over a narrow range a logarithm is nearly a line, and then it reveals nothing new."""
    table = values[usable] - values[usable].mean(axis=1, keepdims=True)
    table /= np.linalg.norm(table, axis=1, keepdims=True).clip(1e-300)
    return bool(1 / np.linalg.inv(table @ table.T + 1e-10 * np.eye(len(table)))[-1, -1] <= 2 * limit)
