from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from regcheck import Block, Finding, Fit, Floats, Integers, RowCheck, Rows, Series, Severity, record, times
from regcheck_checks.changes._batches import FEWEST_ROWS, Batch, broken_levels, broken_runs, joined, strongest
from regcheck_checks.changes._change import GROSS
from regcheck_checks.changes._natural import is_large
from regcheck_checks.changes._placing import batch_finding
from regcheck_checks.changes._runs import SHORTEST, signals
from regcheck_checks.changes._telling import is_symptom

STRIDE, STREAK = 8, 5  # a large table is watched in every eighth row, for five odd cells in a row
ODD_SHARE = 0.01  # of a column's values on each side
FAR_RESIDUAL = 2.3  # σ; as rare as an odd value
SEEN_IN_THE_SAMPLE = 100  # sampled rows; a longer run needs no closer look
HARM = 0.1  # of R²; a true repair may lose less, where a feature happens to trend with the step
AROUND, MOST_EXCERPTS, EXCERPT_ROWS = 8, 3, 4096  # run lengths on each side; passes; rows that each pass keeps


class BrokenBatch(RowCheck):
    """In a run of rows, or in one level of a category, a column is recorded differently.

    Time is `--time`, else the only date column, else the order of the rows. A batch may lie at the start, in the middle
    or at the end, and hold from about 50 rows to half of the table. It is reported when it changes at a stroke, by more
    than the table ever does elsewhere, while the other columns stay as they were. The `cause` is:

    - `rescaled`: a·x + b, such as another unit, an offset or the opposite sign.
    - `frozen`, `missing`: stuck at one value, or empty.
    - `swapped`: two columns have changed places, or one holds a copy of the other.
    - `misaligned`: the values look the same, and no longer go with the rest of their rows.
    - `recoded`: a category has new levels in place of the old.
    - `unknown`: both the values and their relations have changed.

    Levels are meant to differ, so in a level only a known conversion counts as `rescaled`. A column that is empty at
    the start of the table is a note, because it was probably added later. Columns that are empty together are one
    finding.

    **Why it matters.** The model learns a blend of two meanings, and fits neither.

    **Example.** `since 2026-07-02 (168 rows), weight is 2.2 times as large, as kilograms to pounds`

    **Fix.** Mend the source. `regcheck fix --unsafe` converts or swaps back, and empties what cannot be recovered.
    """

    name = "broken-batch"

    def skip_reason(self, fit: Fit) -> str | None:
        return f"it needs {FEWEST_ROWS} rows" if fit.raw_rows < FEWEST_ROWS else None

    def scanner(self, fit: Fit) -> Callable[[Rows], Streaks] | None:
        """The sample of a large table may hold no row of a short run."""
        if fit.raw_sample_is_whole or not (columns := np.flatnonzero(fit.bulk.smooth)).size:
            return None
        edge = int(ODD_SHARE * len(fit.sample))
        return partial(Streaks.of, columns, *fit.bulk.ordered[columns][:, [edge, -1 - edge]].T)

    def judge(self, fit: Fit, streaks: Streaks | None) -> Iterator[Finding]:
        design, series = fit.design, fit.series
        if len(series) < FEWEST_ROWS or not series.names:
            return
        kinds, order = signals(series), np.lexsort((fit.raw_sample.numbers, times(fit.raw_sample)))
        codes = {name: design.levels(fit.raw_sample, name)[order] for name in design.categories}
        runs, levels = broken_runs(series, kinds, design.target), broken_levels(series, kinds, codes, design.target)
        batches = joined(strongest(batch for batch in (*runs, *levels) if not _has_precedent(fit, batch)))
        blamed = {name for batch in batches for name in batch.names}
        short = [batch for batch in _short_runs(fit, streaks) if blamed.isdisjoint(batch.names)] if streaks else []
        for batch in [*batches, *short]:
            if finding := batch_finding(self, fit, batch, by_rows=batch in short):
                is_late = batch.change.cause == "missing" and batch.seen.run and not batch.seen.run[1]
                if not _undoing_harms(fit, batch, finding):
                    yield replace(finding, severity=Severity.NOTE) if is_late else finding

    def explains(self, mine: Finding, other: Finding) -> bool:
        return mine.severity != "note" and is_symptom(mine, other)


