"""Which pictures prove a finding, and which describe the fit as a whole."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regcheck.core.finding import Finding
from regcheck.pictures import Evidence, of_columns, of_rows
from regcheck.pictures.charts import Chart
from regcheck.pictures.of_rows import Flagged
from regcheck.pictures.points import Points

# Their rows are not in the fit, or where they lie in it proves nothing.
LEFT_OUT = ("missing-values", "bad-value", "summary-row")
NOT_ABOUT_POSITION = ("duplicate-rows", "split-overlap", "extrapolation", "level-spelling", "constant-column")


class Picture(NamedTuple):
    """A chart that is not worked out yet. Equal pictures are drawn once."""

    build: Callable[..., Chart | None]
    arguments: tuple[Any, ...]

    def chart(self) -> Chart | None:
        """None where the table has nothing to show, as with residuals when there is no target."""
        with np.errstate(all="ignore"):
            return self.build(*self.arguments)


class Album:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def proving(self, finding: Finding) -> list[Picture]:
        column = self._number_column(finding)
        feature = column if column is not None and column < self._evidence.design.features else None
        match finding.rule:
            case "exact-dependency":
                return [self._of_columns(of_columns.spectrum)]
            case "trace-rank":
                traces = tuple((name, replay["trace"]) for name, replay in finding.data["solvers"].items())
                return [self._of_columns(of_columns.solver_cutoffs, traces)]
            case "collinearity":
                builds = of_columns.variance_proportions, of_columns.ridge_path
                return [self._of_columns(build, tuple(finding.columns)) for build in builds]
            case "heteroskedasticity" | "nonlinearity":
                return [self._of_rows(of_rows.residuals, feature)]
            case "autocorrelation":
                return [self._of_rows(of_rows.neighbours)]
            case "heavy-tails":
                return [self._of_rows(of_rows.quantiles)]
            case "target-leak":
                return [] if finding.cause else [self._of_rows(of_rows.against_fit, 0)]
            case "residual-orthogonality":
                return [self._of_rows(of_rows.against_fit, 1)]
            case "sentinel-value" | "unit-mismatch" if finding.rows and column is not None:
                return [self._of_rows(of_rows.values, column, Flagged.by(finding))]
            case rule if finding.rows and rule not in (*LEFT_OUT, *NOT_ABOUT_POSITION):
                return [self._of_rows(of_rows.leverage, Flagged.by(finding))]
        return []

    def flagged(self, findings: Sequence[Finding]) -> Picture:
        """Every listed row of the fit in one picture."""
        flagged = [Flagged.by(finding) for finding in findings if finding.rows and finding.rule not in LEFT_OUT]
        return self._of_rows(of_rows.leverage, *flagged)

    def overview(self) -> list[Picture]:
        pictures = [
            self._of_rows(of_rows.residuals, None),
            self._of_rows(of_rows.quantiles),
            self._of_columns(of_columns.spectrum),
        ]
        if self._evidence.penalty:
            pictures.append(self._of_columns(of_columns.ridge_path, tuple(self._evidence.design.sources)))
        return pictures

    @cached_property
    def _points(self) -> Points:
        with np.errstate(all="ignore"):
            return Points(self._evidence)

    def _of_rows(self, build: Callable[..., Chart | None], *arguments: Any) -> Picture:
        return Picture(build, (self._points, *arguments))

    def _of_columns(self, build: Callable[..., Chart | None], *arguments: Any) -> Picture:
        return Picture(build, (self._evidence, *arguments))

    def _number_column(self, finding: Finding) -> int | None:
        """The finding's first column in the design, if it is one column of numbers."""
        design = self._evidence.design
        span = design.spans.get(finding.columns[0], ()) if finding.columns else ()
        return span[0] if len(span) == 1 and not design.is_dummy[span[0]] else None
