"""The outcome of linting one table."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from regcheck.core.errors import RegcheckError
from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import plain

if TYPE_CHECKING:
    from regcheck.pictures import Evidence

FINDING_KEYS = (
    "rule",
    "severity",
    "message",
    "help",
    "columns",
    "rows",
    "lines",
    "row_count",
    "cause",
    "fingerprint",
    "data",
)


class FindingsError(AssertionError):
    """A report did not pass its gate. Test runners show an AssertionError as a failure, not as a crash."""

    report: "Report"


@dataclass(frozen=True)
class Skipped:
    """A rule that could not run. Skipped is not passed."""

    rule: str
    reason: str


@dataclass(frozen=True)
class Report:
    path: str
    rows: int
    rows_used: int
    features: list[str]
    target: str | None
    findings: list[Finding]  # the most severe first
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # one for each check that crashed
    fail_on: Severity = Severity.WARNING
    header_line: int = 1  # where findings about whole columns point
    evidence: "Evidence | None" = field(default=None, compare=False)  # for the pictures

    @property
    def ok(self) -> bool:
        return not self.errors and not self._reaching(self.fail_on)

    def raise_for_findings(self) -> None:
        """Raise FindingsError with the findings that reach `fail_on`, or RegcheckError if a check crashed."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        from regcheck.reporters import Outcome, text, wording

        if self.errors:
            raise RegcheckError(str(self))
        if failing := self._reaching(self.fail_on):
            totals = wording.totals(Outcome([replace(self, findings=failing)]))
            lines = [line for finding in failing for line in text.finding_lines(self, finding)]
            error = FindingsError("\n".join([f"{plain(self.path)}: {totals}", *lines]))
            error.report = self
            raise error

    def to_dict(self) -> dict[str, Any]:
        """This table's part of `--format json`."""
        return {
            "path": self.path,
            "rows": self.rows,
            "rows_used": self.rows_used,
            "features": self.features,
            "target": self.target,
            "findings": [{key: getattr(finding, key) for key in FINDING_KEYS} for finding in self.findings],
            "skipped": [{"rule": skip.rule, "reason": skip.reason} for skip in self.skipped],
        }

    def to_frame(self) -> Any:
        """A pandas DataFrame with one row for each finding: the JSON keys, and the index labels."""
        import pandas as pd

        keys = [*FINDING_KEYS, "labels"]
        frame = pd.DataFrame([[getattr(finding, key) for key in keys] for finding in self.findings], columns=keys)
        return frame.assign(severity=pd.Categorical(frame.severity.map(str), list(map(str, Severity)), ordered=True))

    def __repr__(self) -> str:
        """The text report, so that a prompt or a failed `assert report.ok` shows the findings."""
        from regcheck.reporters import Outcome, text

        return text.render(Outcome([self])).rstrip() + "".join(f"\n{plain(error)}" for error in self.errors)

    def _repr_html_(self) -> str:
        """The visual report, for a notebook."""
        from regcheck.reporters import Outcome, html

        return html.for_notebook(Outcome([self]))

    def _reaching(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity.level >= severity.level]
