from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from regcheck import Check, Finding, Fit
from regcheck.algebra.dependencies import Dependency
from regcheck_checks._words import counted, formula, listing, number

LONGEST_EQUATION = 16


class ExactDependency(Check):
    """Some columns are an exact linear function of each other.

    Exact means to within the rounding of the columns' float type, after centring and scaling, so units and
    offsets do not matter. Each smallest set of columns is one finding. A relation that holds only to the printed
    decimals is `collinearity`. With `--ridge` the finding is a note, because the penalty picks one solution.

    **Why it matters.** Infinitely many coefficients give the same fit. One solver drops a column, another spreads
    the effect, and a third returns huge numbers of opposite sign. Degrees of freedom counted from the columns
    are wrong.

    **Example.** `total_sqft = living_sqft + basement_sqft`

    **Fix.** Drop the column that the finding names; the fitted values stay the same.
    """

    name = "exact-dependency"
    as_stored = True
    needs_spare_rows = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        design, alike = fit.design, defaultdict(list)
        for dependency in fit.dependencies:
            absorbed = [design.absorbed] if design.absorbed and dependency.with_levels else []
            alike[*design.sources_of(dependency.columns), *absorbed].append(dependency)
        for columns, found in alike.items():
            message, remedy = _describe(fit, list(columns), found)
            effect = f"The fit cannot tell {'their effects' if columns[1:] else 'them'} apart (rank {fit.solution.rank:,} of {design.width:,})."
            yield self.finding(
                "error" if fit.options.ridge in (None, 0) else "note",
                message,
                f"{effect} {remedy}",
                columns=list(columns),
                identity="" if _is_wide(fit, list(columns)) else str(len(found)),
                data={
                    "drop": [design.labels[dependency.redundant] for dependency in found[:100]],
                    "dependencies": len(found),
                },
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        """The collapsed dimensions of a list column are one finding."""
        return (
            other.rule in ("constant-column", "collinearity")
            and other.columns == mine.columns
            and len(mine.columns) == 1
        )


def _is_wide(fit: Fit, columns: list[str]) -> bool:
    return any(name in fit.design.codings or len(fit.design.spans[name]) > 1 for name in columns)


def _describe(fit: Fit, columns: list[str], found: list[Dependency]) -> tuple[str, str]:
    design = fit.design
    drop = design.sources[found[0].redundant]
    others = listing(name for name in columns if name != drop)
    if not _is_wide(fit, columns) and len(columns) <= LONGEST_EQUATION:
        return _equation(fit, found[0]), f"Drop {drop}."
    span = design.spans[drop]
    lost = sum(dependency.redundant in span for dependency in found)
    if not others:
        left = np.count_nonzero(fit.solution.scaling.varies[span]) - lost
        return (
            f"the {len(span):,} dimensions of {drop} span only {left:,}",
            f"Keep {counted(int(left), 'principal component')} of it.",
        )
    if drop not in design.codings and len(span) == 1:
        if len(columns) == 2 and any(name in design.codings for name in columns):
            return (
                f"{drop} has one value within each level of {others}",
                f"Drop {drop}, or use it in place of {others}.",
            )
        return f"{drop} is determined by {others}", f"Drop {drop}."
    if lost == len(span):
        relation = (
            f"each level of {others} lies within one level of {drop}"
            if _is_nested(fit, columns)
            else f"{drop} is determined by {others}"
        )
        return relation, f"Drop {drop}."
    labels = listing((design.labels[dependency.redundant] for dependency in found), 3)
    return (
        f"{listing(columns)} are confounded: {counted(len(found), 'contrast')} of {drop} {'is' if len(found) == 1 else 'are'} determined by {others}",
        f"Merge the levels that always occur together, or drop {labels} from the design.",
    )


def _is_nested(fit: Fit, columns: list[str]) -> bool:
    return len(columns) == 2 and all(name in fit.design.codings for name in columns)


def _equation(fit: Fit, dependency: Dependency) -> str:
    """Solved for the column to drop, or as a sum with a constant value."""
    columns, scaling = dependency.columns, fit.solution.scaling
    own = columns == dependency.redundant
    weights = (
        dependency.weights / dependency.weights[own] * (scaling.scale[dependency.redundant] / scaling.scale[columns])
    )
    blur = np.maximum(100 * scaling.noise[columns] @ abs(dependency.weights) / abs(dependency.weights), 1e-9).clip(
        max=1e-4
    )
    short = np.array([float(f"{weight:.4g}") for weight in weights])
    weights = np.where(abs(short / weights - 1) <= blur, short, weights)
    parts = weights * scaling.centre[columns]
    slack = np.where(weights == short, 100 * fit.design.epsilon[columns], blur) @ (
        abs(parts) + abs(weights) * scaling.scale[columns]
    )
    constant = float(parts.sum()) if abs(parts.sum()) > slack else 0.0
    names = np.array(fit.design.labels)[columns]
    if constant and (weights > 0).all():
        return f"{formula(weights.tolist(), names.tolist(), digits=6)} = {number(constant, 6)}"
    return f"{names[own][0]} = {formula((-weights[~own]).tolist(), names[~own].tolist(), constant, digits=6)}"
