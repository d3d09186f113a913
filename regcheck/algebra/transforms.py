"""A few columns that give the target through logarithms: a product, a ratio, a power, or its own log."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regcheck.algebra import Floats, Integers, Mask
from regcheck.algebra.summary import Summary

WIDEST = 200  # columns
ROWS_PER_COLUMN, FEWEST_ROWS = 4, 200  # an exact formula shows itself in few rows


@dataclass(frozen=True)
class LogRelation:
    columns: Integers
    logs: bool  # of the columns
    log_target: bool
    coefficients: Floats
    constant: float = 0
    noise: float = 0

    def misfit(self, values: Floats) -> Summary:
        """Of the formula's error and of the target, which is the row of `values` after the last feature."""
        columns, target = np.log(values[self.columns]) if self.logs else values[self.columns], values[-1]
        target = np.log(target) if self.log_target else target
        return Summary.of(np.array([target - self.coefficients @ columns, target]))


def log_relation(values: Floats, usable: Mask, positive: Mask, limit: float, most: int) -> LogRelation | None:
    """The formula of at most `most` columns that leaves under `limit` of the variance of the last column."""
    values = values[:, :: max(1, values.shape[1] // max(FEWEST_ROWS, ROWS_PER_COLUMN * len(values)))]
    for logs, log_target in (True, True), (False, True), (True, False):
        columns = np.flatnonzero((positive if logs else usable)[:-1])
        if not 0 < len(columns) <= min(WIDEST, values.shape[1] - 10) or (log_target and not positive[-1]):
            continue
        table = np.vstack(
            [np.log(values[columns]) if logs else values[columns], np.log(values[-1]) if log_target else values[-1]]
        )
        table -= table.mean(axis=1, keepdims=True)
        scale = np.linalg.norm(table, axis=1)
        if not (np.isfinite(scale).all() and scale[-1]):
            continue
        table /= np.where(scale > 0, scale, 1)[:, None]
        correlation = table @ table.T
        inverse = np.linalg.inv(correlation + 1e-10 * np.eye(len(table)))
        if 1 / inverse[-1, -1] > limit or _is_linear(values, usable, limit):
            continue
        ranked = np.argsort(-(inverse[-1] ** 2 / np.diag(inverse))[:-1])
        for size in range(1, min(most, len(ranked)) + 1):
            chosen = np.sort(ranked[:size])
            slopes = np.linalg.lstsq(table[chosen].T, table[-1], rcond=None)[0]
            if np.sum((table[-1] - slopes @ table[chosen]) ** 2) <= max(4 / inverse[-1, -1], 1e-9):
                relation = LogRelation(columns[chosen], logs, log_target, slopes * scale[-1] / scale[chosen])
                misfit = relation.misfit(values)
                return replace(relation, constant=float(misfit.centre[0]), noise=float(misfit.spread[0]))
    return None


def _is_linear(values: Floats, usable: Mask, limit: float) -> bool:
    """Over a narrow range a logarithm is nearly a line, and then it reveals nothing new."""
    table = values[usable] - values[usable].mean(axis=1, keepdims=True)
    table /= np.linalg.norm(table, axis=1, keepdims=True).clip(1e-300)
    return bool(1 / np.linalg.inv(table @ table.T + 1e-10 * np.eye(len(table)))[-1, -1] <= 2 * limit)
