"""Charts → SVG, with matplotlib but without pyplot."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from io import StringIO
from itertools import pairwise, product
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox

from regcheck.algebra import Floats
from regcheck.core.plaintext import printable
from regcheck.pictures.charts import Chart, Grid, Plot, Series, Threshold, Tone
from regcheck.reporters.html.scales import Compressed, Linear, scale_for
from regcheck.reporters.html.svg import inline

WIDTH, HEIGHT = 400, 225  # points
FONT, LETTER = 10, 5.9  # the size of text, and about how wide a letter is
INK, FAINT = "#323f4b", "#e9edf1"
TONES = {"plain": "#66788a", "error": "#c22f2f", "warning": "#d9730d", "note": "#1a7f8e"}
PALETTE = ("#2563a8", "#8e5bb5", "#c2457a", "#2d8a57", "#b8860b", "#323f4b")
SHAPES: dict[str, dict[str, Any]] = {
    "cloud": {"linestyle": "", "marker": "o", "markeredgewidth": 0},
    "marks": {"linestyle": "", "marker": "o", "markersize": 6.5, "markeredgecolor": "white", "markeredgewidth": 0.5},
    "steps": {"linewidth": 1.2, "marker": "o", "markeredgewidth": 0},
    "line": {"linewidth": 1.7},
    "guide": {"linewidth": 1.1, "linestyle": (0, (4, 3))},
}
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "regcheck",
    "text.parse_math": False,
    "font.size": FONT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa5b1",
    "axes.axisbelow": True,
    "grid.color": FAINT,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 0),
}


class Key(NamedTuple):
    name: str
    shape: str
    colour: str


class Drawing(NamedTuple):
    svg: str
    legend: list[Key]  # is set in HTML, where it can wrap
    note: str  # on the axes, for the caption


def draw(chart: Chart, name: str) -> Drawing:
    """`name` keeps the ids apart from those of the page's other pictures."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")}
    with matplotlib.rc_context(defaults | STYLE), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser sets the text
        figure, text = Figure((WIDTH / 72, HEIGHT / 72), dpi=72, frameon=False), StringIO()
        legend, note = _grid(figure, chart) if isinstance(chart, Grid) else _plot(figure, chart)
        figure.savefig(text, format="svg", metadata={"Date": None})
    return Drawing(inline(text.getvalue(), name, printable(chart.title)), legend, note)


def _plot(figure: Figure, plot: Plot) -> tuple[list[Key], str]:
    shown = [series for series in plot.series if np.size(series.x)]
    framed = [series for series in shown if series.shape != "guide"]
    across = scale_for(plot.x, _joined([s.x for s in framed], [t.value for t in plot.thresholds if t.upright]))
    up = scale_for(plot.y, _joined([s.y for s in framed], [t.value for t in plot.thresholds if not t.upright]))
    x_ticks, y_ticks = _spaced(across.ticks(), across), up.ticks()
    axes = _axes(figure, 26 + LETTER * max(map(len, y_ticks.values()), default=0))
    axes.set(xlim=across.limits, ylim=up.limits, xlabel=_short(plot.x.title, 50), ylabel=_short(plot.y.title, 32))
    axes.set_xticks(list(x_ticks), list(x_ticks.values()))
    axes.set_yticks(list(y_ticks), list(y_ticks.values()))
    axes.grid()
    for threshold in plot.thresholds:
        _threshold(axes, threshold, across if threshold.upright else up)
    if plot.shaded:
        axes.axvspan(*across.place(plot.shaded), color=_colour("warning"), alpha=0.18, linewidth=0, zorder=0)
    legend = []
    for series in shown:
        x, y = across.place(series.x), up.place(series.y)
        if series.shape == "guide":
            if not (
                (x >= across.limits[0]) & (x <= across.limits[1]) & (y >= up.limits[0]) & (y <= up.limits[1])
            ).any():
                continue
            x, y = x.clip(-1e4, 1e4), y.clip(-1e4, 1e4)
        axes.plot(x, y, color=_colour(series.tone), **_look(series))
        if series.name:
            legend.append(Key(_short(series.name, 40), series.shape, _colour(series.tone)))
    _label_points(axes, shown[::-1], across, up)
    bent = [span for scale, span in ((across, axes.axvspan), (up, axes.axhspan)) if isinstance(scale, Compressed)]
    for span, side in product(bent, (-1, 1)):
        span(side, 3 * side, color="#f4f6f8", linewidth=0, zorder=0)
    return list(dict.fromkeys(legend)), " The scale is logarithmic where it is shaded." if bent else ""


