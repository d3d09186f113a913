"""regcheck from Python."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from numpy.typing import ArrayLike

from regcheck.api.arguments import prepare
from regcheck.api.audited import lint_model
from regcheck.api.report import Report
from regcheck.config.selection import configured_rules
from regcheck.core.errors import RegcheckError
from regcheck.core.finding import Severity
from regcheck.core.urls import is_url, shown
from regcheck.reporters import Outcome
from regcheck.statistics.figures import Stats, table_stats


class StatsKeywords(TypedDict, total=False):
    target: Hashable | ArrayLike | None  # a column's label, or one number for each row
    weights: Hashable | ArrayLike | None
    predictions: Hashable | ArrayLike | None
    features: Iterable[Hashable] | None  # labels and globs, like exclude and categorical
    exclude: Iterable[Hashable] | None
    categorical: Iterable[Hashable] | None
    no_intercept: bool
    holdout: bool
    reported_r2: float | str | None  # as text, its digits say how exact it is
    ridge: float | Literal["auto"] | None
    huber: bool
    formula: str | None
    family: Literal["gaussian", "binomial", "poisson"]
    learner: Literal["linear", "trees"]
    time: Hashable | None
    group: Hashable | None
    key: Iterable[Hashable] | None
    against: Any  # the training table, or (X, y)
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    sheet: str | None
    scheduler: str | None


class LintKeywords(StatsKeywords, total=False):
    select: Iterable[str] | None
    ignore: Iterable[str] | None
    rules: Mapping[str, Any] | None  # by rule: its options, a severity, or False for off
    fail_on: Severity | Literal["note", "warning", "error"]


def lint(
    table: Any,
    *,
    model: Any = None,
    baseline: str | os.PathLike[str] | None = None,
    update_baseline: bool = False,
    name: str | None = None,
    **options: Unpack[LintKeywords],
) -> Report:
    """Lint a DataFrame, an array, a dict of columns, an Arrow stream or a file, which is never changed.

    The keywords are the command's options; `.regcheck.yml` is not read. `model` is a fitted model of
    scikit-learn, statsmodels or pyfixest to audit. With `baseline`, only what it does not accept is
    reported, and `name` says which of its tables this is. Raises `RegcheckError` where the command would exit with 2.
    """
    path = report_path(table, name)
    source, settled, facts = prepare(table, options, model)
    if baseline is None:
        if update_baseline:
            raise RegcheckError("update_baseline needs a file. Add baseline=.")
        return Report(**vars(lint_model(source, settled, path=path, model=facts, whole=True)))
    from regcheck.baseline.gate import Baseline

    gate, rules = Baseline(os.fspath(baseline), updating=update_baseline), configured_rules(settled)
    report = lint_model(source, settled, path=path, rules=rules, model=facts, accepted=gate.accepted(path), whole=True)
    if update_baseline and not report.errors:
        gate.update([(report, [rule.name for rule in rules])], prune=False)
    return Report(**vars(gate.applied(Outcome([report])).reports[0]))


def report_path(table: Any, name: str | None) -> str:
    """A name that is a file's shares that file's place in the baseline."""
    if name is not None:
        return shown(name) if is_url(name) or os.path.isfile(name) else f"<{name}>"
    return shown(os.fspath(table)) if isinstance(table, str | os.PathLike) else f"<{type(table).__name__}>"


def stats(table: Any, *, model: Any = None, **options: Unpack[StatsKeywords]) -> Stats:
    """The numbers behind the findings, for anything that `lint` takes."""
    source, settled, _ = prepare(table, options, model, for_figures=True)
    return table_stats(source, settled)
