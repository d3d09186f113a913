"""A baseline at work: what it accepts of a run, and what an update changes in it."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from regcheck.baseline import file, profiles
from regcheck.baseline.entries import Entry, new_findings
from regcheck.config.project import relative
from regcheck.core.errors import RegcheckError
from regcheck.core.finding import Finding
from regcheck.core.urls import is_url, shown
from regcheck.core.writing import write
from regcheck.profile.version import Accepted
from regcheck.reporters import Outcome
from regcheck.reporters.report import TableReport

Linted = Sequence[tuple[TableReport, Collection[str]]]  # each report, with the names of the rules that were on


class Baseline:
    entries: list[Entry]
    _profiles: list[dict[str, Any]]

    def __init__(self, path: str, *, updating: bool = False) -> None:
        """One that is being updated need not exist yet."""
        if is_url(path):
            raise RegcheckError(f"the baseline {shown(path)} must be a local file, so that it can be committed.")
        self.path, self._updating = path, updating
        self.folder = os.path.realpath(os.path.dirname(path))
        self._read()

    def accepted(self, path: str) -> Accepted:
        """What a table is compared with."""
        if self._updating:
            return Accepted(updating=True)
        name = self._name(path)
        try:
            return Accepted([profiles.from_json(own) for own in self._profiles if own["path"] == name])
        except (ValueError, TypeError, LookupError) as error:
            raise RegcheckError(
                f"{self.path} has a damaged profile of {name} ({error}). Run with --update-baseline."
            ) from None

    def applied(self, outcome: Outcome) -> Outcome:
        """The outcome without the accepted findings."""
        by_path = defaultdict(list)
        for entry in sorted(self.entries, key=lambda entry: (entry.severity.level, entry.row_count, entry.reach)):
            by_path[entry.path].append(entry)
        reports = [
            replace(report, findings=list(new_findings(report.findings, report.rows, by_path[self._name(report.path)])))
            for report in outcome.reports
        ]
        accepted = sum(len(old.findings) - len(new.findings) for old, new in zip(outcome.reports, reports, strict=True))
        return Outcome(reports, outcome.unread, accepted)

    def stale(self, linted: Linted, *, prune: bool) -> list[Entry]:
        """The entries whose finding is gone."""
        found: dict[str, list[Finding]] = defaultdict(list)
        for report, _ in linted:
            found[self._name(report.path)] += report.findings
        return [
            entry
            for entry in self._judged(linted, prune)
            if not any(entry.is_same(finding) or entry.lives_on_in(finding) for finding in found[entry.path])
        ]

    def update(self, linted: Linted, *, prune: bool) -> None:
        """Accept these tables and their findings. Other tables, and rules that did not run, keep theirs."""
        fresh = [
            {"path": self._name(report.path)} | profiles.to_json(report.profile)
            for report, _ in linted
            if report.profile
        ]
        with file.locked(self.path):
            self._read()  # another run may have written since
            judged = set(self._judged(linted, prune))
            self.entries = [entry for entry in self.entries if entry not in judged] + self._entries_of(linted)
            models = {_model(own) for own in fresh}
            kept = [
                own
                for own in self._profiles
                if _model(own) not in models and not (prune and self._is_gone(own["path"]))
            ]
            self._profiles = kept + fresh
            write(self.path, file.text(file.Content(self.entries, self._profiles)))

    def _read(self) -> None:
        is_new = self._updating and not os.path.exists(self.path)
        self.entries, self._profiles = file.Content([], []) if is_new else file.read(self.path)

    def _judged(self, linted: Linted, prune: bool) -> list[Entry]:
        """The entries that this run could have confirmed. With `prune`, also those of tables that no longer exist."""
        ran: dict[str, set[str]] = defaultdict(set)
        for report, rules in linted:
            if not report.errors:
                ran[self._name(report.path)] |= set(rules) - {skip.rule for skip in report.skipped}
        return [
            entry for entry in self.entries if entry.rule in ran[entry.path] or (prune and self._is_gone(entry.path))
        ]

    def _entries_of(self, linted: Linted) -> list[Entry]:
        entries: Counter[Entry] = Counter()
        for report, _ in linted:
            name = self._name(report.path)
            # A union, because two models of one table may share a finding
            entries |= Counter(Entry.of(name, finding, report.rows) for finding in report.findings)
        return list(entries.elements())

    def _is_gone(self, name: str) -> bool:
        return _is_file(name) and not os.path.exists(os.path.join(self.folder, name))

    def _name(self, table: str) -> str:
        """The same from any working folder, and wherever the repository is. Data that is a link keeps its own name."""
        if not _is_file(table):
            return table
        path = Path(os.path.abspath(table))
        if not path.is_relative_to(self.folder):
            path = Path(os.path.realpath(path.parent), path.name)
        return Path(relative(path, self.folder)).as_posix()


def _is_file(name: str) -> bool:
    """A table from standard input or from Python has its name in angle brackets."""
    return not (is_url(name) or (name.startswith("<") and name.endswith(">")))


def _model(profile: dict[str, Any]) -> tuple[str, str]:
    return profile["path"], str(profile.get("target"))
