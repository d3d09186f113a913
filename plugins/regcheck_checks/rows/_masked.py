"""Searches for rows that pull the fit so near that none of them looks wrong."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from regcheck import Floats, Regression, Search, Suspects, f_tail, robust_scale
from regcheck_checks.rows._choosers import Beyond, Listed
from regcheck_checks.rows._groups import Sign, measured
from regcheck_checks.rows._probes import Natural, sample_weight
from regcheck_checks.rows._tails import FEW_ROWS, Tail, choose_gap
from regcheck_checks.rows._trimmed import PRIOR, TRUSTED_SHARE, concentrate, trimmed_fit

WIDEST = 128  # columns; the sample of a wider table has too few rows for a fit of its own
LARGEST_SHARE = 0.3
FALSE_ALARMS = 5e-5
SMALLEST_CLUSTER = 4
POOL = 480  # the most distant rows, among which a cluster is looked for
PLAUSIBLE = 0.1  # the chance that some set of rows lies so far off, below which it is worth a note


class Masked(Search):
    """Beyond a significant gap: along the direction of a cluster, or from a trimmed fit."""

    stage = 40

    @cached_property
    def proposals(self) -> list[Suspects]:
        fit = self.fit
        cluster = _cluster(fit) if _is_measured(fit) and np.count_nonzero(fit.bulk.smooth) <= WIDEST else ()
        return [*cluster, *(_trimmed(fit) if _can_trim(fit) else ())]

    def suspects(self, state: None, natural: Natural) -> list[Suspects]:
        return [found for found in self.proposals if found.significant and (found.sign, found.probe) not in natural]


class DoubtfulMasked(Search):
    """Beyond a gap that could be chance, once the surer searches have had their turn."""

    stage = 60

    def __init__(self, masked: Masked) -> None:
        self.fit, self._masked = masked.fit, masked

    def suspects(self, state: None, natural: Natural) -> list[Suspects]:
        return [found for found in self._masked.proposals if (found.sign, found.probe) not in natural]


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
        errors, trusted = abs(residual - concentrate(basis, residual, starts) @ basis), int(TRUSTED_SHARE * size)
        worst = np.argsort(-errors[np.square(np.sort(errors)[:, :trusted]).sum(axis=1).argmin()])[: size - trusted]
        # Leaving out the first k rows takes eᵀ(I − H)⁻¹e of theirs from the sum of squares: one factor serves every k.
        factor = np.linalg.cholesky((1 + PRIOR / size) * np.eye(len(worst)) - hat[np.ix_(worst, worst)])
        left = 1 - np.cumsum(np.linalg.solve(factor, residual[worst]) ** 2) / (residual @ residual)
        spare = fit.solution.residual_df - np.arange(1, len(worst) + 1)
        chances = [
            log_chance_of_any(rows, size, f_tail((1 / share - 1) * df / rows, rows, df))
            for rows, (share, df) in enumerate(zip(left.clip(1e-300), spare.tolist(), strict=True), 1)
        ]
        if min(chances) < math.log(PLAUSIBLE):
            yield Suspects(Sign.SUBSET, Listed(fit.sample.numbers[worst[: np.argmin(chances) + 1]]))


def log_chance_of_any(rows: int, size: int, chance: float) -> float:
    """Bonferroni's bound over every set of so many rows, because the search could have picked any."""
    sets = math.lgamma(size + 1) - math.lgamma(rows + 1) - math.lgamma(size - rows + 1)
    return sets + math.log(chance) if chance else -math.inf


def _is_measured(fit: Regression) -> bool:
    """Whether there is a least-squares fit of a smooth target, with some noise."""
    if not fit.design.target or fit.family:
        return False
    return (
        bool(fit.bulk.smooth[fit.design.target_at])
        and len(fit.sample) >= 2 * SMALLEST_CLUSTER
        and not fit.solution.is_exact
    )


def _can_trim(fit: Regression) -> bool:
    """The trusted rows must outnumber the coefficients well, or they would fit exactly."""
    return _is_measured(fit) and len(fit.solution.singular) <= WIDEST and len(fit.sample) >= 2 * (fit.solution.rank + 2)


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


