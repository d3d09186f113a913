"""Least trimmed squares, by concentration steps from one good start."""

from __future__ import annotations

import numpy as np

from regcheck import Floats, Mask

TRUSTED_SHARE = 0.75
STEPS = 4
ROWS_PER_COLUMN, FEWEST_ROWS = 24, 1000  # for the steps, which need only find the right neighbourhood
WITHIN = 6  # median absolute residuals; about four standard deviations
PRIOR = 1e-3  # in rows; what the trusted rows cannot decide stays as least squares has it


def trimmed_fit(basis: Floats, residual: Floats, oddness: Floats) -> tuple[Floats, Floats]:
    """How the fit of the trusted rows differs from least squares, and each row's standardised error from it.

    `basis` has uncorrelated rows of unit variance. The search starts from the rows of least `oddness`.
    """
    some = slice(None, None, max(1, len(residual) // max(FEWEST_ROWS, ROWS_PER_COLUMN * len(basis))))
    few, few_residuals, errors = np.ascontiguousarray(basis[:, some]), residual[some], oddness[some]
    for _ in range(STEPS):
        change = _refit(few, few_residuals, errors <= _quantile(errors, TRUSTED_SHARE))[0]
        errors = abs(few_residuals - change @ few)
    errors = abs(residual - change @ basis)
    trusted = errors <= WITHIN * _quantile(errors, 0.5)
    change, inverse = _refit(basis, residual, trusted)
    hat = np.einsum("ij,ij->j", basis, inverse @ basis)
    return change, abs(residual - change @ basis) / np.sqrt(np.where(trusted, 1 - hat, 1 + hat).clip(1e-3))


def _refit(basis: Floats, residual: Floats, trusted: Mask) -> tuple[Floats, Floats]:
    kept = basis * trusted
    inverse = np.linalg.inv(kept @ kept.T + PRIOR * np.eye(len(basis)))
    return inverse @ (kept @ residual), inverse


def _quantile(values: Floats, share: float) -> float:
    place = int(share * len(values)) - 1
    return float(np.partition(values, place)[place])