def _spaced(ticks: dict[float, str], scale: Linear) -> dict[float, str]:
    """As many of the horizontal ticks as have room for their labels."""
    places, letters = sorted(ticks), 0.75 * WIDTH / LETTER / (scale.limits[1] - scale.limits[0])
    for step in range(1, len(places)):
        pairs = pairwise(places[::step])
        if all((right - left) * letters > 1 + len(ticks[left] + ticks[right]) / 2 for left, right in pairs):
            return {place: ticks[place] for place in places[::step]}
    return ticks


def _look(series: Series) -> dict[str, Any]:
    count, look = np.size(series.x), SHAPES[series.shape]
    if series.shape == "cloud":
        return look | {"markersize": 4.6 if count < 400 else 3.2, "alpha": 0.65 if count < 400 else 0.4}
    return look | {"markersize": 5 if count <= 60 else 0} if series.shape == "steps" else look


def _threshold(axes: Axes, threshold: Threshold, scale: Linear) -> None:
    place, colour = float(scale.place(threshold.value)), _colour(threshold.tone)
    if not np.isfinite(place):
        return
    look = SHAPES["guide"] if threshold.name else {"linewidth": 0.7}
    (axes.axvline if threshold.upright else axes.axhline)(place, color=colour, zorder=1, **look)
    if not threshold.name:
        return
    text: dict[str, Any] = {"textcoords": "offset points", "color": colour, "size": FONT - 1}
    if threshold.upright:
        side, align = (-4, "right") if place > np.mean(scale.limits) else (4, "left")
        axes.annotate(threshold.name, (place, 1), (side, -8), ("data", "axes fraction"), ha=align, **text)
    else:  # neighbouring cut-offs take their turns along the line
        start = 5 + 110 * (len(axes.texts) % 3)
        axes.annotate(threshold.name, (0, place), (start, 3), ("axes fraction", "data"), **text)


def _label_points(axes: Axes, shown: list[Series], across: Linear, up: Linear) -> None:
    """Each label takes the first free corner of its point. One that finds none is left to the finding's list."""
    marks = [series for series in shown if series.shape == "marks"]
    spots = [axes.transData.transform(np.column_stack([across.place(s.x), up.place(s.y)])) for s in marks]
    taken: list[Bbox] = []
    for series, own in zip(marks, spots, strict=True):
        for label, (x, y) in zip(series.labels, own, strict=False):
            text = _short(label, 16)
            for box in _corners(x, y, 0.9 * LETTER * len(text)):
                is_inside = box.x0 > axes.bbox.x0 and box.x1 < WIDTH and box.y0 > axes.bbox.y0 and box.y1 < HEIGHT
                covers = any(box.padded(2.5).count_contains(points) for points in spots)
                if is_inside and not covers and not box.count_overlaps(taken):
                    taken.append(box.padded(4, 1))
                    axes.figure.text(box.x0 / WIDTH, (box.y0 + 1) / HEIGHT, text, size=FONT - 1)
                    break


def _corners(x: float, y: float, width: float) -> Iterator[Bbox]:
    for rise, shift in [*product((-4, 3, -11), (5, -5 - width)), (5, -width / 2), (-13, -width / 2)]:
        yield Bbox.from_bounds(x + shift, y + rise, width, 8)


def _grid(figure: Figure, grid: Grid) -> tuple[list[Key], str]:
    names = [_short(name, 20) for name in grid.rows]
    axes = _axes(figure, 12 + 1.05 * LETTER * max(map(len, names)))
    for (row, column), share in np.ndenumerate(grid.shares):
        axes.add_artist(
            Rectangle((column - 0.48, row - 0.47), 0.96, 0.94, color=PALETTE[0], alpha=0.05 + 0.95 * share, lw=0)
        )
        if share >= 0.005:
            colour = "white" if share > 0.6 else INK
            axes.text(column, row, f"{share:.2f}", ha="center", va="center_baseline", color=colour, size=FONT - 1)
    spare = max(0, 4 - len(names))  # so that two rows do not become slabs
    axes.set(xlim=(-0.5, len(grid.columns) - 0.5), ylim=(len(names) - 0.5, -0.5 - spare), xlabel=grid.across)
    axes.set_xticks(range(len(grid.columns)), grid.columns)
    axes.set_yticks(range(len(names)), names)
    axes.spines[:].set_visible(False)
    return [], ""


def _axes(figure: Figure, left: float) -> Axes:
    """Fixed margins, because a layout engine draws everything twice."""
    return figure.add_axes((left / WIDTH, 36 / HEIGHT, 1 - (left + 22) / WIDTH, 1 - 44 / HEIGHT), facecolor="none")


def _joined(arrays: list[Any], more: list[float]) -> Floats:
    return np.concatenate([*arrays, more])


def _colour(tone: Tone) -> str:
    return PALETTE[tone % len(PALETTE)] if isinstance(tone, int) else TONES[tone]


def _short(text: str, most: int) -> str:
    """Long names tend to differ at their ends, so the middle goes."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
