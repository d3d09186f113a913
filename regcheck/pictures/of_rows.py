"""Pictures with a point for each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regcheck.algebra import Floats
from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import counted
from regcheck.model.rows import Rows
from regcheck.pictures.charts import Axis, Plot, Series, Threshold
from regcheck.pictures.evidence import Evidence
from regcheck.pictures.points import FARTHEST, Points

COOK_CONTOURS = (0.5, 1.0)
MOST_LABELS = 12
TAIL_POINTS = 150  # of a quantile plot, at each end and in the middle
MOST_BINS = 14
RESIDUAL = "Studentized residual"


class Flagged(NamedTuple):
    """The rows that a finding lists, under the names that it gives them."""

    severity: Severity
    rows: tuple[int, ...]
    names: tuple[str, ...]
    noun: str
    total: int

    @classmethod
    def by(cls, finding: Finding) -> Flagged:
        choices = ("index labels", finding.labels), ("line numbers", finding.lines), ("row numbers", finding.rows)
        noun, names = next(choice for choice in choices if len(choice[1]))
        return cls(finding.severity, tuple(finding.rows), tuple(map(str, names)), noun, finding.row_count)


def leverage(evidence: Evidence, *flagged: Flagged) -> Plot | None:
    points = evidence.points
    solution, hat = points.solution, points.leverage
    if not solution.residual_df or not solution.rank:
        return None
    axis = Axis("Leverage", log=bool(hat.min() > 0 and hat.max() > 30 * np.median(hat)))
    alone = " A row left out is placed as if it alone had joined the fit." if points.without else ""
    if not points.has_residuals:
        series, note = _scatter(points, points.numbers.astype(float), hat, flagged)
        caption = f"How far each row's features lie from the others'.{points.without}{alone}{note}"
        mean = Threshold(solution.rank / solution.count, "mean")
        return Plot("Leverage by row", caption, Axis("Row", counts=True), axis, series, [mean])
    series, note = _scatter(points, hat, points.studentized, flagged)
    if any(np.greater(np.abs(own.y), FARTHEST / 100).any() for own in series):
        note += f" Residuals past about {FARTHEST:g} are drawn there."
    return Plot(
        "Leverage against residual",
        f"Cook's distance, a row's pull on the fit, grows toward the right-hand corners.{points.without}{alone}{note}",
        axis,
        Axis(RESIDUAL, usual=max(3, abs(points.studentized[points.fair]).max())),
        [*_cook_contours(solution.rank, solution.residual_df), *series],
        [Threshold(0)],
    )


def values(evidence: Evidence, column: int, flagged: Flagged) -> Plot:
    """One column against the target, or else down the table."""
    points = evidence.points
    design, cells = points.design, points.block.values
    own, name = _axis(points, column), design.labels[column]
    if design.target and column != design.target_at:
        series, note = _scatter(points, cells[column], cells[design.target_at], [flagged])
        target = _axis(points, design.target_at)
        return Plot(f"{design.target} against {name}", f"The values as stored.{note}", own, target, series)
    series, note = _scatter(points, points.numbers.astype(float), cells[column], [flagged])
    return Plot(f"{name} by row", f"The values as stored.{note}", Axis("Row", counts=True), own, series)


def residuals(evidence: Evidence, column: int | None = None) -> Plot | None:
    """Against a column of the design, or else the fitted values."""
    points = evidence.points
    if not points.has_residuals:
        return None
    if column is None:
        return residuals_along(points, points.rows.fitted, "fitted", Axis(f"Fitted {points.design.target}"))
    name = points.design.labels[column]
    return residuals_along(points, points.block.values[column], name, Axis(name))


def quantiles(evidence: Evidence) -> Plot | None:
    points = evidence.points
    if not points.has_residuals:
        return None
    ordered = np.sort(points.studentized[points.fair][points.leverage[points.fair] < 1])
    if (count := len(ordered)) < 3:
        return None
    tail = np.arange(min(count, TAIL_POINTS))
    ranks = np.unique([*tail, *(count - 1 - tail), *np.linspace(0, count - 1, TAIL_POINTS).astype(int)])
    from statistics import NormalDist  # slow to import, and few runs draw

    quantile = NormalDist().inv_cdf
    normal = np.array([quantile((rank + 0.5) / count) for rank in ranks])
    low, high = np.quantile(ordered, [0.25, 0.75])
    line = (low + high) / 2 + normal * (high - low) / (2 * quantile(0.75))
    caption = "Normal residuals follow the line through the quartiles. Heavy tails bend away from it at the ends."
    return Plot(
        "Normal quantile plot",
        caption + points.without + points.sampling(len(points.fair), "The quantiles are those of"),
        Axis("Normal quantile"),
        Axis(RESIDUAL),
        [Series("cloud", normal, ordered[ranks]), Series("guide", normal, line, 0)],
    )


def against_fit(evidence: Evidence, outcome: int) -> Plot:
    """Outcome 0 is the target, and 1 the user's predictions, which answer to the fit of every used row."""
    points = evidence.points
    design, column = points.design, points.design.target_at + outcome
    fitted = (Rows(design, points.stored, points.block) if outcome else points.rows).fitted[points.cloud]
    ends, name = [fitted.min(), fitted.max()], design.labels[column]
    meaning = (
        "Least-squares predictions would lie on the line." if outcome else "On the line, the features give it exactly."
    )
    return Plot(
        f"{name} against least squares",
        meaning + points.sampling(len(points.cloud)),
        Axis(f"Least-squares fit of {design.target}"),
        Axis(name),
        [Series("cloud", fitted, points.block.values[column, points.cloud]), Series("guide", ends, ends, 0)],
    )


