from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Check, Finding, Fit, Relation, Rows, Summary
from regcheck.pictures import (
    Picture,
    against_fit,
)
from regcheck_checks._words import formula, listing, number, r_squared
from regcheck_checks.columns._logarithms import LogRelation, log_relation

SUSPECT, NEAR, CERTAIN = 5e-3, 2e-4, 1e-8  # shares of the target's variance that are left unexplained
FEW = 6
REVEALING, FEWEST_ROWS = 0.6, 10
SYMPTOMS = ("heteroskedasticity", "nonlinearity", "autocorrelation", "heavy-tails")
ROW_SYMPTOMS = ("influential-rows", "target-outlier")
REMEDY = "A model would learn this and nothing else. Drop any column that is not known before the target is."


class TargetLeak(Check):
    """A few features reproduce the target, or a column's presence reveals it.

    An exact formula is an error. A nearly exact one warns when it also looks like bookkeeping, so that a model that
    is merely good is not reported:

    - R² above 1 − 1e-8; or
    - R² above 0.9998 from at most six columns, which make other informative features redundant; or
    - R² above 0.995 from at most six columns, all with a coefficient of 1 or −1, and other features idle.

    Products, ratios, powers and logarithms are found too (`log` as the `cause`), in up to 200 positive columns. A
    column is reported by its `presence` when being missing splits the target in two or explains 60% of it.

    **Why it matters.** The model scores perfectly in every test, and fails where the column is not yet known.

    **Example.** `invoice = parts_cost + labour_cost`

    **Fix.** Drop the columns that are computed from the target, or that are recorded after it.

    **Reference.** Kaufman, Rosset and Perlich (2011), Leakage in data mining.
    """

    name = "target-leak"
    needs = ("target",)
    needs_spare_rows = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        if fit.centred.scaling.varies[fit.design.target_at]:
            yield from list(self._linear(fit)) or self._logarithmic(fit)
            yield from self._presence(fit)

    def explains(self, mine: Finding, other: Finding) -> bool:
        """Rows that obey a formula in logarithms are far from a linear fit through no fault of their own."""
        off_the_line = mine.cause == "log" and other.rule in ROW_SYMPTOMS and other.columns == [mine.data["target"]]
        return off_the_line or (other.rule in SYMPTOMS and mine.cause != "presence")

    def _linear(self, fit: Fit) -> Iterator[Finding]:
        solution, design = fit.solution, fit.design
        exact, left = solution.is_exact, solution.noise_variance / fit.centred_total
        if left > SUSPECT or (solution.residual_df < 3 and not exact):
            return
        relation = fit.inflation.of_target(max(4 * solution.noise_variance, solution.rounding**2))
        if len(relation.terms) > FEW and not exact:
            relation = fit.inflation.of_target(NEAR * fit.centred_total)
        slopes = np.zeros(design.features)
        slopes[relation.columns] = relation.slopes
        constant, coefficients = solution.unscaled(slopes)
        columns = design.sources_of(relation.columns)
        columns += [design.absorbed] if design.absorbed and _needs_levels(fit, slopes) else []
        left = relation.unexplained / fit.centred_total
        if not (exact or _is_bookkeeping(fit, relation, coefficients[relation.columns], left)):
            return
        if any(name in design.codings for name in columns) or not relation.is_short:
            message = f"{design.target} is {'' if exact else 'nearly '}determined by {listing(columns)}"
        else:
            blur = solution.target_scale * max(np.sqrt(relation.unexplained), 10 * solution.rounding)
            labels = [design.labels[column] for column in relation.columns]
            right = formula(
                coefficients[relation.columns].tolist(),
                labels,
                constant * (abs(constant) > 3 * blur),
                6 if exact else 3,
            )
            message = f"{design.target} {'=' if exact else '≈'} {right}"
        message += "" if exact else f" ({_closeness(left)})"
        yield self.finding(
            "error" if exact else "warning",
            message,
            REMEDY,
            columns=columns,
            data={"r2": 1 - left},
            pictures=[Picture(against_fit, (0,))],
        )

    def _logarithmic(self, fit: Fit) -> Iterator[Finding]:
        """The sample proposes a formula, and all of the rows confirm it."""
        design, size = fit.design, fit.design.features + 1
        usable = ~design.is_dummy[:size] & fit.solution.scaling.varies[:size]
        relation = log_relation(fit.sample.values[:size], usable, usable & (fit.summary.low[:size] > 0), NEAR / 2, FEW)
        if relation and (left := _unexplained(fit, relation)) <= NEAR:
            exact = left < 1e-22
            names = [f"log({design.labels[at]})" if relation.logs else design.labels[at] for at in relation.columns]
            target = f"log({design.target})" if relation.log_target else design.target
            constant = relation.constant * (
                abs(relation.constant) > (1e-3 if relation.log_target else 1e-9) + 3 * relation.noise
            )
            right = formula(relation.coefficients.tolist(), names, constant, 6 if exact else 3)
            yield self.finding(
                "error" if exact else "warning",
                f"{target} = {right}" if exact else f"{target} ≈ {right} ({_closeness(left)})",
                REMEDY,
                columns=design.sources_of(relation.columns),
                cause="log",
                data={"r2": 1 - left, "target": design.target},
            )

    def _presence(self, fit: Fit) -> Iterator[Finding]:
        censuses = {column.name: fit.census for column in fit.design.roles.features} | dict(fit.sparse)
        revealing = {}
        for name, census in censuses.items():
            if not census.presence or not (missing := census.presence.missing.get(name)):
                continue
            if not (present := census.presence.present[name]) or min(missing.count, present.count) < FEWEST_ROWS:
                continue
            everywhere = census.presence.everywhere
            step = (present.centre[0] - missing.centre[0]) / everywhere.spread[0]
            apart = missing.high[0] < present.low[0] or present.high[0] < missing.low[0]
            if apart or step**2 * missing.count * present.count / everywhere.count**2 >= REVEALING:
                revealing[name] = missing, present
        if revealing:
            name, (missing, present) = next(iter(revealing.items()))
            means = f"{number(missing.centre[0])} without {name}, and {number(present.centre[0])} with it"
            yield self.finding(
                "warning",
                f"whether {listing(revealing, last='or')} is missing reveals {fit.design.target}: its mean is {means}",
                "The column seems to be filled in after the outcome is known. Drop it.",
                columns=list(revealing),
                cause="presence",
            )


