"""A picture as plain data. Whoever draws it needs no statistics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from regcheck.algebra import Floats
from regcheck.core.classes import record

Tone = str | int  # a severity, "plain" for the background, or a number that tells series apart


@record
class Axis:
    title: str
    log: bool = False
    counts: bool = False  # has ticks at whole numbers only
    usual: float = 0  # the size of ordinary values; the axis may compress what lies far past it
    dates: bool = False  # the values are days since 1970


@record
class Series:
    shape: Literal["cloud", "marks", "steps", "line", "guide"]  # a guide may run off the picture
    x: ArrayLike
    y: ArrayLike
    tone: Tone = "plain"
    name: str = ""  # for the legend
    labels: Sequence[str] = ()  # of the first points


@record
class Threshold:
    value: float
    name: str = ""
    tone: Tone = "plain"
    upright: bool = False


@record
class Plot:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    thresholds: Sequence[Threshold] = ()
    shaded: tuple[float, float] | None = None  # a span of x


@record
class Grid:
    """Shares between 0 and 1."""

    title: str
    caption: str
    across: str  # what the columns are
    columns: Sequence[str]
    rows: Sequence[str]
    shares: Floats


Chart = Plot | Grid
