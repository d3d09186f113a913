import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from regcheck import Check, Finding, Fit, Floats, Group, Regression, Search, Suspects, Verdict, robust_scale
from regcheck_checks.rows._choosers import Beyond, Listed
from regcheck_checks.rows._damage import GENERAL_RULES, group_finding, position, same_rows
from regcheck_checks.rows._groups import Sign, apart, is_on_the_fit, moves_the_fit
from regcheck_checks.rows._probes import Natural, sample_weight
from regcheck_checks.rows._tails import Tail, choose_gap
from regcheck_checks.rows._trimmed import trimmed_fit
from regcheck_checks.rows._verdicts import by_position, by_residual

WIDEST = 128  # columns; the sample of a wider table has too few rows for a fit of its own
LARGEST_SHARE = 0.3
FALSE_ALARMS = 5e-5
SMALLEST_CLUSTER = 4
POOL = 480  # the most distant rows, among which a cluster is looked for
SURE, PLAUSIBLE = 1e-3, 0.2  # chances that some set of rows lies as far off as the trimmed ones


class InfluentialRows(Check):
    """Rows that stand apart and move the fit, alone or as a cluster that masks itself.

    A cluster pulls the fit so near that none of its rows has a large residual or Cook's distance. The rule
    finds one by trimmed least squares and by looking for a gap in the direction of distant rows. It reports
    rows when a joint Cook's distance reaches 1 and the other rows' fitted values move by a tenth of σ or more.
    It gives a note when the table is too small to be sure that they stand apart.

    **Why it matters.** The coefficients describe these few rows, not the rest.

    **Example.** `x2 is 19.6 to 21.3 in 10 rows, where the others are 0 to 3.4`, with the coefficients before and
    after.

    **Fix.** Check the rows at their source. If they are right, they need a term or a model of their own;
    `stats --huber` shows a fit that resists outliers in the target.

    **Reference.** Rousseeuw and Leroy (1987), Robust Regression and Outlier Detection.
    """

    name = "influential-rows"
    needs = ("target",)
    needs_spare_rows = True
    always_searches = True

    def searches(self, fit: Fit) -> list[Search]:
        proposals = cache(partial(_masked, fit))
        return [Masked(fit, proposals), DoubtfulMasked(fit, proposals)]

    def verdict(self, group: Group) -> Verdict | None:
        if group.sign is Sign.TRIMMED and (verdict := by_residual(group)):
            chance = _chance_of_any_such_rows(group)
            return replace(verdict, clear=verdict.clear and chance < SURE) if chance < PLAUSIBLE else None
        return by_position(group) if group.sign is Sign.CLUSTER else None

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for group in apart(fit):
            if moves_the_fit(group) and not is_on_the_fit(group):
                masked = group.count > 1 and group.sign in (Sign.CLUSTER, Sign.TRIMMED)
                hiding = "Together they pull the fit so near that no single one looks wrong. " if masked else ""
                remedy = f"{hiding}Check {'it' if group.count == 1 else 'them'} at the source."
                yield group_finding(self, group, position(group), remedy)

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule in GENERAL_RULES and same_rows(mine, other)


class Masked(Search):
    stage = 40

    def __init__(self, fit: Regression, proposals: Callable[[], list[Suspects]]) -> None:
        self.fit, self._proposals = fit, proposals

    def suspects(self, state: None, natural: Natural) -> list[Suspects]:
        untried = [found for found in self._proposals() if (found.sign, found.probe) not in natural]
        return [found for found in untried if found.significant or self.stage > Masked.stage]


class DoubtfulMasked(Masked):
    stage = 60


def _masked(fit: Regression) -> list[Suspects]:
    design, solution, smooth, found = fit.design, fit.solution, fit.bulk.smooth, list[Suspects]()
    if design.target and smooth[design.target_at] and len(fit.sample) > 7 and not solution.is_exact:
        if np.count_nonzero(smooth) <= WIDEST:
            found += _cluster(fit)
        if len(solution.singular) <= WIDEST and len(fit.sample) >= 2 * solution.rank + 4:
            found += _trimmed(fit)
    return found


def _cluster(fit: Regression) -> Iterator[Suspects]:
    """Look for a gap in the direction of the likeliest cluster of distant rows."""
    columns = np.flatnonzero(fit.bulk.smooth)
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
    rows, solution, smooth = fit.sample_rows, fit.solution, np.flatnonzero(fit.bulk.smooth)
    root = np.sqrt(rows.weights)
    basis = np.vstack([rows.whitened, np.full(len(rows), float(fit.design.intercept))])
    basis *= root
    offsets = fit.sample.values[smooth]
    offsets -= fit.bulk.median[smooth, None]
    offsets /= fit.bulk.scale[smooth, None]
    change, errors = trimmed_fit(basis, rows.standard_residual * root, np.einsum("ij,ij->j", offsets, offsets))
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


def _chance_of_any_such_rows(group: Group) -> float:
    """Bonferroni's bound over every set of this size, because the search could have picked any."""
    rows, rest = group.count, group.rest.summary.count
    sets = math.lgamma(rows + rest + 1) - math.lgamma(rows + 1) - math.lgamma(rest + 1)
    return math.exp(min(0, sets + math.log(p))) if (p := group.misfit[1]) else 0.0
