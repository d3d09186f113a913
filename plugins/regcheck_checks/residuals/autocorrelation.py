import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from regcheck import Finding, Fit, ResidualSums, Rows
from regcheck.pictures import (
    Axis,
    Evidence,
    Picture,
    Plot,
    Series,
    Threshold,
    residuals_along,
)
from regcheck_checks.residuals._lags import Steps, Stretches, places
from regcheck_checks.residuals._residuals import ResidualCheck, unit_root_limit

FEWEST_PAIRS, MOST_PAIRS = 200, 1500  # in the picture
SLOW = 0.8  # a lower correlation dies out within the lags that Newey–West errors allow for
STANDARD_ERRORS = 3.3  # two-sided p < 0.001


class Autocorrelation(ResidualCheck):
    """Neighbouring rows have similar residuals.

    A note when the correlation of each residual with the one before is significant and reaches `min-correlation`.
    Rows are neighbours in `--time` order within each `--group`, however the file is sorted. Rows that share a time
    are each compared with all rows of the time before. Of more than 32,768 times, evenly spread stretches are used.
    Row order stands for time where there is none, and is also tried where the table's only date repeats.

    **Why it matters.** The rows are not independent, so the usual standard errors are too small, and a random
    split scores too well.

    **Example.** `each residual follows the one before (correlation 0.71, Durbin–Watson 0.58)`

    **Fix.** For a time series or grouped rows, add lags or group effects, use Newey–West or clustered standard
    errors, and split by time or group. Where the residuals wander like a random walk, no standard errors are right:
    fit differences. A model that already has such errors gets a note only in that case.
    A table that is merely sorted by its target needs nothing.

    **Reference.** Durbin and Watson (1950), Testing for serial correlation in least squares regression.
    """

    name = "autocorrelation"
    min_correlation: float = 0.3
    suits_trees = True

    def scanner(self, fit: Fit) -> Callable[[Rows], tuple[ResidualSums, Steps | None]]:
        return partial(_scan, Stretches.of(fit) if fit.design.roles.time or fit.design.roles.group else None)

    def judge(self, fit: Fit, state: tuple[ResidualSums, Steps | None]) -> Iterator[Finding]:
        (sums, steps), roles = state, fit.design.roles
        orders = [(*steps.durbin_watson(), True)] if steps else []
        if not steps or (steps.has_ties and not (fit.options.time or roles.group)):
            orders.append((sums.durbin_watson(), fit.summary.count - 1, False))
        for statistic, pairs, in_time in orders:
            correlation = 1 - statistic / 2
            # Level effects alone make the residuals within a short run of rows alternate.
            expected = -fit.solution.rank / fit.solution.residual_df if correlation < 0 else 0
            spare = max(1, min(pairs, fit.solution.residual_df))
            if abs(correlation) + expected >= max(self.min_correlation, STANDARD_ERRORS / math.sqrt(spare)):
                if remedy := _remedy(fit, statistic, pairs, in_time):
                    order = f" in {roles.time.name}" if in_time and roles.time else ""
                    order += f" within each {roles.group.name}" if in_time and roles.group else ""
                    yield self.finding(
                        "note",
                        f"each residual {'follows' if correlation > 0 else 'opposes'} the one before{order} "
                        f"(correlation {correlation:.2f}, Durbin–Watson {statistic:.2f})",
                        remedy,
                        columns=[str(fit.design.target)],
                        data={"correlation": correlation, "durbin_watson": statistic},
                        pictures=[Picture(_neighbours, (in_time, fit.sample_is_whole))],
                    )
                return


def _scan(stretches: Stretches | None, rows: Rows) -> tuple[ResidualSums, Steps | None]:
    return rows.residual_sums, stretches.steps(rows) if stretches else None


def _remedy(fit: Fit, statistic: float, pairs: int, in_time: bool) -> str | None:
    """None if the model already allows for it."""
    group = fit.design.roles.group if in_time else None
    split = f"split by {group.name if group else 'time' if in_time else 'it'}"
    if fit.options.learner == "trees":
        remedy = f"a random split scores too well, so {split}."
    elif not group and statistic < min(2 * (1 - SLOW), unit_root_limit(pairs, fit.design.features)):
        remedy = f"the residuals wander, and robust standard errors do not mend that. Fit differences, and {split}."
    elif fit.model and fit.model.errors in ("serial", "clustered"):
        return None
    else:
        errors = f"standard errors clustered by {group.name}" if group else "Newey–West standard errors"
        remedy = f"use {errors if in_time else 'Newey–West or clustered standard errors'}, and {split}."
    return remedy[0].upper() + remedy[1:] if in_time else f"If the order is time or group, {remedy}"


def _neighbours(evidence: Evidence, in_time: bool, is_whole: bool) -> Plot | None:
    """Each residual against the one before; or along the order, where the sample holds few rows that are adjacent."""
    points = evidence.points
    if not points.has_residuals:
        return None
    fair, residual = points.fair, points.studentized
    before = np.flatnonzero(np.diff(points.numbers[fair]) == 1)
    if in_time:
        group, time = places(evidence.design, points.block)
        fair = fair[np.lexsort((time[fair], group[fair]))]
        before = np.flatnonzero((np.diff(group[fair]) == 0) & (np.diff(time[fair]) > 0))
        if (clock := evidence.design.roles.time) and not (is_whole and len(before) >= len(fair) / 2):
            return residuals_along(
                points, np.nan_to_num(time, nan=float(np.nanmin(time))), clock.name, Axis(clock.name)
            )
    if len(before) < min(FEWEST_PAIRS, len(fair) / 2):
        return residuals_along(points, points.numbers.astype(float), "row order", Axis("Row", counts=True))
    before = before[:: -(-len(before) // MOST_PAIRS)]
    caption = "Independent residuals make a round cloud, and correlated ones a slanted one."
    return Plot(
        "Each residual against the one before",
        caption + points.without + points.sampling(len(before) + 1),
        Axis("Residual of the row before"),
        Axis("Studentized residual"),
        [Series("cloud", residual[fair[before]], residual[fair[before + 1]])],
        [Threshold(0), Threshold(0, upright=True)],
    )