def _closeness(left: float) -> str:
    return f"R² {r_squared(1 - left)}" if left > 1e-8 else f"to {-int(np.log10(max(left, 1e-32)) / 2)} digits"


def _unexplained(fit: Fit, relation: LogRelation) -> float:
    error, target = fit.scan(partial(_misfit, relation)).spread
    return float(error / target) ** 2


def _misfit(relation: LogRelation, rows: Rows) -> Summary:
    return relation.misfit(rows.block.values[: rows.design.features + 1])


def _needs_levels(fit: Fit, slopes: np.ndarray) -> bool:
    means = fit.solution.scaling.level_means
    return means is not None and bool(np.std(means[len(slopes)] - slopes @ means[: len(slopes)]) > 0.1)


def _is_bookkeeping(fit: Fit, relation: Relation, coefficients: np.ndarray, left: float) -> bool:
    if left <= CERTAIN or not 0 < len(relation.terms) <= FEW:
        return left <= CERTAIN
    features = fit.design.features
    idle = np.delete(fit.centred.scaling.correlation[features, :features], relation.columns)
    displaced = bool((idle**2 > max(0.05, 20 / fit.summary.count)).any())
    is_sum = bool((abs(abs(coefficients) - 1) < 0.01 + 3 * np.sqrt(left)).all()) and len(idle) > 0
    return (left <= NEAR and displaced) or (left <= SUSPECT and is_sum and (displaced or left <= NEAR))
