"""The outcome of linting one table."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from regcheck.core.finding import Finding, Severity, Skipped

if TYPE_CHECKING:
    from regcheck.pictures.evidence import Evidence
    from regcheck.profile.version import Profile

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
    "fix",
)


@dataclass(frozen=True, repr=False)
class TableReport:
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
    profile: "Profile | None" = field(default=None, compare=False)  # for an update of the baseline
    evidence: "Evidence | None" = field(default=None, compare=False)  # for the pictures

    @property
    def ok(self) -> bool:
        return not self.errors and not self.failing

    def to_dict(self) -> dict[str, Any]:
        """This table's part of `--format json`."""
        return {
            "path": self.path,
            "rows": self.rows,
            "rows_used": self.rows_used,
            "features": self.features,
            "target": self.target,
            "findings": [
                {key: getattr(finding, key) for key in FINDING_KEYS} for finding in map(Finding.listed, self.findings)
            ],
            "skipped": [{"rule": skip.rule, "reason": skip.reason} for skip in self.skipped],
        }

    def to_frame(self) -> Any:
        """A pandas DataFrame with one row for each finding: the JSON keys, and the index labels."""
        import pandas as pd

        keys = [*FINDING_KEYS, "labels"]
        frame = pd.DataFrame([[getattr(finding, key) for key in keys] for finding in self.findings], columns=keys)
        return frame.assign(severity=pd.Categorical(frame.severity.map(str), list(map(str, Severity)), ordered=True))

    @property
    def failing(self) -> list[Finding]:
        """The findings that reach `fail_on`."""
        return [finding for finding in self.findings if finding.severity.level >= self.fail_on.level]
