from collections import defaultdict
from collections.abc import Iterator

from regcheck import Check, Finding, Fit
from regcheck_checks._words import listing


class UnusedColumn(Check):
    """A column was left out of the model, although no option excludes it.

    Left out unless named in `--features` or `--categorical`: dates, lists of numbers, and text that is more
    than half distinct or has over 200 levels. Never used: a pandas or R row index, and types such as structs.

    **Why it matters.** No rule has looked at the column, so a pass says nothing about it.

    **Example.** `listed is left out, because it holds dates`

    **Fix.** Name it in `--features` to use it, or in `--exclude` to drop the note.
    """

    name = "unused-column"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        alike = defaultdict(list)
        for unused in fit.design.roles.unused:
            alike[unused.reason, unused.remedy].append(unused.name)
        for (reason, remedy), names in alike.items():
            subject = f"{names[0] or 'an unnamed column'} is" if len(names) == 1 else f"{listing(names)} are"
            yield self.finding(
                "note",
                f"{subject} left out, because {'it' if len(names) == 1 else 'each'} {reason}",
                remedy,
                columns=names,
            )
