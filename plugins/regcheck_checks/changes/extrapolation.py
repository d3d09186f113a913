from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Check, Finding, Fit, Floats, Integers, Regression, Rows, Split, Top, binomial_tail, counted
from regcheck_checks._words import listing, quoted, share
from regcheck_checks.changes._reach import CHANCE, EDGE, FEWEST_SPARE_ROWS, Reach

RARE = 5  # rows in a level, or fewer
SEASONAL = 15  # over the root of a stretch's sampled rows; three times the step that chance makes
OFF_PLANE = 0.01  # standard deviations


class Extrapolation(Check):
    """Rows lie further outside the training data than an honest split gives, or hold a level that it lacks.

    Rows are measured in each number column, and by their leverage against the training fit, less the part that
    comes from categories and flags. The training rows, each as if it were left out, show how far an honest split
    reaches. The `cause` is:

    - `far-rows`: rows that pass every training row by more than the training tail explains.
    - `shift`: a tenth of the rows lie beyond the outermost 2% of the training data, or too many beyond all of it.
      It is a note in columns that also move along the training data, as with the seasons.
    - `broken-relation`: rows that break an exact dependency of the training data.
    - `unseen-level`: a note where the training data's own rare levels make one likely.

    **Why it matters.** The model has no evidence there. Its errors can be of any size, and an encoder may fail on
    a new level.

    **Example.** `12 rows (3%) lie far outside the training data, in area`

    **Fix.** Check that both tables went through the same pipeline, or train on data that covers these rows.
    """

    name = "extrapolation"
    needs = ("against",)
    as_stored = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        if fit.split:
            yield from self._unseen(fit.split)
            if fit.split.training.solution.spare_rows >= FEWEST_SPARE_ROWS:
                yield from self._off_plane(fit.split)
            yield from self._distant(fit, fit.split)

    def _unseen(self, split: Split) -> Iterator[Finding]:
        training = split.training
        for column, marked in split.unseen.items():
            tally = training.census.tallies.get(column)
            counts = tally.counts if tally else np.array([training.summary.count])
            scarce = int(np.count_nonzero(counts <= 2))  # such levels show how many an honest split misses
            chance = binomial_tail(marked.count, marked.count + scarce, split.share)
            values = listing(map(quoted, dict.fromkeys(marked.values)), 3)
            yield self.finding(
                "warning" if chance < CHANCE or (tally and counts.min() > RARE) else "note",
                f"{column} holds {values} in {counted(marked.count, 'row')}, which the training data never does",
                "The model has no coefficient for that. Check the spelling, or train on data that covers it.",
                columns=[column],
                rows=marked.rows,
                row_count=marked.count,
                pictures=(),
                cause="unseen-level",
            )

    def _off_plane(self, split: Split) -> Iterator[Finding]:
        """Leverage is blind in the directions where the training data has no spread at all."""
        design, solution = split.training.design, split.training.solution
        columns = np.flatnonzero(~solution.identified & (solution.scaling.varies & ~design.is_dummy)[: design.features])
        if not len(columns) or not (top := split.scan(partial(_off_plane, columns))):
            return
        outside = _outside(columns, split.training.rows_of(top.block)).max(axis=1)
        columns = columns[outside >= 0.1 * outside.max()]
        if not _is_sparse(split.training, columns):
            blamed = design.sources_of(columns)
            yield self.finding(
                "warning",
                f"{counted(top.count, 'row breaks', 'rows break')} the exact relation that {listing(blamed)} "
                f"{'have' if blamed[1:] else 'has'} in the training data",
                "Their predictions depend on which column the solver dropped. Check how these columns were made.",
                columns=blamed,
                rows=top.rows,
                row_count=top.count,
                pictures=(),
                cause="broken-relation",
            )

    def _distant(self, fit: Fit, split: Split) -> Iterator[Finding]:
        reach = Reach(split)
        if cuts := reach.far():
            cause, where = "far-rows", "far outside"
        elif cuts := reach.crowded():
            cause, where = "shift", f"beyond the outermost {share(EDGE)} of"
        elif cuts := reach.outside():
            cause, where = "shift", "outside"
        else:
            return
        top, columns = reach.beyond(cuts)
        blamed = split.training.design.sources_of(columns)
        rows = f"{counted(top.count, 'row')} ({share(top.count / split.count)}) {'lies' if top.count == 1 else 'lie'}"
        yield self.finding(
            "note" if cause == "shift" and _have_seasons(fit, split, blamed) else "warning",
            f"{rows} {where} the training data, in {listing(blamed)}",
            "The model has little evidence there. Check that both tables went through the same pipeline, "
            "or train on data that covers these rows.",
            columns=blamed,
            rows=top.rows,
            row_count=top.count,
            pictures=(),
            cause=cause,
            data={"leverage": split.training.rows_of(top.block).hat},
        )


def _have_seasons(fit: Fit, split: Split, columns: list[str]) -> bool:
    """Whether these columns also move from one stretch of the training data to the next."""
    if not (seen := dict(fit.comparisons).get("training data")):
        return False
    least = SEASONAL / np.sqrt(seen.history.rows * seen.whole.rows / split.training.raw_rows)
    return all(at is not None and seen.history.step[at] >= least for at in map(seen.rows.place, columns))


def _is_sparse(training: Regression, columns: Integers) -> bool:
    """Whether one of these columns varies in so few rows that their relation may be chance."""
    values = training.sample.values[columns]
    return bool(np.count_nonzero(values != np.median(values, axis=1)[:, None], axis=1).min() <= RARE)


def _outside(columns: Integers, rows: Rows) -> Floats:
    features, vectors = rows.standard[: rows.design.features], rows.solution.vectors
    return np.asarray(abs(features[columns] - vectors[columns] @ (vectors.T @ features)))


def _off_plane(columns: Integers, rows: Rows) -> Top:
    return rows.top(_outside(columns, rows).max(axis=0), above=OFF_PLANE)
