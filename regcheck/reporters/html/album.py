"""Which pictures prove a finding, and which describe the fit as a whole."""

from collections.abc import Sequence

import numpy as np

from regcheck.core.finding import Finding
from regcheck.pictures import Evidence, Flagged, Picture, leverage, quantiles, residuals, ridge_path, spectrum
from regcheck.pictures.charts import Chart

Bound = tuple[Evidence, Picture]


def chart(bound: Bound) -> Chart | None:
    evidence, picture = bound
    with np.errstate(all="ignore"):
        return picture.build(evidence, *picture.arguments)


class Album:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def proving(self, finding: Finding) -> list[Bound]:
        pictures = finding.pictures
        if pictures is None:
            pictures = [Picture(leverage, marks_rows=True)] if self._is_in_the_fit(finding) else []
        return self._bound(
            [Picture(build, (*given, Flagged.by(finding)) if marks else given) for build, given, marks in pictures]
        )

    def flagged(self, findings: Sequence[Finding]) -> Bound:
        """Every listed row of the fit in one picture."""
        return self._evidence, Picture(leverage, tuple(map(Flagged.by, filter(self._is_in_the_fit, findings))))

    def overview(self) -> list[Bound]:
        pictures = [Picture(residuals, (None,)), Picture(quantiles), Picture(spectrum)]
        if self._evidence.penalty:
            pictures.append(Picture(ridge_path, (tuple(self._evidence.design.sources),)))
        return self._bound(pictures)

    def _is_in_the_fit(self, finding: Finding) -> bool:
        return not self._evidence.unused.issuperset(finding.rows)

    def _bound(self, pictures: Sequence[Picture]) -> list[Bound]:
        return [(self._evidence, picture) for picture in pictures]