def residuals_along(points: Points, x: Floats, against: str, axis: Axis) -> Plot:
    """`x` has a value for each of the points."""
    y = points.studentized
    series, caption = [Series("cloud", x[points.cloud], y[points.cloud])], "A sound fit leaves a level band."
    ordered = points.fair[np.argsort(x[points.fair], kind="stable")]
    if (count := min(MOST_BINS, int(len(ordered) ** 0.5 / 2.5))) > 2:
        shares = np.sin(np.arange(count) / count * np.pi / 2) ** 2  # small bins at the ends, where rows lie far apart
        starts = np.unique(np.searchsorted(x[ordered], x[ordered[(shares * len(ordered)).astype(int)]]))
        bins = np.split(ordered, starts[1:])  # equal values stay together
        middle = [(x[run] / len(run)).sum() for run in bins]
        mean, spread = np.array([(y[run].mean(), y[run].std()) for run in bins]).T
        series.append(Series("line", middle, mean, 0, "Local mean"))
        series += [Series("guide", middle, mean + side * spread, 0, "± 2 standard deviations") for side in (-2, 2)]
    caption += points.without + points.sampling(len(points.cloud))
    return Plot(f"Residuals against {against}", caption, axis, Axis(RESIDUAL), series, [Threshold(0)])


def _scatter(points: Points, x: Floats, y: Floats, flagged: Sequence[Flagged]) -> tuple[list[Series], str]:
    """The cloud with the flagged rows on it, and what the caption must say about them."""
    marks: list[Series] = []
    drawn, absent = set[int](), set[int]()
    for severity in reversed(Severity):
        listed = [found for found in flagged if found.severity is severity]
        # The worst row of each finding is labelled before the second worst of any.
        ranked = sorted(
            (rank, *row) for found in listed for rank, row in enumerate(zip(found.rows, found.names, strict=True))
        )
        names = {row: name for _, row, name in ranked if row not in drawn}
        numbers = np.array(list(names), int)
        at, here = points.find(numbers)
        drawn.update(numbers[here].tolist())
        absent.update(numbers[~here].tolist())
        labels = [names[row] for row in numbers[here][:MOST_LABELS]]
        marks.insert(0, Series("marks", x[at], y[at], severity, f"Flagged ({severity})", labels))
    note = points.sampling(len(points.cloud))
    if drawn:
        note += f" Labels are {flagged[0].noun}."
    if any(found.total > len(found.rows) for found in flagged):
        note += " A finding with many rows lists only the worst, and those are marked."
    if absent:
        note += f" Not drawn: {counted(len(absent), 'listed row')} outside the fit or its sample."
    return [Series("cloud", x[points.cloud], y[points.cloud]), *marks], note


def _axis(points: Points, column: int) -> Axis:
    return Axis(points.design.labels[column], usual=abs(points.block.values[column, points.fair]).max())


def _cook_contours(rank: int, df: int) -> list[Series]:
    contours = []
    for tone, distance in enumerate(COOK_CONTOURS, 1):
        # The standardized residual cannot pass √df, so each contour starts where the studentized one is infinite.
        start = distance * rank / (distance * rank + df)
        hat = np.union1d(start + (1 - start) * np.geomspace(1e-7, 1, 90), 1 - (1 - start) * np.geomspace(1e-4, 0.5, 30))
        squared = distance * rank * (1 - hat).clip(0) / hat
        size = np.sqrt(squared * (df - 1) / (df - squared))
        contours += [Series("guide", hat, side * size, tone, f"Cook's distance {distance:g}") for side in (1, -1)]
    return contours
