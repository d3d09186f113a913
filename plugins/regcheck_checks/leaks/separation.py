from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from regcheck import Block, Design, Finding, Fit, Integers, RowCheck, Rows, Top, counted
from regcheck.pictures import Picture
from regcheck_checks._words import cell, listing, quoted
from regcheck_checks.leaks._leak import against_target
from regcheck_checks.leaks._separators import (
    Cut,
    Levels,
    Outcome,
    Plane,
    Separator,
    combination,
    doubtful_columns,
    names,
    singles,
    tally,
)

BEYOND_CHANCE = 1e-3  # that anything in a table of unrelated columns separates so many rows
KINDS = {  # the cause, and its cure
    Cut: ("column", "leave those rows out"),
    Levels: ("level", "merge those levels with others, leave their rows out,"),
    Plane: ("combination", "use fewer columns"),
}
MATTERS = 0.01  # of the rows; fewer leave the other coefficients as they are


class Separation(RowCheck):
    """A column, a level or a combination of columns predicts a yes-or-no target perfectly in some rows.

    It runs on any target of two values, and with `--family poisson` looks for rows that hold only zero counts. The
    finding's rows are the separated ones, and its `cause` is `column`, `level` or `combination`. Combinations are
    sought among up to 300 columns of the design, without the levels of an absorbed category.

    A warning when the rows are 1% of the table and too many for chance (p < 0.001 over all columns and levels), or when
    a family is fitted and half of the rows are separated. Else a note, as for a small level. A penalised
    model stays finite, so it warns only where half of the rows are separated beyond chance, which is likely a leak.
    With `--learner trees` only that is reported, and only of one column.

    **Why it matters.** A logistic or Poisson fit has no maximum. Its coefficients grow until the solver stops, and
    their standard errors are meaningless. Often the column is a consequence of the outcome.

    **Example.** `failed is 1 in all 51 rows where cracked is 1`

    **Fix.** Drop a column that is recorded after the outcome. Else merge the levels, leave those rows out, or use a
    penalty or Firth's method.

    **Reference.** Albert and Anderson (1984); Konis (2007); Correia, Guimarães and Zylkin (2019).
    """

    name = "separation"
    needs = ("target",)
    as_stored = True  # the few rows that stand apart may be all that keeps the fit finite

    def skip_reason(self, fit: Fit) -> str | None:
        if reason := super().skip_reason(fit):
            return reason
        if not _outcome(fit):
            return "no count is zero" if fit.options.family == "poisson" else "the target does not have two values"
        return None if fit.linear.solution.spare_rows else "the fit has no residual degrees of freedom"

    def scanner(self, fit: Fit) -> Callable[[Rows], Any] | None:
        if not (outcome := _outcome(fit)):
            return None
        return partial(_scan, outcome, doubtful_columns(fit, outcome), fit.summary.high[outcome.at])

    def judge(self, fit: Fit, state: Any) -> Iterator[Finding]:
        (ranges, counts), ones, others = state
        if not (outcome := _outcome(fit)) or (others and not outcome.is_count):
            return
        columns, is_trees = doubtful_columns(fit, outcome), fit.options.learner == "trees"
        known = list(singles(fit.design, outcome, columns, ranges, counts))
        plane = None if is_trees else combination(fit, outcome, known, columns)
        found: list[Separator] = [*known, *filter(None, [plane])]
        sizes = {one: counts[one.name][:, one.codes] for one in known if isinstance(one, Levels)}
        # A level of one row is rare, which another rule says.
        found = [one for one in found if not isinstance(one, Levels) or sizes[one].max() > 1]
        measured = fit.scan(partial(_measure, outcome, found)) if found else ()
        is_complete = any(top.count == fit.summary.count for top, _ in measured)  # then the lesser ones add nothing
        for one, (top, inside) in zip(found, measured, strict=True):
            parts = sizes[one] if isinstance(one, Levels) else np.array([[top.count - inside], [inside]])
            is_most = 2 * top.count >= fit.summary.count
            is_sure = _chance(fit, one, parts, ones) < BEYOND_CHANCE and top.count >= MATTERS * fit.summary.count
            if top.count > (fit.summary.count - 1 if is_complete else 1) and (not is_trees or (is_sure and is_most)):
                warns = (is_sure and is_most) if _stays_finite(fit) else is_sure or (is_most and bool(fit.family))
                yield self._finding(fit, outcome, one, top, parts, warns)

    def explains(self, mine: Finding, other: Finding) -> bool:
        """Separation bends a linear fit, and the usual cure for that, a logistic one, would not converge."""
        return other.rule == "nonlinearity"

    def _finding(self, fit: Fit, outcome: Outcome, one: Separator, top: Top, parts: Integers, warns: bool) -> Finding:
        model = "Poisson" if outcome.is_count else "logistic"
        columns, (cause, cure) = names(fit, outcome, one), KINDS[type(one)]
        cure = "use fewer columns" if top.count == fit.summary.count else cure
        remedy = f"Drop {'it' if len(columns) == 1 else 'any of them'} if it is recorded after the outcome."
        if not _stays_finite(fit):
            remedy = f"A plain {model} fit has no finite coefficients. {remedy} Else {cure} or add a penalty."
        caption = "Beyond some value of the column, the target has one value only."
        return self.finding(
            "warning" if warns else "note",
            _message(fit, outcome, one, columns, top, parts),
            remedy,
            columns=columns,
            rows=np.sort(top.rows),
            row_count=top.count,
            where=one,
            cause=cause,
            data={"reason": "beyond chance, or most of the table" if warns else "few rows, or within chance"},
            pictures=[Picture(against_target, (one.column, caption))] if isinstance(one, Cut) else [],
        )


