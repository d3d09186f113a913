"""Pictures of how the columns relate: singular values, variance proportions and the ridge path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regcheck.algebra import Floats, Integers
from regcheck.core.plaintext import counted
from regcheck.pictures.charts import Axis, Plot, Series, Threshold
from regcheck.pictures.evidence import Evidence

FLOOR = 1e-18  # a singular value below this share of the largest is rounding, and may be zero
MOST_PATHS = 6
DIRECTIONS = Axis("Direction, strongest first", counts=True)
RELATIVE = Axis("Singular value ÷ largest", log=True)


def spectrum(evidence: Evidence) -> Plot | None:
    solution = evidence.stored
    if not len(solution.singular):
        return None
    values = np.pad(solution.spectrum, (0, solution.features - len(solution.spectrum)))
    places, shares = np.arange(1, len(values) + 1), values / values[0]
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
    return singular_values("Singular values", f"Of the features in every used row, {scaled}. {verdict}", series, weak)


def singular_values(title: str, caption: str, series: Sequence[Series], thresholds: Sequence[Threshold]) -> Plot:
    """Of series whose heights are shares of the largest singular value."""
    if any(np.less_equal(own.y, FLOOR).any() for own in series):
        caption += f" Values below {FLOOR:g} are drawn there."
    floored = [replace(own, y=np.maximum(own.y, FLOOR)) for own in series]
    return Plot(title, caption, DIRECTIONS, RELATIVE, floored, thresholds)


def ridge_path(evidence: Evidence, sources: Sequence[str], offered: float | None = None) -> Plot | None:
    """It marks the λ that --ridge declares or asks for, or else the one that a finding has `offered`."""
    design, columns = evidence.design, most_inflated(evidence, sources)
    if not design.target or design.absorbed or not len(columns):
        return None
    ridge, shown = evidence.ridge, columns[:MOST_PATHS]
    low, high = np.clip(ridge.span(), -300, 300)
    penalties = np.logspace(low, high, 240)
    paths = np.array([ridge.slopes(penalty)[shown] for penalty in penalties])
    if isinstance(evidence.penalty, str):
        marked, name = ridge.by_gcv(), "λ by GCV"
    else:
        marked, name = evidence.penalty or offered or 0, "declared λ" if evidence.penalty else "λ by leave-one-out"
    moving = _moving(paths)
    series = [
        Series("line", penalties[moving], path[moving], tone, design.labels[column])
        for tone, (column, path) in enumerate(zip(shown, paths.T, strict=True))
    ]
    caption = "The coefficients as the ridge penalty grows, from least squares at the left. λ is scikit-learn's alpha."
    return Plot(
        "Ridge path",
        caption
        + f" Only the {MOST_PATHS} most inflated of {len(columns):,} columns are drawn." * (len(columns) > MOST_PATHS),
        Axis("λ", log=True),
        Axis("Standardised coefficient"),
        series,
        [Threshold(0), *([Threshold(marked, name, upright=True)] if marked else [])],
    )


def _moving(paths: Floats) -> slice:
    """Without the long flat stretches at each end."""
    step = 0.002 * abs(paths).max()
    left, right = (np.flatnonzero(abs(paths - end).max(axis=1) > step) for end in (paths[0], paths[-1]))
    return slice(max(0, left[0] - 8), right[-1] + 8) if len(left) and len(right) else slice(None)


def most_inflated(evidence: Evidence, sources: Sequence[str]) -> Integers:
    """The design's columns behind these of the table."""
    inflation = np.sum(evidence.solution.whitener**2, axis=0)
    own = np.flatnonzero(np.isin(evidence.design.sources[: len(inflation)], sources) & (inflation > 0))
    return own[np.argsort(-inflation[own].round(6), kind="stable")]
