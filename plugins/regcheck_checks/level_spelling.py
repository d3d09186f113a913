from collections import defaultdict
from collections.abc import Iterator

from regcheck import Check, Finding, Fit
from regcheck_checks._words import counted, listing, quoted

LONGEST_CODE = 2  # letters; in a code this short, such as a genotype, case often has a meaning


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
            tally, labels = fit.census.tallies[column], coding.labels
            spellings = defaultdict(list)
            for level, label in enumerate(labels):
                spellings["".join(label.split()).casefold()].append(level)
            split = {
                word: sorted(levels, key=lambda level: -tally.counts[level])
                for word, levels in spellings.items()
                if len(levels) > 1
            }
            if split:
                rarer = [level for levels in split.values() for level in levels[1:]]
                first = split[max(split, key=len)]
                example = listing(
                    (f"{quoted(labels[at])} ({counted(int(tally.counts[at]), 'row')})" for at in first), 3
                )
                is_code = all(len(word) <= LONGEST_CODE for word in split) and not any(
                    " " in labels[at] for at in first
                )
                yield self.finding(
                    "note" if is_code and tally.counts[rarer].sum() > 0.05 * fit.summary.count else "warning",
                    f"{column} spells {counted(len(split), 'level')} in more than one way: {example}",
                    "The fit takes each spelling for a level of its own. Normalise the case and the spaces.",
                    columns=[column],
                    rows=sorted(tally.last_row[rarer]),
                    row_count=int(tally.counts[rarer].sum()),
                    data={"levels": [labels[level] for level in rarer[:10]]},
                )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "rare-level" and other.columns == mine.columns and set(other.rows) <= set(mine.rows)