def _outcome(fit: Fit) -> Outcome | None:
    at, is_count = fit.design.target_at, fit.options.family == "poisson"
    low, high, cells = fit.summary.low[at], fit.summary.high[at], fit.sample.values[at]
    suits = low == 0 if is_count else ((cells == low) | (cells == high)).all()
    return Outcome(at, low, is_count) if suits and high > low else None


def _stays_finite(fit: Fit) -> bool:
    return bool(fit.options.learner == "trees" or fit.options.ridge or (fit.model and fit.model.penalised))


def _scan(outcome: Outcome, columns: Integers, high: float, rows: Rows) -> tuple[Any, int, int]:
    is_one = outcome.of(rows.block)
    others = int(np.count_nonzero(is_one & (rows.block.values[outcome.at] != high)))
    return tally(rows.design, outcome, columns, rows.block), int(is_one.sum()), others


def _measure(outcome: Outcome, separators: Sequence[Separator], rows: Rows) -> tuple[tuple[Top, int], ...]:
    """The rows of each, and how many of them count as 1."""
    block, is_one, measured = rows.block, outcome.of(rows.block), []
    for one in separators:  # there may be thousands, so each keeps the outcome and its own column alone
        mask, own = one(block), block.values[one.column if isinstance(one, Cut) else outcome.at]
        top = Top.of(Block(block.numbers, np.array([is_one, own])), mask.astype(float), 0)
        measured.append((top, int(np.count_nonzero(mask & is_one))))
    return tuple(measured)


def _chance(fit: Fit, one: Separator, parts: Integers, ones: int) -> float:
    """`parts` has the rows of each outcome in each separated level, or on each side."""
    count = fit.summary.count
    logs = np.log([1 - ones / count, ones / count]) @ parts
    if not isinstance(one, Plane):
        return float(np.exp(logs.min()) * 2 * fit.design.width)
    # A plane in k columns parts n rows in at most (e·n / k)^k ways (Cover 1965), and the columns were chosen too.
    size, width = int(np.count_nonzero(one.direction)), fit.design.width
    ways = size * np.log(np.e * count / size) + min(size, width - size) * np.log(width)
    return float(np.exp(min(0, logs.sum() + ways)))


def _message(fit: Fit, outcome: Outcome, one: Separator, columns: list[str], top: Top, parts: Integers) -> str:
    design, target = fit.design, fit.design.target
    values = [cell(outcome.low), cell(fit.summary.high[outcome.at])]
    values = [quoted(label) for label in design.target_coding.labels] if design.target_coding else values
    zeros, ones = parts.sum(axis=1).tolist()
    if isinstance(one, Plane):
        together = f"{listing(columns)} {'together tell' if len(columns) > 1 else 'tells'}"
        rows = f"all {top.count:,} rows" if top.count == fit.summary.count else counted(top.count, "row")
        return f"{together} {target if zeros and ones else f'that {target} is {values[bool(ones)]}'} in {rows}"
    if isinstance(one, Levels):
        places = [_levels(design, one.name, one.codes[side > 0], side[side > 0]) for side in parts]
    else:
        is_one, value = top.block.values[:, 0]
        places = _sides(fit, one, bool(is_one) == (value > one.above))
    clauses = [
        f"{value} in {f'all {rows:,} rows' if rows > 1 else 'the one row'} where {columns[0]} is {place}"
        for value, rows, place in zip(values, (zeros, ones), places, strict=True)
        if rows
    ]
    return f"{target} is {', and '.join(clauses)}"


def _levels(design: Design, name: str, codes: Integers, sizes: Integers) -> str:
    labels = design.codings[name].labels
    return listing((quoted(labels[code]) for code in codes[np.argsort(-sizes, kind="stable")]), 3, "or")


def _sides(fit: Fit, cut: Cut, rises: bool) -> list[str]:
    """Where each outcome lies."""
    low, high, cells = fit.summary.low[cut.column], fit.summary.high[cut.column], fit.sample.values[cut.column]
    if ((cells == low) | (cells == high)).all():
        places = [cell(low), cell(high)]
    elif cut.above < cut.below:
        places = [f"{cell(cut.above)} or less", f"{cell(cut.below)} or more"]
    else:
        places = [f"below {cell(cut.below)}", f"above {cell(cut.above)}"]
    return places if rises else places[::-1]
