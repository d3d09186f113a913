"""What a rule is given."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regcheck.core.classes import record
from regcheck.model.fitted import Model
from regcheck.model.regression import Regression
from regcheck.model.split import Split
from regcheck.profile.comparison import Comparison
from regcheck.profile.series import Series
from regcheck.profile.version import Accepted, Likeness, Profile
from regcheck.screen.group import Group


@record
class Fit(Regression):
    """The regression, and what else is known about the table."""

    groups: Sequence[Group] = ()  # rows that stand apart; this fit is without the clear ones
    rules: frozenset[str] = frozenset()  # the names of those that are on
    split: Split | None = None  # with --against
    model: Model | None = None  # the fitted model that is being audited
    accepted: Accepted | None = None  # with --baseline

    @cached_property
    def series(self) -> Series:
        """The sample of all rows, in the order of time."""
        return self.original.series if self.original else Series.of(self.design, self.raw_sample)

    @property
    def kinds(self) -> dict[str, str]:
        """Of every column of the table but its index."""
        return {own.name: str(own.kind) for own in self.blocks.executor.table.columns if own.kind != "index"}

    @property
    def used_columns(self) -> list[str]:
        """Those that the model reads, or would if they were not mostly missing."""
        return sorted({*self.design.names, *self.sparse})

    @cached_property
    def profile(self) -> Profile:
        likeness = Likeness.of(self.series, self.raw_rows, self.design.target)
        design, linear = self.design, self.linear
        idle = {dependency.redundant for dependency in linear.dependencies if linear.solution.residual_df}
        idle.update(np.flatnonzero(~linear.solution.scaling.varies).tolist())
        spare = sorted(name for name, span in design.spans.items() if idle.issuperset(span) and name != design.target)
        repeats = 1 - len({row.tobytes() for row in self.sample.values.T}) / len(self.sample) if likeness else 0.0
        return Profile(self.raw_rows, design.target, self.kinds, self.used_columns, spare, repeats, likeness)

    @cached_property
    def accepted_profile(self) -> Profile | None:
        return self.accepted.nearest(self.design.target, self.used_columns) if self.accepted else None

    @cached_property
    def comparisons(self) -> list[tuple[str, Comparison]]:
        """This table beside each other version of it, with what that is called."""
        found = []
        if self.accepted_profile:
            found += [("accepted version", seen) for seen in self.accepted_profile.compared(self.series, self.raw_rows)]
        if self.split:
            training = self.split.training.stored.extended(Fit).profile
            found += [("training data", seen) for seen in training.compared(self.series, self.raw_rows, may_grow=False)]
        return found
