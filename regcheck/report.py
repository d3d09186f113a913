"""The outcome of linting one table."""

from dataclasses import dataclass, field

from regcheck.finding import Finding, Severity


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

    @property
    def ok(self) -> bool:
        return not self.errors and all(finding.severity.level < self.fail_on.level for finding in self.findings)
