"""The report for people."""

from collections.abc import Iterator

from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import plain
from regcheck.reporters import wording
from regcheck.reporters.outcome import Outcome
from regcheck.reporters.report import TableReport

BOLD, DIM = "1", "2"
COLOURS = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.NOTE: "1;36"}


def render(outcome: Outcome, *, colour: bool = False) -> str:
    blocks = ["\n".join(_table(report, colour)) for report in outcome.reports]
    more = " For more: regcheck explain RULE" if any(report.findings for report in outcome.reports) else ""
    return "\n\n".join([*blocks, wording.totals(outcome) + more]) + "\n"


def finding_lines(report: TableReport, finding: Finding, colour: bool = False) -> Iterator[str]:
    label = f"{paint(finding.severity, COLOURS[finding.severity], colour)} {paint(finding.rule, BOLD, colour)}"
    yield f"{plain(f'{report.path}:{_place(report, finding)}:')} {label}: {plain(finding.message)}"
    if finding.help:
        yield f"  {plain(finding.help)}"
    if finding.rows and (finding.row_count > 1 or len(finding.labels)):
        yield f"  {paint(wording.places(finding), DIM, colour)}"


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{plain(text)}\x1b[0m" if colour else plain(text)


def _table(report: TableReport, colour: bool) -> Iterator[str]:
    yield f"{paint(report.path + ':', BOLD, colour)} {plain(wording.shape(report))}"
    if report.skipped:
        yield f"  {paint(wording.skipped(report, shown=3), DIM, colour)}"
    if report.findings:
        yield ""
    for finding in report.findings:
        yield from finding_lines(report, finding, colour)


def _place(report: TableReport, finding: Finding) -> str:
    if finding.lines:
        return str(finding.lines[0])
    return f"row {finding.rows[0]}" if finding.rows else str(report.header_line)
