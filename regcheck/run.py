"""One way through: table → summary → fit → row scan → findings → report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from regcheck.config.selection import configured_rules
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.executors import Progress
from regcheck.executors.choice import executor_for
from regcheck.mending.findings import with_every_row, with_possible_mends
from regcheck.model.first_pass import fit_table
from regcheck.model.fitted import Model
from regcheck.model.opening import with_fit
from regcheck.model.regression import Regression
from regcheck.model.split import Split
from regcheck.pictures.evidence import gather_evidence
from regcheck.plugin.fit import Fit
from regcheck.plugin.panel import Panel
from regcheck.plugin.rule import Rule
from regcheck.profile.version import Accepted
from regcheck.readers.names import matching
from regcheck.readers.table import settled
from regcheck.reporters.report import TableReport
from regcheck.screen.rounds import screen
from regcheck.screen.suspects import Suspects


def lint_table(
    source: Any,
    options: Options,
    *,
    path: str,
    evidence: bool = False,
    progress: Progress | None = None,
    rules: Sequence[Rule] | None = None,
    block_rows: int | None = None,
    model: Model | None = None,
    accepted: Accepted | None = None,
    whole: bool = False,
) -> TableReport:
    """With `whole`, each finding has all of its rows, and not only the worst."""
    chosen = configured_rules(options) if rules is None else rules

    def lint(regression: Regression) -> TableReport:
        split = Split(training, regression, _known_by_value(training)) if training else None
        stored = regression.extended(Fit, split=split, model=model, accepted=accepted)
        return lint_fit(stored, chosen, path, evidence, whole)

    with _training(options, progress) as training:
        return with_fit(source, options, lint, progress, block_rows)


def lint_fit(stored: Fit, rules: Sequence[Rule], path: str, evidence: bool = False, whole: bool = False) -> TableReport:
    panel = Panel(rules)
    fit, groups, states = screen(stored, panel, stored.split)
    judged = fit.extended(Fit, groups=groups, rules=frozenset(rule.name for rule in rules))
    findings = with_possible_mends(panel.judge(judged, states), fit)
    return TableReport(
        path=path,
        rows=stored.rows,
        rows_used=stored.summary.count,
        features=[column.name for column in stored.design.roles.features],
        target=stored.design.target,
        findings=with_every_row(findings, fit) if whole else findings,
        skipped=panel.skipped,
        errors=panel.errors,
        fail_on=stored.options.fail_on,
        profile=stored.profile if stored.accepted and stored.accepted.updating else None,
        header_line=stored.blocks.executor.table.header_line,
        evidence=gather_evidence(fit, groups, findings, thorough=evidence),
    )


@contextmanager
def _training(options: Options, progress: Progress | None) -> Iterator[Regression | None]:
    if options.against is None:
        yield None
        return
    own = replace(options, predictions=None, reported_r2=None, ridge=None, huber=False, against=None)
    with ExitStack() as stack:
        try:
            executor = stack.enter_context(executor_for(options.against, own, progress))
            names = [column.name for column in executor.table.columns]
            own = replace(own, exclude=(*own.exclude, *matching(options.predictions or "", names)))
            with np.errstate(all="ignore"):
                training = settled(lambda: _without_gross_faults(fit_table(executor, own).extended(Fit)))
        except RegcheckError as error:
            raise RegcheckError(f"in the training table: {error}") from error
        yield training


def _without_gross_faults(stored: Fit) -> Fit:
    """One wild training row would make every test row look ordinary. The natural extremes stay."""
    fit, groups, _ = screen(stored, Panel([]))
    return fit if any(group.verdict.gross for group in groups) else stored


def _known_by_value(training: Regression) -> list[Suspects]:
    """Of the rows that were set aside, those that a value in one column marks."""
    aside = (found for found in training.blocks.aside if isinstance(found, Suspects))
    return [found for found in aside if found.column is not None and not found.gap]
