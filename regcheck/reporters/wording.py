"""The sentences that several formats share. They are raw: each format escapes them in its own way."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import counted, listed
from regcheck.reporters.outcome import Outcome
from regcheck.reporters.report import TableReport

NAMED_SKIPS = 3  # rules of one reason that the folded text report names
_LACKS_OPTION = re.compile(r"needs --(?!target)[\w -]+")  # a lack of the target is worth its own words


def shape(report: TableReport) -> str:
    rows = counted(report.rows, "row") + (f" ({report.rows_used:,} used)" if report.rows_used != report.rows else "")
    target = "no target" if report.target is None else f"target {report.target}"
    return f"{rows}, {counted(len(report.features), 'feature')}, {target}"


def places(finding: Finding) -> str:
    """Where to look, in the terms that the user can look up: index labels, lines, or else rows."""
    for noun, items in (("Index label", finding.labels), ("Line", finding.lines), ("Row", finding.rows)):
        if len(items):
            return f"{noun}{'s' * (finding.row_count > 1)} {listed(items, finding.row_count)}."
    return ""


def in_full(finding: Finding) -> str:
    """The message, the help and the places as one paragraph."""
    message = finding.message if finding.message.endswith((".", "?", "!")) else finding.message + "."
    return " ".join(filter(None, [message, finding.help, places(finding)]))


def mend(finding: Finding) -> str:
    return {None: "", "safe": "regcheck fix mends this.", "unsafe": "regcheck fix --unsafe mends this."}[finding.fix]


def mendable(outcome: Outcome) -> str:
    counts = Counter(finding.fix for report in outcome.reports for finding in report.findings)
    if not counts["safe"]:
        return f"regcheck fix --unsafe can mend {counted(counts['unsafe'], 'finding')}." if counts["unsafe"] else ""
    more = f", and {counts['unsafe']:,} more with --unsafe" if counts["unsafe"] else ""
    return f"regcheck fix can mend {counted(counts['safe'], 'finding')}{more}."


def folded(findings: Sequence[Finding]) -> str:
    """For those of one kind that the text report has no room for."""
    firsts = list(dict.fromkeys(name for finding in findings for name in finding.columns[:1]))
    names = f", about {listed(firsts, len(firsts), shown=4)}" if firsts else ""
    return f"{len(findings):,} more of this kind{names}. --format full shows each."


def skipped(report: TableReport, fold: bool = False) -> str:
    """The skipped rules, with each reason once. Folded, those that only lack an option share one clause."""
    idle = [skip for skip in report.skipped if _LACKS_OPTION.fullmatch(skip.reason)]
    by_reason, groups = defaultdict(list), []
    if fold and len(idle) > NAMED_SKIPS:
        *options, last = sorted({option for skip in idle for option in re.findall(r"--[\w-]+", skip.reason)})
        groups.append(f"{len(idle)} rules that need {' or '.join(filter(None, [', '.join(options), last]))}")
    for skip in report.skipped:
        if not groups or skip not in idle:
            by_reason[skip.reason].append(skip.rule)
    for reason, rules in by_reason.items():
        groups.append(f"{listed(rules, len(rules), NAMED_SKIPS if fold else len(rules))} ({reason})")
    return "Skipped: " + "; ".join(groups) if groups else ""


def totals(outcome: Outcome) -> str:
    counts = Counter(finding.severity for report in outcome.reports for finding in report.findings)
    found = ", ".join(counted(counts[severity], severity) for severity in reversed(Severity) if counts[severity])
    sentences = []
    if outcome.reports:
        where = f" in {counted(len(outcome.reports), 'table')}" if len(outcome.reports) > 1 else ""
        sentences.append(f"{found or ('No new findings' if outcome.accepted else 'No findings')}{where}.")
    if outcome.accepted:
        sentences.append(f"The baseline accepts {counted(outcome.accepted, 'finding')}.")
    if outcome.unread:
        sentences.append(f"{counted(len(outcome.unread), 'table')} could not be linted.")
    if crashes := sum(len(report.errors) for report in outcome.reports):
        sentences.append(f"{counted(crashes, 'check')} crashed.")
    return " ".join(sentences) or "Nothing to lint."
