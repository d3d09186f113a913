"""Ridge regression as scikit-learn defines it: ‖y − Xβ‖² + λ‖β‖² in the table's units, the intercept free."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from regcheck.algebra import Floats
from regcheck.algebra.solution import Solution

GRADED = 1e6  # past this ratio of the columns' units, one decomposition cannot serve every penalty in full digits


class Ridge:
    def __init__(self, solution: Solution, standardised: bool = False) -> None:
        """`standardised` penalises the coefficients of columns scaled to unit variance instead."""
        self.solution, self.standardised = solution, standardised
        scale = np.ones(solution.features) if standardised else solution.scaling.scale[: solution.features]
        varying = scale[solution.scaling.varies[: solution.features]]
        self._scale, self._is_graded = scale, varying.max(initial=0) / GRADED > varying.min(initial=np.inf)
        order = np.argsort(-scale)  # graded this way, small singular values keep their digits
        self.directions, self._singular, right = np.linalg.svd((solution.factor * scale)[:, order], full_matrices=False)
        self._right = right[:, np.argsort(order)] * scale
        self._target = self.directions.T @ solution.along[:, 0]

    def slopes(self, penalty: float) -> Floats:
        """Standardised, like `Solution.slopes`."""
        if self._is_graded:
            return self._solver(penalty) @ self.solution.along[:, 0]
        return np.asarray((self.kept(penalty) * self._target / self._singular) @ self._right)

    def along(self, penalty: float) -> Floats:
        """The fitted values, in the coordinates of `Solution.along`."""
        return self.solution.factor @ self.slopes(penalty)

    def trace(self, penalty: float) -> float:
        """Of the hat matrix: the effective degrees of freedom."""
        kept = self._solver(penalty).T * self.solution.factor if self._is_graded else self.kept(penalty)
        return self.solution.rank - len(self._singular) + float(kept.sum())

    def by_gcv(self) -> float:
        """The penalty that minimises generalised cross-validation."""

        def score(kept: Floats) -> Floats:
            unexplained = self.solution.unexplained + (1 - kept) ** 2 @ self._target**2
            return np.asarray(unexplained / (self.solution.residual_df + (1 - kept).sum(axis=1)) ** 2)

        return self.minimise(score)

    def nearest(self, along: Floats) -> float:
        """The penalty whose fitted values come nearest to these."""
        wanted = self.directions.T @ along
        return self.minimise(lambda kept: np.sum((kept * self._target - wanted) ** 2, axis=1))

    def span(self) -> tuple[float, float]:
        """log₁₀ of the penalties at which ridge has just begun, and has left almost nothing."""
        logs = np.log10(self.solution.weight) + 2 * np.log10(self._singular)
        return float(logs[-1] - 6), float(logs[0] + 4)

    def _solver(self, penalty: float) -> Floats:
        """From the target to the slopes: least squares with a row for each penalty, and columns of one length."""
        roots = (np.sqrt(penalty / self.solution.weight) / self._scale).clip(max=1e300)
        lengths = np.hypot(1, roots)
        stacked = np.vstack([self.solution.factor, np.diag(roots)]) / lengths
        return np.asarray(np.linalg.pinv(stacked)[:, : len(self._singular)] / lengths[:, None])

    def kept(self, penalty: float | Floats) -> Floats:
        """The share of the fit along each of `directions` that the penalty leaves."""
        return np.asarray(1 / (1 + penalty / self.solution.weight / self._singular / self._singular))

    def minimise(self, score: Callable[[Floats], Floats], rough: bool = False) -> float:
        """The penalty of least score, which is given `kept` for several penalties. A rough one has two digits."""
        if not len(self._singular):
            return 0.0
        low, high = np.clip(self.span(), -300, 300)
        for points in (48, 9, 9, 9, 9) if rough else (256, *[17] * 10):
            grid = np.linspace(low, high, points)
            best = int(np.nan_to_num(score(self.kept(10 ** grid[:, None])), nan=np.inf).argmin())
            low, high = grid[max(best - 1, 0)], grid[min(best + 1, points - 1)]
        return float(10 ** grid[best])
