import math
import sys
from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from regcheck import Block, Check, Finding, Fit, Mask, Mend, Where, counted
from regcheck_checks._words import listing, quoted

REMEDIES = {
    "word": "Most readers would take the whole column for text. Write a number, or leave the cell empty.",
    "infinite": "Most solvers refuse it. Look for a division by zero or the log of zero upstream.",
    "negative-weight": "Least squares has no meaning with it. Mend the weights.",
    "outside-family": "Most solvers refuse it. Look for a code that stands for a missing value.",
    "undefined": "R and statsmodels drop such rows or stop. If they belong, use a term that takes them, such as log1p.",
}


class BadValue(Check):
    """A number column holds an infinity or a stray word, or a weight is negative.

    So is a target that its `--family` cannot take, such as a negative count, and a cell for which a term of the
    formula is undefined, such as the logarithm of zero.
    The rows are left out of the fit. The usual spellings of a missing value, such as NA, are not bad values.

    **Why it matters.** One word makes most readers load the column as text, and an infinity stops most solvers.

    **Example.** `area holds "tbd" in 1 row, where a number should be`

    **Fix.** Mend the cells, or leave them empty.
    """

    name = "bad-value"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        units = {column.name: f" in {column.unit}" for column in fit.design.roles.columns if column.unit}
        for (column, cause), marked in fit.census.bad.items():
            rows, values = counted(marked.count, "row"), list(dict.fromkeys(marked.values))
            behind = fit.design.table_columns([column])
            message = {
                "word": f"{column} holds {listing(map(quoted, values), 3)} in {rows}, "
                f"where a number{units.get(column, '')} should be",
                "infinite": f"{column} is infinite in {rows}",
                "negative-weight": f"the weight {column} is negative in {rows}",
                "outside-family": f"{column} is {listing(values, 3)} in {rows}, "
                f"which a {fit.options.family} target cannot be",
                "undefined": f"{column} is undefined in {rows}, where {listing(behind)} "
                + (f"is {listing(values, 3)}" if len(behind) == 1 else f"are, for one, {listing(values[:1])}"),
            }[cause]
            # "4+" or "300 g" holds a number that a person could recover.
            is_empty = cause != "outside-family" and not any(map(str.isdigit, "".join(values)))
            is_cell = cause != "negative-weight" and behind == [column] and len(fit.design.spans.get(column, [0])) == 1
            yield self.finding(
                "warning",
                message,
                f"{'The row is' if marked.count == 1 else 'The rows are'} left out here. {REMEDIES[cause]}",
                columns=behind,
                identity="" if behind == [column] else column,
                rows=marked.rows,
                row_count=marked.count,
                cause=cause,
                where=_where(fit, column, cause),
                mends=[Mend.blank(column, safe=is_empty)] if is_cell else [],
            )


def _where(fit: Fit, column: str, cause: str) -> Where:
    if cause == "word":
        return Where.words(column)
    if cause == "infinite":
        return _infinite(column)
    if cause == "negative-weight":
        return Where.between(column, -sys.float_info.max, -math.ulp(0))
    design = fit.design
    if cause == "outside-family" and fit.family:
        return Where.of(partial(_outside, design.target_at, fit.family.highest))
    behind = design.table_columns([column])
    made = [at for at, name in enumerate(design.sources) if set(behind) <= set(design.table_columns([name]))]
    absent = [where(name) for name in behind for where in (Where.missing, Where.words, _infinite)]
    return Where.of(partial(_undefined, made, column == design.roles.offset)) & ~reduce(Where.__or__, absent)


def _infinite(column: str) -> Where:
    return Where.between(column, math.inf) | Where.between(column, -math.inf)


def _outside(at: int, highest: float, block: Block) -> Mask:
    return np.asarray((block.values[at] < 0) | (block.values[at] > highest))


def _undefined(columns: list[int], is_offset: bool, block: Block) -> Mask:
    values = block.offset[None] if is_offset and block.offset is not None else block.values[columns]
    return np.asarray(~np.isfinite(values).all(axis=0))
