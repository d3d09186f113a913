"""The orthogonal projection onto the columns of a matrix, and a test of someone else's."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regcheck.algebra import EPSILON, Floats, factor
from regcheck.algebra.scaling import Scaling
from regcheck.algebra.solution import Solution
from regcheck.algebra.summary import Summary
from regcheck.core.errors import RegcheckError

MOST_MATRIX_BYTES = 2**31


class MatrixError(RegcheckError, ValueError):
    """An array of the wrong shape, content or size."""


@dataclass(frozen=True, eq=False)
class Projection:
    basis: Floats = field(repr=False)  # orthonormal; rows × rank
    rank: int
    singular_values: Floats  # of the matrix as given, descending
    condition_number: float  # infinite when the columns are dependent

    @property
    def leverage(self) -> Floats:
        """The diagonal of the projector."""
        return np.asarray(np.einsum("ij,ij->i", self.basis, self.basis).clip(max=1))

    def project(self, v: ArrayLike) -> Floats:
        """The projection of a vector, or of each column of a matrix."""
        values = _finite(v, "v")
        if values.ndim not in (1, 2) or len(values) != len(self.basis):
            raise MatrixError(f"v must have {len(self.basis):,} rows, but its shape is {values.shape}")
        return self.basis @ (self.basis.T @ values)

    def matrix(self, max_bytes: int = MOST_MATRIX_BYTES) -> Floats:
        """The n × n projector."""
        rows = len(self.basis)
        if 8 * rows**2 > max_bytes:
            raise MatrixError(
                f"a {rows:,} × {rows:,} projector needs {8 * rows**2 / 2**30:,.3g} GiB; "
                "use project() and leverage, which never form it, or raise max_bytes"
            )
        return self.basis @ self.basis.T


@dataclass(frozen=True)
class Verification:
    ok: bool
    idempotence_error: float  # ‖P² − P‖, in Frobenius' norm
    symmetry_error: float  # ‖P − Pᵀ‖
    trace_error: float  # |trace − rank|
    rank: int | None
    tolerance: float

    def __bool__(self) -> bool:
        return self.ok


def projection(a: ArrayLike) -> Projection:
    """Onto the columns of `a`, which may be dependent or of any scale. No intercept is added."""
    values = _finite(a, "a")
    if values.ndim not in (1, 2) or not values.size:
        raise MatrixError(f"a must be a matrix with some rows and columns, but its shape is {values.shape}")
    columns = values.reshape(len(values), -1).T
    with np.errstate(all="ignore"):
        summary = Summary.of(columns)
        scaling = Scaling.of(summary, _epsilon(a) * np.ones(len(columns)), intercept=False)
    standard = scaling.standardise(columns)
    triangle = factor.from_rows(standard, None, centred=False)
    solution = Solution.from_factor(summary, scaling, len(columns), triangle)
    basis = np.linalg.qr((solution.whitener @ standard).T)[0]  # whitening alone is orthogonal only to κ·ε
    singular = np.linalg.svd(triangle * scaling.scale, compute_uv=False) * math.sqrt(len(values))
    is_full = solution.rank == len(columns) and singular[-1] > 0
    return Projection(basis, solution.rank, singular, float(singular[0]) / float(singular[-1]) if is_full else math.inf)


def verify_projection(matrix: ArrayLike, *, rank: int | None = None, tolerance: float | None = None) -> Verification:
    """Whether P² = P, P = Pᵀ and trace = rank.

    `rank` defaults to the matrix's own, and `tolerance` to the square root of its float type's epsilon.
    """
    values = _floats(matrix, "matrix")
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
        raise MatrixError(f"a projector is square, but this one's shape is {values.shape}")
    tolerance = math.sqrt(_epsilon(matrix).max()) if tolerance is None else tolerance
    if not np.isfinite(values).all():
        return Verification(False, math.inf, math.inf, math.inf, rank, tolerance)
    if rank is None:
        rank = int(np.count_nonzero(np.linalg.svd(values, compute_uv=False) > tolerance))
    with np.errstate(all="ignore"):
        idempotence, symmetry = (
            float(np.linalg.norm(values @ values - values)),
            float(np.linalg.norm(values - values.T)),
        )
        trace = abs(float(np.trace(values)) - rank)
    ok = all(error <= tolerance for error in (idempotence, symmetry, trace))
    return Verification(ok, idempotence, symmetry, trace, rank, tolerance)


def _floats(values: ArrayLike, name: str) -> Floats:
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.asarray(np.ma.filled(np.ma.asarray(values, float), np.nan))
    except (TypeError, ValueError) as error:
        raise MatrixError(f"{name} must hold real numbers: {error}") from None


def _finite(values: ArrayLike, name: str) -> Floats:
    if not np.isfinite(floats := _floats(values, name)).all():
        raise MatrixError(f"{name} holds missing or infinite values")
    return floats


def _epsilon(values: Any) -> Floats:
    """Of the float type of each column of a DataFrame, or of a whole array."""
    types = values.dtypes if hasattr(values, "iloc") and values.ndim == 2 else [np.asarray(values).dtype]
    return np.array([np.finfo(kind).eps if kind in (np.float32, np.float16) else EPSILON for kind in types], float)