@record
class Streaks:
    """For each of several signs of a short run, the first and the last row of all its streaks."""

    first: Floats  # the last sign is a gap in the rows: they are incomplete, or have been set aside
    last: Floats
    start: int  # the first and the last row that was watched
    stop: int

    @classmethod
    def of(cls, columns: Integers, low: Floats, high: Floats, rows: Rows) -> Streaks:
        values, numbers = rows.block.values[:, ::STRIDE][columns], rows.numbers[::STRIDE]
        signs = [((values < low[:, None]) | (values > high[:, None]))[:, 1:], values[:, 1:] == values[:, :-1]]
        if rows.design.target:
            signs.append(abs(rows.scaled_residual[None, STRIDE::STRIDE]) > FAR_RESIDUAL)
        odd = np.vstack(signs)
        for _ in range(STREAK - 1):
            odd = odd[:, 1:] & odd[:, :-1]
        first, last = np.full(len(odd) + 1, np.inf), np.full(len(odd) + 1, -np.inf)
        for sign in np.flatnonzero(odd.any(axis=1)).tolist():
            at = np.flatnonzero(odd[sign])
            first[sign], last[sign] = numbers[at[0]], numbers[at[-1] + STREAK]
        if len(gaps := np.flatnonzero(np.diff(rows.numbers) > SHORTEST)):
            first[-1], last[-1] = rows.numbers[gaps[0]], rows.numbers[gaps[-1] + 1]
        return cls(first, last, rows.numbers[0], rows.numbers[-1])

    def __add__(self, later: Streaks) -> Streaks:
        first, last = np.minimum(self.first, later.first), np.maximum(self.last, later.last)
        if later.start - self.stop > SHORTEST:
            first[-1], last[-1] = min(first[-1], self.stop), max(last[-1], later.start)
        return Streaks(first, last, self.start, later.stop)

    def between(self, start: int, stop: int) -> Streaks:
        """With the gaps that reach to these ends of the table."""
        first, last = np.full_like(self.first, np.inf), np.full_like(self.last, -np.inf)
        return Streaks(first, last, start, start) + self + Streaks(first, last, stop, stop)


def _has_precedent(fit: Fit, batch: Batch) -> bool:
    """A week is too short to show its own storms for what they are, and the table's other versions are not."""
    name, moved = batch.names[0], batch.seen.distances[batch.change.columns[0]]
    steps = [seen.history.step[at] for _, seen in fit.comparisons if (at := seen.rows.place(name)) is not None]
    return batch.change.cause == "rescaled" and batch.change.force < GROSS and moved <= max(steps, default=0)


def _undoing_harms(fit: Fit, batch: Batch, finding: Finding) -> bool:
    """Where other columns explain a step, the table is sorted by them. A trend in time may only seem to."""
    conversion, loss = batch.change.conversion, finding.data.get("r2_before", 0) - finding.data.get("r2_after", 0)
    if not conversion or fit.design.roles.time or (conversion.is_known and is_large(conversion)):
        return False
    return bool(loss > HARM)


def _short_runs(fit: Fit, streaks: Streaks) -> list[Batch]:
    """A sign whose streaks are all in one place gets a closer look. A table that has them all over has a history."""
    streaks, looked, found = streaks.between(0, fit.rows + 1), list[float](), list[Batch]()
    lengths = streaks.last - streaks.first
    for sign in np.argsort(-lengths).tolist():
        first, last, length = streaks.first[sign], streaks.last[sign], lengths[sign]
        is_new = len(looked) < MOST_EXCERPTS and not any(first - length <= row <= last + length for row in looked)
        if is_new and 0 < length <= SEEN_IN_THE_SAMPLE * fit.raw_rows / len(fit.raw_sample):
            looked.append((first + last) / 2)
            reach = max(AROUND * length, EXCERPT_ROWS // 4)
            step = max(1, int(2 * reach // EXCERPT_ROWS))
            rows = Block.joined(fit.scan_raw(partial(_excerpt, first - reach, last + reach, step)))
            if len(series := Series.of(fit.design, rows, by_rows=True)) >= FEWEST_ROWS:
                found += broken_runs(series, signals(series), fit.design.target)
    return joined(strongest(batch for batch in found if batch.change.force >= GROSS))


def _excerpt(first: float, last: float, step: int, block: Block) -> list[Block]:
    return [block[(block.numbers >= first) & (block.numbers <= last) & (block.numbers % step == 0)]]
