"""What a rule is given."""

from collections.abc import Sequence

from regcheck.core.classes import record
from regcheck.model.fitted import Model
from regcheck.model.regression import Regression
from regcheck.model.split import Split
from regcheck.screen.group import Group


@record
class Fit(Regression):
    """The regression, and what else is known about the table."""

    groups: Sequence[Group] = ()  # rows that stand apart; this fit is without the clear ones
    split: Split | None = None  # with --against
    model: Model | None = None  # the fitted model that is being audited
