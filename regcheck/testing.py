"""Assertions for the tests of a rule. The rule need not be installed, and no other rule runs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from regcheck.api.arguments import prepare
from regcheck.core.finding import Finding
from regcheck.plugin.rule import Rule
from regcheck.reporters.report import TableReport
from regcheck.run import lint_table

__all__ = ["assert_batch_invariant", "assert_findings", "run_rule"]
__tracebackhide__ = True  # pytest then points at the caller's line

TOLERANCE = 1e-6  # sums taken in another order differ in their last digits


def run_rule(rule: Rule | type[Rule], table: Any, *, block_rows: int | None = None, **options: Any) -> list[Finding]:
    """The rule's findings on anything that `regcheck.lint` takes. A rule that crashes or is skipped fails the test."""
    rules = [rule() if isinstance(rule, type) else rule]
    fitted = options.pop("model", None)
    source, settled, model = prepare(table, options, fitted)
    report = lint_table(source, settled, path="<table>", rules=rules, block_rows=block_rows, model=model)
    _assert_ran(report)
    return report.findings


def assert_findings(rule: Rule | type[Rule], table: Any, expected: Sequence[Mapping[str, Any]], **options: Any) -> None:
    """The rule gives just these findings, in this order. Each is a mapping of the fields that matter."""
    findings = run_rule(rule, table, **options)
    if len(findings) != len(expected):
        messages = "".join(f"\n  {finding.severity}: {finding.message}" for finding in findings)
        raise AssertionError(f"expected {len(expected)} findings, got {len(findings)}{messages}")
    for finding, wanted in zip(findings, expected, strict=True):
        for name, value in wanted.items():
            if not _is_close(getattr(finding, name), value):
                raise AssertionError(f"{name} is {getattr(finding, name)!r}, not {value!r}, in: {finding.message}")


def assert_batch_invariant(
    rule: Rule | type[Rule], table: Any, *, sizes: Iterable[int] = (7, 64), **options: Any
) -> None:
    """The findings are the same when the rows arrive in blocks of these sizes, as those of a large table do."""
    names = [field.name for field in fields(Finding) if field.compare]
    whole = [{name: getattr(found, name) for name in names} for found in run_rule(rule, table, **options)]
    if not whole:
        raise AssertionError("the rule finds nothing in this table, so there is nothing to compare")
    for size in sizes:
        try:
            assert_findings(rule, table, whole, block_rows=size, **options)
        except AssertionError as error:
            raise AssertionError(f"in blocks of {size} rows, {error}") from None


def _assert_ran(report: TableReport) -> None:
    if problems := [*report.errors, *(f"{skip.rule} was skipped: {skip.reason}" for skip in report.skipped)]:
        raise AssertionError("; ".join(problems))


def _is_close(got: Any, wanted: Any) -> bool:
    if isinstance(got, Mapping) and isinstance(wanted, Mapping):
        return got.keys() == wanted.keys() and all(_is_close(got[key], wanted[key]) for key in got)
    if isinstance(got, list | tuple) and isinstance(wanted, list | tuple):
        return len(got) == len(wanted) and all(map(_is_close, got, wanted))
    if isinstance(got, float) and isinstance(wanted, float):
        return math.isclose(got, wanted, rel_tol=TOLERANCE, abs_tol=TOLERANCE**2)
    return bool(got == wanted)
