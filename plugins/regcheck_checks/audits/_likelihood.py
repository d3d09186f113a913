"""Someone else's probabilities or expected counts, set against the fit of greatest likelihood."""

import numpy as np

from regcheck import Floats, Rows, Summary, record

ALIKE = 0.01  # of their spread; two sets of values whose figures are this near are taken for one
EDGE = 1e-15  # a prediction of just 0 or 1 is taken to be this near, so that a miss has a finite deviance


@record
class Deviances:
    deviance: float  # of the predictions
    gap: float  # their deviance from the fitted values
    extreme: int  # predictions of just 0 or 1
    impossible: int  # predictions that the family does not allow
    summary: Summary  # of the predictions, the fitted values and the linear predictor

    @classmethod
    def of(cls, rows: Rows) -> "Deviances":
        assert rows.solution.likelihood
        family, block = rows.solution.likelihood.family, rows.block
        target, predicted = block.values[rows.design.target_at :]
        allowed = predicted.clip(EDGE, family.highest - EDGE)
        deviance, gap = (
            block.weighted(family.deviance(means, family.link(allowed))) for means in (target, rows.fitted)
        )
        extreme, impossible = (predicted == 0) | (predicted == 1), (predicted < 0) | (predicted > family.highest)
        summary = Summary.of(np.array([predicted, rows.fitted, rows.linear]))
        return cls(float(deviance.sum()), float(gap.sum()), int(extreme.sum()), int(impossible.sum()), summary)

    def __add__(self, other: "Deviances") -> "Deviances":
        return Deviances(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def are_spread_like(self, column: int) -> bool:
        """Whether the predictions have the mean, spread and range of the fitted values (1) or their link (2)."""
        figures: Floats = np.array([self.summary.centre, self.summary.spread, self.summary.low, self.summary.high])
        return bool((abs(figures[:, 0] - figures[:, column]) <= ALIKE * self.summary.spread[column]).all())
