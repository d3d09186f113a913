from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Check, Finding, Fit, Mend, Rows, Top, Where, counted
from regcheck_checks._words import listing, quoted

LONGEST_CODE = 2  # letters; in a code this short, such as a genotype, case often has a meaning
SLIP = 0.05  # of the rows; a rarer spelling of a code is a slip all the same


class LevelSpelling(Check):
    """Levels of a category differ only in letter case or spacing.

    Where the levels are codes of one or two letters, whose case often has a meaning, the finding is a note.

    **Why it matters.** One group is split in two, and the rarer spelling gets a noisy coefficient of its own.

    **Example.** `city spells one level in more than one way: "Lyon" (310 rows) and "LYON" (4 rows)`

    **Fix.** Normalise the text, for example with `.str.strip().str.casefold()`.
    """

    name = "level-spelling"
    as_stored = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for column, coding in fit.design.codings.items():
            words = ["".join(label.split()).casefold() for label in coding.labels]
            if len(set(words)) < len(words) and column in fit.design.names:
                yield self._report(fit, column, words)

    def _report(self, fit: Fit, column: str, words: list[str]) -> Finding:
        labels, counts = fit.design.codings[column].labels, fit.census.tallies[column].counts.tolist()
        spellings = defaultdict(list)
        for level in sorted(range(len(words)), key=lambda level: (-counts[level], labels[level])):
            spellings[words[level]].append(level)
        split = [levels for levels in spellings.values() if len(levels) > 1]
        rarer = [level for levels in split for level in levels[1:]]
        top = fit.scan(partial(_rows_of, column, rarer))
        example = listing((f"{quoted(labels[level])} ({counted(counts[level], 'row')})" for level in split[0]), 3)
        are_codes = all(len(labels[level]) <= LONGEST_CODE and labels[level].isalpha() for level in rarer)
        may_differ = are_codes and top.count > SLIP * fit.summary.count
        usual = {labels[level]: labels[levels[0]] for levels in split for level in levels[1:]}
        return self.finding(
            "note" if may_differ else "warning",
            f"{column} spells {counted(len(split), 'level')} in more than one way: {example}",
            "The fit takes each spelling for a level of its own. Normalise the case and the spaces.",
            columns=[column],
            rows=top.rows,
            row_count=top.count,
            pictures=(),
            data={"levels": [labels[level] for level in rarer[:10]]},
            where=Where.levels(column, list(usual)),
            mends=[] if may_differ else [Mend.rename(column, usual, safe=not are_codes)],
        )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "rare-level" and other.columns == mine.columns and set(other.rows) <= set(mine.rows)


def _rows_of(column: str, levels: list[int], rows: Rows) -> Top:
    return rows.top(np.isin(rows.levels(column), levels), above=0)
