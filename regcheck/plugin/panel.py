"""Runs the rules on a fit, keeps one finding for each cause, and tells where each one is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError
from regcheck.core.finding import Finding, Skipped, plain
from regcheck.core.states import merge
from regcheck.model.rows import Rows
from regcheck.plugin.fit import Fit
from regcheck.plugin.rule import RowCheck, Rule, installed_rules
from regcheck.readers.names import matching
from regcheck.readers.table import Retyped, Table
from regcheck.screen.group import Group
from regcheck.screen.suspects import Search, Suspects, Verdict


@record
class Attempt:
    """A rule's state, or the crash that took its place. One broken rule must not stop the scan."""

    state: Any = None
    crash: str | None = None

    def __add__(self, later: Attempt) -> Attempt:
        if self.crash or later.crash:
            return Attempt(crash=self.crash or later.crash)
        return _attempt(merge, self.state, later.state)


class Guarded(Search):
    """A search whose crash is its rule's alone."""

    def __init__(self, search: Search, value: Callable[[Attempt], Any]) -> None:
        vars(self).update(stage=search.stage, by_column=search.by_column)
        self._search, self._value = search, value

    def scanner(self) -> Callable[[Rows], Any] | None:
        scanner = self._value(_attempt(self._search.scanner))
        return partial(_attempt, scanner) if scanner else None

    def suspects(self, state: Attempt | None, natural: Mapping[tuple[str, str], float]) -> list[Suspects]:
        def propose() -> list[Suspects]:
            return list(self._search.suspects(state and state.state, natural))

        return self._value(state if state and state.crash else _attempt(propose)) or []


class Panel:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.skipped: list[Skipped] = []
        self.errors: list[str] = []
        self._rules = rules
        on = {rule.name for rule in rules}
        off = [rule() for rule in installed_rules() if rule.always_searches and rule.name not in on]
        self._searching = sorted([*rules, *off], key=lambda rule: rule.name)

    def searches(self, fit: Fit) -> list[Search]:
        found = [(rule, self._call(rule, _searches, rule, fit) or []) for rule in self._searching]
        return [Guarded(search, partial(self._value, rule)) for rule, searches in found for search in searches]

    def verdict(self, group: Group) -> Verdict | None:
        """The firmest of the rules' verdicts, and of those the one that names the fault."""
        verdicts = filter(None, (self._call(rule, rule.verdict, group) for rule in self._searching))
        return max(verdicts, key=lambda verdict: (verdict.clear, bool(verdict.identity)), default=None)

    def scanner(self, fit: Fit) -> Callable[[Rows], dict[str, Attempt]]:
        """The scan of the rules that judge this fit."""
        return partial(_scan, _scanners((rule for rule in self._rules if not fit.original or not rule.as_stored), fit))

    def judge(self, fit: Fit, states: Mapping[str, Attempt]) -> list[Finding]:
        if fit.original and (late := _scanners((rule for rule in self._rules if rule.as_stored), fit.stored)):
            states = {**states, **fit.stored.scan(partial(_scan, late))}
        found = [(rule, self._run(rule, fit, states)) for rule in self._rules]
        explainers = [(rule, own) for rule, own in found if own and type(rule).explains is not Rule.explains]

        def is_explained(rule: Rule, finding: Finding) -> bool:
            others = ((other, cause) for other, own in explainers if other is not rule for cause in own)
            return any(self._call(other, other.explains, cause, finding) for other, cause in others)

        causes = [(rule, finding) for rule, own in found for finding in own if not is_explained(rule, finding)]
        table = fit.blocks.executor.table
        findings = [_placed(rule, finding, table) for rule, finding in causes if not _is_ignored(rule, finding, fit)]
        return sorted(findings, key=lambda f: (-f.severity.level, bool(f.rows), f.rule, sorted(f.columns)))

    def _run(self, rule: Rule, fit: Fit, states: Mapping[str, Attempt]) -> list[Finding]:
        fit = fit.stored if rule.as_stored else fit
        scanned = states.get(rule.name, Attempt())

        def judge() -> list[Finding]:
            if reason := rule.skip_reason(fit):
                self.skipped.append(Skipped(rule.name, reason))
                return []
            state = [scanned.state] if isinstance(rule, RowCheck) else []
            return [_in_table_terms(finding, fit) for finding in rule.judge(fit, *state)]  # type: ignore[attr-defined]

        return self._value(rule, scanned if scanned.crash else _attempt(judge)) or []

    def _call(self, rule: Rule, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._value(rule, _attempt(function, *arguments))

    def _value(self, rule: Rule, attempt: Attempt) -> Any:
        if attempt.crash and (error := f"the check {rule.name} crashed: {attempt.crash}") not in self.errors:
            self.errors.append(error)
        return attempt.state


def _attempt(function: Callable[..., Any], *arguments: Any) -> Attempt:
    try:
        return Attempt(function(*arguments))
    except (RegcheckError, Retyped, MemoryError):
        raise  # about the table or the machine, not the rule
    except Exception as error:
        return Attempt(crash=f"{type(error).__name__}: {error}")


def _searches(rule: Rule, fit: Fit) -> list[Search]:
    return list(rule.searches(fit))


def _scanners(rules: Iterable[Rule], fit: Fit) -> dict[str, Attempt]:
    """By rule, what it does with each block of rows."""
    ready = [rule for rule in rules if isinstance(rule, RowCheck) and not _attempt(rule.skip_reason, fit).state]
    scanners = {rule.name: _attempt(rule.scanner, fit) for rule in ready}
    return {name: scanner for name, scanner in scanners.items() if scanner.state or scanner.crash}


def _scan(scanners: Mapping[str, Attempt], rows: Rows) -> dict[str, Attempt]:
    return {name: scanner if scanner.crash else _attempt(scanner.state, rows) for name, scanner in scanners.items()}


def _in_table_terms(finding: Finding, fit: Fit) -> Finding:
    """A rule may name a formula's terms. They stay in the identity, to tell apart two terms of one column."""
    columns = fit.design.table_columns(finding.columns) if fit.options.formula else finding.columns
    identity = finding.identity + "".join(sorted(set(finding.columns) - set(columns)))
    return replace(finding, columns=columns, identity=identity, data=plain(finding.data))


def _is_ignored(rule: Rule, finding: Finding, fit: Fit) -> bool:
    """When the user has named every column at fault. The target is at fault only where it stands alone."""
    blamed = set(finding.columns) - {fit.design.target} or set(finding.columns)
    names = [column.name for column in fit.blocks.executor.table.columns]
    return bool(blamed) and blamed <= {name for pattern in rule.ignore_columns for name in matching(pattern, names)}


def _placed(rule: Rule, finding: Finding, table: Table) -> Finding:
    import hashlib  # it loads OpenSSL, which a table without findings need not wait for

    identity = repr((finding.rule, finding.cause, sorted(finding.columns), finding.identity))
    return replace(
        finding,
        severity=rule.severity or finding.severity,
        lines=table.lines(finding.rows) if finding.rows else [],
        labels=table.labels(finding.rows) if finding.rows else [],
        fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:16],
    )
