from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from regcheck import Block, Check, Dependency, Finding, Fit, Floats, Integers, Mend, Regression, Scaling, Top, counted
from regcheck.pictures import Picture, leverage, spectrum
from regcheck_checks._words import cell, formula, listing
from regcheck_checks.columns._exceptions import FEW_ROWS, Equation, with_exceptions
from regcheck_checks.columns._severity import softened

LONGEST_EQUATION = 16
HOLDS = 1e-4  # of the spread of its columns; an incomplete row that is this near to a dependency keeps it
ROW_RULES = ("high-leverage", "influential-rows", "target-outlier")  # they name no fault of their own
ONE_SIDED = 20  # exceptions; fewer may well share one slip


class ExactDependency(Check):
    """Some columns are an exact linear function of each other.

    Exact means to within the rounding of the columns' float type, after centring and scaling, so units and
    offsets do not matter. Each smallest set of columns is one finding. A relation that holds only to the printed
    decimals is `collinearity`. The finding is a note with `--learner trees`, and with `--ridge` or a penalised
    `model=`, because the penalty picks one solution; so it is with `--against`, unless the training data has the
    dependency too.

    An equation among number columns that holds in all rows but a few (2% at most, or 3 in a small table) is a
    warning with those rows, and the cause `exceptions`. They alone tell the columns apart, so what other rules
    would say of their leverage is left out. Among 0/1 flags, more than 3 such rows are a rare level, and a note.
    So are 20 or more that all lie on one side of a sum, which then lacks a rare part.

    **Why it matters.** Infinitely many coefficients give the same fit. One solver drops a column, another spreads
    the effect, and a third returns huge numbers of opposite sign. Degrees of freedom counted from the columns
    are wrong.

    **Example.** `total_sqft = living_sqft + basement_sqft`

    **Fix.** Drop the column that the finding names; the fitted values stay the same. `regcheck fix` does so where
    a whole column can go, and the incomplete rows lose nothing by it. Correct the exceptions first.
    """

    name = "exact-dependency"
    needs_spare_rows = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        return softened(fit, self._find)

    def explains(self, mine: Finding, other: Finding) -> bool:
        """One finding for an equation and its exceptions, a list's collapsed dimensions, and a column to drop."""
        if mine.cause == "exceptions":
            if other.rule == "collinearity":
                vif = other.data["vif"]
                return max(vif, key=vif.get) in mine.data["terms"]
            is_within = 0 < other.row_count <= mine.row_count and (
                set(other.rows) <= set(mine.rows)
                or (mine.row_count > len(mine.rows) and set(other.columns) <= set(mine.columns))
            )
            return other.rule in ROW_RULES and is_within and other.severity.level <= mine.severity.level
        if other.rule == "collinearity" and set(other.columns) <= set(mine.columns):
            vif = other.data["vif"]
            if max(vif, key=vif.get) in mine.data["drop"]:
                return True
        is_list = len(mine.columns) == 1
        return is_list and other.columns == mine.columns and other.rule in ("constant-column", "collinearity")

    def _find(self, fit: Regression) -> Iterator[Finding]:
        fit = fit.linear  # a family's weights change no dependency, and under separation they would feign some
        yield from self._exact(fit.stored)
        yield from (self._broken(fit, equation, top) for equation, top in with_exceptions(fit))

    def _exact(self, fit: Regression) -> Iterator[Finding]:
        design, alike, needed = fit.design, defaultdict(list), _needed_by_incomplete_rows(fit)
        for dependency in fit.dependencies:
            absorbed, means = [], fit.solution.scaling.level_means
            if dependency.with_levels and means is not None:
                absorbed = design.effects_behind(dependency.weights @ means[dependency.columns])
            alike[*design.sources_of(dependency.columns), *absorbed].append(dependency)
        for columns, found in alike.items():
            message, remedy = _describe(fit, columns, found)
            rank = f"rank {fit.solution.rank:,} of {design.width:,}"
            drop = [design.labels[dependency.redundant] for dependency in found[:100]]
            yield self.finding(
                "error",
                message,
                f"The fit cannot tell their effects apart ({rank}). {remedy}",
                columns=list(dict.fromkeys(columns)),
                data={"drop": drop, "dependencies": len(found)},
                pictures=[Picture(spectrum)],
                mends=_mends(fit, found, needed),
            )

    def _broken(self, fit: Regression, equation: Equation, top: Top) -> Finding:
        design, summary, dependency = fit.design, fit.stored.summary, equation.dependency
        columns, drop = dependency.columns, design.labels[dependency.redundant]
        names = [design.labels[column] for column in columns]
        relation = f"{drop} is determined by {listing(name for name in names if name != drop)}"
        if len(columns) <= LONGEST_EQUATION:
            relation = _equation(fit, dependency, equation.centre)
        own = columns == dependency.redundant
        value, gap = top.block.values[dependency.redundant, 0], equation.gap(top.block)[0] / equation.weights[own][0]
        expected = _rounded(value - gap) if abs(value - gap) > equation.tolerance / abs(equation.weights[own][0]) else 0
        are_flags = ((summary.low == 0) & (summary.high == 1))[columns].all() and np.isin(
            fit.sample.values[columns], (0, 1)
        ).all()
        them = "This row alone tells" if top.count == 1 else "These rows alone tell"
        remedy = f"Check {'it' if top.count == 1 else 'them'}; if the equation should hold, drop {drop}."
        if is_level := are_flags and top.count > FEW_ROWS:
            remedy = "If they are a rare level that has no flag, make a common level the reference."
        sides = np.sign(equation.gap(top.block))
        if is_part := not is_level and top.count >= ONE_SIDED and len(columns) > 2 and (sides == sides[0]).all():
            remedy = "They all lie on one side, so the sum may have a rare part that is not among the features."
        return self.finding(
            "note" if is_level or is_part else "warning",
            f"{relation} in all rows but {top.count:,}",
            f"In row {top.rows[0]:,}, {drop} is {cell(value)} where the equation gives {cell(expected)}. "
            f"{them} the columns' effects apart. {remedy}",
            columns=design.sources_of(columns),
            rows=top.rows,
            row_count=top.count,
            cause="exceptions",
            data={"terms": names, "drop": [drop], "dependencies": 1},
            pictures=[Picture(leverage, marks_rows=True)],
            where=equation,
        )


