from collections.abc import Iterator

import numpy as np

from regcheck import Fit, Group, Verdict
from regcheck_checks._words import cell, span
from regcheck_checks.cells._codes import LABELLED, PILE, Edge, codes
from regcheck_checks.cells._stand_ins import StandIn, StandInCheck, holding
from regcheck_checks.rows._groups import Sign
from regcheck_checks.rows._verdicts import LARGEST_SHARE, share


class SentinelValue(StandInCheck):
    """A code for "missing", such as -999, is used as a number.

    Loggers, surveys and old file formats write a reserved number where there is no value. A value is a code if the
    file labels it "Refused", "Don't know" or the like; or if it lies at an end of its column and is:

    - negative, where every other value is not: -200 among concentrations, -1 on a scale from 1 to 5;
    - spelt as a code (999, 77, 9998, the limit of a number type), and clear of the other values;
    - off a scale whose last step is well filled: 9 among 1 and 2; or a pile at 9 after a count has died out;
    - one value in many rows, farther from the others than they are from each other;
    - zero, in a few rows of a narrow positive column.

    **Why it matters.** The fit takes the code for a measurement, and a few such rows decide the coefficient.

    **Example.** `depth is -999 in 10 rows, where the others are 12 to 340`

    **Fix.** Read the code as missing (`na_values` in pandas), then drop or impute those rows.
    """

    name = "sentinel-value"
    always_searches = True
    sign, stage = Sign.CODE, 10

    def find(self, fit: Fit) -> Iterator[StandIn]:
        return codes(fit)

    def verdict(self, group: Group) -> Verdict | None:
        found, column = group.suspects.excess, group.suspects.column
        if group.sign is Sign.VALUE and column is not None and share(group) <= LARGEST_SHARE:
            # The search had no rows to spare for this column, and a general rule would report its code.
            low, high = float(group.summary.low[column]), float(group.summary.high[column])
            found = StandIn(column, low, high, "is a code", cell(low), is_seen=False) if low == high else found
        elif group.sign != self.sign:
            return None
        if not isinstance(found, StandIn) or not (found.is_seen or _holds(group, found)):
            return None
        return Verdict(found.reason, gross=True, identity=found.kind)

    def words(self, fit: Fit, found: StandIn, count: int) -> tuple[str, str]:
        remedy, bulk = 'It looks like a code for "missing": read it as missing.', fit.present
        if found.kind == LABELLED:
            return f"{holding(fit, found, count)}, which {found.reason}", remedy
        others = np.append(bulk.values(found.column), [bulk.low[found.column], bulk.high[found.column]])
        others = others[(others < found.low) | (others > found.high)]
        usual = f", where the others are {span(others.min(), others.max())}" if len(others) else ""
        return holding(fit, found, count) + usual, remedy

    def subject(self, found: StandIn) -> str:
        return f"a code that {found.reason}" if found.kind == LABELLED else span(found.low, found.high)


def _holds(group: Group, found: StandIn) -> bool:
    """The same tests, now with the exact count and the exact range of the other values."""
    bulk, column = group.rest.present, found.column
    others = np.sort(np.append(bulk.values(column), [bulk.low[column], bulk.high[column]]))
    below, above = others[others < found.low], others[others > found.high]
    ends = (found.low, found.high) if len(below) > len(above) else (found.high, found.low)
    count = max(group.count / bulk.weight(column), min(group.count, PILE))
    return found.kind == LABELLED or Edge(*ends, count, max(below, above, key=len)).reason() is not None
