from collections.abc import Iterator

import numpy as np

from regcheck import Finding, Fit, Portrait, Where
from regcheck_checks._words import share
from regcheck_checks.changes._batches import Batch
from regcheck_checks.changes._diagnosis import LOST, RARER, diagnose
from regcheck_checks.changes._placing import batch_finding
from regcheck_checks.changes._telling import REMEDIES, figures, identity, is_symptom, mends, picture, statement
from regcheck_checks.changes._versions import VersionCheck

MOST_OF_THE_ADDED, FEWEST_ROWS = 0.8, 30  # that scattered rows must hold a fault in; in the sample


class ChangedColumn(VersionCheck):
    """A column is recorded differently than in the accepted version, or in the training data.

    `--update-baseline` stores a profile of each table. If the table has grown since, its old rows are compared with the
    profile and its new rows with the old; if it was replaced, all of its rows are. `--against` compares with the
    training table in the same way. The tests and the causes are those of `broken-batch`, and a change that the table's
    history or its other columns account for is only `drift`.

    **Why it matters.** The model's coefficient is for the column's old meaning.

    **Example.** `since the accepted version, distance is 1.61 times as large, as miles to kilometres`

    **Fix.** Mend the source. If the change is meant, accept it with `--update-baseline`.
    """

    name = "changed-column"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        blamed: set[str] = set()
        for finding in (*self._emptied(fit), *self._changed(fit), *self._scattered(fit)):
            if blamed.isdisjoint(finding.columns):
                blamed.update(finding.columns)
                yield finding

    def explains(self, mine: Finding, other: Finding) -> bool:
        if other.rule == "broken-batch":
            return other.cause == mine.cause and not set(other.columns).isdisjoint(mine.columns)
        return other.rule == "drift" or is_symptom(mine, other)

    def _changed(self, fit: Fit) -> Iterator[Finding]:
        for version, seen in fit.comparisons:
            for batch in (Batch(seen, change) for change in diagnose(seen)):
                if seen.run:
                    yield from filter(None, [batch_finding(self, fit, batch)])
                    continue
                is_whole = len(fit.comparisons) == 1 or version == "training data"  # and not a grown table's old rows
                yield self.finding(
                    "warning",
                    f"compared with the {version}, {statement(batch)}",
                    REMEDIES[batch.change.cause],
                    columns=batch.names,
                    cause=batch.change.cause,
                    identity=identity(batch.change),
                    data=figures(batch.change),
                    pictures=[picture(fit.design, batch)],
                    mends=mends(fit.design, batch, ~Where.rows([])) if is_whole else [],
                )

    def _emptied(self, fit: Fit) -> Iterator[Finding]:
        """Such a column is left out of the design, and so out of the comparison."""
        likeness = fit.accepted_profile.likeness if fit.accepted_profile else None
        for name, census in fit.sparse.items():
            if likeness and name in likeness.names:
                now, usual = census.unusable(name) / census.rows, likeness.whole.missing[likeness.names.index(name)]
                if now >= usual + LOST:
                    message = f"{name} is missing in {share(now)} of the rows, and was in {share(usual)} when accepted"
                    data = {"now": now, "usual": usual}
                    yield self.finding(
                        "warning", message, REMEDIES["missing"], columns=[name], cause="missing", data=data
                    )

    def _scattered(self, fit: Fit) -> Iterator[Finding]:
        """New rows may lie anywhere among the old. Counts still subtract, so whole columns of them cannot hide."""
        old, seen = fit.accepted_profile, fit.comparisons[0][1]
        if not (old and old.likeness and len(fit.comparisons) > 1 + bool(fit.split) and fit.comparisons[1][1].run):
            return
        series, added = fit.comparisons[1][1].run[0], fit.raw_rows - old.rows
        is_shuffled = (
            fit.comparisons[1][1].distances[series.numeric :].max(initial=0) < LOST
        )  # or a new year is a new level
        before, now = seen.whole, Portrait.of(series)
        unknown = (now.shares * (now.shares > RARER * before.shares)).sum(axis=1), 1 - before.shares.sum(axis=1)
        tests = ("missing", "is missing", now.missing, before.missing), ("recoded", "has new levels", *unknown)
        for cause, state, shares, usual in tests:
            counts = shares * fit.raw_rows - usual * old.rows
            least = max(MOST_OF_THE_ADDED * added, FEWEST_ROWS * fit.raw_rows / len(series))
            for at in np.flatnonzero((counts >= least) & (usual * old.rows < counts)).tolist():
                name = series.names[at - len(shares)]
                if cause == "missing" or is_shuffled:
                    message = f"{name} {state} in about as many rows as the {added:,} that have been added"
                    yield self.finding(
                        "warning", message, REMEDIES[cause], columns=[name], cause=cause, data={"rows": counts[at]}
                    )