def _mends(fit: Regression, found: list[Dependency], needed: set[int]) -> list[Mend]:
    """A column of the table goes only as a whole, and safely only if the others give it in every row that has it."""
    design, redundant = fit.design, {dependency.redundant for dependency in found}
    whole = [name for name in design.sources_of(sorted(redundant)) if redundant.issuperset(design.spans[name])]
    if fit.options.formula or fit.options.against is not None:
        return []
    return [Mend.drop(name, safe=needed.isdisjoint(design.spans[name])) for name in whole]


def _needed_by_incomplete_rows(fit: Regression) -> set[int]:
    """The redundant columns that hold a value, in some row, that the rest of their dependency does not give."""
    if not fit.dependencies or not fit.incomplete:
        return set()
    counts = fit.scan_incomplete(partial(_count_unexplained, fit.solution.scaling, fit.dependencies))
    return {dependency.redundant for dependency, count in zip(fit.dependencies, counts, strict=True) if count}


def _count_unexplained(scaling: Scaling, dependencies: Sequence[Dependency], block: Block) -> Integers:
    standard = scaling.standardise(block.values, block.codes)
    holds = [abs(found.weights @ standard[found.columns]) <= HOLDS for found in dependencies]
    present = ~np.isnan(block.values[[found.redundant for found in dependencies]])
    return np.asarray(np.sum(present & ~np.array(holds), axis=1))


def _describe(fit: Regression, columns: Sequence[str], found: list[Dependency]) -> tuple[str, str]:
    """The message and the remedy: an equation for plain numbers, and words for categories and lists."""
    design = fit.design
    drop, categories = design.sources[found[0].redundant], [name for name in columns if name in design.codings]
    span, others = design.spans[drop], listing(name for name in columns if name != drop)
    lost = sum(dependency.redundant in span for dependency in found)
    if columns.count(drop) > 1:
        return f"{drop} is both a term and a fixed effect", "Drop the term."
    if not categories and len(columns) <= LONGEST_EQUATION and all(len(design.spans[name]) == 1 for name in columns):
        return _equation(fit, found[0], fit.solution.scaling.centre[found[0].columns]), f"Drop {drop}."
    if not others:
        left = int(fit.solution.scaling.varies[span].sum()) - lost
        message = f"the {len(span):,} dimensions of {drop} span only {left:,}"
        if not design.is_stored[span[0]]:
            return f"the {len(span):,} columns of {drop} span only {left:,}", "Merge or leave out the empty levels."
        return message, f"Keep {counted(left, 'principal component')} of it."
    if lost < len(span):
        labels = listing((design.labels[dependency.redundant] for dependency in found), 3)
        message = f"{listing(columns)} are confounded in {counted(len(found), 'way')}"
        return message, f"Merge the levels that always occur together, or drop {labels} from the design."
    if len(columns) == len(categories) == 2:
        return f"each level of {others} lies within one level of {drop}", f"Drop {drop}."
    if len(columns) == 2 and categories == [others]:
        instead = "" if design.roles.effects else f", or use it in place of {others}"
        return f"{drop} has one value within each level of {others}", f"Drop {drop}{instead}."
    return f"{drop} is determined by {others}", f"Drop {drop}."


def _equation(fit: Regression, dependency: Dependency, centre: Floats) -> str:
    """Solved for the column to drop, or as a sum with a constant value."""
    columns, scaling = dependency.columns, fit.solution.scaling
    own, scale, sizes = columns == dependency.redundant, scaling.scale[columns], abs(dependency.weights)
    weights = dependency.weights / dependency.weights[own] * (scale[own] / scale)
    blur = np.clip(100 * scaling.noise[columns] @ sizes / sizes, 1e-9, 1e-4)  # how far rounding can move each weight
    short = np.array([float(f"{weight:.4g}") for weight in weights])
    is_short = abs(short / weights - 1) <= blur
    weights = np.where(is_short, short, weights)
    constant = float(weights @ centre)
    errors = np.where(is_short, 100 * fit.design.epsilon[columns], blur)
    if abs(constant) <= errors @ (abs(weights) * (abs(centre) + scale)):
        constant = 0
    names = np.array(fit.design.labels)[columns]
    if constant and (weights > 0).all():
        return f"{formula(weights.tolist(), names.tolist(), digits=6)} = {cell(_rounded(constant))}"
    return f"{names[own][0]} = {formula((-weights[~own]).tolist(), names[~own].tolist(), constant, digits=6)}"


def _rounded(constant: float) -> float:
    return float(f"{constant:.6g}")
