"""What a rule is given."""

from collections.abc import Sequence
from functools import cached_property

from regcheck.core.classes import record
from regcheck.model.fitted import Model
from regcheck.model.regression import Regression
from regcheck.model.split import Split
from regcheck.profile.series import Series
from regcheck.profile.version import Accepted, Likeness, Profile
from regcheck.screen.group import Group


@record
class Fit(Regression):
    """The regression, and what else is known about the table."""

    groups: Sequence[Group] = ()  # rows that stand apart; this fit is without the clear ones
    split: Split | None = None  # with --against
    model: Model | None = None  # the fitted model that is being audited
    accepted: Accepted | None = None  # with --baseline

    @cached_property
    def series(self) -> Series:
        """The sample of all rows, in the order of time."""
        return self.original.series if self.original else Series.of(self.design, self.raw_sample)

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.stored, self.series)


def profile_of(fit: Regression, series: Series | None = None) -> Profile:
    kinds = {column.name: str(column.kind) for column in fit.blocks.executor.table.columns if column.kind != "index"}
    used = sorted({column.name for column in fit.design.roles.columns} | set(fit.sparse))
    likeness = Likeness.of(series or Series.of(fit.design, fit.raw_sample), fit.raw_rows, fit.design.target)
    return Profile(fit.raw_rows, fit.design.target, kinds, used, likeness)
