import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regcheck import Check, Finding, Fit, Floats, Model, RegcheckError, Severity
from regcheck.pictures import (
    Evidence,
    Picture,
    Plot,
    Series,
    Threshold,
    singular_values,
    spectrum,
)
from regcheck_checks._words import listing, number, r_squared
from regcheck_checks.audits._audit import Audit, least_squares_model, own_model, reads_every_feature
from regcheck_checks.audits._solvers import Replay, Replayer, cutoff, highest_cutoff, installed_version, version_in
from regcheck_checks.columns._severity import TREES

NEAR_CUTOFF = 3  # times the cut-off; a column's spread, and so the largest singular value, may well move this much
NO_LOSS = 1e-6  # of R²; a solver that loses less has dropped nothing that the fit uses
SCIKIT = re.compile(r"scikit-learn(?:(?: |==)\d+\.\d+(?:\.\d+)?)?")
NAMES = {
    "numpy": "numpy.linalg.lstsq",
    "statsmodels": "statsmodels' OLS",
    "inverse": "the textbook inverse of XᵀX",
    "inverse-float32": "the textbook inverse of XᵀX in float32",
}
STANDARDISE, ORTHOGONALISE = "Standardise the columns.", "Drop or orthogonalise these columns."


class TraceRank(Check):
    """A common solver would fit this table with a hat matrix whose trace is not the rank.

    The rule replays each of `solvers` on the table as it is stored, without importing them:

    - `scikit-learn`: `LinearRegression` centres, does not scale, and drops singular values below a share of the
      largest: 1e-6 from version 1.9, ε·max(n, p) in 1.6 to 1.8, and ε before. ε is float32's when every number
      column is. The version is the installed one, or 1.9 without one; `scikit-learn==1.7` names another.
    - `numpy`: `lstsq` drops them below ε·max(n, p).
    - `statsmodels`: `OLS` drops them below 1e-15.
    - `inverse` and `inverse-float32`: X(XᵀX)⁻¹Xᵀ drifts instead. Its figures are an order of magnitude, because
      they depend on how each sum rounds.

    The finding is a warning when R² falls by `min-r2-loss`, or when it falls a little and the directions within three
    times the cut-off hold that much, since the next refresh may lose them. Else it is a note. Set `standardised` if
    you scale the columns before fitting. This is the one rule whose verdict depends on units. With a Python `model=`,
    no solver is replayed: the rule compares the rank that the model itself states. It is skipped with `--ridge`, a
    `--family` or `--learner trees`.

    **Why it matters.** The solver gives no warning. It returns a worse model, in which columns with small units
    have coefficients near zero.

    **Example.** `scikit-learn 1.9's LinearRegression would ignore year and lifeExp`

    **Fix.** Standardise the columns, for example with `StandardScaler`.
    """

    name = "trace-rank"
    as_stored = True
    needs_spare_rows = True
    solvers: tuple[str, ...] = ("scikit-learn", "numpy", "statsmodels")
    standardised: bool = False
    min_r2_loss: float = 0.01

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.solvers = tuple(solver.casefold() for solver in self.solvers)
        for solver in self.solvers:
            if solver not in NAMES and not SCIKIT.fullmatch(solver):
                known = listing(["scikit-learn", "a version such as scikit-learn==1.7", *NAMES], last="or")
                raise RegcheckError(f"solvers takes a list, each item {known}, not {solver!r}.")

    def skip_reason(self, fit: Fit) -> str | None:
        if fit.options.learner == "trees":
            return TREES
        if fit.family:
            return f"it replays least-squares solvers, and the family is {fit.family.name}"
        if fit.options.ridge not in (None, 0):
            return "a ridge solver drops no direction"
        if fit.model and not _states_rank(fit):
            return f"{fit.model.name} states no rank for these columns, and other solvers are not its concern"
        if fit.design.absorbed:
            return f"{fit.design.absorbed} is absorbed, and these solvers would need its dummy columns"
        return super().skip_reason(fit)

    def judge(self, fit: Fit) -> Iterator[Finding]:
        if fit.model:
            yield from self._audit(fit, fit.model)
            return
        replayer = Replayer(fit.solution, self.standardised)
        replays = {solver: replay for solver in self.solvers if (replay := _replay(fit, solver, replayer))}
        if not replays:
            return
        solver = max(replays, key=lambda name: round(replays[name].loss, 9))
        verb = "ignore" if replays[solver].whole else "lose a direction of"
        verb = "lose its accuracy on" if solver.startswith("inverse") else verb
        others = listing(_name(name) for name in replays if name != solver)
        remedy = ORTHOGONALISE if _replay(fit, solver, Replayer(fit.solution, standardised=True)) else STANDARDISE
        remedy = f"The same goes for {others}. {remedy}" if others else remedy
        finding = self._report(fit, f"{_name(solver)} would {verb}", remedy, solver, replays)
        yield self._with_stake(fit, finding, replays[solver], _replay(fit, solver, replayer, NEAR_CUTOFF))

    def _with_stake(self, fit: Fit, finding: Finding, now: Replay, wider: Replay | None) -> Finding:
        """Which directions fall under a cut-off is luck, so a solver that loses some is judged by all near it."""
        if not (fit.design.target and self.min_r2_loss and wider and now.loss > NO_LOSS * fit.total):
            return finding
        stake = wider.loss / fit.total
        finding = replace(finding, data={**finding.data, "strength": stake / self.min_r2_loss})
        if finding.severity != "note" or stake < self.min_r2_loss:
            return finding
        risk = f"More directions lie near its cut-off: with other rows, R² could fall to {r_squared(fit.r2 - stake)}."
        return replace(finding, severity=Severity.WARNING, help=f"{finding.help} {risk}")

    def explains(self, mine: Finding, other: Finding) -> bool:
        """A model that fits rounding noise is no projection, and its R² shows it."""
        return mine.cause == "excess" and other.rule == "residual-orthogonality" and other.cause == "unknown"

    def _audit(self, fit: Fit, model: Model) -> Iterator[Finding]:
        lost, is_own = fit.solution.rank - (model.rank or 0), own_model(fit) is not None
        replayer = Replayer(fit.solution, model.standardised, _stretches(fit))
        if lost < 0 and is_own:
            yield self.finding(
                "warning",
                f"{model.name} counts a rank of {model.rank} where the table has {fit.solution.rank}",
                "It fits rounding noise as a feature, so its coefficients and degrees of freedom are wrong. "
                "Drop the redundant columns.",
                columns=fit.design.sources_of(np.flatnonzero(~fit.solution.identified)),
                cause="excess",
                data={"rank": fit.solution.rank, "solvers": {model.name: {"trace": model.rank, "r2_loss": None}}},
                pictures=[Picture(spectrum)],
            )
        # On other rows, a lower rank may be the training data's own.
        elif (is_own or replayer.truncated(highest_cutoff(fit.summary.count, fit.design), model.centres)) and (
            replay := replayer.without(lost, model.centres)
        ):
            if is_own:
                audit = Audit(fit)
                replay = replace(replay, loss=(fit.r2 - audit.r2(audit.predicted)) * fit.total)
            claim = f"{model.name} {'ignores' if replay.whole else 'loses a direction of'}"
            remedy = ORTHOGONALISE if model.standardised else STANDARDISE
            yield self._report(fit, claim, remedy, model.name, {model.name: replay})

    def _report(self, fit: Fit, claim: str, remedy: str, worst: str, replays: Mapping[Any, Replay]) -> Finding:
        losses = {name: replay.loss / fit.total if fit.design.target else np.nan for name, replay in replays.items()}
        columns, loss = fit.design.sources_of(replays[worst].lost), losses[worst]
        effect = f"Its hat matrix has trace {number(replays[worst].trace, 4)} where the rank is {fit.solution.rank}"
        if loss >= 0.005:
            effect += f", so R² falls from {r_squared(fit.r2)} to {r_squared(fit.r2 - loss)}"
        elif loss < 0.005:
            effect += ", which costs almost no R²"
        solvers = {name: {"trace": replay.trace, "r2_loss": losses[name]} for name, replay in replays.items()}
        limits = {name: None if fit.model else cutoff(name, fit.summary.count, fit.design) for name in replays}
        traces = tuple((name, replay.trace, limits[name]) for name, replay in replays.items())
        versions = {name: _version(name) for name in replays if name.startswith("scikit-learn")}
        standardised = fit.model.standardised if fit.model else self.standardised
        return self.finding(
            "warning" if loss >= self.min_r2_loss else "note",
            f"{claim} {listing(columns)}",
            f"{effect}. {remedy}",
            columns=columns,
            data={"rank": fit.solution.rank, "solvers": solvers, "versions": versions},
            pictures=[
                Picture(_cutoffs, (traces, standardised, tuple(_stretches(fit)), bool(fit.model and fit.model.centres)))
            ],
        )


