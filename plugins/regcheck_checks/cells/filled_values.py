from collections.abc import Iterator

from regcheck import Fit, Group, Verdict
from regcheck_checks._words import share
from regcheck_checks.cells._fills import fills
from regcheck_checks.cells._piles import is_in_training
from regcheck_checks.cells._stand_ins import StandIn, StandInCheck, holding


class FilledValues(StandInCheck):
    """A spike of one value stands in for missing cells: a mean, a median or a zero.

    The value holds at least 1% of the column, and one of these is true:

    - It has digits that the other values lack, such as 29.699 among whole years.
    - It is exactly the mean of the other values.
    - Its rows are like all others in every other column, and so lie off the relation that the others keep.
    - It is the only spike of a smooth column and no round number, and it lies in the middle or has many digits.
    - It is by far the commonest value, and is the median or the rounded mean of the others.
    - It is a zero far from the other values, in rows that are like all others.

    A natural mode, such as 40 hours or no refund, is not reported: its rows differ in their other columns, or
    the column has further heaps. Nor is a spike that the training table has too. A zero just below the other values,
    in a column that no other goes with, cannot be told from a true one. A round value that was filled in for one
    kind of row alone can pass for a natural mode. `regcheck fix` blanks a fill on the first two grounds, or on the
    third where it is beyond doubt; the others wait for `--unsafe`, and are reported from 3% of the column.

    **Why it matters.** A filled target flattens every slope, by about the share of the rows. A filled feature hands
    its effect to the columns that go with it.

    **Example.** `timber is 85.1832 in 189 rows (32%), which is exactly the mean of the other values`

    **Fix.** Make the cells missing again. Leave out the rows without a target. Impute a feature inside the model's
    pipeline, from the training rows, and add a flag for it.
    """

    name = "filled-values"
    sign, stage = "fill", 12  # after the codes, which would distort the mean

    def find(self, fit: Fit) -> Iterator[StandIn]:
        return (found for found in fills(fit) if not is_in_training(fit, found.column, found.low))

    def verdict(self, group: Group) -> Verdict | None:
        found = group.suspects.excess
        return (
            Verdict(found.reason, identity=found.kind)
            if group.sign == self.sign and isinstance(found, StandIn)
            else None
        )

    def words(self, fit: Fit, found: StandIn, count: int) -> tuple[str, str]:
        part = share(count / fit.stored.present.cells[found.column])
        remedy = (
            "leave the rows out" if found.column == fit.design.target_at else "impute them in the model, with a flag"
        )
        return (
            f"{holding(fit, found, count)} ({part}), which {found.reason}",
            f"It looks filled in for missing cells: make them missing again, and {remedy}.",
        )

    def subject(self, found: StandIn) -> str:
        return "a filled-in 0" if found.kind == "zero" else "a filled-in mean or median"
