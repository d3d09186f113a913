"""Are some rows only the largest of a skewed table: the biggest country, city or chain, or the tail of a count?

Such rows are far out, and often off a linear fit. In logarithms they are where the other columns put them.
"""

import numpy as np

from regcheck import Floats, Group, Mask, f_tail
from regcheck_checks.rows._groups import blamed, is_on_the_fit, moves_the_fit
from regcheck_checks.rows._tails import FAR

SKEWED = 0.5  # the usual bound of a moderate skewness
UPPER = 0.9  # the quantile of its column that a row must pass to be among the largest
PARTNERS, ROWS_PER_PARTNER = 8, 8  # the most correlated columns, from which one is predicted
PLAUSIBLE = 0.01  # that some row of a lognormal table lies so far off; a warning needs less
MOST = 0.75  # of the rows must be ordinary


def is_long_tail(group: Group, plausible: float = PLAUSIBLE) -> bool:
    """Whether logarithms make the rows ordinary; or nearly so, where they hardly move the fit."""
    rest, columns = group.rest, blamed(group)
    bulk, own = rest.present, group.sample.values[: len(rest.present.low)]
    others = bulk.sample.values[: len(own)]
    logged = _skewed(others, bulk.numeric & (bulk.low >= 0))
    if not any(logged[at] and _median(own[at]) > np.quantile(bulk.values(at), UPPER) for at in columns):
        return False
    if rest.design.target and not is_on_the_fit(group):
        columns = [*columns, rest.design.target_at]
    logs = np.hstack([others, own])
    logs[logged] = np.log(np.maximum(logs[logged] + _offsets(others[logged]), np.finfo(float).tiny))
    standard = np.nan_to_num((logs - _mean(logs[:, : len(bulk.sample)])) / _spread(logs[:, : len(bulk.sample)]))
    errors = np.max([_errors(standard, len(bulk.sample), at) for at in columns], axis=0)
    error = float(np.quantile(errors, MOST))
    expected = bulk.count * f_tail(error**2, 1, len(bulk.sample))
    return expected > plausible or (error < FAR and not moves_the_fit(group))


def _errors(standard: Floats, known: int, column: int) -> Floats:
    """Of the rows after the first `known`, from what those predict for a column, in standard errors."""
    sample, own = standard[:, :known], standard[:, known:]
    closeness = abs(sample @ sample[column])
    closeness[column] = -1
    partners = np.argsort(-closeness)[: min(PARTNERS, known // ROWS_PER_PARTNER, len(standard) - 1)]
    inverse = np.linalg.pinv(sample[partners] @ sample[partners].T, 1e-10, hermitian=True)
    slopes = inverse @ sample[partners] @ sample[column]
    variance = np.sum((sample[column] - slopes @ sample[partners]) ** 2) / (known - len(partners) - 1)
    hat = np.einsum("ij,ij->j", own[partners], inverse @ own[partners])
    return np.asarray(np.nan_to_num(abs(own[column] - slopes @ own[partners]) / np.sqrt(variance * (1 + hat))))


def _skewed(values: Floats, candidates: Mask) -> Mask:
    standard = (values - _mean(values)) / _spread(values)
    return np.asarray(candidates & (_mean(standard * standard * standard)[:, 0] > SKEWED))


def _offsets(values: Floats) -> Floats:
    """For a column with zeros, its least other value: 1 for a count."""
    least = np.where(values > 0, values, np.inf).min(axis=1, keepdims=True)
    return np.where((values == 0).any(axis=1, keepdims=True), least, 0)


def _mean(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=1, keepdims=True) / (~np.isnan(values)).sum(axis=1, keepdims=True))


def _spread(values: Floats) -> Floats:
    return np.sqrt(_mean((values - _mean(values)) ** 2))


def _median(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else -np.inf
