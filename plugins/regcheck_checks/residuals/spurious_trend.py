from collections.abc import Iterator

import numpy as np

from regcheck import Check, Finding, Fit, Floats, Integers, Mask
from regcheck.pictures import Axis, Evidence, Picture, Plot, Series
from regcheck_checks._words import listing, number
from regcheck_checks.residuals._lags import places
from regcheck_checks.residuals._residuals import is_two_valued, unit_root_limit

FEWEST_STEPS = 30  # of a series; in fewer, differences are too noisy to show that a relation is gone
MOST_STEPS = 250  # a longer series is thinned, so that noise and slow adjustment do not hide a true relation
MOST_TIES = 0.1  # of the rows may share their group and time with another
WANDERS = 0.25  # the variance of a column's steps, as a share of its own; white noise has 2
STRONG, MATTERS = 4, 0.1  # the t and the partial R² of a relation that a user would believe
GONE = 2  # the t in differences below which it is not seen; and that of its fall, above which it would have been
STEPS_PER_COLUMN = 5


class SpuriousTrend(Check):
    """The target and a feature both wander, and their relation is gone in differences.

    The rows are taken in `--time` order within each `--group`, and a long series is thinned to about 250 steps. A
    feature is reported when all of these hold:

    - it and the target move little from step to step, beside their whole spread;
    - the residuals wander too, so the two are not tied in the long run;
    - its coefficient has |t| above 4 and a partial R² above 0.1;
    - from step to step the coefficient has |t| below 2, alone and beside the other features, and is significantly
      smaller than in levels.

    It needs series of 30 steps, so a panel needs `--group`. A column that rises evenly is a clock, and is not
    reported. It is a warning when a date or a clock shows that the rows are a time series, and a note when only
    their order suggests it.

    **Why it matters.** Two series that drift are correlated whether or not they are related. The fit looks strong,
    Newey–West errors do not mend it, and it fails on later rows.

    **Example.** `patents and hives both wander, and their relation is gone in differences (t falls from 79 to 0.6)`

    **Fix.** Fit the changes from one time to the next, and test on later rows.

    **Reference.** Granger and Newbold (1974), Spurious regressions in econometrics; Engle and Granger (1987).
    """

    name = "spurious-trend"
    needs = ("target",)

    def skip_reason(self, fit: Fit) -> str | None:
        if reason := super().skip_reason(fit):
            return reason
        if fit.linear.solution.residual_df < FEWEST_STEPS - STEPS_PER_COLUMN:
            return f"it needs {FEWEST_STEPS - STEPS_PER_COLUMN} residual degrees of freedom"
        return "the fit is exact" if fit.linear.solution.is_exact else None

    def judge(self, fit: Fit) -> Iterator[Finding]:
        is_linear, fit = fit.options.learner != "trees", fit.linear
        design, solution, target = fit.design, fit.solution, fit.design.target_at
        order, series = _in_order(fit)
        if (
            not len(order)
            or _roughness(fit.sample.values[[target]][:, order], series)[0] > WANDERS
            or is_two_valued(fit)
        ):
            return
        cells, follows = fit.sample.values[: target + 1, order], np.diff(series) == 0
        steps = np.diff(cells)[:, follows] / solution.scaling.scale[: target + 1, None]
        clocks = _clocks(fit)
        is_clock = clocks[:target] | clocks[target]  # a target that is a clock wanders with nothing
        t = solution.slopes / np.sqrt(solution.noise_variance * solution.vif / solution.count)
        is_strong = (abs(t) > STRONG) & (t**2 / (t**2 + solution.residual_df) > MATTERS) & solution.identified
        wanders = (_roughness(cells[:target], series) < WANDERS) & ~is_clock & ~design.is_dummy[:target]
        wanders &= np.mean(steps[:target] != 0, axis=1) > 0.5  # a rare jump is an event, of which few steps can tell
        limit = unit_root_limit(len(order) / (series[-1] + 1), int(wanders.sum()))
        if not (wanders & is_strong).any() or _roughness(fit.sample_rows.residual[None, order], series)[0] > limit:
            return
        used = ~is_clock if STEPS_PER_COLUMN * target <= follows.sum() else wanders & is_strong
        slopes, errors = _regress(steps[:target] * used[:, None], steps[target])
        gone = [
            at
            for at in np.flatnonzero(wanders & is_strong).tolist()
            if abs(slopes[at]) < GONE * errors[at] < abs(solution.slopes[at]) - np.sign(t[at]) * slopes[at]
            and abs(np.divide(*_regress(steps[[at]], steps[target]))[0]) < GONE
        ]
        if gone:
            first, names = max(gone, key=lambda at: abs(t[at])), design.sources_of(gone)
            before, after = abs(t[first]), abs(slopes[first] / errors[first])
            yield self.finding(
                "warning" if is_linear and (design.roles.time or is_clock.any()) else "note",
                f"{listing([str(design.target), *names])} {'both' if len(names) == 1 else 'all'} wander, and their "
                f"relation is gone in differences (t falls from {number(before, 2)} to {after:.1f}"
                f"{'' if len(names) == 1 else f' for {design.labels[first]}'})",
                "Series that drift look related when they are not, and robust standard errors do not mend that. "
                "Fit the changes from one time to the next, and test on later rows.",
                columns=names,
                data={"reason": "the residuals wander too", "t": before, "t_in_differences": after},
                pictures=[Picture(_changes, (first, tuple(fit.sample.numbers[order]), tuple(follows)))],
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule in ("autocorrelation", "nonlinearity", "heteroskedasticity")


def _in_order(fit: Fit) -> tuple[Integers, Integers]:
    """Rows of the sample by group and time, and which series each is in. None of them, if they form no series."""
    group, time = places(fit.design, fit.sample)
    order = np.lexsort((time, group))
    order = order[np.isfinite(group + time)[order]]
    is_tied = (np.diff(group[order], prepend=np.nan) == 0) & (np.diff(time[order], prepend=np.nan) == 0)
    order = order[~is_tied] if is_tied.sum() <= MOST_TIES * len(order) else order[:0]
    _, series, lengths = np.unique(group[order], return_inverse=True, return_counts=True)
    kept = (lengths[series] >= FEWEST_STEPS) & (np.arange(len(order)) % -(-lengths[series] // MOST_STEPS) == 0)
    order = order[kept] if 2 * lengths[lengths >= FEWEST_STEPS].sum() > len(order) else order[:0]
    return order, np.unique(group[order], return_inverse=True)[1]


def _roughness(cells: Floats, series: Integers) -> Floats:
    """Von Neumann's ratio of each column, within the series."""
    starts, lengths = np.flatnonzero(np.diff(series, prepend=-1)), np.bincount(series)
    centred = cells - (np.add.reduceat(cells, starts, axis=1) / lengths)[:, series]
    return np.asarray(np.mean(np.diff(centred)[:, np.diff(series) == 0] ** 2, axis=1) / np.mean(centred**2, axis=1))


def _clocks(fit: Fit) -> Mask:
    """Which of the features and the target are a line in time, or in the row number."""
    group, time = places(fit.design, fit.sample)
    own = group == np.nanmin(group)
    own &= np.isfinite(time)
    cells, time = fit.sample.values[: fit.design.target_at + 1, own], time[own] - time[own].mean()
    cells = cells - cells.mean(axis=1, keepdims=True)
    # A year beside months is a staircase of even steps.
    steps = np.diff(cells[:, np.argsort(time)])
    is_even = np.ptp(np.where(steps == 0, steps.max(axis=1, keepdims=True), steps), axis=1) <= 0.1 * steps.max(axis=1)
    line = (cells @ time) ** 2 / np.sum(cells**2, axis=1) / (time @ time)
    return np.asarray((line > 0.9999) | (is_even & (line > 0.9)))


def _regress(columns: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Slopes beside an intercept, and their standard errors."""
    columns, target = columns - columns.mean(axis=1, keepdims=True), target - target.mean()
    inverse = np.linalg.pinv(columns @ columns.T, hermitian=True)
    slopes = inverse @ columns @ target
    spare = len(target) - 1 - np.count_nonzero(np.diag(inverse))
    return slopes, np.sqrt(np.diag(inverse) * np.sum((target - slopes @ columns) ** 2) / spare)


def _changes(evidence: Evidence, column: int, numbers: tuple[int, ...], follows: tuple[bool, ...]) -> Plot:
    points, design = evidence.points, evidence.design
    at, here = points.find(np.array(numbers))
    x, y = np.diff(points.block.values[[column, design.target_at]][:, at])[:, np.array(follows) if here.all() else []]
    name, caption = design.labels[column], "A true relation would leave a slanted cloud here too."
    axes = Axis(f"Change in {name}"), Axis(f"Change in {design.target}")
    return Plot(f"Changes in {design.target} against changes in {name}", caption, *axes, [Series("cloud", x, y)])
