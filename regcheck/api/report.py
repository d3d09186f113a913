"""A report as Python shows it: at a prompt, in a notebook, and as a failed test."""

from dataclasses import replace

from regcheck.core.errors import RegcheckError
from regcheck.core.plaintext import plain
from regcheck.reporters import Outcome, text, wording
from regcheck.reporters.report import TableReport


class FindingsError(AssertionError):
    """A report did not pass its gate. Test runners show an AssertionError as a failure, not as a crash."""

    report: "Report"


class Report(TableReport):
    def raise_for_findings(self) -> None:
        """Raise FindingsError with the findings that reach `fail_on`, or RegcheckError if a check crashed."""
        __tracebackhide__ = True  # pytest then points at the caller's line

        if self.errors:
            raise RegcheckError(str(self))
        if failing := self.failing:
            totals = wording.totals(Outcome([replace(self, findings=failing)]))
            lines = [line for finding in failing for line in text.finding_lines(self, finding)]
            error = FindingsError("\n".join([f"{plain(self.path)}: {totals}", *lines]))
            error.report = self
            raise error

    def __repr__(self) -> str:
        """The text report, so that a prompt or a failed `assert report.ok` shows the findings."""
        return text.render(Outcome([self])).rstrip() + "".join(f"\n{plain(error)}" for error in self.errors)

    def _repr_html_(self) -> str:
        """The visual report, for a notebook."""
        from regcheck.reporters import html

        return html.for_notebook(Outcome([self]))
