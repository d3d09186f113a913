"""GitLab's Code Quality report."""

from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import json_text, printable
from regcheck.reporters import wording
from regcheck.reporters.locations import located
from regcheck.reporters.outcome import Outcome
from regcheck.reporters.report import TableReport

SEVERITIES = {Severity.NOTE: "info", Severity.WARNING: "major", Severity.ERROR: "critical"}


def render(outcome: Outcome) -> str:
    # The format has no place for failures, and a table that is left out would show as mended.
    failed = [
        TableReport(path, 0, 0, [], None, [Finding("regcheck-failed", Severity.ERROR, message)])
        for path, message in outcome.errors
    ]
    return json_text(
        [
            {
                "description": printable(wording.in_full(finding)),
                "check_name": finding.rule,
                "fingerprint": fingerprint,
                "severity": SEVERITIES[finding.severity],
                "location": {"path": path.as_posix(), "lines": {"begin": line}},
            }
            for finding, path, line, fingerprint in located(Outcome([*outcome.reports, *failed]))
        ]
    )
