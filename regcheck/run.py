"""One way through: table → summary → fit → row scan → findings → report."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from regcheck.config.selection import configured_rules
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.executors import Progress
from regcheck.executors.choice import executor_for
from regcheck.model.first_pass import fit_table
from regcheck.model.fit import Fit
from regcheck.model.fitted import Model
from regcheck.model.split import Split
from regcheck.pictures import gather_evidence
from regcheck.plugin.panel import Panel
from regcheck.plugin.rule import Rule
from regcheck.readers.names import matching
from regcheck.readers.table import settled
from regcheck.reporters.report import Report
from regcheck.screen.search import screen, without_gross_faults

Result = TypeVar("Result")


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
) -> Report:
    rules = configured_rules(options) if rules is None else rules
    with _training(options, progress) as training:
        return with_fit(source, options, partial(_lint, path, rules, training, model, evidence), progress, block_rows)


def _lint(
    path: str, rules: Sequence[Rule], training: Fit | None, model: Model | None, evidence: bool, stored: Fit
) -> Report:
    stored.split, stored.model = Split(training, stored) if training else None, model
    panel = Panel(rules)
    fit, states = screen(stored, panel.scan_for)
    findings = panel.judge(fit, states)
    table = stored.blocks.executor.table
    return Report(
        path=path,
        rows=stored.rows,
        rows_used=stored.summary.count,
        features=[column.name for column in stored.design.roles.features],
        target=stored.design.target,
        findings=findings,
        skipped=panel.skipped,
        errors=panel.errors,
        fail_on=stored.options.fail_on,
        header_line=table.header_line,
        evidence=gather_evidence(fit, findings, thorough=evidence),
    )


def with_fit(
    source: Any,
    options: Options,
    use: Callable[[Fit], Result],
    progress: Progress | None = None,
    block_rows: int | None = None,
) -> Result:
    """Fit the table, and call `use` while it can still be read."""
    with np.errstate(all="ignore"), executor_for(source, options, progress) as executor:
        return settled(lambda: use(fit_table(executor, options, block_rows)))


@contextmanager
def _training(options: Options, progress: Progress | None) -> Iterator[Fit | None]:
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
                training = settled(lambda: without_gross_faults(fit_table(executor, own)))
        except RegcheckError as error:
            raise RegcheckError(f"in the training table: {error}") from error
        yield training
