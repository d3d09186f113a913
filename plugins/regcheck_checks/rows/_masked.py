"""Searches for rows that pull the fit so near that none of them looks wrong."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from regcheck import Floats, Regression, Search, Suspects, f_tail, robust_scale
from regcheck_checks.rows._choosers import Beyond, Listed
from regcheck_checks.rows._groups import Sign
from regcheck_checks.rows._probes import Natural
from regcheck_checks.rows._tails import FEW_ROWS, Tail, choose_gap
from regcheck_checks.rows._trimmed import PRIOR, TRUSTED_SHARE, concentrate, trimmed_fit
from regcheck_checks.rows._verdicts import LARGEST_SHARE

WIDEST = 128  # columns; the sample of a wider table has too few rows for a fit of its own
FALSE_ALARMS = 5e-5  # for a table; a quarter of what a plain probe is allowed, because trimming widens gaps
PLAUSIBLE = 0.1  # the chance that some set of rows lies so far off, below which it is worth a note


class Masked(Search):
    """A significant gap in the errors of a trimmed fit."""

    stage = 40

    def suspects(self, state: None, natural: Natural) -> list[Suspects]:
        return [found for found in self.untried(natural) if found.significant]

    def untried(self, natural: Natural) -> list[Suspects]:
        return [self._found] if (Sign.TRIMMED, "") not in natural and self._found else []

    @cached_property
    def _found(self) -> Suspects | None:
        fit, solution = self.fit, self.fit.solution
        if not _can_trim(fit):
            return None
        change, errors = trimmed_fit(*_basis(fit), _oddness(fit))
        if not (scale := float(robust_scale(np.sort(errors)[None])[0])):
            return None
        weight = fit.summary.count / len(errors)
        tail = Tail(np.sort(errors)[::-1] / scale, len(errors) * fit.sample_is_whole, weight, is_noise=True)
        if not (found := choose_gap(tail.gaps(LARGEST_SHARE * fit.summary.count), FALSE_ALARMS)):
            return None
        gap, significant = found
        if fit.sample_is_whole:
            return Suspects(
                Sign.TRIMMED, Listed(fit.sample.numbers[np.argsort(-errors)[: int(gap.count)]]), None, "", *found
            )
        direction = np.zeros(len(fit.design.labels))
        direction[: fit.design.features + 1] = np.append(-solution.slopes - change[:-1] @ solution.whitener, 1)
        beyond = Beyond(solution.scaling, direction, gap.cut * scale, change[-1], solution.weight / solution.count)
        return Suspects(Sign.TRIMMED, beyond, None, "", *found) if significant else None


class DoubtfulMasked(Search):
    """The same with a gap that could be chance, once the surer searches have had their turn."""

    stage = 60

    def __init__(self, masked: Masked) -> None:
        self.fit, self._masked = masked.fit, masked

    def suspects(self, state: None, natural: Natural) -> list[Suspects]:
        return self._masked.untried(natural)


class Subsets(Search):
    """A small table cannot show its tails, but every row can start a trimmed fit from its neighbours."""

    stage = 70

    def suspects(self, state: None, natural: Natural) -> Iterator[Suspects]:
        fit, size = self.fit, len(self.fit.sample)
        if size > FEW_ROWS or not fit.sample_is_whole or not _can_trim(fit) or (Sign.SUBSET, "") in natural:
            return
        basis, residual = _basis(fit)
        hat = basis.T @ basis / size
        starts = np.vstack([np.diag(hat) - 2 * hat, _oddness(fit), abs(residual)])
        worst = np.argsort(-abs(residual - concentrate(basis, residual, starts) @ basis))[
            : size - int(TRUSTED_SHARE * size)
        ]
        # Leaving out the first k rows takes eᵀ(I − H)⁻¹e of theirs from the sum of squares: one factor serves every k.
        factor = np.linalg.cholesky((1 + PRIOR / size) * np.eye(len(worst)) - hat[np.ix_(worst, worst)])
        left = 1 - np.cumsum(np.linalg.solve(factor, residual[worst]) ** 2) / (residual @ residual)
        spare = fit.solution.residual_df - np.arange(1, len(worst) + 1)
        chances = [
            _log_chance_of_any(rows, size, f_tail((1 / share - 1) * df / rows, rows, df))
            for rows, (share, df) in enumerate(zip(left.clip(1e-300), spare.tolist(), strict=True), 1)
        ]
        if min(chances) < math.log(PLAUSIBLE):
            yield Suspects(Sign.SUBSET, Listed(fit.sample.numbers[worst[: np.argmin(chances) + 1]]))


def _log_chance_of_any(rows: int, size: int, chance: float) -> float:
    """Bonferroni's bound over every set of so many rows, because the search could have picked any."""
    sets = math.lgamma(size + 1) - math.lgamma(rows + 1) - math.lgamma(size - rows + 1)
    return sets + math.log(chance) if chance else -math.inf


def _can_trim(fit: Regression) -> bool:
    """It takes a smooth target with some noise, and trusted rows that outnumber the coefficients well."""
    design, solution = fit.design, fit.solution
    if not design.target or fit.family or not fit.bulk.smooth[design.target_at] or solution.is_exact:
        return False
    return len(solution.singular) <= WIDEST and len(fit.sample) >= 2 * (solution.rank + 2)


def _basis(fit: Regression) -> tuple[Floats, Floats]:
    """The sample's weighted design in uncorrelated coordinates, and its residuals."""
    rows = fit.sample_rows
    root, constant = np.sqrt(rows.weights), np.full(len(rows), float(fit.design.intercept and not fit.design.absorbed))
    basis = np.vstack([rows.whitened, constant])
    basis *= root
    return basis, rows.standard_residual * root


def _oddness(fit: Regression) -> Floats:
    """Each sampled row's squared distance from the columns' medians."""
    smooth = np.flatnonzero(fit.bulk.smooth)
    offsets = fit.sample.values[smooth]
    offsets -= fit.bulk.median[smooth, None]
    offsets /= fit.bulk.scale[smooth, None]
    return np.asarray(np.einsum("ij,ij->j", offsets, offsets))