def _stretches(fit: Fit) -> Floats:
    known = fit.model.stretches if fit.model else {}
    return np.array([known.get(source, 1.0) for source in fit.design.sources[: fit.design.features]])


def _states_rank(fit: Fit) -> bool:
    model = least_squares_model(fit)
    return model is not None and model.rank is not None and reads_every_feature(model, fit)


def _replay(fit: Fit, solver: str, replayer: Replayer, margin: float = 1) -> Replay | None:
    rows, is_scikit = fit.summary.count, solver.startswith("scikit-learn")
    if is_scikit and replayer.is_safe(highest_cutoff(rows, fit.design), centres=True):
        return None  # in every version, so that most runs need not look for the installed one
    if limit := cutoff(solver, rows, fit.design):
        return replayer.truncated(margin * limit, centres=is_scikit)
    return replayer.inverted(np.float64 if solver == "inverse" else np.float32, fit.basis)


def _name(solver: str) -> str:
    return NAMES.get(solver) or f"scikit-learn {_version(solver)}'s LinearRegression"


def _version(solver: str) -> str:
    return ".".join(map(str, version_in(solver) or installed_version()))


def _cutoffs(
    evidence: Evidence,
    traces: Sequence[tuple[str, float, float | None]],
    standardised: bool,
    stretches: Sequence[float],
    model_centres: bool,
) -> Plot | None:
    """Some solvers centre the table and some do not, so each kind has a spectrum of its own."""
    solution, design = evidence.stored, evidence.design
    limits = {name: limit for name, _, limit in traces if limit}

    def centres(solver: str) -> bool:
        return not design.intercept or (solver.startswith("scikit-learn") if solver in limits else model_centres)

    # A textbook inverse drifts, and has no cut-off.
    lost = {name: solution.rank - int(trace) for name, trace, _ in traces if not name.startswith("inverse")}
    if max(lost.values(), default=0) <= 0:
        return spectrum(evidence)
    series, thresholds = [], []
    for tone, centred in enumerate(sorted(set(map(centres, lost)), reverse=True)):
        values = Replayer(solution, standardised, np.array(stretches)).decomposed(centred)[1]
        places, shares = np.arange(1, len(values) + 1), values / values[0]
        dropped = slice(-max(count for solver, count in lost.items() if centres(solver) == centred), None)
        name = "Features" if not design.intercept else "Centred features" if centred else "With a column of ones"
        series += [
            Series("steps", places, shares, tone, name),
            Series("marks", places[dropped], shares[dropped], "error", "Dropped"),
        ]
        own = [solver for solver in limits if centres(solver) == centred]
        thresholds += [Threshold(limits[solver], f"{solver} cut-off", tone) for solver in own]
    units = "after standardising" if standardised else "in the table's own units"
    caption = f"Of the design {units}. The solver drops each direction below its cut-off."
    return singular_values("Singular values as the solver sees them", caption, series, thresholds)
