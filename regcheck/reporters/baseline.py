"""The findings that a team has accepted, so that only new ones fail."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from regcheck.core.errors import RegcheckError
from regcheck.core.finding import Finding, Severity
from regcheck.core.plaintext import counted, printable
from regcheck.reporters import Outcome
from regcheck.reporters.report import TableReport

VERSION = 1
GROWTH = 2  # a finding is new again past this many times its accepted count, and its accepted share of the table

Linted = Sequence[tuple[TableReport, Collection[str]]]  # each report, with the names of the rules that were on


class Entry(NamedTuple):
    """The fields are in the order in which the file is sorted."""

    path: str  # from the baseline's folder
    rule: str
    cause: str
    columns: tuple[str, ...]
    fingerprint: str
    severity: Severity
    row_count: int
    table_rows: int
    message: str  # for the reviewer; it is never compared

    @classmethod
    def of(cls, path: str, finding: Finding, table_rows: int) -> "Entry":
        identity = (finding.rule, finding.cause or "", tuple(sorted(finding.columns)), finding.fingerprint)
        return cls(path, *identity, finding.severity, finding.row_count, table_rows, printable(finding.message))

    def is_same(self, finding: Finding) -> bool:
        return (self.rule, self.fingerprint) == (finding.rule, finding.fingerprint)

    def is_partly_mended(self, finding: Finding) -> bool:
        """Mending some columns of a finding must not make the rest new. An error on fewer columns is another fact."""
        alike = (self.rule, self.cause) == (finding.rule, finding.cause or "") and finding.severity != Severity.ERROR
        return alike and set() < set(finding.columns) < set(self.columns)

    def objection(self, finding: Finding, table_rows: int) -> str:
        """Why this entry no longer accepts its finding. Empty if it does."""
        if finding.severity.level > self.severity.level:
            return f"The baseline accepts it only as a {self.severity}."
        count = max(self.row_count, 1)
        if finding.row_count > GROWTH * count and finding.row_count * self.table_rows > GROWTH * count * table_rows:
            return f"The baseline accepts it for {counted(self.row_count, 'row')} of {self.table_rows:,}."
        return ""


class Baseline:
    def __init__(self, path: str, entries: list[Entry]) -> None:
        self.path, self.entries = path, entries
        self.folder = os.path.realpath(os.path.dirname(path))

    @classmethod
    def load(cls, path: str) -> "Baseline":
        import json

        try:
            return cls(path, _entries(json.loads(Path(path).read_bytes())))
        except FileNotFoundError:
            raise RegcheckError(f"the baseline {path} does not exist. Write it with --update-baseline.") from None
        except OSError as error:
            raise RegcheckError(f"cannot read the baseline {path}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise RegcheckError(f"{path} is not a baseline that this release can read: {error}.") from None

    def to_json(self) -> str:
        import json

        content = {"version": VERSION, "findings": [entry._asdict() for entry in sorted(self.entries)]}
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"

    def applied(self, outcome: Outcome) -> Outcome:
        """The outcome without the accepted findings."""
        by_path = defaultdict(list)
        for entry in sorted(self.entries, key=lambda entry: (entry.severity.level, entry.row_count)):
            by_path[entry.path].append(entry)
        reports = [
            replace(report, findings=list(_new_findings(report, by_path[self._name(report)])))
            for report in outcome.reports
        ]
        accepted = sum(len(old.findings) - len(new.findings) for old, new in zip(outcome.reports, reports, strict=True))
        return Outcome(reports, outcome.unread, accepted)

    def stale(self, linted: Linted, *, prune: bool) -> list[Entry]:
        """The entries whose finding is gone."""
        found: dict[str, list[Finding]] = defaultdict(list)
        for report, _ in linted:
            found[self._name(report)] += report.findings
        return [
            entry
            for entry in self._judged(linted, prune)
            if not any(entry.is_same(finding) or entry.is_partly_mended(finding) for finding in found[entry.path])
        ]

    def update(self, linted: Linted, *, prune: bool) -> None:
        """Accept these findings. Entries of other tables, and of rules that did not run, stay."""
        judged = set(self._judged(linted, prune))
        self.entries = [entry for entry in self.entries if entry not in judged] + self._entries_of(linted)

    def _judged(self, linted: Linted, prune: bool) -> list[Entry]:
        """The entries that this run could have confirmed. With `prune`, also those of tables that no longer exist."""
        ran: dict[str, set[str]] = defaultdict(set)
        for report, rules in linted:
            if not report.errors:
                ran[self._name(report)] |= set(rules) - {skip.rule for skip in report.skipped}
        return [
            entry
            for entry in self.entries
            if entry.rule in ran[entry.path] or (prune and not os.path.exists(os.path.join(self.folder, entry.path)))
        ]

    def _entries_of(self, linted: Linted) -> list[Entry]:
        entries: Counter[Entry] = Counter()
        for report, _ in linted:
            name = self._name(report)
            # A union, because two models of one table may share a finding
            entries |= Counter(Entry.of(name, finding, report.rows) for finding in report.findings)
        return list(entries.elements())

    def _name(self, report: TableReport) -> str:
        """The same from any working folder, and wherever the repository is. Data that is a link keeps its own name."""
        path = Path(os.path.abspath(report.path))
        if not path.is_relative_to(self.folder):
            path = Path(os.path.realpath(path.parent), path.name)
        return Path(os.path.relpath(path, self.folder)).as_posix()


def _new_findings(report: TableReport, entries: Sequence[Entry]) -> Iterator[Finding]:
    unused = list(entries)  # each accepts one finding
    gone = {entry for entry in entries if not any(map(entry.is_same, report.findings))}
    for finding in report.findings:
        alike = [
            entry for entry in unused if entry.is_same(finding) or (entry in gone and entry.is_partly_mended(finding))
        ]
        objections = [entry.objection(finding, report.rows) for entry in alike]
        if "" in objections:
            unused.remove(alike[objections.index("")])
        else:
            yield replace(finding, help=" ".join([finding.help, *objections[-1:]]).strip())


def _entries(content: Any) -> list[Entry]:
    if not isinstance(content, dict) or not isinstance(content.get("findings"), list):
        raise ValueError("it has no list of findings")
    if content.get("version") != VERSION:
        raise ValueError(f"its version is {content.get('version')}, not {VERSION}")
    return [_entry(number, item) for number, item in enumerate(content["findings"], 1)]


def _entry(number: int, item: Any) -> Entry:
    values = []
    for name, kind in Entry.__annotations__.items():
        value = item.get(name) if isinstance(item, dict) else None
        if not _fits(value, kind):
            raise ValueError(f"finding {number} has no valid {name}")
        values.append(kind(value))
    return Entry(*values)


def _fits(value: Any, kind: Any) -> bool:
    if kind is Severity:
        return value in list(Severity)
    if kind == tuple[str, ...]:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return type(value) is kind
