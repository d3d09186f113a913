"""What only the host can add to findings: which of their mends can be made, and every one of their rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regcheck.algebra import Integers
from regcheck.core.finding import Cut, Finding
from regcheck.core.mends import Mend, Where
from regcheck.design.block import Chooser, remaining
from regcheck.design.layout import Design
from regcheck.mending.view import View, columns_of
from regcheck.model.regression import Regression
from regcheck.readers.table import Batch, Kind, Table

MOST_LISTED = 1_000_000  # rows of a table that has no index, and so may be far larger than the memory
KINDS = {
    "blank": (Kind.NUMBER, Kind.TEXT, Kind.DATE),
    "convert": (Kind.NUMBER,),
    "swap": (Kind.NUMBER, Kind.TEXT, Kind.DATE),
    "rename": (Kind.NUMBER, Kind.TEXT),
    "drop": (Kind.NUMBER, Kind.TEXT, Kind.DATE, Kind.VECTOR, Kind.OTHER),
}


def place_of(finding: Finding, mend: Mend | None = None) -> Where | None:
    """The rows of a finding, or those that one of its mends changes. None if they are not known."""
    if mend and mend.where is not None:
        return Where.of(mend.where)
    if mend and mend.names:
        return Where.levels(mend.columns[0], list(mend.names))
    if finding.where is not None:
        return Where.of(finding.where)
    return Where.rows(finding.rows) if 0 < finding.row_count <= len(finding.rows) else None


def with_possible_mends(findings: Sequence[Finding], fit: Regression) -> list[Finding]:
    """No mend takes away a column that the model names, nor one that the training table would keep."""
    if not any(finding.mends for finding in findings):
        return list(findings)
    kinds, roles = {column.name: column.kind for column in fit.blocks.executor.table.columns}, fit.design.roles
    needed = {column.name for column in (*roles.outcomes, roles.weights, roles.time, roles.group, *roles.key) if column}
    keeps_all = fit.options.formula is not None or fit.options.against is not None

    def is_possible(finding: Finding, mend: Mend) -> bool:
        held = {kinds.get(column) for column in mend.columns}
        if not held <= set(KINDS.get(mend.action, ())):
            return False
        if mend.action == "drop":
            return not keeps_all and needed.isdisjoint(mend.columns)
        return len(held) <= 1 and place_of(finding, mend) is not None

    return [replace(found, mends=[mend for mend in found.mends if is_possible(found, mend)]) for found in findings]


def with_every_row(findings: Sequence[Finding], fit: Regression) -> list[Finding]:
    """It takes one pass, and only if the rows of some finding are cut."""
    cut = {at: found for at, found in enumerate(findings) if found.row_count > len(found.rows)}
    wheres = {at: where for at, finding in cut.items() if (where := place_of(finding))}
    readings = {at: where.arguments for at, where in wheres.items() if where.test == "rows"}
    if tested := {at: where for at, where in wheres.items() if at not in readings}:
        names = [*fit.design.names, *(name for where in tested.values() for name in columns_of(where, fit.design))]
        each = partial(_readings, fit.design, fit.blocks.aside, tested)
        state = fit.blocks.executor.reduce(list(dict.fromkeys(names)), each, fit.blocks.size)
        readings |= {at: _nested(*map(np.concatenate, parts)) for at, parts in state.items()}
    table = fit.blocks.executor.table
    return [replace(_whole(found, readings.get(at), table), table_rows=fit.rows) for at, found in enumerate(findings)]


def _whole(finding: Finding, readings: Sequence[Integers] | None, table: Table) -> Finding:
    if finding.row_count <= len(finding.rows):
        return finding
    if readings:
        every = min(readings, key=lambda rows: abs(len(rows) - finding.row_count))
        every = np.append(np.array(finding.rows, np.int64), every[~np.isin(every, finding.rows)])
        if len(every) <= MOST_LISTED or finding.labels:
            rows = every.tolist()
            return replace(finding, rows=rows, lines=table.lines(rows), labels=table.labels(rows), every_row=every)
        finding = replace(finding, every_row=every)
    return replace(finding, rows=Cut(finding.rows), labels=Cut(finding.labels) if finding.labels else [])


def _readings(
    design: Design, aside: Sequence[Chooser], wheres: dict[int, Where], batch: Batch
) -> dict[int, tuple[list[Integers], list[Integers]]]:
    """The chosen rows, and how far each one gets: 1 if it is used, and 2 if it is also in the fit that rules see."""
    view = View(design, batch)
    standing = np.zeros(len(view.rows), np.int8)
    if used := view.cells.used:
        standing[used.numbers - batch.first_row] = 1
        standing[remaining(used, aside).numbers - batch.first_row] = 2
    chosen = {at: view(where) for at, where in wheres.items()}
    return {at: ([view.rows[mask]], [standing[mask]]) for at, mask in chosen.items()}


def _nested(rows: Integers, standing: Integers) -> tuple[Integers, ...]:
    """A rule counts among all rows, among the used ones, or among those of its fit. Its count tells which."""
    return tuple(rows[standing >= least] for least in range(3))
