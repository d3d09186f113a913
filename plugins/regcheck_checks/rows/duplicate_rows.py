import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from regcheck import Finding, Fit, Floats, Integers, Mend, RowCheck, Rows, Where, counted, row_keys, telling_columns
from regcheck_checks._words import listing, number, share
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
FALSE_ALARMS = 1e-3
FEWEST, SMALLEST_SHARE = 5, 0.02  # fewer copies change no figure
BY_CHANCE = 0.05  # of the copies; if more may be rows in their own right, no mend takes them out
USUAL = 2.5  # times the accepted version's share of repeats; one season of bookings can double it
HALF = 0.5
REMEDY = "Copies count double, and land on both sides of a split. Look for a repeated load or join."


class DuplicateRows(RowCheck):
    """More rows are repeated than chance explains, or a key is repeated.

    Rows are compared on their features and target. Whole numbers and categories repeat by chance, so the rule
    estimates that from the columns' own values and from near repeats, and reports four times as many or more.
    Fewer than five repeats, and under 2% of the rows, are a note. So are rows that differ in their time or in a
    column outside the model, unless that is a running id, or they fill one stretch of time as a delivery that came
    again does. It keeps a 64-bit hash of each row, and is skipped past 20 million rows.

    Repeats are also a note in a table that replaces an accepted version which had nearly as many.

    With `--key`, every row is checked, used or not, and a repeated key is an error. A missing cell is a value like
    any other, but rows that lack the whole key get a note instead.

    **Why it matters.** A batch loaded twice, or a join that fanned out, counts double, shrinks the standard errors,
    and lands on both sides of a random split.

    **Example.** `20 rows (1%) repeat an earlier row, where chance explains none`

    **Fix.** Look for a repeated load or a join that multiplies rows, and drop the copies. `fix --unsafe` does so
    where they are plainly copies.
    """

    name = "duplicate-rows"

    def skip_reason(self, fit: Fit) -> str | None:
        return TOO_MANY_ROWS if fit.summary.count > MOST_ROWS else None

    def scanner(self, fit: Fit) -> Callable[[Rows], list[Hashed]]:
        return partial(hash_rows, columns=key_columns(fit))

    def judge(self, fit: Fit, pieces: list[Hashed]) -> Iterator[Finding]:
        keyed = list(self._of_key(fit)) if fit.design.roles.key else []
        yield from keyed
        if not any(found.cause == "key" for found in keyed):  # whole copies would have been among those
            yield from self._of_cells(fit, pieces)

    def _of_key(self, fit: Fit) -> Iterator[Finding]:
        names = [column.name for column in fit.design.roles.key]
        keys = row_keys(fit, names)
        if len(lacking := np.setdiff1d(np.flatnonzero(keys == 0) + 1, [total.row for total in fit.summary_rows])):
            message = f"{counted(len(lacking), 'row has', 'rows have')} no {listing(names, last='or')}"
            remedy = "The key cannot show whether such a row is repeated."
            yield self._finding("note", message, remedy, lacking, columns=names, cause="no-key")
        if len(rows := _later_rows(keys)):
            copies = _later_rows(_whole_rows(fit) * (keys != 0))
            remedy = REMEDY if len(copies) == len(rows) else (
                f"{'They differ' if len(rows) > 1 else 'It differs'} in other columns"
                f"{f', but for {len(copies):,}' if len(copies) else ''}: "
                "a join has multiplied rows, or the key needs one more column."
            )  # fmt: skip
            mends = [Mend.reject(Where.rows(copies))] if len(copies) else []
            message = f"{_repeat(len(rows), len(keys))} the {listing(names)} of an earlier row"
            yield self._finding("error", message, remedy, rows, columns=names, cause="key", mends=mends)

    def _of_cells(self, fit: Fit, pieces: list[Hashed]) -> Iterator[Finding]:
        alike, size = repeats(pieces), fit.summary.count
        if len(alike) and key_columns(fit) is not None:  # rows that agree in the key may differ elsewhere
            pieces.clear()
            alike = repeats(pieces := fit.scan(hash_rows))
        expected = size * (size - 1) / 2 * chance_of_equal_rows(fit) if len(alike) else 0
        if not _is_beyond_chance(len(alike), expected):
            return
        rows = _later_rows(_whole_rows(fit))
        used = rows[np.isin(rows, np.concatenate([piece.rows for piece in pieces]), kind="table")]
        chance = "where chance explains " + ("none" if expected < HALF else f"about {number(round(expected) or 1, 2)}")
        if 2 * len(used) > len(alike) or (_matters(len(used), size) and _is_beyond_chance(len(used), expected)):
            if len(rows) / fit.rows > 2 * len(used) / size:  # rows that lack most cells are alike by chance
                rows = used
            severity = "warning" if _matters(len(used), size) and not _is_usual(fit, len(used) / size) else "note"
            message = f"{_repeat(len(rows), size if rows is used else fit.rows)} an earlier row, {chance}"
            mends = [Mend.reject()] if expected <= BY_CHANCE * len(used) else []
            yield self._finding(severity, message, REMEDY, rows, mends=mends, data={"expected": expected})
            return
        rows, times = _later_in_time(fit, alike)
        if _matters(len(rows), size) and (time := fit.design.roles.time) and _fill_one_stretch(fit, times):
            severity, message = "warning", f"{_repeat(len(rows), size)} an earlier row under a new {time.name}"
            remedy = "They fill one stretch of time, as if an old delivery had come again."
        else:
            severity, message = "note", f"{_repeat(len(rows), size)} the features and target of an earlier row"
            remedy = "They differ in other columns. If they are one observation, they count double."
        yield self._finding(severity, f"{message}, {chance}", remedy, rows, data={"expected": expected})

    def _finding(self, severity: str, message: str, remedy: str, rows: Integers, **more: object) -> Finding:
        listed = rows[:100]
        return self.finding(
            severity, message, remedy, rows=listed, row_count=len(rows), where=Where.rows(rows), pictures=(), **more
        )


