"""How much a table changes by itself: the yardstick for a change."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regcheck.algebra import Floats
from regcheck.core.classes import record
from regcheck.profile.portrait import Portrait, stretches
from regcheck.profile.series import Series
from regcheck.profile.ties import Ties

OVER_GREATEST, OVER_USUAL = 1.5, 2.5  # times the greatest step, and times their root mean square


@record
class History:
    """By column, the extremes over a table's stretches of one length."""

    rows: int  # in each stretch
    step: Floats  # a distance between two neighbours that the table seldom passes
    slip: Floats  # the same for the change in a column's mean residual on the others; 0 for a column in no tie
    novelty: Floats  # the greatest share of levels that no other stretch has; 0 for a number column
    missing: Floats  # the greatest share
    commonest: Floats  # the greatest share
    weakest: Floats  # the least correlation with what the other columns predict
    strength: Floats  # the median of that correlation

    @classmethod
    def of(cls, parts: Sequence[Series], rows: int, ties: Ties) -> History:
        """Each part is a run of rows, and at least one is as long as a stretch."""
        parts = [part for part in parts if len(part) >= rows]
        each, scores = [Portrait.of_stretches(part, rows) for part in parts], [ties.scores(part) for part in parts]
        step = _seldom_passed([_some(one, slice(1, None)).distances(_some(one, slice(-1))) for one in each])
        missing, commonest = np.hstack([one.missing for one in each]), np.hstack([one.commonest for one in each])
        strengths = np.sort(np.hstack([ties.strengths(own, rows) for own in scores]))
        tied, columns = np.zeros((3, len(step))), list(ties.places)
        tied[0, columns] = _seldom_passed(
            [abs(np.diff(stretches(ties.residuals(own), rows).mean(-1))) for own in scores]
        )
        tied[1:, columns] = strengths[:, [0, strengths.shape[1] // 2]].T
        shares = np.concatenate([one.shares for one in each], axis=1)
        own = (shares * (np.count_nonzero(shares, axis=1) == 1)[:, None]).sum(axis=2).max(axis=1)
        novelty = np.append(np.zeros(len(step) - len(own)), own * (shares.shape[1] > 1))
        return cls(rows, step, tied[0], novelty, missing.max(axis=1), commonest.max(axis=1), *tied[1:])

    @property
    def parts(self) -> list[Floats]:
        return list(vars(self).values())[1:]

    def only(self, columns: Sequence[int]) -> History:
        return History(self.rows, *(part[columns] for part in self.parts))


def _seldom_passed(parts: Sequence[Floats]) -> Floats:
    steps = np.nan_to_num(np.hstack(parts))
    usual = np.sqrt((steps**2).sum(axis=1) / max(1, steps.shape[1]))
    return np.asarray(np.maximum(OVER_GREATEST * steps.max(axis=1, initial=0), OVER_USUAL * usual))


def _some(many: Portrait, chosen: slice) -> Portrait:
    return Portrait(many.rows, *(part[:, chosen] for part in (many.missing, many.commonest, many.bands, many.shares)))
