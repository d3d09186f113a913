"""The report for people."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import plain
from regcheck.reporters import wording
from regcheck.reporters.outcome import Outcome
from regcheck.reporters.report import TableReport

BOLD, DIM = "1", "2"
COLOURS = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.NOTE: "1;36"}
SCREENFUL = 50  # lines of findings for one table, past which those of one kind are folded
MOST_ALIKE = 3  # findings of one kind that a folded report shows


def render(outcome: Outcome, *, colour: bool = False, fold: bool = True) -> str:
    blocks = ["\n".join(_table(report, colour, fold)) for report in outcome.reports]
    more = " For more: regcheck explain RULE" if any(report.findings for report in outcome.reports) else ""
    ending = "\n".join(filter(None, [wording.mendable(outcome), wording.totals(outcome) + more]))
    return "\n\n".join([*blocks, ending]) + "\n"


def finding_lines(report: TableReport, finding: Finding, colour: bool = False) -> Iterator[str]:
    yield f"{plain(f'{report.path}:{_place(report, finding)}:')} {_label(finding, colour)}: {plain(finding.message)}"
    if finding.help:
        yield f"  {plain(finding.help)}"
    if finding.rows and (finding.row_count > 1 or len(finding.labels)):
        yield f"  {paint(wording.places(finding), DIM, colour)}"
    if finding.fix:
        yield f"  {paint(wording.mend(finding), DIM, colour)}"


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{plain(text)}\x1b[0m" if colour else plain(text)


def _table(report: TableReport, colour: bool, fold: bool) -> Iterator[str]:
    yield f"{paint(report.path + ':', BOLD, colour)} {plain(wording.shape(report))}"
    if report.skipped:
        yield f"  {paint(wording.skipped(report, fold), DIM, colour)}"
    if report.findings:
        yield ""
    kinds = defaultdict(list)
    for finding in report.findings:
        kinds[finding.severity, finding.rule, finding.cause].append(finding)
    lines = {id(finding): list(finding_lines(report, finding, colour)) for finding in report.findings}

    def first(count: int) -> Iterator[str]:
        """So many of each kind, and one line for the rest of it."""
        places = Counter[object]()
        for finding in report.findings:
            places[kind := (finding.severity, finding.rule, finding.cause)] += 1
            if places[kind] <= count:
                yield from lines[id(finding)]
            elif places[kind] == count + 1:
                label = _label(finding, colour)
                yield f"{plain(f'{report.path}:')} {label}: {plain(wording.folded(kinds[kind][count:]))}"

    counts = [len(report.findings), *(range(MOST_ALIKE, 0, -1) if fold else ())]
    yield from first(next((count for count in counts if len(list(first(count))) <= SCREENFUL), counts[-1]))


def _label(finding: Finding, colour: bool) -> str:
    return f"{paint(finding.severity, COLOURS[finding.severity], colour)} {paint(finding.rule, BOLD, colour)}"


def _place(report: TableReport, finding: Finding) -> str:
    if finding.lines:
        return str(finding.lines[0])
    return f"row {finding.rows[0]}" if finding.rows else str(report.header_line)
