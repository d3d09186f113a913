from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from regcheck import Check, Dependency, Finding, Fit, Regression, counted
from regcheck.pictures import (
    Picture,
    spectrum,
)
from regcheck_checks._words import cell, formula, listing
from regcheck_checks.columns._severity import softened

LONGEST_EQUATION = 16


class ExactDependency(Check):
    """Some columns are an exact linear function of each other.

    Exact means to within the rounding of the columns' float type, after centring and scaling, so units and
    offsets do not matter. Each smallest set of columns is one finding. A relation that holds only to the printed
    decimals is `collinearity`. With `--ridge` the finding is a note, because the penalty picks one solution; so it
    is with `--against`, unless the training data has the dependency too.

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
        return softened(fit, self._find)

    def explains(self, mine: Finding, other: Finding) -> bool:
        """The collapsed dimensions of a list column are one finding."""
        is_list = len(mine.columns) == 1
        return is_list and other.columns == mine.columns and other.rule in ("constant-column", "collinearity")

    def _find(self, fit: Regression) -> Iterator[Finding]:
        design, alike = fit.design, defaultdict(list)
        for dependency in fit.dependencies:
            absorbed = [design.absorbed] if design.absorbed and dependency.with_levels else []
            alike[*design.sources_of(dependency.columns), *absorbed].append(dependency)
        for columns, found in alike.items():
            message, remedy = _describe(fit, columns, found)
            rank = f"rank {fit.solution.rank:,} of {design.width:,}"
            drop = [design.labels[dependency.redundant] for dependency in found[:100]]
            yield self.finding(
                "error",
                message,
                f"The fit cannot tell their effects apart ({rank}). {remedy}",
                columns=list(columns),
                data={"drop": drop, "dependencies": len(found)},
                pictures=[Picture(spectrum)],
            )


def _describe(fit: Regression, columns: Sequence[str], found: list[Dependency]) -> tuple[str, str]:
    """The message and the remedy: an equation for plain numbers, and words for categories and lists."""
    design = fit.design
    drop, categories = design.sources[found[0].redundant], [name for name in columns if name in design.codings]
    span, others = design.spans[drop], listing(name for name in columns if name != drop)
    lost = sum(dependency.redundant in span for dependency in found)
    if not categories and len(columns) <= LONGEST_EQUATION and all(len(design.spans[name]) == 1 for name in columns):
        return _equation(fit, found[0]), f"Drop {drop}."
    if not others:
        left = int(fit.solution.scaling.varies[span].sum()) - lost
        message = f"the {len(span):,} dimensions of {drop} span only {left:,}"
        return message, f"Keep {counted(left, 'principal component')} of it."
    if lost < len(span):
        labels = listing((design.labels[dependency.redundant] for dependency in found), 3)
        message = f"{listing(columns)} are confounded in {counted(len(found), 'way')}"
        return message, f"Merge the levels that always occur together, or drop {labels} from the design."
    if len(columns) == len(categories) == 2:
        return f"each level of {others} lies within one level of {drop}", f"Drop {drop}."
    if len(columns) == 2 and categories == [others]:
        return f"{drop} has one value within each level of {others}", f"Drop {drop}, or use it in place of {others}."
    return f"{drop} is determined by {others}", f"Drop {drop}."


def _equation(fit: Regression, dependency: Dependency) -> str:
    """Solved for the column to drop, or as a sum with a constant value."""
    columns, scaling = dependency.columns, fit.solution.scaling
    own, scale, sizes = columns == dependency.redundant, scaling.scale[columns], abs(dependency.weights)
    weights = dependency.weights / dependency.weights[own] * (scale[own] / scale)
    blur = np.clip(100 * scaling.noise[columns] @ sizes / sizes, 1e-9, 1e-4)  # how far rounding can move each weight
    short = np.array([float(f"{weight:.4g}") for weight in weights])
    is_short = abs(short / weights - 1) <= blur
    weights = np.where(is_short, short, weights)
    constant = float(weights @ scaling.centre[columns])
    errors = np.where(is_short, 100 * fit.design.epsilon[columns], blur)
    if abs(constant) <= errors @ (abs(weights) * (abs(scaling.centre[columns]) + scale)):
        constant = 0
    names = np.array(fit.design.labels)[columns]
    if constant and (weights > 0).all():
        return f"{formula(weights.tolist(), names.tolist(), digits=6)} = {cell(_rounded(constant))}"
    return f"{names[own][0]} = {formula((-weights[~own]).tolist(), names[~own].tolist(), constant, digits=6)}"


def _rounded(constant: float) -> float:
    return float(f"{constant:.6g}")
