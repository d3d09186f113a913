from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from regcheck import Block, Check, Finding, Fit, Mask, Top, counted, record
from regcheck.pictures import Picture
from regcheck.pictures import values as draw_values
from regcheck_checks._words import cell, listing, share
from regcheck_checks.cells._piles import Piles, exceeds, first_rows, is_in_training, watched

FEWEST_VALUES = 10  # on a shorter scale, the last answer may well be the commonest
NEAREST = 3  # values, at least, that show what the end of the column would hold by nature
CEILING, FLOOR = 1.7, 4  # times the rows of any of those; counts and sizes are commonest at their floor by nature
FEATURE = 2  # times as much again, for a feature: its pile does less harm
NATURAL_FLOORS = (0, 1)
HARMFUL = 0.025  # of the target's rows, and so of each slope; less is lost in a usual standard error
SCALE_ENDS = (1, 4, 5, 10, 100)  # where shares, marks and ratings end by nature; it takes twice as many rows there


@record
class Cap:
    column: int
    value: float
    side: int


class CappedValues(Check):
    """Rows pile up at the end of a column's range, as if the values beyond it had been cut off.

    The highest value holds at least 1% of the column, and far more rows than any value near it; or the lowest
    does, by a wider margin. That is a note for a feature. For the target it is a warning from 2.5% of the rows, or
    from 5% where scales end by nature (1, 4, 5, 10, 100). Not reported: a floor of
    0 or 1, a scale of fewer than ten values, and a cap that the training table has too.

    **Why it matters.** A capped target flattens the slopes, by about the share of the rows at the cap, and no
    learner can predict past it. A capped feature hides what happens beyond the cap.

    **Example.** `wage is 78,000, its highest value, in 141 rows (18%)`

    **Fix.** Get the values before the cap, or fit a censored (Tobit) model. Leaving the rows out biases the fit
    further. For a feature, add a flag for the rows at the cap.

    **Reference.** Greene (1981), On the asymptotic bias of the ordinary least squares estimator of the Tobit model.
    """

    name = "capped-values"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        caps = [cap for cap in _caps(fit) if not is_in_training(fit, cap.column, cap.value)]
        of_target = [[cap] for cap in caps if cap.column == fit.design.target_at]
        of_features = [cap for cap in caps if cap.column != fit.design.target_at]
        if not caps:
            return
        parts = [*of_target, of_features] if of_features else of_target
        for part, (top, counts) in zip(parts, fit.scan_raw(partial(_count, parts)), strict=True):
            yield self._report(fit, part, top, counts.tolist())

    def explains(self, mine: Finding, other: Finding) -> bool:
        """A cap bends the residuals against the fitted values, and narrows them near it."""
        is_bend = other.rule == "nonlinearity" and set(other.columns) <= set(mine.columns)
        return mine.severity == "warning" and (is_bend or other.rule in ("heteroskedasticity", "heavy-tails"))

    def _report(self, fit: Fit, caps: list[Cap], top: Top, counts: list[int]) -> Finding:
        design, first = fit.design, caps[0]
        is_target, part = first.column == design.target_at, share(counts[0] / fit.stored.present.cells[first.column])
        end, labels = "highest" if first.side > 0 else "lowest", [design.labels[cap.column] for cap in caps]
        message = f"{labels[0]} is {cell(first.value)}, its {end} value, in {counted(counts[0], 'row')} ({part})"
        if caps[1:]:
            piles = zip(labels, caps, counts, strict=True)
            places = listing((f"{label} at {cell(cap.value)} ({count:,})" for label, cap, count in piles), 4)
            message = f"rows pile up at the end of a range: {places}"
        is_harmful = counts[0] >= HARMFUL * (1 + (first.value in SCALE_ENDS)) * fit.stored.present.cells[first.column]
        remedy = "If the values were cut off there, the fit cannot see what happens beyond: add a flag for these rows."
        if is_target:
            is_linear = (fit.options.family, fit.options.learner) == ("gaussian", "linear")
            harm = f"the slopes are about {part} too flat" if is_linear else "no prediction can pass it"
            remedy = (
                f"If the values were cut off there, {harm}. Get the values before the cap, or fit a censored "
                "(Tobit) model; leaving the rows out makes it worse."
            )
        return self.finding(
            "warning" if is_target and is_harmful else "note",
            message,
            remedy,
            columns=design.sources_of(cap.column for cap in caps),
            rows=top.rows,
            row_count=top.count,
            identity=end if is_target else "",
            data={"reason": "far more rows than any value near it", "value": first.value},
            pictures=[Picture(draw_values, (first.column,), True)],
            where=partial(_at_any, caps),
        )


def _caps(fit: Fit) -> Iterator[Cap]:
    bulk, piles = fit.present, Piles.of(fit.present)
    is_long = watched(fit) & (bulk.distinct >= FEWEST_VALUES)
    at = np.flatnonzero((piles.excess > 0) & is_long[piles.columns] & (piles.values != 0))
    columns, values = piles.columns[at], piles.values[at]
    sides = (values == bulk.high[columns]) * 1 - ((values == bulk.low[columns]) & ~np.isin(values, NATURAL_FLOORS))
    for column, value, side in zip(*(part[sides != 0].tolist() for part in (columns, values, sides)), strict=True):
        counts = piles.counts[piles.span(column)][::-side]
        # As far in as it takes to find as many rows again, so that round numbers meet others of their kind.
        near = counts[1 : 1 + max(NEAREST, np.searchsorted(np.cumsum(counts[1:]), counts[0]) + 1)].max()
        margin = (CEILING if side > 0 else FLOOR) * (1 if column == fit.design.target_at else FEATURE)
        if counts[0] >= margin * near and exceeds(counts[0], near):
            yield Cap(column, value, side)


def _at_any(caps: list[Cap], block: Block) -> Mask:
    return np.asarray(np.logical_or.reduce([block.values[cap.column] == cap.value for cap in caps]))


def _count(parts: list[list[Cap]], block: Block) -> tuple[Any, ...]:
    masks = (np.array([block.values[cap.column] == cap.value for cap in caps]) for caps in parts)
    return tuple((first_rows(block, mask.sum(axis=0)), mask.sum(axis=1)) for mask in masks)
