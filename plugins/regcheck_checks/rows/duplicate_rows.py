import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from regcheck import Finding, Fit, Integers, RowCheck, Rows, counted
from regcheck_checks._words import number, share
from regcheck_checks.rows._repeats import (
    MOST_ROWS,
    TOO_MANY_ROWS,
    Hashed,
    chance_of_equal_rows,
    hash_rows,
    is_among,
    key_columns,
    repeats,
)

MARGIN = 4  # on the estimate of chance, which cannot see every way in which columns go together
FEWEST, SMALLEST_SHARE = 5, 0.02


class DuplicateRows(RowCheck):
    """More rows are repeated than chance explains.

    Rows are compared on their features and target. Whole numbers and categories repeat by chance, so the rule
    estimates that from the columns' own values and from near repeats, and reports four times as many or more.
    Fewer than five repeats, and under 2% of the rows, are a note. It keeps a 64-bit hash of each row, and is skipped
    past 20 million rows.

    **Why it matters.** A batch loaded twice counts double, shrinks the standard errors, and lands on both sides of
    a random split.

    **Example.** `20 rows (1%) repeat an earlier row, where chance explains none`

    **Fix.** Look for a repeated load or a join that multiplies rows, and drop the copies.
    """

    name = "duplicate-rows"

    def skip_reason(self, fit: Fit) -> str | None:
        return TOO_MANY_ROWS if fit.summary.count > MOST_ROWS else None

    def scanner(self, fit: Fit) -> Callable[[Rows], list[Hashed]]:
        return partial(hash_rows, columns=key_columns(fit))

    def judge(self, fit: Fit, pieces: list[Hashed]) -> Iterator[Finding]:
        copies = repeats(pieces)
        if len(copies) and key_columns(fit) is not None:  # rows that agree in the key may differ elsewhere
            pieces.clear()
            copies = repeats(pieces := fit.scan(hash_rows))
        if not len(copies):
            return
        size = fit.summary.count
        expected = size * (size - 1) / 2 * chance_of_equal_rows(fit)
        allowed = MARGIN * expected
        surprise = len(copies) * math.log(len(copies) / allowed) - len(copies) + allowed if allowed else math.inf
        if len(copies) > allowed and surprise > 7:  # Chernoff's bound on a Poisson tail, at 0.001
            matters = len(copies) >= FEWEST or (len(copies) > 1 and len(copies) >= SMALLEST_SHARE * size)
            chance = "none" if expected < 0.5 else f"about {number(max(1, round(expected)), 2)}"
            yield self.finding(
                "warning" if matters else "note",
                f"{counted(len(copies), 'row')} ({share(len(copies) / size)}) "
                f"{'repeats' if len(copies) == 1 else 'repeat'} an earlier row, where chance explains {chance}",
                "Copies count double, and land on both sides of a split. Look for a repeated load or join.",
                rows=_first_copies(pieces, copies),
                row_count=len(copies),
                pictures=(),
                data={"expected": expected},
            )


def _first_copies(pieces: list[Hashed], repeated: Integers) -> Integers:
    hashes, rows = [], []
    for piece in pieces:
        chosen = is_among(piece.hashes, repeated[:10_000])
        hashes.append(piece.hashes[chosen][:20_000])
        rows.append(piece.rows[chosen][:20_000])
    return np.delete(np.concatenate(rows), np.unique(np.concatenate(hashes), return_index=True)[1])[:100]
