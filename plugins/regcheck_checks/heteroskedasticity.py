from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regcheck import Finding, Fit
from regcheck.algebra import Floats
from regcheck.algebra.residuals import ResidualSums
from regcheck_checks._residuals import SIGNIFICANT, ResidualCheck, is_two_valued
from regcheck_checks._words import number, p_value

CANDIDATES = 3  # features that are tried as the driver of the variance


@dataclass(frozen=True)
class Law:
    """The residual variance as a function of one driver."""

    column: str | None  # None for the fitted values
    weights: str  # a formula for one over the variance
    misfit: float
    rises: bool = True


class Heteroskedasticity(ResidualCheck):
    """The spread of the residuals changes with the features.

    A note when Koenker's Breusch–Pagan test gives p < 0.001, and the variance that the features predict varies by
    `min-effect` of its mean. The finding proposes weights, as a power or an exponential of one column or of the
    fitted values, or by the levels of a category; `data.weights` holds the formula.

    **Why it matters.** The coefficients stay unbiased, but the usual standard errors are wrong and the fit is
    noisier than it needs to be.

    **Example.** `the spread of the residuals grows with income`, with `weights = income ** -2`

    **Fix.** Fit with those weights and pass them as `--weights`, or use robust (HC3) standard errors.

    **Reference.** Koenker (1981), A note on studentizing a test for heteroscedasticity.
    """

    name = "heteroskedasticity"
    min_effect: float = 0.4

    def judge(self, fit: Fit, sums: ResidualSums) -> Iterator[Finding]:
        test = sums.breusch_pagan(fit.solution)
        if test.p < SIGNIFICANT and test.effect >= self.min_effect and not is_two_valued(fit):
            law = min(_laws(fit, sums), key=lambda law: law.misfit)
            change = "differs by" if law.column in fit.design.codings else "grows with" if law.rises else "shrinks with"
            weights = f"{fit.options.weights} * {law.weights}" if fit.options.weights else law.weights
            yield self.finding(
                "note",
                f"the spread of the residuals {change} {law.column or 'the fitted value'} (Breusch–Pagan {p_value(test.p)})",
                f"The usual standard errors are wrong. Use robust ones, or fit with weights = {weights}",
                columns=[law.column or str(fit.design.target)],
                data={"p": test.p, "effect": test.effect, "weights": weights},
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "heavy-tails"


def _laws(fit: Fit, sums: ResidualSums) -> Iterator[Law]:
    rows, design = fit.sample_rows, fit.design
    squares = rows.scaled_residual**2 + 1e-12
    strongest = np.argsort(-abs(sums.variance_trend(fit.solution)))[:CANDIDATES].tolist()
    for column in strongest:
        if not design.is_dummy[column] and np.ptp(rows.block.values[column]) > 0:
            yield from _curves(
                design.labels[column],
                design.sources[column],
                rows.block.values[column],
                squares,
                fit.summary.low[column] > 0,
            )
    for name in design.sources_of(column for column in strongest if design.is_dummy[column]):
        span = design.spans[name]
        codes = (np.arange(1, len(span) + 1) @ rows.block.values[span]).astype(int)
        variances = (np.bincount(codes, squares) + 2) / (np.bincount(codes) + 2)
        misfit = float(np.sum(np.log(variances[codes]) + squares / variances[codes]) + 2 * len(span))
        yield Law(name, f"1 / (residual ** 2).groupby({name}).transform('mean')", misfit)
    if np.ptp(rows.fitted) > 0:
        for law in _curves("fitted", None, rows.fitted, squares, fit.sample_is_whole and rows.fitted.min() > 0):
            yield Law(None, law.weights, law.misfit + 2, law.rises)  # a column is easier to use, so it wins a tie


def _curves(name: str, column: str | None, driver: Floats, squares: Floats, positive: bool) -> Iterator[Law]:
    rate, misfit = _gamma_slope(driver, squares)
    centre = float(f"{driver.mean():.3g}")
    shifted = f"({name} {'-' if centre > 0 else '+'} {abs(centre):g})" if abs(rate * centre) > 20 else name
    yield Law(column, f"exp({-rate:.2g} * {shifted})", misfit, rate > 0)
    if positive:
        power, misfit = _gamma_slope(np.log(driver), squares)
        if abs(power) < 8:
            yield Law(column, f"{name} ** {number(-power, 2)}", misfit - 2, power > 0)


def _gamma_slope(driver: Floats, squares: Floats) -> tuple[float, float]:
    """The likeliest k in variance ∝ exp(k · driver), and minus twice the log-likelihood."""
    scale = abs(driver - driver.mean()).max()
    centred, slope = (driver - driver.mean()) / scale, 0.0
    for _ in range(25):
        scaled = squares * np.exp(-slope * centred)
        mean = scaled @ centred / scaled.sum()
        step = float(np.clip(mean / (scaled @ (centred - mean) ** 2 / scaled.sum()), -2, 2))
        slope += step
        if abs(step) < 1e-3:
            break
    return slope / scale, float(len(squares) * (np.log(np.mean(squares * np.exp(-slope * centred))) + 1))
