"""GitHub Actions: annotations for the log, and a Markdown summary for the job's page."""

import os
from collections.abc import Iterator
from itertools import accumulate, takewhile
from pathlib import Path

from regcheck.core.finding import Severity
from regcheck.core.plaintext import markdown, plain
from regcheck.reporters import wording
from regcheck.reporters.locations import from_root, located
from regcheck.reporters.outcome import Outcome

COMMANDS = {Severity.NOTE: "notice", Severity.WARNING: "warning", Severity.ERROR: "error"}
SUMMARY_BYTES = 900_000  # GitHub drops a step's whole summary past 1 MiB


def render(outcome: Outcome) -> str:
    if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary_path, "a", encoding="utf-8") as file:
            file.write(summary(outcome))
    lines = [_annotation("error", from_root(path), 1, "regcheck failed", message) for path, message in outcome.errors]
    lines += [
        _annotation(COMMANDS[finding.severity], path, line, finding.rule, wording.in_full(finding))
        for finding, path, line, _ in located(outcome)
    ]
    return "".join(lines)


def summary(outcome: Outcome) -> str:
    lines = [f"{line}\n" for line in _summary_lines(outcome)]
    sizes = accumulate(len(line.encode()) for line in lines)
    fitting = len(list(takewhile(lambda size: size <= SUMMARY_BYTES, sizes)))
    return "".join(lines[:fitting]) + ("\nThe rest is in the log.\n" if fitting < len(lines) else "")


def _annotation(command: str, path: Path, line: int, title: str, text: str) -> str:
    # The log shows the message alone, so it repeats the path and the rule.
    message = _escaped(f"{path.as_posix()}: {title}: {text}", "%")
    return (
        f"::{command} file={_escaped(path.as_posix(), '%:,')},line={line},title={_escaped(title, '%:,')}::{message}\n"
    )


def _escaped(text: str, signs: str) -> str:
    return plain(text).translate({ord(sign): f"%{ord(sign):02X}" for sign in signs})


def _summary_lines(outcome: Outcome) -> Iterator[str]:
    yield from ("## regcheck", "", wording.totals(outcome), "")
    for path, message in outcome.errors:
        yield from (f"**Failed:** {markdown(f'{path}: {message}')}", "")
    for report in outcome.reports:
        yield from (f"### {markdown(report.path)}", "", markdown(wording.shape(report)), "")
        if report.findings:
            yield from ("| Severity | Rule | Finding |", "|---|---|---|")
            for finding in report.findings:
                yield f"| {finding.severity} | {markdown(finding.rule)} | {markdown(wording.in_full(finding))} |"
            yield ""
        if report.skipped:
            yield from (markdown(wording.skipped(report)), "")
