"""Lint, mend, and lint the copy, for as long as something changes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from regcheck.algebra import Integers
from regcheck.baseline.gate import Baseline
from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.core.plaintext import printable
from regcheck.mending.plan import Done, Plan, steps_for
from regcheck.readers.names import matching
from regcheck.readers.table import Table
from regcheck.reporters import Outcome
from regcheck.reporters.changes import Change
from regcheck.reporters.report import TableReport

MOST_ROUNDS = 10  # most tables take one or two


class Draft(Protocol):
    """A version of the table: a file, or a frame."""

    @property
    def table(self) -> Table: ...

    @property
    def options(self) -> Options: ...

    @property
    def is_copy(self) -> bool:
        """False for an input that must be written even if nothing in it changes."""

    @property
    def is_faithful(self) -> bool:
        """Whether it reads just as the version before it does, apart from its mends."""

    def mended(self, plan: Plan, options: Options) -> tuple[Self, Done]: ...


Version = TypeVar("Version", bound=Draft)
Lint = Callable[[Table, Options], TableReport]


@record
class Rejected:
    rows: Integers  # of the input, from 1 and in order
    places: Integers  # of each one's reason
    reasons: list[str]

    def and_then(self, plan: Plan, done: Done) -> Rejected:
        """With the rows that a later round rejects, which are numbered without the earlier ones."""
        rows, steps = np.concatenate([np.empty((2, 0), np.int64), *done.rejected], axis=1)
        rows = np.append(self.rows, rows + np.searchsorted(self.rows - np.arange(len(self.rows)), rows, "right"))
        order = np.argsort(rows)
        # The rule's name comes first, so that no spreadsheet takes a column's name in the message for a formula.
        reasons = [printable(f"{step.finding.rule}: {step.finding.message}") for step in plan.steps]
        return Rejected(rows[order], np.append(self.places, steps + len(self.reasons))[order], self.reasons + reasons)


@record
class Mending(Generic[Version]):
    copy: Version
    changes: list[Change]
    rejected: Rejected
    before: TableReport
    after: TableReport
    remarks: list[str]


def mend(draft: Version, lint: Lint, unsafe: bool, is_allowed: Callable[..., bool] = bool) -> Mending[Version]:
    """`is_allowed` says whether the caller can take a `Mend`."""
    before = report = _whole(lint(draft.table, draft.options))
    rejected = Rejected(np.empty(0, np.int64), np.empty(0, np.int64), [])
    changes: list[Change] = []
    remarks: list[str] = []
    spent: set[object] = set()
    for turn in range(MOST_ROUNDS + 1):
        report = replace(report, findings=[replace(f, mends=[*filter(is_allowed, f.mends)]) for f in report.findings])
        steps = steps_for(report.findings, unsafe, spent) if turn < MOST_ROUNDS else []
        if draft.is_copy and not steps:
            break
        assert report.evidence
        plan = Plan(steps, report.evidence.design, report.rows, [summary.row for summary in draft.table.summary_rows()])
        copy, done = draft.mended(plan, _without(plan.dropped, draft))
        made = list(_changes(plan, done))
        if not made and (draft.is_copy or copy.is_faithful):  # so there is nothing new to lint
            draft = draft if draft.is_copy else copy
            spent.update(step.key for step in steps)
            continue
        try:
            linted = _whole(lint(copy.table, copy.options))
            if linted.rows != report.rows - sum(change.count for change in made if change.action == "reject"):
                raise RegcheckError("some of its rows would no longer be read as data")
        except RegcheckError as error:
            if not made:
                raise RegcheckError(f"its copy cannot be linted: {error}") from error
            # The safe mends get another try without the others.
            blamed = [step for step in steps if not step.mend.safe] or steps
            rules = ", ".join(dict.fromkeys(step.finding.rule for step in blamed))
            remarks.append(f"The mends of {rules} are not made, because the copy could not be linted: {error}")
            spent.update(step.key for step in blamed)
            continue
        remarks += _new_options(draft.options, copy.options)
        draft, report, rejected = copy, linted, rejected.and_then(plan, done)
        changes += made
    return Mending(draft, changes, rejected, before, report, remarks)


def lint_gated(lint: Callable[..., TableReport], baseline: Baseline | None, path: str) -> TableReport:
    """Each copy stands in for the input at `path`. What the baseline accepts of that is not reported, so not mended."""
    if baseline is None:
        return lint()
    return baseline.applied(Outcome([lint(accepted=baseline.accepted(path))])).reports[0]


def _whole(report: TableReport) -> TableReport:
    if report.errors:
        raise RegcheckError("; ".join(report.errors))
    return report


def _without(dropped: set[str], draft: Draft) -> Options:
    """The options, less the names and globs that would match no column."""
    names, options = [column.name for column in draft.table.columns], draft.options

    def left(patterns: Sequence[str]) -> tuple[str, ...]:
        return tuple(each for each in patterns if not (found := matching(each, names)) or set(found) - dropped)

    if options.features and not left([*options.features, *options.categorical]):
        return options  # without any, every column would be a feature
    features = left(options.features) or (left(options.categorical) if options.features else ())
    return replace(options, features=features, categorical=left(options.categorical), exclude=left(options.exclude))


def _new_options(old: Options, new: Options) -> Iterator[str]:
    for key in "features", "categorical":
        if gone := [name for name in getattr(old, key) if name not in getattr(new, key)]:
            yield f"For the copy, take {', '.join(gone)} out of --{key}."
    if coded := [name for name in new.categorical if name not in old.categorical]:
        yield f"For the copy, add {', '.join(coded)} to --categorical."


def _changes(plan: Plan, done: Done) -> Iterator[Change]:
    """One for each finding and kind of mend."""
    counts = zip(plan.steps, done.counts.tolist(), strict=True)
    made = [(step, count) for step, count in counts if count or step.mend.action == "drop"]

    def kind(at: int) -> tuple[object, ...]:
        mend = made[at][0].mend
        return id(made[at][0].finding), mend.action, mend.safe, mend.scale, mend.shift, mend.action == "swap" and at

    for _, places in groupby(range(len(made)), kind):
        steps, numbers = zip(*(made[at] for at in places), strict=True)
        finding, mend = steps[0].finding, steps[0].mend
        columns = list(dict.fromkeys(name for step in steps for name in step.mend.columns))
        count = len(columns) if mend.action == "drop" else sum(numbers)
        yield Change(finding.rule, mend.action, columns, count, mend.safe, finding.message, mend.scale, mend.shift)
