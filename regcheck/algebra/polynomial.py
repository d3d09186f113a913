"""Orthogonal polynomials as R's `poly` gives them, from states that merge."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import Floats
from regcheck.core.classes import record

RESOLVED = 1e-11  # of a power's length; what the lower ones leave of it is otherwise rounding


@record
class Polynomial:
    """The QR factor of Chebyshev's polynomials on a range, which lose far fewer digits than powers do."""

    low: float
    high: float
    triangle: Floats

    @classmethod
    def of(cls, values: Floats, low: float, high: float, degree: int) -> Polynomial:
        return cls(low, high, _triangle(_chebyshev(values, low, high, degree)))

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial(self.low, self.high, _triangle(np.vstack([self.triangle, other.triangle])))

    @property
    def exists(self) -> bool:
        """Whether there were more different values than the degree."""
        rows, columns = self.triangle.shape
        return rows == columns and bool((abs(np.diag(self.triangle)) > RESOLVED * abs(self.triangle[0, 0])).all())

    def __call__(self, values: Floats) -> Floats:
        """Degree × rows; each of unit length over the values that made it, and with a positive leading coefficient."""
        weights = np.linalg.inv(self.triangle) * np.sign(np.diag(self.triangle))
        return np.asarray(weights.T[1:] @ _chebyshev(values, self.low, self.high, len(weights) - 1).T)


def _triangle(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _chebyshev(values: Floats, low: float, high: float, degree: int) -> Floats:
    return np.polynomial.chebyshev.chebvander((values - (low + high) / 2) / ((high - low) / 2 or 1), degree)
