from collections.abc import Iterator
from typing import Literal

import numpy as np

from regcheck import Check, Finding, Fit
from regcheck.algebra import EPSILON
from regcheck.algebra.dependencies import best_basis
from regcheck.algebra.solvers import Replay, Stored
from regcheck_checks._words import listing, number, r_squared

Solver = Literal["scikit-learn", "numpy", "statsmodels", "inverse", "inverse-float32"]
NAMES = {
    "scikit-learn": "scikit-learn's LinearRegression",
    "numpy": "numpy.linalg.lstsq",
    "statsmodels": "statsmodels' OLS",
    "inverse": "the textbook inverse of XᵀX",
    "inverse-float32": "the textbook inverse of XᵀX in float32",
}


class TraceRank(Check):
    """A common solver would fit this table with a hat matrix whose trace is not the rank.

    The rule replays each of `solvers` on the table as it is stored, without importing them:

    - `scikit-learn`: `LinearRegression` centres, does not scale, and drops singular values below 1e-6 of the largest.
    - `numpy`: `lstsq` drops them below ε·max(n, p).
    - `statsmodels`: `OLS` drops them below 1e-15.
    - `inverse` and `inverse-float32`: X(XᵀX)⁻¹Xᵀ drifts instead. Its figures are an order of magnitude, because
      they depend on how each sum rounds.

    The finding is a warning when R² falls by `min-r2-loss`, and else a note. Set `standardised` if you scale the
    columns before fitting. This is the one rule whose verdict depends on units.

    **Why it matters.** The solver gives no warning. It returns a worse model, in which columns with small units
    have coefficients near zero.

    **Example.** `scikit-learn's LinearRegression would ignore year and lifeExp`

    **Fix.** Standardise the columns, for example with `StandardScaler`.
    """

    name = "trace-rank"
    as_stored = True
    needs_spare_rows = True
    solvers: tuple[Solver, ...] = ("scikit-learn", "numpy", "statsmodels")
    standardised: bool = False
    min_r2_loss: float = 0.01

    def skip_reason(self, fit: Fit) -> str | None:
        if fit.design.absorbed:
            return f"{fit.design.absorbed} is absorbed, and these solvers would need its dummy columns"
        if fit.options.ridge not in (None, 0):
            return "a ridge solver drops no direction"
        return super().skip_reason(fit)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        replays = {solver: replay for solver in self.solvers if (replay := self._replay(fit, solver))}
        if not replays:
            return
        solver = max(replays, key=lambda name: round(replays[name].loss, 9))
        worst, design = replays[solver], fit.design
        columns = design.sources_of(worst.lost)
        loss = worst.loss / fit.total if design.target else np.nan
        effect = f"Its hat matrix has trace {number(worst.trace, 4)} where the rank is {fit.solution.rank}"
        if loss >= 0.005:
            effect += f", so R² falls from {r_squared(fit.r2)} to {r_squared(fit.r2 - loss)}"
        elif design.target:
            effect += ", which costs almost no R²"
        verb = (
            "lose its accuracy on"
            if solver.startswith("inverse")
            else "ignore"
            if worst.whole
            else "lose a direction of"
        )
        others = (
            f" {listing(NAMES[name] for name in replays if name != solver)} would fail too." if len(replays) > 1 else ""
        )
        scaling_helps = not self.standardised and not self._replay(fit, solver, standardised=True)
        yield self.finding(
            "warning" if loss >= self.min_r2_loss else "note",
            f"{NAMES[solver]} would {verb} {listing(columns)}",
            f"{effect}.{others} {'Standardise the columns.' if scaling_helps else 'Drop or orthogonalise these columns.'}",
            columns=columns,
            data={
                "rank": fit.solution.rank,
                "solvers": {
                    name: {"trace": r.trace, "r2_loss": r.loss / fit.total if design.target else None}
                    for name, r in replays.items()
                },
            },
        )

    def _replay(self, fit: Fit, solver: Solver, standardised: bool = False) -> Replay | None:
        stored = Stored(fit.solution, standardised or self.standardised)
        match solver:
            case "scikit-learn":
                return stored.truncated(1e-6, centres=True)
            case "numpy":
                return stored.truncated(EPSILON * max(fit.summary.count, fit.design.width), centres=False)
            case "statsmodels":
                return stored.truncated(1e-15, centres=False)
        return stored.inverted(
            np.float64 if solver == "inverse" else np.float32, best_basis(fit.solution, fit.design.sources)
        )
