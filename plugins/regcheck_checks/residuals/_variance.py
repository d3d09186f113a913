"""A formula for weights: the residual variance as a product of a few simple laws, fitted to the sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from keyword import iskeyword

import numpy as np

from regcheck import Fit, Floats, record

CANDIDATES = 4  # columns of the design that are tried for each law
MOST_LAWS, MOST_SPELLED_LEVELS = 3, 6
WORTHWHILE = 10  # the fall in deviance that earns a further law, for normal residuals
EACH_LAW, BY_FITTED = 4, 2  # in deviance; fewer laws are easier to use, and so is a column, so they win a tie
LARGEST_EXPONENT = 20  # past it a column is centred, as a year must be, or the weights would overflow
HIGHEST_POWER = 8  # a higher one is an exponential in disguise


@record
class Law:
    """The residual variance as a function of one driver."""

    column: str | None  # None for the fitted values
    weights: str  # a formula for one over the variance
    variance: Floats  # of each sampled row
    cost: float  # in deviance, of a law that is longer or harder to use
    rises: bool = True


def variance_laws(fit: Fit) -> list[Law]:
    """The strongest first."""
    squares = fit.sample_rows.scaled_residual**2 + 1e-12
    choices = [_search(fit, squares, by_fitted=True)]
    if any(law.column is None for law in choices[0]):  # a blend of columns can mimic the fitted values
        choices.append(_search(fit, squares, by_fitted=False))
    laws = min(choices, key=lambda laws: _deviance(squares / _product(laws)) + sum(law.cost + EACH_LAW for law in laws))
    return sorted(laws, key=lambda law: -float(np.std(np.log(law.variance))))


def spelled(name: str) -> str:
    """As `DataFrame.eval` reads a column."""
    return name if name.isidentifier() and not iskeyword(name) else f"`{name}`"


def _search(fit: Fit, squares: Floats, by_fitted: bool) -> list[Law]:
    laws = [_best(fit, squares, by_fitted, [])]
    while len(laws) < MOST_LAWS:
        left = squares / _product(laws)
        further = _best(fit, left, by_fitted, laws)
        gain = _deviance(left) - _deviance(left / further.variance) - further.cost
        if not gain >= WORTHWHILE * np.var(left / left.mean()) / 2:
            break
        laws.append(further)
        for at in range(len(laws)):  # each again, now that the others no longer blur it
            others = laws[:at] + laws[at + 1 :]
            laws[at] = _best(fit, squares / _product(others), by_fitted, others)
    return laws


def _product(laws: Sequence[Law]) -> Floats:
    return np.asarray(np.prod([law.variance for law in laws], axis=0))


def _deviance(squares: Floats) -> float:
    """Up to a constant, for squares divided by variances whose logarithms have a mean of zero."""
    return float(len(squares) * np.log(squares.mean()))


def _best(fit: Fit, squares: Floats, by_fitted: bool, others: Sequence[Law]) -> Law:
    taken = {law.column for law in others} | (set() if by_fitted else {None})
    laws = [law for law in _laws(fit, squares) if law.column not in taken]
    laws = [replace(law, variance=law.variance / np.exp(np.log(law.variance).mean())) for law in laws]
    flat = Law(None, "1", np.ones(len(squares)), 0)  # for a sample in which nothing varies
    return min(laws, key=lambda law: _deviance(squares / law.variance) + law.cost, default=flat)


def _laws(fit: Fit, squares: Floats) -> Iterator[Law]:
    rows, design = fit.sample_rows, fit.design
    features = rows.block.values[: design.features]
    trend = abs(rows.standard[: design.features] @ (np.sqrt(squares) - np.sqrt(squares).mean()))
    strongest = [at for at in np.argsort(-trend)[:CANDIDATES].tolist() if np.ptp(features[at]) > 0]
    for at in strongest:
        if not design.is_dummy[at]:
            name = design.labels[at]
            yield from _curves(spelled(name), design.sources[at], features[at], squares, fit.summary.low[at] > 0)
    for name in design.sources_of(at for at in strongest if design.is_dummy[at]):
        yield _by_level(fit, name, squares)
    if np.ptp(rows.fitted) > 0:
        is_positive = rows.fitted.min() > (0 if fit.sample_is_whole else 0.1 * np.ptp(rows.fitted))
        for law in _curves("fitted", None, rows.fitted, squares, is_positive):
            yield replace(law, cost=law.cost + BY_FITTED)


def _by_level(fit: Fit, name: str, squares: Floats) -> Law:
    coding, codes = fit.design.codings[name], fit.sample_rows.levels(name)
    size = len(coding.levels)
    variances = (np.bincount(codes, squares, size) + squares.mean() / 2) / (np.bincount(codes, minlength=size) + 0.5)
    formula = f"(residual ** 2).groupby({spelled(name)}).transform('mean') ** -1"
    if size <= MOST_SPELLED_LEVELS:
        levels = [repr(level) if isinstance(level, str) else f"{level:.17g}" for level in coding.levels]
        weights = variances.min() / variances
        parts = [f"{weight:.2g} * ({spelled(name)} == {level})" for weight, level in zip(weights, levels, strict=True)]
        formula = f"({' + '.join(parts)})"
    return Law(name, formula, variances[codes], 2 * size)


def _curves(name: str, column: str | None, driver: Floats, squares: Floats, is_positive: bool) -> Iterator[Law]:
    rate, spread = _gamma_slope(driver, squares), np.ptp(driver)
    centre = np.round(driver.mean(), int(1 - np.floor(np.log10(spread))))
    shifted = (
        f"({name} {'-' if centre > 0 else '+'} {abs(centre):.15g})" if abs(rate * centre) > LARGEST_EXPONENT else name
    )
    yield Law(column, f"exp({-rate:.2g} * {shifted})", np.exp(rate * (driver - driver.mean())), 2, rate > 0)
    if is_positive and abs(power := _gamma_slope(np.log(driver), squares)) < HIGHEST_POWER:
        yield Law(column, f"{name} ** {-power:.2g}", (driver / driver.max()) ** power, 0, power > 0)


def _gamma_slope(driver: Floats, squares: Floats) -> float:
    """The likeliest k in variance ∝ exp(k · driver)."""
    scale = abs(driver - driver.mean()).max()
    centred, slope = (driver - driver.mean()) / scale, 0.0
    for _ in range(25):
        scaled = squares * np.exp(-slope * centred)
        mean = scaled @ centred / scaled.sum()
        step = float(np.clip(mean / (scaled @ (centred - mean) ** 2 / scaled.sum()), -2, 2))
        slope += step
        if abs(step) < 1e-3:
            break
    return float(slope / scale)
