"""The lint of a fitted model, in the user's own columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from regcheck.api.joined import Joined
from regcheck.core.finding import Finding, Severity
from regcheck.core.options import Options
from regcheck.model.fitted import Model
from regcheck.reporters.report import TableReport
from regcheck.run import lint_table


def lint_model(table: Any, options: Options, *, path: str, model: Model | None, **more: Any) -> TableReport:
    """As `lint_table`. Where a model computes columns, it names those behind them, and looks at their cells too."""
    report = lint_table(table, options, path=path, model=model, **more)
    if not (model and isinstance(table, Joined) and (made := table.made_from)):
        return report
    stored, errors = [column.name for column in table.table.columns], report.errors
    findings = [
        replace(
            found,
            columns=_behind(found.columns, made),
            mends=[m for m in found.mends if made.keys().isdisjoint(m.columns)],
        )
        for found in report.findings
    ]
    used = [*report.features, str(report.target)]
    if hidden := set(_behind(used, made)).intersection(stored).difference(used):
        other = Model(name=model.name, unlike="its design is not these columns", penalised=True, fills=model.fills)
        cells = lint_table(table, _of_cells(options, model, used[-1], made), path=path, model=other, whole=True)
        faults = [fault for found in cells.findings if hidden & set(found.columns) and (fault := _as_fault(found))]
        findings = [found for found in findings if not any(_repeats(found, fault) for fault in faults)] + faults
        findings.sort(key=lambda found: -found.severity.level)
        errors = list(dict.fromkeys([*errors, *cells.errors]))
    features = set(_behind(report.features, made))
    return replace(report, findings=findings, features=[name for name in stored if name in features], errors=errors)


def _behind(names: Iterable[str], made: Mapping[str, tuple[str, ...]]) -> list[str]:
    return list(dict.fromkeys(source for name in names for source in made.get(name, (name,))))


def _of_cells(options: Options, model: Model, target: str, made: Mapping[str, tuple[str, ...]]) -> Options:
    """What would harm even trees is a fault of the cells, whatever is computed from them."""
    behind = _behind([target], made)
    return replace(
        options,
        target=behind[0] if len(behind) == 1 and behind[0] not in model.read else target,
        features=model.read,
        categorical=tuple(name for name in model.coded if name in model.read),
        learner="trees",
        family="gaussian",
        formula=None,
        no_intercept=False,
        predictions=None,
        reported_r2=None,
        ridge=None,
    )


def _as_fault(finding: Finding) -> Finding | None:
    """Cells that are surely no values are only a note to trees, which can split them off. This model cannot."""
    if finding.severity != Severity.NOTE:
        return finding
    is_sure = any(mend.safe and mend.action == "blank" for mend in finding.mends)
    return replace(finding, severity=Severity.WARNING) if is_sure else None


def _repeats(finding: Finding, fault: Finding) -> bool:
    """Whether it is the same fault as seen through the model's columns, or only what the faulty rows do to the fit."""
    is_same = finding.rule == fault.rule and set(fault.columns) <= set(finding.columns)
    return is_same or (0 < finding.row_count <= fault.row_count and set(finding.rows) <= set(fault.rows))
