"""What `regcheck fix` did, for people."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from regcheck.core.plaintext import counted, listed, plain
from regcheck.reporters import text, wording
from regcheck.reporters.outcome import Outcome
from regcheck.reporters.report import TableReport

MOST_ALIKE = 6  # changes of one rule and kind that each get a line


@dataclass(frozen=True)
class Change:
    rule: str
    action: str  # blank, convert, swap, rename, drop or reject
    columns: list[str]
    count: int  # of cells; of rows for swap and reject, and of columns for drop
    safe: bool
    reason: str  # the finding's message
    scale: float = 1.0
    shift: float = 0.0

    def __str__(self) -> str:
        names, cells, rows = listed(self.columns, len(self.columns)), *(counted(self.count, n) for n in ("cell", "row"))
        shift = f" {'−' if self.shift < 0 else '+'} {abs(self.shift):.6g}" if self.shift else ""
        return {
            "blank": f"made {cells} of {names} missing",
            "convert": f"converted {cells} of {names} to {self.scale:.6g} x{shift}",
            "swap": f"swapped {' and '.join(self.columns)} in {rows}",
            "rename": f"renamed {cells} of {names}",
            "drop": f"dropped {counted(self.count, 'column')}: {names}",
            "reject": f"took out {rows}",
        }[self.action]


def render(
    before: TableReport, after: TableReport, changes: Sequence[Change], remarks: Sequence[str], *, colour: bool = False
) -> str:
    head = [f"{text.paint(before.path + ':', text.BOLD, colour)} {plain(wording.shape(before))}", ""]
    done = [*_changes(changes, colour)] or ["Nothing is changed."]
    fit = [plain(line) for line in (*remarks, _fit(before, after)) if line]
    return "\n".join([*head, *done, "", *fit, "", text.render(Outcome([after]), colour=colour)])


def _changes(changes: Sequence[Change], colour: bool) -> Iterator[str]:
    for (rule, action), group in groupby(changes, lambda change: (change.rule, change.action)):
        alike, label = list(group), text.paint(rule, text.BOLD, colour)
        shown = alike if len(alike) <= MOST_ALIKE or action != "drop" else []
        for change in shown:
            yield f"{label}: {plain(str(change))}"
            if len(alike) <= MOST_ALIKE:
                yield f"  {text.paint(change.reason, text.DIM, colour)}"
        if not shown:
            names = [name for change in alike for name in change.columns]
            yield f"{label}: dropped {counted(len(names), 'column')}: {plain(', '.join(names))}"


def _fit(before: TableReport, after: TableReport) -> str:
    old, new = _figures(before), _figures(after)
    return "Fit: " + ", ".join(f"{name} {old[name]} → {new[name]}" for name in old if name in new)


def _figures(report: TableReport) -> dict[str, str]:
    figures = {}
    if report.evidence and report.target is not None and (solution := report.evidence.stored).residual_df:
        if solution.likelihood:
            figures["deviance"] = f"{solution.likelihood.deviance:.6g}"
        else:
            figures |= {"R²": f"{1 - solution.unexplained:.4f}"} if report.evidence.design.intercept else {}
            figures["σ"] = f"{math.sqrt(solution.noise_variance) * solution.target_scale:.4g}"
    return figures | {"rows used": f"{report.rows_used:,}", "features": f"{len(report.features):,}"}
