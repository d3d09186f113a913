"""What the kinds of leak share."""

import re
from collections.abc import Mapping
from dataclasses import field
from typing import Any

import numpy as np

from regcheck import Block, Fit, Floats, Integers, record
from regcheck.pictures import Axis, Evidence, Picture, Plot, Series
from regcheck_checks._words import r_squared

# Shares of the target's variance that a formula leaves unexplained.
SUSPECT = 5e-3  # honest models seldom do better
NEAR = 2e-4  # what rounding to two or three digits leaves
CERTAIN = 1e-8  # no measurement is this good
FEW = 6  # columns; bookkeeping is short
CHANCE = 1e-9  # of a pattern in unrelated columns; so small, because honest columns are related
HUGE_ROWS = 0.01  # the share of the rows that a formula must be able to do without
CLOCK = re.compile(r"^t$|(?<![a-z])(year|yr|quarter|month|week|day|date|hour|time|timestamp|period|trend)s?(?![a-z])")
DROP = "A model would learn this and nothing else. Drop any column that is not known before the target is."


@record
class Leak:
    message: str
    columns: list[str]
    cause: str | None = None
    severity: str = "warning"
    remedy: str = DROP
    data: Mapping[str, Any] = field(default_factory=dict)
    picture: Picture | None = None


def number_columns(fit: Fit) -> Integers:
    """The features that vary and are no dummies."""
    features = fit.design.features
    return np.flatnonzero((~fit.design.is_dummy & (fit.summary.high > fit.summary.low))[:features])


def clocks(fit: Fit, block: Block) -> list[Floats]:
    """The rows' time, if the table has one. Else the columns that are named like a date."""
    if block.time is not None:
        return [block.time]
    columns = np.flatnonzero(fit.present.numeric[: fit.design.features])
    return [block.values[at] for at in columns if CLOCK.search(fit.design.labels[at].lower())]


def rests_on_huge_rows(target: Floats, error: Floats) -> bool:
    """One row that is huge in two columns gives any R². A formula holds among the ordinary rows too."""
    size = abs(target - np.sort(target)[len(target) // 2])
    ordinary = np.argsort(size)[: -max(1, int(HUGE_ROWS * np.count_nonzero(size)))]
    scale = size[ordinary].max(initial=0)
    return not (scale and np.var(error[ordinary] / scale) <= 4 * SUSPECT * np.var(target[ordinary] / scale))


def closeness(left: float) -> str:
    return f"R² {r_squared(1 - left)}" if left > CERTAIN else f"to {-int(np.log10(max(left, 1e-32)) / 2)} digits"


def against_target(evidence: Evidence, column: int, caption: str) -> Plot:
    points, design = evidence.points, evidence.design
    x, y = points.block.values[[column, design.target_at]][:, points.cloud]
    name, target = design.labels[column], design.labels[design.target_at]
    caption += points.sampling(len(points.cloud))
    return Plot(f"{target} against {name}", caption, Axis(name), Axis(target), [Series("cloud", x, y)])
