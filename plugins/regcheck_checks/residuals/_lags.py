"""Each residual beside those of the time before in its group, however the file is sorted."""

from __future__ import annotations

import numpy as np

from regcheck import Block, Design, Fit, Floats, Rows, record

MOST_STEPS = 2**15  # pairs of a group and a time that are kept; they give a correlation to about 0.005
STRETCH = 1024  # steps that are kept or left out together, so that nearly all keep their neighbours
GOLDEN = (5**0.5 - 1) / 2  # its multiples fall evenly between 0 and 1


def places(design: Design, block: Block) -> tuple[Floats, Floats]:
    """Each row's group and time; NaN if it lacks one. Without a time, row order stands for it."""
    group = design.levels(block, design.roles.group.name) if design.roles.group else np.zeros(len(block))
    return np.where(group < 0, np.nan, group), block.numbers.astype(float) if block.time is None else block.time


@record
class Steps:
    """Sorted by stretch, and then by time."""

    stretch: Floats
    time: Floats
    sums: Floats  # of 1, the residual and its square, over the rows that share a group and a time

    @classmethod
    def of(cls, stretch: Floats, time: Floats, sums: Floats) -> Steps:
        order = np.lexsort((time, stretch))
        stretch, time = stretch[order], time[order]
        starts = np.flatnonzero((np.diff(stretch, prepend=np.nan) != 0) | (np.diff(time, prepend=np.nan) != 0))
        kept = starts[: 2 * MOST_STEPS]
        return cls(stretch[kept], time[kept], np.add.reduceat(sums[:, order], starts, axis=1)[:, : len(kept)])

    def __add__(self, other: Steps) -> Steps:
        stretch, time = np.append(self.stretch, other.stretch), np.append(self.time, other.time)
        return Steps.of(stretch, time, np.hstack([self.sums, other.sums]))

    @property
    def has_ties(self) -> bool:
        return bool(self.sums[0].max() > 1)

    def durbin_watson(self) -> tuple[float, int]:
        """With the number of pairs. A row is compared with every row of the time before."""
        (count, total, square), later = self.sums, np.flatnonzero(np.diff(self.stretch) == 0) + 1
        before = self.sums[1:, later - 1] / count[later - 1]
        change = np.sum(square[later] - 2 * total[later] * before[0] + count[later] * before[1])
        return float(change / count[later].sum() * (count.sum() - 1) / square.sum()), len(later)


@record
class Stretches:
    """Cuts each group's time into stretches, and keeps a share of them."""

    edges: Floats
    share: float

    @classmethod
    def of(cls, fit: Fit) -> Stretches:
        design, time = fit.design, places(fit.design, fit.sample)[1]
        groups = len(design.categories[design.roles.group.name].levels) if design.roles.group else 1
        times = np.unique(time[np.isfinite(time)])
        steps = min(fit.summary.count, groups * len(times) if 2 * len(times) < len(time) else np.inf)
        if steps <= MOST_STEPS:
            return cls(times[:0], 1)
        return cls(times[:: max(1, int(len(times) * STRETCH * groups / steps))][1:], MOST_STEPS / steps)

    def steps(self, rows: Rows) -> Steps | None:
        group, time = places(rows.design, rows.block)
        stretch = group * (len(self.edges) + 1) + np.searchsorted(self.edges, time)
        kept = np.flatnonzero((stretch * GOLDEN % 1 < self.share) & np.isfinite(time))
        residual = rows.scaled_residual[kept]
        return Steps.of(stretch[kept], time[kept], residual ** np.arange(3)[:, None]) if len(kept) else None
