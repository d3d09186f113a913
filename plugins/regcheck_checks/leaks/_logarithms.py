"""A few columns that give the target through logarithms: a product, a ratio, a power, or its own log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import field, replace

import numpy as np

from regcheck import Fit, Floats, Integers, Mask, Rows, Summary, record
from regcheck_checks._words import formula
from regcheck_checks.leaks._leak import FEW, HUGE_ROWS, NEAR, Leak, closeness, number_columns, rests_on_huge_rows

WIDEST = 200  # columns; the search inverts their correlations
ROWS_PER_COLUMN, FEWEST_ROWS = 4, 200  # an exact formula shows itself in few rows
SPARE_ROWS = 10
EXACT = 1e-22  # of the variance: what the rounding of a few logarithms leaves
TWINS = 1e-9  # the same of numbers that were once in single precision
CLOSE = 0.02  # of the variance; a formula that leaves less may be exact in most rows, and floored in the others
MOST_ROWS, REFITS = 0.6, 4  # such a formula is refitted to the rows that it suits best
TRIMMED = NEAR / 10  # what it may leave of them; trimming alone cuts normal noise to a fifth
NEARLY_ZERO = 0.1  # of the usual target: what a formula may give where the target is zero
MOST_PATTERNS = 3  # of zeros that several columns share; each is one more search


@record
class LogRelation:
    """Logarithms are those of sizes, so signs do not count, and a row in which one is undefined is passed over."""

    columns: Integers
    logs: bool  # of the columns
    log_target: bool
    coefficients: Floats = field(default_factory=lambda: np.empty(0))
    constant: float = 0
    noise: float = 0
    tolerance: float = np.inf  # a row with a larger error is an exception

    def sides(self, values: Floats) -> Floats:
        """The formula's columns and then its target, which is the last row of `values`."""
        columns, target = values[self.columns], values[-1]
        sides = np.vstack(
            [np.log(abs(columns)) if self.logs else columns, np.log(abs(target)) if self.log_target else target]
        )
        return np.asarray(sides[:, np.isfinite(sides).all(axis=0)])

    def misfit(self, values: Floats) -> Floats:
        """The formula's error, and its target."""
        sides = self.sides(values)
        error = sides[-1] - self.coefficients @ sides[:-1]
        return np.array([error, sides[-1]])[:, abs(error - self.constant) <= self.tolerance]

    def summarise(self, rows: Rows) -> Summary | None:
        misfit = self.misfit(rows.block.values[: rows.design.features + 1])
        return Summary.of(misfit) if misfit.size else None


def logarithmic(fit: Fit) -> Iterator[Leak]:
    """The sample proposes a formula, and all of the rows confirm it."""
    design, values = fit.design, fit.sample.values[: fit.design.features + 1]
    relation = _propose(values, number_columns(fit))
    if not relation or rests_on_huge_rows(*relation.misfit(values)[::-1]):
        return
    if (switches := _switches(relation, values)) is None:
        return
    misfit = fit.scan(relation.summarise)
    defined = relation.sides(values).shape[1] / values.shape[1] * fit.summary.count
    if not (misfit.count >= MOST_ROWS * defined and (left := float(misfit.spread[0] / misfit.spread[1]) ** 2) <= NEAR):
        return

    def written(at: int, log: bool) -> str:
        name = design.labels[at]
        return name if not log else f"log|{name}|" if fit.summary.low[at] < 0 else f"log({name})"

    holds_throughout = relation.tolerance == np.inf
    exact, names = left < EXACT and holds_throughout, [written(at, relation.logs) for at in relation.columns]
    shows = abs(relation.constant) > (1e-3 if relation.log_target else 1e-9) + 3 * relation.noise
    right = formula(relation.coefficients.tolist(), names, relation.constant * shows, 6 if exact else 3)
    message = f"{written(design.target_at, relation.log_target)} {'=' if exact else '≈'} {right}"
    if misfit.count < fit.summary.count:
        rows = f"{misfit.count:,} rows"
        message += f" in the {rows} without a zero" if holds_throughout else f" in {rows} of {fit.summary.count:,}"
    yield Leak(
        message if exact else f"{message} ({closeness(left)})",
        design.sources_of([*relation.columns, *switches]),
        "log",
        "error" if exact else "warning",
        data={"r2": 1 - left},
    )


def _switches(relation: LogRelation, values: Floats) -> list[int] | None:
    """Any further column that it takes to tell where the target is zero. None if the features cannot tell."""
    is_zero = values[-1] == 0
    if not relation.log_target or is_zero.mean() <= HUGE_ROWS:
        return []
    columns = values[relation.columns][:, is_zero]
    given = np.exp(relation.constant + relation.coefficients @ (np.log(abs(columns)) if relation.logs else columns))
    if np.mean(given > NEARLY_ZERO * np.mean(abs(values[-1, ~is_zero]))) <= 1 - MOST_ROWS:
        return []
    return np.flatnonzero(((values[:-1] == 0) == is_zero).all(axis=1))[:1].tolist() or None


