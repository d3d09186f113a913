"""Pictures of how the columns relate: singular values, variance proportions and the ridge path."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regcheck.algebra import Floats, Integers, solvers
from regcheck.core.plaintext import counted
from regcheck.pictures import Evidence
from regcheck.pictures.charts import Axis, Grid, Plot, Series, Threshold

FLOOR = 1e-18  # a singular value below this share of the largest is rounding, and may be zero
MOST_COLUMNS, MOST_DIRECTIONS, MOST_PATHS = 10, 7, 6
DIRECTIONS = Axis("Direction, strongest first", counts=True)
RELATIVE = Axis("Singular value ÷ largest", log=True)


def spectrum(evidence: Evidence) -> Plot | None:
    solution = evidence.stored
    if not len(solution.singular):
        return None
    values = np.pad(solution.spectrum, (0, solution.features - len(solution.spectrum)))
    places, shares = np.arange(1, len(values) + 1), (values / values[0]).clip(FLOOR)
    kept = np.isin(values, solution.singular)
    scaled = "centred and scaled" if evidence.design.intercept else "scaled"
    if kept.all():
        verdict = f"None is zero, and the condition number is {solution.condition:,.3g}."
    else:
        lost = counted(int(np.sum(~kept)), "direction is", "directions are")
        verdict = f"{lost} zero to within rounding, so the rank is {solution.rank:,} of {evidence.design.width:,}."
    series = [
        Series("steps", places[kept], shares[kept], 0, "" if kept.all() else "Counts toward the rank"),
        Series("marks", places[~kept], shares[~kept], "error", "Zero to within rounding"),
    ]
    weak = [Threshold(1 / 30, "condition index 30")] if kept.all() else []
    caption = f"Of the features in every used row, {scaled}. {verdict}{_floored(series)}"
    return Plot("Singular values", caption, DIRECTIONS, RELATIVE, series, weak)


def solver_cutoffs(evidence: Evidence, traces: Sequence[tuple[str, float]]) -> Plot | None:
    """Some solvers centre the table and some do not, so each kind has a spectrum of its own."""
    solution, design = evidence.stored, evidence.design
    cutoffs = solvers.cutoffs(solution.count, design.width)

    def centres(solver: str) -> bool:
        return not design.intercept or (solver == "scikit-learn" if solver in cutoffs else evidence.centres)

    # A textbook inverse drifts, and has no cut-off.
    lost = {name: solution.rank - int(trace) for name, trace in traces if not name.startswith("inverse")}
    if max(lost.values(), default=0) <= 0:
        return spectrum(evidence)
    series, thresholds = [], []
    for tone, centred in enumerate(sorted(set(map(centres, lost)), reverse=True)):
        values = solvers.Stored(solution, evidence.standardised).decomposed(centred)[1]
        places, shares = np.arange(1, len(values) + 1), (values / values[0]).clip(FLOOR)
        dropped = slice(-max(count for solver, count in lost.items() if centres(solver) == centred), None)
        name = "Features" if not design.intercept else "Centred features" if centred else "With a column of ones"
        series += [
            Series("steps", places, shares, tone, name),
            Series("marks", places[dropped], shares[dropped], "error", "Dropped"),
        ]
        own = [solver for solver in cutoffs if centres(solver) == centred and lost.keys() <= cutoffs.keys()]
        thresholds += [Threshold(cutoffs[solver], f"{solver} cut-off", tone) for solver in own]
    units = "after standardising" if evidence.standardised else "in the table's own units"
    caption = f"Of the design {units}. The solver drops each direction below its cut-off.{_floored(series)}"
    return Plot("Singular values as the solver sees them", caption, DIRECTIONS, RELATIVE, series, thresholds)


def variance_proportions(evidence: Evidence, sources: Sequence[str]) -> Grid | None:
    solution, design = evidence.solution, evidence.design
    columns = _most_inflated(evidence, sources)
    if len(solution.singular) < 2 or not len(columns):
        return None
    parts = solution.whitener[:, columns[:MOST_COLUMNS]].T ** 2
    shares = parts / parts.sum(axis=1, keepdims=True)
    shown = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[:MOST_DIRECTIONS])
    indices = solution.singular[0] / solution.singular[shown]
    caption = (
        "The share of each coefficient's variance that comes from each direction of the standardised features. "
        "Columns with large shares in the same weak direction are bound together."
    )
    if len(shown) < len(solution.singular):
        caption += f" Shown: the {len(shown)} of {len(solution.singular):,} directions that matter most to them."
    return Grid(
        "Variance proportions",
        caption + _only(MOST_COLUMNS, len(columns)),
        "Condition index of the direction",
        [f"{index:.3g}" if index < 999 else f"{index:.0e}".replace("+0", "").replace("+", "") for index in indices],
        [design.labels[column] for column in columns[:MOST_COLUMNS]],
        shares[:, shown],
    )


def ridge_path(evidence: Evidence, sources: Sequence[str]) -> Plot | None:
    design, columns = evidence.design, _most_inflated(evidence, sources)
    if not design.target or design.absorbed or not len(columns):
        return None
    ridge, shown = evidence.ridge, columns[:MOST_PATHS]
    low, high = np.clip(ridge.span(), -300, 300)
    penalties = np.logspace(low, high, 240)
    paths = np.array([ridge.slopes(penalty)[shown] for penalty in penalties])
    declared = evidence.penalty if isinstance(evidence.penalty, float | int) else 0
    chosen = Threshold(declared or ridge.by_gcv(), "declared λ" if declared else "λ by GCV", upright=True)
    moving = _moving(paths)
    series = [
        Series("line", penalties[moving], path[moving], tone, design.labels[column])
        for tone, (column, path) in enumerate(zip(shown, paths.T, strict=True))
    ]
    caption = "The coefficients as the ridge penalty grows, from least squares at the left. λ is scikit-learn's alpha."
    return Plot(
        "Ridge path",
        caption + _only(MOST_PATHS, len(columns)),
        Axis("λ", log=True),
        Axis("Standardised coefficient"),
        series,
        [Threshold(0), chosen],
    )


def _floored(series: Sequence[Series]) -> str:
    return f" Values below {FLOOR:g} are drawn there." if any(np.isin(FLOOR, own.y) for own in series) else ""


def _moving(paths: Floats) -> slice:
    """Without the long flat stretches at each end."""
    step = 0.002 * abs(paths).max()
    left, right = (np.flatnonzero(abs(paths - end).max(axis=1) > step) for end in (paths[0], paths[-1]))
    return slice(max(0, left[0] - 8), right[-1] + 8) if len(left) and len(right) else slice(None)


def _most_inflated(evidence: Evidence, sources: Sequence[str]) -> Integers:
    """The design's columns behind these of the table."""
    inflation = np.sum(evidence.solution.whitener**2, axis=0)
    own = np.flatnonzero(np.isin(evidence.design.sources[: len(inflation)], sources) & (inflation > 0))
    return own[np.argsort(-inflation[own].round(6), kind="stable")]


def _only(shown: int, total: int) -> str:
    return f" Only the {shown} most inflated of {total:,} columns are drawn." if total > shown else ""
