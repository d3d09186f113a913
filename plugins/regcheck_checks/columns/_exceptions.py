"""Equations among number columns that hold exactly in all rows but a few."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from regcheck import Block, Dependency, Floats, Integers, Mask, Regression, Rows, Top, record

FEW_SHARE, FEW_ROWS, ROWS_FOR_EACH = 0.02, 3, 15  # exceptions: this share of the rows, or up to 3, one in 15 at most
LEAST_VIF = 5  # breaks of two standard deviations in FEW_SHARE of the rows still leave this much
PEAKED = 0.7  # the upper quartile of a residual's size, over its root mean square; 1.15 if normal, 0.82 for t(3)
PEELED = 0.25  # of the largest residual; the rows beyond it go in one step
MOST_TRIED, MOST_PEELS, MOST_PARTS, MOST_ROWS = 24, 10, 64, 2048  # these bound the work on a wide table
ROUNDING, FINEST = 100, 1e-9  # times the float types' rounding, and of a column's spread; a smaller break is none


@record
class Equation:
    """Σ weights · (columns − centre) = 0 in the table's units. As a function, it picks the rows that break it."""

    dependency: Dependency
    weights: Floats
    centre: Floats
    tolerance: float

    @classmethod
    def of(cls, fit: Regression, dependency: Dependency, centre: Floats) -> "Equation":
        scaling, columns, sizes = fit.solution.scaling, dependency.columns, abs(dependency.weights)
        tolerance = max(ROUNDING * scaling.noise[columns] @ sizes, FINEST * sizes.max())
        return cls(dependency, dependency.weights / scaling.scale[columns], centre, float(tolerance))

    def gap(self, block: Block) -> Floats:
        return np.asarray(self.weights @ (block.values[self.dependency.columns] - self.centre[:, None]))

    def __call__(self, block: Block) -> Mask:
        return abs(self.gap(block)) > self.tolerance


def with_exceptions(fit: Regression) -> Iterator[tuple[Equation, Top]]:
    """The sample proposes, and one pass counts. A table without such an equation takes no pass."""
    proposed = [*_of_the_rest(fit), *_of_the_sample(fit)]
    allowed = [(equation, most) for equation in proposed if (most := _most_exceptions(fit, equation)) >= 1]
    if allowed:
        tops = fit.stored.scan(partial(_broken, [equation for equation, _ in allowed]))
        yield from (
            (equation, top) for (equation, most), top in zip(allowed, tops, strict=True) if 0 < top.count <= most
        )


def _is_plain(fit: Regression) -> Mask:
    """The table's own numbers. What is computed from them, such as a spline, has no rows at fault."""
    return (fit.design.is_stored & ~fit.design.is_dummy)[: fit.design.features]


def _of_the_rest(fit: Regression) -> Iterator[Equation]:
    """Those that hold in every row once the rows that stand apart are gone."""
    if fit.solution.rank < fit.stored.solution.rank:
        for found in fit.dependencies:
            if not found.with_levels and _is_plain(fit)[found.columns].all():
                yield Equation.of(fit, found, fit.solution.scaling.centre[found.columns])


def _of_the_sample(fit: Regression) -> Iterator[Equation]:
    design, inverse = fit.design, fit.inflation.inverse
    vif = np.diag(inverse) * _is_plain(fit)
    if not len(inflated := np.flatnonzero(vif >= LEAST_VIF)):
        return
    block = fit.sample[np.arange(min(len(fit.sample), MOST_ROWS))]
    residuals = inverse[inflated] @ fit.rows_of(block).standard[: design.features] / np.sqrt(vif[inflated, None])
    quartile = 3 * len(block) // 4
    peaked = inflated[np.partition(abs(residuals), quartile)[:, quartile] < PEAKED]
    standard, taken, tried = fit.solution.scaling.standardise(block.values), set[int](), 0
    for column in peaked[np.argsort(-vif[peaked], kind="stable")].tolist():
        if column in taken or (tried := tried + 1) > MOST_TRIED:
            continue
        ties = np.where(vif > 0, abs(inverse[column]) / np.sqrt(vif), 0)
        ties[column] = 0
        parts = np.argsort(-ties, kind="stable")[: min(MOST_PARTS, len(block) // 3, np.count_nonzero(ties))]
        if found := _peeled(fit, standard, column, parts):
            dependency, kept = found
            taken.update(dependency.columns.tolist())
            centre = block.values[dependency.columns][:, kept].mean(axis=1) * design.intercept
            yield Equation.of(fit, dependency, centre)


def _peeled(fit: Regression, standard: Floats, column: int, parts: Integers) -> tuple[Dependency, Mask] | None:
    """Regress the column on its likely parts, without the worst rows, until the fit is exact or too many are gone."""
    rows, noise = standard.shape[1], fit.solution.scaling.noise
    matrix, kept = np.vstack([standard[parts], np.full(rows, float(fit.design.intercept))]).T, np.ones(rows, bool)
    for _ in range(MOST_PEELS):
        slopes = np.linalg.lstsq(matrix[kept], standard[column, kept], rcond=FINEST)[0]
        sizes = abs(standard[column] - matrix @ slopes)
        tolerance = max(ROUNDING * (noise[column] + noise[parts] @ abs(slopes[:-1])), FINEST)
        if (worst := sizes[kept].max()) <= tolerance:
            weights = np.zeros(len(standard))
            weights[column], weights[parts] = -1, _fewest(matrix[kept], standard[column, kept], slopes, tolerance)[:-1]
            columns = np.flatnonzero(weights)
            sides = np.sign(weights[columns])
            alone = np.where(sides > 0, np.sum(sides > 0), np.sum(sides < 0)) == 1  # a total, or else the last
            return Dependency(columns, weights[columns], int(columns[np.lexsort((columns, alone))[-1]]), False), kept
        kept &= sizes < PEELED * worst
        if np.count_nonzero(~kept) > 2 * (FEW_SHARE * rows + FEW_ROWS):  # the worst rows drag a few others along
            break
    return None


def _fewest(matrix: Floats, target: Floats, slopes: Floats, tolerance: float) -> Floats:
    """As exact a fit by the largest slopes alone. Without the exceptions, other columns may be dependent too."""
    order, fewer = np.argsort(-abs(slopes[:-1]), kind="stable"), np.zeros(len(slopes))
    for size in range(len(slopes)):
        chosen = np.append(order[:size], -1)
        fewer[chosen] = np.linalg.lstsq(matrix[:, chosen], target, rcond=FINEST)[0]
        if abs(target - matrix @ fewer).max() <= tolerance:
            break
    return fewer * (abs(fewer) > tolerance)


def _most_exceptions(fit: Regression, equation: Equation) -> float:
    """Rows that repeat the commonest one, such as all zeros, keep any equation and so vouch for none."""
    sample, columns = fit.stored.sample, equation.dependency.columns
    broken = equation(sample)
    if len(columns) < 2 or broken.sum() > 2 * (FEW_SHARE * len(sample) + FEW_ROWS):
        return 0
    cells = sample.values[columns][:, ~broken]
    counts = np.unique(np.sqrt(np.arange(2, len(columns) + 2)) * abs(equation.weights) @ cells, return_counts=True)[1]
    vouching = (counts.sum() - counts.max(initial=0) - len(columns)) * fit.stored.summary.count / len(sample)
    return float(max(FEW_SHARE * vouching, min(FEW_ROWS, vouching / ROWS_FOR_EACH)))


def _broken(equations: Sequence[Equation], rows: Rows) -> tuple[Top, ...]:
    return tuple(rows.top(abs(equation.gap(rows.block)), above=equation.tolerance) for equation in equations)