def _repeat(count: int, size: int) -> str:
    return f"{counted(count, 'row')} ({share(count / size)}) {'repeats' if count == 1 else 'repeat'}"


def _matters(count: int, size: int) -> bool:
    return count >= FEWEST or (count > 1 and count >= SMALLEST_SHARE * size)


def _is_usual(fit: Fit, repeated: float) -> bool:
    """Whether the accepted version, which this table replaces, repeated its rows about as often."""
    is_replaced = fit.comparisons and not any(seen.run for _, seen in fit.comparisons)
    return bool(is_replaced and fit.accepted_profile and repeated < USUAL * fit.accepted_profile.repeats)


def _is_beyond_chance(count: int, expected: float) -> bool:
    """By Chernoff's bound on a Poisson tail."""
    if count <= (allowed := MARGIN * expected):
        return False
    return not allowed or count * math.log(count / allowed) - count + allowed > -math.log(FALSE_ALARMS)


def _whole_rows(fit: Fit) -> Integers:
    """Two passes, for a hash of everything that a row holds but a running id."""
    names = dict.fromkeys([*fit.design.names, *(column.name for column in fit.design.roles.key)])
    return row_keys(fit, telling_columns(fit, list(names)))


def _later_rows(keys: Integers) -> Integers:
    """The rows whose key is that of an earlier one."""
    if not len(repeated := repeats([Hashed(keys[keys != 0], 1, keys[:0])])):
        return np.empty(0, int)
    at = np.flatnonzero(is_among(keys, repeated))
    return np.delete(at, np.unique(keys[at], return_index=True)[1]) + 1


def _later_in_time(fit: Fit, alike: Integers) -> tuple[Integers, Floats]:
    """One pass, for the rows that have these hashes after the first in time, and their times."""
    hashes, numbers, times = map(np.concatenate, zip(*fit.scan(partial(_timed, alike)), strict=True))
    order = np.argsort(times, kind="stable")
    later = np.sort(np.delete(order, np.unique(hashes[order], return_index=True)[1]))
    return numbers[later], times[later]


def _timed(alike: Integers, rows: Rows) -> list[tuple[Integers, Integers, Floats]]:
    [piece], times = hash_rows(rows), rows.numbers.astype(float) if rows.block.time is None else rows.block.time
    chosen = is_among(piece.hashes, alike)
    return [(piece.hashes[chosen], rows.numbers[chosen], times[chosen])]


def _fill_one_stretch(fit: Fit, times: Floats) -> bool:
    """Values that are carried forward, as over weekends, repeat throughout a table instead."""
    assert fit.sample.time is not None
    stretch = np.mean((fit.sample.time >= times.min()) & (fit.sample.time <= times.max()))
    return bool(stretch <= HALF and len(times) >= HALF * stretch * fit.summary.count)
