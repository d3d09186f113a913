"""When a flaw in the design cannot hurt, and so is only a note."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from regcheck import Finding, Fit, Regression, Severity


def softened(fit: Fit, judge: Callable[[Regression], Iterable[Finding]]) -> Iterator[Finding]:
    """Ridge picks one solution among many. A test split is not fitted on, so only flaws in training count."""
    findings = list(judge(fit))
    harmless = fit.options.ridge not in (None, 0)
    shared = None
    if findings and fit.split and fit.split.training.stored.solution.residual_df:
        shared = [set(found.columns) for found in judge(fit.split.training.stored) if found.severity != "note"]
    for found in findings:
        by_chance = fit.split and not any(columns.intersection(found.columns) for columns in shared or ())
        yield replace(found, severity=Severity.NOTE) if harmless or by_chance else found
