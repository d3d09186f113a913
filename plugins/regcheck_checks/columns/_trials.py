"""Remedies for collinearity, tried on the fit before they are offered."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from regcheck import EPSILON, Floats, Regression, record

NEGLIGIBLE = 0.002  # of R²; a smaller change is no change, unless it is also a real part of the error or of the R²
OF_ERROR, OF_R2 = 0.02, 0.05


@record
class Trial:
    """A smaller model, as the directions that it lacks, in the coordinates of `Solution.along`."""

    fit: Regression
    lacking: Floats  # orthonormal columns

    @classmethod
    def of(cls, fit: Regression) -> "Trial":
        return cls(fit, np.zeros((len(fit.solution.singular), 0)))

    def left(self, vectors: Floats) -> Floats:
        """Of columns of a whitener, it gives those of the smaller model."""
        return vectors - self.lacking @ (self.lacking.T @ vectors)

    def without(self, whitener: Floats) -> "Trial":
        """With the coefficients that these columns of a whitener give held at zero."""
        return replace(self, lacking=np.linalg.qr(np.hstack([self.lacking, whitener]))[0])

    @property
    def unexplained(self) -> float:
        solution = self.fit.solution
        return solution.unexplained + float(np.sum((self.lacking.T @ solution.along[:, 0]) ** 2))

    @cached_property
    def error(self) -> float:
        """The mean square of the leave-one-out residuals, as a share of the target's."""
        lost = self.lacking @ (self.lacking.T @ self.fit.solution.along[:, 0])
        squares = np.sum((self.lacking.T @ self.fit.sample_rows.whitened) ** 2, axis=0)
        return left_out(self.fit, lost, squares)

    def coefficient(self, column: int) -> tuple[float, float]:
        """With its standard error, in the table's units."""
        solution, whitener = self.fit.solution, self.left(self.fit.inflation.whitener[:, column])
        variance = self.unexplained / (solution.residual_df + self.lacking.shape[1]) * (whitener @ whitener)
        if solution.likelihood:  # the family gives the variance
            variance = whitener @ whitener / solution.weight / solution.target_scale**2
        units = solution.target_scale / solution.scaling.scale[column]
        return float(whitener @ solution.along[:, 0] * units), float(np.sqrt(variance) * units)


def left_out(fit: Regression, lost: Floats, squares: Floats) -> float:
    """The leave-one-out error of a fit that lacks `lost` of the fitted values, and `squares` of each row's distance.

    The residuals' own mean square is that of all rows. What leaving a row out adds to it comes from the sample.
    """
    rows, solution = fit.sample_rows, fit.solution
    residual, hat = rows.standard_residual + lost @ rows.whitened, rows.hat - squares * rows.weights / solution.count
    growth = np.where(rows.leverage < 1, 1 / (1 - hat) ** 2 - 1, 0)  # no other row could predict one of leverage 1
    added = float(lost @ lost + np.mean(rows.weights * residual**2 * growth))
    if solution.likelihood:  # one Newton step from the fit, as a share of its own deviance
        return 1 + added * solution.weight * solution.target_scale**2 / max(solution.likelihood.deviance, EPSILON)
    return (solution.unexplained + added) / fit.total


def slack(fit: Regression, error: float) -> float:
    """The largest change of this leave-one-out error that is none."""
    if fit.family:
        return NEGLIGIBLE  # of the deviance, and so less still of the null deviance
    return min(NEGLIGIBLE, OF_ERROR * error, max(OF_R2 * (1 - error), OF_R2 * NEGLIGIBLE))


def best_ridge(fit: Regression) -> tuple[float, float] | None:
    """The λ of least leave-one-out error, and that error, if it gains both on least squares and on the mean."""
    plain = Trial.of(fit).error
    if fit.family or fit.design.absorbed or plain - fit.solution.unexplained / fit.total <= NEGLIGIBLE:
        return None  # no penalty can win back more than least squares overfits
    directions = fit.ridge.directions
    squares, along = (directions.T @ fit.sample_rows.whitened) ** 2, directions.T @ fit.solution.along[:, 0]

    def error(kept: Floats) -> float:
        return left_out(fit, directions @ ((1 - kept) * along), (1 - kept) @ squares)

    penalty = float(f"{fit.ridge.minimise(lambda kept: np.array([*map(error, kept)]), rough=True):.2g}")
    least = error(fit.ridge.kept(penalty))
    return (penalty, least) if least < min(plain - NEGLIGIBLE, 1 - OF_R2) else None