def _propose(values: Floats, columns: Integers) -> LogRelation | None:
    """The closest short formula, which leaves half of what all rows may."""
    if not 0 < len(columns) <= WIDEST:
        return None
    enough = max(FEWEST_ROWS, ROWS_PER_COLUMN * len(columns))
    head, nonzero = values[:, :enough], values[:, np.flatnonzero(values[-1])[:enough]]
    found = _shortest(LogRelation(columns, False, True), nonzero)
    found += _shortest(LogRelation(columns[head[columns].all(axis=1)], True, False), head)
    for rows in _without_zeros(nonzero[columns]):
        part = nonzero[:, rows]
        found += _shortest(LogRelation(columns[part[columns].all(axis=1)], True, True), part)
    if not found or _is_linear(head[[*columns, -1]]):
        return None
    return min(found, key=lambda pair: pair[0])[1]


def _without_zeros(columns: Floats) -> list[Mask]:
    """Sets of rows to search. A zero factor makes its product zero too, so the two share a pattern of zeros."""
    patterns = Counter(pattern.tobytes() for pattern in columns != 0 if not pattern.all())
    shared = sorted((pattern for pattern, count in patterns.items() if count > 1), key=lambda p: (p.count(0), p))
    return [np.ones(columns.shape[1], bool), *(np.frombuffer(pattern, bool) for pattern in shared[:MOST_PATTERNS])]


def _shortest(whole: LogRelation, values: Floats) -> list[tuple[float, LogRelation]]:
    """The fewest of these columns that do nearly as well as all, with what they leave; or nothing."""
    if not 0 < len(whole.columns) <= values.shape[1] - SPARE_ROWS:
        return []
    sides = whole.sides(values)
    table, scale, inverse = _inverted(sides)
    if (
        is_trimmed := NEAR / 2 < 1 / inverse[-1, -1] <= CLOSE
        and MOST_ROWS * len(sides.T) >= 2 * len(sides) + SPARE_ROWS
    ):
        for _ in range(REFITS):
            error = inverse[-1] / np.where(scale > 0, scale, np.inf) @ sides
            kept = np.argsort(abs(error - np.sort(error)[len(error) // 2]))[: int(MOST_ROWS * len(error))]
            table, scale, inverse = _inverted(sides[:, kept])
        values = values[:, kept]
    if not (scale[-1] and 1 / inverse[-1, -1] <= (TRIMMED if is_trimmed else NEAR / 2)):
        return []
    if not (chosen := _fewest(table, _without_twins(table[:-1], scale[:-1]), max(4 / inverse[-1, -1], TWINS))):
        return []
    slopes, left = _regressed(table, chosen)
    relation = replace(whole, columns=whole.columns[chosen], coefficients=slopes * scale[-1] / scale[chosen])
    error, target = relation.misfit(values)
    tolerance = 3 * np.sqrt(TRIMMED) * target.std() if is_trimmed else np.inf
    return [(left, replace(relation, constant=error.mean(), noise=error.std(), tolerance=tolerance))]


def _without_twins(table: Floats, scale: Floats) -> Integers:
    """In logarithms a column and its square are one, and each would hide the other's worth. The lower power stays."""
    order = np.argsort(scale.astype(np.float32), kind="stable")
    return order[~np.tril(abs(table[order] @ table[order].T) > 1 - TWINS, -1).any(axis=1)]


def _fewest(table: Floats, columns: Integers, goal: float) -> list[int]:
    """Add columns by their Wald statistics until they leave no more than `goal`, then drop each that is not needed."""
    inverse = _inverted(table[[*columns, -1]])[2]
    ranked = columns[np.argsort(-(inverse[-1] ** 2 / np.diag(inverse))[:-1])].tolist()
    starts = (ranked[:size] for size in range(1, 1 + min(FEW, len(ranked))))
    chosen: list[int] = next((own for own in starts if _regressed(table, own)[1] <= goal), [])
    for column in chosen[-2::-1]:
        if _regressed(table, others := [at for at in chosen if at != column])[1] <= goal:
            chosen = others
    return sorted(chosen)


def _regressed(table: Floats, columns: list[int]) -> tuple[Floats, float]:
    slopes = np.linalg.lstsq(table[columns].T, table[-1], rcond=None)[0]
    return slopes, float(np.sum((table[-1] - slopes @ table[columns]) ** 2))


def _is_linear(table: Floats) -> bool:
    """Over a narrow range a logarithm is nearly a line, and then it reveals nothing new."""
    return bool(1 / _inverted(table)[2][-1, -1] <= NEAR)


def _inverted(table: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns centred and of unit length, their lengths, and the inverse of their correlations."""
    table = table - table[:, :1]  # so that a constant is exactly zero
    table -= table.mean(axis=1, keepdims=True)
    scale = np.nan_to_num(np.linalg.norm(table, axis=1), posinf=0)
    table = np.where(scale[:, None] > 0, table / scale[:, None], 0)
    return table, scale, np.linalg.inv(table @ table.T + 1e-10 * np.eye(len(table)))
