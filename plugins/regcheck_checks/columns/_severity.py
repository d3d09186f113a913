"""When a flaw in the design cannot hurt, and so is only a note."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from regcheck import Finding, Fit, Regression, Severity

TREES = "it harms only a linear model, and the learner is trees"


def is_penalised(fit: Fit) -> bool:
    return fit.options.ridge not in (None, 0) or bool(fit.model and fit.model.penalised)


def softened(fit: Fit, judge: Callable[[Regression], Iterable[Finding]]) -> Iterator[Finding]:
    """A penalty picks one solution, and trees need none. Of a test split, only the flaws that training shares count."""
    findings = list(judge(fit))
    harmless = is_penalised(fit) or fit.options.learner == "trees"
    shared = None
    if findings and fit.split and fit.split.training.stored.solution.residual_df:
        shared = [set(found.columns) for found in judge(fit.split.training.stored) if found.severity != "note"]
    for found in findings:
        by_chance = fit.split and not any(columns.intersection(found.columns) for columns in shared or ())
        yield replace(found, severity=Severity.NOTE, mends=()) if harmless or by_chance else found
