from collections.abc import Iterator

import numpy as np

from regcheck import Check, Finding, Fit, Where, counted
from regcheck_checks._words import listing, quoted


class RareLevel(Check):
    """A level of a category is seen only once.

    With `--against`, a level that the training table has too is not reported. Skipped with `--learner trees`.

    **Why it matters.** Its row has leverage 1: the level's coefficient is that row's noise, and a
    cross-validation fold that lacks the row cannot predict it.

    **Example.** `supplier has 2 levels that are seen once: "s8" and "s9"`

    **Fix.** Merge rare levels into one such as "other", or mend their spelling.
    """

    name = "rare-level"
    as_stored = True
    needs_spare_rows = True

    def skip_reason(self, fit: Fit) -> str | None:
        return "a tree gives no level a coefficient" if fit.options.learner == "trees" else super().skip_reason(fit)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for column, tally in fit.census.tallies.items():
            lone = np.flatnonzero(tally.counts == 1)
            if fit.split and (known := fit.split.training.design.codings.get(column)):
                lone = lone[~np.isin(np.array(fit.design.codings[column].labels)[lone], known.labels)]
            if len(lone):
                levels = [fit.design.codings[column].labels[level] for level in lone[:100]]
                some = listing(map(quoted, levels), 3) if len(lone) == len(levels) else f"{quoted(levels[0])} is one"
                yield self.finding(
                    "note",
                    f"{column} has {counted(len(lone), 'level that is', 'levels that are')} seen once: {some}",
                    "The fit passes through each such row, whatever its target is. Merge rare levels into one.",
                    columns=[column],
                    rows=np.sort(tally.last_row[lone]),
                    data={"levels": levels[:10]},
                    where=Where.rows(tally.last_row[lone]),
                )
