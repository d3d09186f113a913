import math
from collections.abc import Iterator

import numpy as np

from regcheck import Check, Finding, Fit, Regression, Where, counted, row_keys
from regcheck_checks._words import number, share
from regcheck_checks.rows._repeats import (
    MOST_ROWS,
    TOO_MANY_ROWS,
    chance_of_equal_rows,
    hash_rows,
    is_among,
    key_columns,
    sorted_hashes,
)

MARGIN = 4  # on the estimate of chance from the columns
MATERIAL = 0.1  # of the rows, for repeats that were there before the split


class SplitOverlap(Check):
    """More rows are in both the table and its training data than chance explains.

    Rows are compared on their features and target. Chance is the share of training rows that have a twin in the
    training data itself, or less where the columns show that those twins are no accident either. Such repeats
    from before the split are a note up to a tenth of the rows, and so is one row among a hundred or more. The rule
    keeps a 64-bit hash of each row, and is skipped past 20 million rows in all.

    With `--group`, any person or firm that is in both tables is reported too, with `group` as the `cause`. That is a
    note when every row is later in time than the training data, as in a forecast for a panel.

    **Why it matters.** The model has seen those rows, so the test score is too good.

    **Example.** `40 rows (20%) are also in the training data, where chance explains none`

    **Fix.** Drop duplicates before splitting, and split once: by group, where there are groups.
    """

    name = "split-overlap"
    needs = ("against",)
    as_stored = True

    def skip_reason(self, fit: Fit) -> str | None:
        if fit.split and fit.summary.count + fit.split.training.summary.count > MOST_ROWS:
            return TOO_MANY_ROWS
        return super().skip_reason(fit)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        if fit.split:
            yield from self._groups(fit, fit.split.training.stored)
            yield from self._rows(fit)

    def _groups(self, fit: Fit, training: Regression) -> Iterator[Finding]:
        if not (group := fit.design.roles.group):
            return
        keys, known = row_keys(fit, [group.name]), np.unique(row_keys(training, [group.name]))
        if not len(shared := np.flatnonzero(is_among(keys, known) & (keys != 0))):
            return
        groups, total = len(np.unique(keys[shared])), len(np.unique(keys[keys != 0]))
        old, new = training.raw_sample.time, fit.raw_sample.time
        is_later = old is not None and new is not None and np.nanmin(new) >= np.nanmax(old) > np.nanmin(old)
        remedy = "These rows come later, so the score holds for the future of known groups, and not for new ones."
        yield self.finding(
            "note" if is_later else "warning",
            f"{groups:,} of the {counted(total, 'value')} of {group.name} {'is' if groups == 1 else 'are'} "
            f"also in the training data, with {counted(len(shared), 'row')} ({share(len(shared) / fit.rows)})",
            remedy if is_later else f"The model has met them, so the test score is too good. Split by {group.name}.",
            columns=[group.name],
            rows=shared[:100] + 1,
            row_count=len(shared),
            cause="group",
            data={"groups": groups},
            pictures=(),
            where=Where.rows(shared + 1),
        )

    def _rows(self, fit: Fit) -> Iterator[Finding]:
        assert fit.split
        training = fit.split.training.stored
        if _share_no_key(fit, training) or not (pieces := fit.split.scan(hash_rows)):
            return
        known = sorted_hashes(training.scan(hash_rows))
        shared = np.concatenate([piece.rows[is_among(piece.hashes, known)] for piece in pieces])
        if not len(shared):
            return
        size, same = sum(len(piece.hashes) for piece in pieces), known[1:] == known[:-1]
        twins = int(np.count_nonzero(np.append(same, False) | np.append(False, same)))
        by_twins = (twins + 2 * math.sqrt(twins) + 2) / len(known)
        by_columns = MARGIN * len(known) * chance_of_equal_rows(training)
        observed = len(shared) / size
        if not _exceeds(observed, min(by_twins, by_columns), size):
            return
        if twins and not _exceeds(observed, by_twins, size):
            why, matters = "which repeats rows of its own as often", observed >= max(MATERIAL, 3 * by_columns)
        else:
            expected = min(twins / len(known), by_columns / MARGIN) * size
            why = "where chance explains " + ("none" if expected < 0.5 else f"about {number(round(expected) or 1, 2)}")
            matters = len(shared) > 1 or size < 100
        rows = f"{counted(len(shared), 'row')} ({share(observed)}) {'is' if len(shared) == 1 else 'are'}"
        yield self.finding(
            "warning" if matters else "note",
            f"{rows} also in the training data, {why}",
            "The model has seen them, so the test score is too good. Drop duplicates before splitting.",
            rows=shared[:100],
            row_count=len(shared),
            pictures=(),
            where=Where.rows(shared),
        )


def _share_no_key(fit: Fit, training: Regression) -> bool:
    """In a large table a few columns can rule out any overlap, and only they need be read."""
    design = training.design
    if (columns := key_columns(training)) is None or not (design.is_stored & ~design.is_dummy)[columns].all():
        return False
    ours, theirs = (np.sort(row_keys(table, design.sources_of(columns))) for table in (fit, training))
    return not (theirs.take(np.searchsorted(theirs, ours), mode="clip") == ours).any()


def _exceeds(observed: float, rate: float, size: int) -> bool:
    """By Chernoff's bound on a binomial tail, at 0.001."""
    return observed > rate and size * _divergence(observed, rate) > 7


def _divergence(observed: float, rate: float) -> float:
    if not rate:
        return math.inf
    return sum(a * math.log(a / b) for a, b in ((observed, rate), (1 - observed, 1 - rate)) if a)
