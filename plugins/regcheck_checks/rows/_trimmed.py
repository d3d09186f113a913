"""Least trimmed squares, by concentration steps (Rousseeuw and Van Driessen, 2006)."""

from __future__ import annotations

import numpy as np

from regcheck import Floats

TRUSTED_SHARE = 0.75  # the usual compromise between resistance and precision
STEPS = 4
ROWS_PER_COLUMN, FEWEST_ROWS = 24, 1000  # for the steps, which need only find the right neighbourhood
WITHIN = 6  # median absolute residuals; about four standard deviations
PRIOR = 1e-3  # in rows; what the trusted rows cannot decide stays as least squares has it


def trimmed_fit(basis: Floats, residual: Floats, oddness: Floats) -> tuple[Floats, Floats]:
    """How the fit of the trusted rows differs from least squares, and each row's standardised error from it.

    `basis` has uncorrelated rows of unit variance. The search starts from the rows of least `oddness`.
    """
    some = slice(max(FEWEST_ROWS, ROWS_PER_COLUMN * len(basis)))
    change = concentrate(np.ascontiguousarray(basis[:, some]), residual[some], oddness[None, some])
    errors = abs(residual - change @ basis)
    trusted = errors <= WITHIN * np.median(errors)
    kept = basis * trusted
    inverse = np.linalg.inv(kept @ kept.T + PRIOR * np.eye(len(basis)))
    change, hat = inverse @ (kept @ residual), np.einsum("ij,ij->j", basis, inverse @ basis)
    return change, abs(residual - change @ basis) / np.sqrt(np.where(trusted, 1 - hat, 1 + hat).clip(PRIOR))


def concentrate(basis: Floats, residual: Floats, starts: Floats) -> Floats:
    """The best change of the fit that comes of keeping the best rows again and again. Each start scores every row."""
    last, errors = int(TRUSTED_SHARE * len(residual)) - 1, starts
    for _ in range(STEPS):
        kept = basis * (errors <= np.partition(errors, last, axis=1)[:, last, None])[:, None]
        changes = np.linalg.solve(kept @ basis.T + PRIOR * np.eye(len(basis)), kept @ residual[:, None])[..., 0]
        errors = abs(residual - changes @ basis)
    return np.asarray(changes[np.square(np.partition(errors, last, axis=1)[:, : last + 1]).sum(axis=1).argmin()])
