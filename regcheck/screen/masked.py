"""Groups that mask themselves: they pull the fit so near that no single one of them looks wrong."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from regcheck.algebra import Floats
from regcheck.algebra.tails import Tail
from regcheck.algebra.trimmed import trimmed_fit
from regcheck.model.fit import Fit
from regcheck.screen.profile import Profile, robust_scale
from regcheck.screen.suspects import Beyond, Listed, Sign, Suspects, choose_gap

WIDEST = 128  # columns; the sample of a wider table has too few rows for a fit of its own
LARGEST_SHARE = 0.3
FALSE_ALARMS = 5e-5
SMALLEST_CLUSTER = 4
POOL = 480  # the most distant rows, among which a cluster is looked for


def propose_masked(fit: Fit, profile: Profile) -> Iterator[Suspects]:
    design, solution = fit.design, fit.solution
    if design.target and profile.smooth[design.features] and len(fit.sample) > 7 and not solution.is_exact:
        if np.count_nonzero(profile.smooth) <= WIDEST:
            yield from _cluster(fit, profile)
        if len(solution.singular) <= WIDEST and len(fit.sample) >= 2 * solution.rank + 4:
            yield from _trimmed(fit, profile)


def _cluster(fit: Fit, profile: Profile) -> Iterator[Suspects]:
    """Look for a gap in the direction of the likeliest cluster of distant rows."""
    columns = np.flatnonzero(profile.smooth)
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
        yield Suspects(Sign.CLUSTER, None, "cluster", Beyond(fit.solution.scaling, direction, cut, offset), *found)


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


def _trimmed(fit: Fit, profile: Profile) -> Iterator[Suspects]:
    """Look for a gap in the errors of a fit that starts from the rows nearest the columns' medians."""
    rows, solution, smooth = fit.sample_rows, fit.solution, np.flatnonzero(profile.smooth)
    root = np.sqrt(rows.weights)
    basis = np.vstack([rows.whitened, np.full(len(rows), float(fit.design.intercept))])
    basis *= root
    offsets = fit.sample.values[smooth]
    offsets -= profile.median[smooth, None]
    offsets /= profile.scale[smooth, None]
    change, errors = trimmed_fit(basis, rows.standard_residual * root, np.einsum("ij,ij->j", offsets, offsets))
    scale = float(robust_scale(np.sort(errors)[None])[0])
    gaps = _sample_tail(fit, errors / scale, is_noise=True).gaps(LARGEST_SHARE * fit.summary.count) if scale else []
    if not (found := choose_gap(gaps, FALSE_ALARMS)):
        return
    gap, significant = found
    if fit.sample_is_whole:
        yield Suspects(
            Sign.TRIMMED, None, "trimmed", Listed(rows.numbers[np.argsort(-errors)[: int(gap.count)]]), *found
        )
    elif significant:
        direction = np.zeros(len(fit.design.labels))
        direction[: fit.design.features + 1] = np.append(-solution.slopes - change[:-1] @ solution.whitener, 1)
        beyond = Beyond(
            solution.scaling, direction, gap.cut * scale, change[-1], True, solution.weight / solution.count
        )
        yield Suspects(Sign.TRIMMED, None, "trimmed", beyond, *found)


def _sample_tail(fit: Fit, scores: Floats, is_noise: bool = False) -> Tail:
    return Tail(np.sort(scores)[::-1], len(scores) * fit.sample_is_whole, fit.summary.count / len(scores), is_noise)
