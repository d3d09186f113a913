"""The two kinds of rule that a plugin can add."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from regcheck.core.finding import LISTED_ROWS, Finding, Severity
from regcheck.core.hooks import collect

if TYPE_CHECKING:
    from regcheck.model.rows import Rows
    from regcheck.plugin.fit import Fit
    from regcheck.screen.group import Group
    from regcheck.screen.suspects import Search, Verdict


class Rule:
    """The docstring of a rule is its manual page. Each annotated field is an option in `.regcheck.yml`."""

    name: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()  # options without which the rule is listed as skipped
    needs_spare_rows: ClassVar[bool] = False  # skip it when the fit has no residual degrees of freedom
    needs_own_fit: ClassVar[bool] = False  # skip it for a `model=` whose fit regcheck cannot reproduce
    as_stored: ClassVar[bool] = False  # judge every used row, not the fit without the rows that stand apart
    always_searches: ClassVar[bool] = False  # also when it is off, because its faults would mislead the other rules

    severity: Severity | None = None  # replaces the severity of the rule's findings
    ignore_columns: tuple[str, ...] = ()  # names and globs

    def __init__(self, **options: Any) -> None:
        vars(self).update(options)

    def skip_reason(self, fit: Fit) -> str | None:
        """Why the rule cannot judge this table, if it cannot."""
        if self.needs_own_fit and fit.model and fit.model.unlike:
            return fit.model.unlike
        missing = [name for name in self.needs if getattr(fit.options, name) is None]
        if missing:
            return "needs " + " and ".join(f"--{name.replace('_', '-')}" for name in missing)
        if self.needs_spare_rows and not fit.solution.spare_rows:
            return "the fit has no residual degrees of freedom"
        return None

    def searches(self, fit: Fit) -> Iterable[Search]:
        """Its ways to find rows that stand apart. They are asked for again after any rows are set aside."""
        return ()

    def verdict(self, group: Group) -> Verdict | None:
        """What it makes of some suspects, whoever proposed them. They are natural if no rule has a verdict."""
        return None

    def explains(self, mine: Finding, other: Finding) -> bool:
        """Whether another rule's finding is only a symptom of this rule's, and so is dropped."""
        return False

    def finding(self, severity: str, message: str, help: str = "", *, rows: Iterable[int] = (), **more: Any) -> Finding:
        """A finding of this rule. The keywords are the fields of `Finding`."""
        numbers = [int(row) for row in rows]
        more.setdefault("row_count", len(numbers))
        return Finding(self.name, Severity(severity), message, help, rows=numbers[:LISTED_ROWS], **more)


class Check(Rule):
    """A rule that reads the shared fit."""

    def judge(self, fit: Fit) -> Iterable[Finding]:
        raise NotImplementedError


class RowCheck(Rule):
    """A rule that also joins the shared scan of the rows."""

    def scan(self, rows: Rows) -> Any:
        """Reduce one block to a bounded state. States merge with `+`, in row order; tuples merge by position."""
        raise NotImplementedError

    def scanner(self, fit: Fit) -> Callable[[Rows], Any] | None:
        """Override this instead of `scan` when the scan depends on the fit. With None, the state is None."""
        return self.scan

    def judge(self, fit: Fit, state: Any) -> Iterable[Finding]:
        raise NotImplementedError


@cache
def installed_rules() -> Sequence[type[Rule]]:
    """Sorted by name."""
    rules = collect("regcheck_checks", "a subclass of Check or RowCheck", _is_rule)
    return tuple(sorted(rules, key=lambda rule: rule.name))


def _is_rule(item: object) -> bool:
    return isinstance(item, type) and issubclass(item, Check | RowCheck)
