"""A change as a person would say it, what undoes it, and its pictures."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from regcheck import Block, Comparison, Design, Finding, Mask, Mend, Where
from regcheck.pictures import Axis, Evidence, Grid, Picture, Plot, Series
from regcheck_checks._words import cell, listing, number, share
from regcheck_checks.changes._batches import Batch
from regcheck_checks.changes._bounds import evidence
from regcheck_checks.changes._change import NEARLY_ALL, Change, commonest
from regcheck_checks.changes._conversions import Conversion

MOST_POINTS = 1200
SEVERAL = 5  # rows; fewer that lie off the fit within a run may be a fault of their own
REMEDIES = {
    "rescaled": "Convert the cells, and look for a change of unit at the source.",
    "frozen": "Look for a stuck source, or a default that fills in for a failed join.",
    "missing": "Look for a failed join, or a field that was renamed.",
    "swapped": "Look for a change in the order of the columns.",
    "misaligned": "Look for a sort, a shift, or a join by position.",
    "recoded": "Map the new names to the old.",
    "unknown": "Check how the column is made.",
}
# Rules that see a batch as its rows or its values, by the causes for which they do
OFF_THE_FIT = ("influential-rows", "target-outlier")
ROWS = (*OFF_THE_FIT, "high-leverage", "unit-mismatch", "extrapolation")
SHAPE = ("heavy-tails", "heteroskedasticity", "nonlinearity", "autocorrelation", "spurious-trend")
BY_CAUSE = {
    "frozen": ("constant-column", "sentinel-value", "filled-values", "capped-values"),
    "missing": ("missing-values",),
    "swapped": ("collinearity", "exact-dependency"),
    "recoded": ("rare-level", "level-spelling"),
}


def statement(batch: Batch) -> str:
    """As in "weight is 2.2 times as large, as kilograms to pounds"."""
    change, (name, *others) = batch.change, batch.names
    if change.conversion:
        return f"{name} {_converted(change.conversion)}"
    if change.cause == "swapped":
        return f"{name} holds the values of {others[0]}" if change.is_copy else f"{name} and {others[0]} are swapped"
    if change.cause in ("misaligned", "unknown"):
        tie = f"(correlation {change.now:.2f} with what the other columns predict, where it was {change.usual:.2f})"
        also = "has other values, which no longer go" if change.cause == "unknown" else "no longer goes"
        return f"{listing(batch.names, last='or')} {also} with the rest of its row {tie}"
    column, rows = change.columns[0], batch.seen.rows
    missing = f"{'are' if others else 'is'} missing"
    state = {"missing": missing, "recoded": "has new levels in place of the old"}.get(change.cause)
    state = state or (
        f"is stuck at {cell(commonest(rows.cells[column]))}" if column < rows.numeric else "has one level"
    )
    extent = f" in {share(change.now)} of the rows" if change.now < NEARLY_ALL else ""
    return f"{listing(batch.names)} {state}{extent}"


def figures(change: Change) -> dict[str, Any]:
    data = {"reason": "beyond the table's history, and without company", "force": change.force}
    if change.conversion:
        return data | {"scale": change.conversion.scale, "shift": change.conversion.shift}
    return data if np.isnan(change.now) else data | {"now": change.now, "usual": change.usual}


def identity(change: Change) -> str:
    """The order of magnitude, so that an accepted factor hides no other."""
    return f"{np.log10(abs(change.conversion.scale)):.0f}".replace("-0", "0") if change.conversion else ""


def mends(design: Design, batch: Batch, where: Where | Callable[[Block], Mask]) -> list[Mend]:
    """None for a term of a formula, which is no column of the table."""
    change, names = batch.change, batch.names
    if not all(name in design.labels and design.is_stored[design.labels.index(name)] for name in names):
        return []
    if change.conversion:
        return [Mend.convert(names[0], change.conversion.undone.scale, change.conversion.undone.shift, where)]
    if change.cause == "swapped":
        return [Mend.blank(names[0], where) if change.is_copy else Mend.swap(names[0], names[1], where)]
    if change.cause == "frozen":
        stuck = Where.between(names[0], commonest(batch.seen.rows.cells[change.columns[0]]))
        return [Mend.blank(names[0], stuck & where)]
    return [Mend.blank(name, where) for name in names] if change.cause == "misaligned" else []


def is_symptom(mine: Finding, other: Finding) -> bool:
    """Whether another finding is about the same columns, and mostly about the same rows."""
    first, last = mine.data.get("first_row", 0), mine.data.get("last_row", np.inf)
    if 2 * sum(first <= row <= last for row in other.rows) < len(other.rows):
        return False
    if other.rule in SHAPE:
        return mine.cause != "missing"
    if other.rule in ROWS:
        is_within = other.row_count >= SEVERAL and last - first < 2 * mine.row_count and other.rule in OFF_THE_FIT
        return is_within or not set(other.columns).isdisjoint(mine.columns)
    is_partial = mine.cause == "frozen" and mine.data["now"] < NEARLY_ALL  # a fill, which its own rule tells better
    return (
        other.rule in BY_CAUSE.get(mine.cause or "", ()) and set(other.columns) <= set(mine.columns) and not is_partial
    )


def moment(design: Design, time: float) -> str:
    assert design.roles.time
    if design.roles.time.kind != "date" or not -719_162 <= time < 2_932_896:  # the years 1 to 9999
        return f"{design.roles.time.name} {cell(time)}"
    when = datetime(1970, 1, 1) + timedelta(seconds=round(time * 86_400))
    return when.isoformat(" ", "minutes").removesuffix(" 00:00")


def picture(design: Design, batch: Batch) -> Picture:
    """A run is shaded along time. Other rows stand beside what they were compared with."""
    chart = _along_time(design, batch) if batch.seen.run else beside(batch.seen, batch.change.columns[0], batch.change)
    return Picture(given, (chart,))


def given(_: Evidence, chart: Plot | Grid) -> Plot | Grid:
    return chart


def beside(seen: Comparison, column: int, change: Change | None = None) -> Plot | Grid:
    name, title = seen.rows.names[column], f"{seen.rows.names[column]}, before and after"
    if change and not np.isnan(change.now):
        measure = {"missing": "Missing", "frozen": "Commonest value", "recoded": "New levels"}.get(change.cause)
        caption = "As a share of the rows." if measure else "The correlation with what the other columns predict."
        shares = np.clip([[change.usual, change.now]], 0, 1)
        return Grid(title, caption, name, ["Before", "These rows"], [measure or "Correlation"], shares)
    if column >= seen.rows.numeric:
        both = np.array([own.shares[column - seen.rows.numeric] for own in (seen.whole, seen.after)]).T
        both = both[np.argsort(-both.max(axis=1))[: min(8, np.count_nonzero(both.any(axis=1)))]]
        levels = [f"Level {at + 1}" for at in range(len(both))]
        return Grid(title, "The shares of its commonest levels.", name, ["Before", "These rows"], levels, both)
    sides = ("Before", seen.before.bands[column], 0), ("These rows", seen.after.bands[column], "warning")
    lines = [Series("steps", np.arange(10, 100, 10), bands, tone, label) for label, bands, tone in sides]
    return Plot(title, "The mean of each tenth of the sorted values.", Axis("Percentile"), Axis(name), lines)


def _along_time(design: Design, batch: Batch) -> Plot:
    assert batch.seen.run
    (series, start, stop), change, name = batch.seen.run, batch.change, batch.names[0]
    x, across, time = series.numbers.astype(float), Axis("Row", counts=True), design.roles.time
    if time and np.isfinite(series.time[0]) and (np.diff(series.time) >= 0).all():
        x, across = series.time, Axis(time.name, dates=time.kind == "date")
    y, up = series.cells[change.columns[0]], Axis(name)
    if change.columns[0] >= series.numeric or change.cause in ("misaligned", "unknown"):
        y, up = evidence(batch.seen, change)(series), Axis(f"Sign of the fault in {name}")
    elif change.conversion and change.conversion.scale > 0 and np.nanmin(y) > 0:
        up = Axis(name, log=bool(abs(np.log10(change.conversion.scale)) >= 1))
    drawn = np.flatnonzero(~np.isnan(y))
    drawn = drawn[:: -(-len(drawn) // MOST_POINTS)]
    cloud = [Series("cloud", x[drawn], y[drawn])]
    return Plot(f"{name} along the table", "The batch is shaded.", across, up, cloud, shaded=(x[start], x[stop - 1]))


def _converted(conversion: Conversion) -> str:
    scale, shift, units = conversion.scale, conversion.shift, f", as {conversion}" * bool(conversion.old)
    if shift:
        change = f"{number(abs(shift), 5 if conversion.is_known else 2)} {'higher' if shift > 0 else 'lower'}"
        return f"is {change}{units}" if scale == 1 else f"is {number(scale, 2)} times as large and {change}{units}"
    if scale == -1:
        return "has the opposite sign"
    size = number(abs(scale) if abs(scale) > 1 else 1 / abs(scale), 3 if conversion.is_known else 2)
    return (
        (f"is {size} times as large" if abs(scale) > 1 else f"is 1/{size} as large")
        + ", with the opposite sign" * (scale < 0)
        + units
    )