def _cluster(fit: Regression) -> Iterator[Suspects]:
    """Look for a gap in the direction of the likeliest cluster of distant rows."""
    columns = np.flatnonzero(fit.bulk.smooth & measured(fit))
    standard = fit.sample_rows.standard[columns]
    mean = standard.mean(axis=1)
    centred = standard - mean[:, None]
    values, vectors = np.linalg.eigh(centred @ centred.T / len(fit.sample))
    whitener = (vectors / np.sqrt(values)).T[values > 1e-10 * values[-1]]
    points = whitener @ centred
    distances = np.einsum("ij,ij->j", points, points)
    distant = np.argsort(-distances)[: min(POOL, max(len(fit.sample) // 8, 40))]
    if (shares := _likeliest_cluster(points[:, distant])) is None:
        return
    centre = points[:, distant] @ shares
    scores = centre @ points
    scores[distant] = (scores[distant] - shares * distances[distant]) / (1 - shares)
    median = np.partition(scores, len(scores) // 2)[len(scores) // 2]
    scale = float(robust_scale(np.sort(abs(scores - median))[None])[0])
    gaps = _sample_tail(fit, (scores - median) / scale).gaps(LARGEST_SHARE * fit.summary.count)
    if (found := choose_gap(gaps, FALSE_ALARMS)) and found[1]:
        direction = np.zeros(len(fit.design.labels))
        direction[columns] = centre @ whitener
        cut, offset = median + found[0].cut * scale, float(direction[columns] @ mean)
        yield Suspects(Sign.CLUSTER, Beyond(fit.solution.scaling, direction, cut, offset), None, "", *found)


def _likeliest_cluster(pool: Floats) -> Floats | None:
    """From each of the farthest points, walk to the middle of those around it. Gives each point's share in it."""
    half = pool.shape[1] // 2
    shares = np.eye(half, pool.shape[1])
    for _ in range(3):
        along = shares @ pool.T @ pool
        ratios = along / np.einsum("ij,ij->i", along, shares)[:, None]
        members = (ratios > 0.7) & (ratios < 1.4)
        members = members[members.sum(axis=1) > 1]
        shares = members / members.sum(axis=1, keepdims=True)
    shares = shares[np.count_nonzero(shares, axis=1) >= SMALLEST_CLUSTER]
    if not len(shares) or half <= SMALLEST_CLUSTER:
        return None
    # A row must not count toward its own score: any few rows look far out along their own mean.
    scores = (shares @ pool.T @ pool - shares * np.einsum("ij,ij->j", pool, pool)) / (1 - shares)
    top = np.sort(scores, axis=1)[:, : -half - 1 : -1].clip(1e-9)
    spacings = np.log(top[:, :-1] / top[:, 1:]) * np.arange(1, half) * (top[:, 1:] > 0.1 * top[:, :1])
    return np.asarray(shares[spacings[:, SMALLEST_CLUSTER - 1 :].max(axis=1).argmax()])


def _trimmed(fit: Regression) -> Iterator[Suspects]:
    """Look for a gap in the errors of a fit that starts from the rows nearest the columns' medians."""
    rows, solution = fit.sample_rows, fit.solution
    change, errors = trimmed_fit(*_basis(fit), _oddness(fit))
    scale = float(robust_scale(np.sort(errors)[None])[0])
    gaps = _sample_tail(fit, errors / scale, is_noise=True).gaps(LARGEST_SHARE * fit.summary.count) if scale else []
    if not (found := choose_gap(gaps, FALSE_ALARMS)):
        return
    gap, significant = found
    if fit.sample_is_whole:
        yield Suspects(Sign.TRIMMED, Listed(rows.numbers[np.argsort(-errors)[: int(gap.count)]]), None, "", *found)
    elif significant:
        direction = np.zeros(len(fit.design.labels))
        direction[: fit.design.features + 1] = np.append(-solution.slopes - change[:-1] @ solution.whitener, 1)
        beyond = Beyond(
            solution.scaling, direction, gap.cut * scale, change[-1], True, solution.weight / solution.count
        )
        yield Suspects(Sign.TRIMMED, beyond, None, "", *found)


def _sample_tail(fit: Regression, scores: Floats, is_noise: bool = False) -> Tail:
    return Tail(np.sort(scores)[::-1], len(scores) * fit.sample_is_whole, sample_weight(fit), is_noise)
