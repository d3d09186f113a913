from collections.abc import Iterator
from functools import partial

import numpy as np

from regcheck import Check, Finding, Fit, Rows, Split, Top
from regcheck.algebra import Floats, Integers
from regcheck.algebra.distributions import binomial_tail
from regcheck.algebra.tails import Tail
from regcheck_checks._words import counted, listing, quoted, share

CHANCE = 1e-3
EDGE = 0.02  # the outermost share of the training rows
RARE = 5  # rows in a level, or fewer


class Extrapolation(Check):
    """Rows lie further outside the training data than an honest split gives, or hold a level that it lacks.

    A row's distance is its leverage against the training fit, less the part that comes from categories and flags.
    Each training row is measured as if it were left out, which shows how far an honest split reaches. The rule
    reports rows beyond a gap in that tail (`far-rows`), and three times too many rows past the outermost 2% of it
    (`shift`). An `unseen-level` is a note where the training data's own rare levels make one likely.

    **Why it matters.** The model has no evidence there. Its errors can be of any size, and an encoder may fail on
    a new level.

    **Example.** `12 rows lie far outside the training data, mostly in area`

    **Fix.** Check that both tables went through the same pipeline, or train on data that covers these rows.
    """

    name = "extrapolation"
    needs = ("against",)
    as_stored = True

    def judge(self, fit: Fit) -> Iterator[Finding]:
        if fit.split:
            yield from self._unseen(fit.split)
            yield from self._distant(fit.split)

    def _unseen(self, split: Split) -> Iterator[Finding]:
        training = split.training
        for column, marked in split.unseen.items():
            tally = training.census.tallies.get(column)
            counts = tally.counts if tally else np.array([training.summary.count])
            lone = np.count_nonzero(counts == 1)
            chance = binomial_tail(marked.count, marked.count + lone, split.share)
            values = listing(map(quoted, dict.fromkeys(marked.values)), 3)
            yield self.finding(
                "warning" if chance < CHANCE or (tally and counts.min() > RARE) else "note",
                f"{column} holds {values} in {counted(marked.count, 'row')}, which the training data never does",
                "The model has no coefficient for that. Check the spelling, or train on data that covers it.",
                columns=[column],
                rows=marked.rows,
                row_count=marked.count,
                cause="unseen-level",
            )

    def _distant(self, split: Split) -> Iterator[Finding]:
        training, solution = split.training, split.training.solution
        features, summary, sample = training.design.features, training.summary, training.sample.values
        two_valued = ((sample == summary.low[:, None]) | (sample == summary.high[:, None])).all(axis=1)[:features]
        columns = np.flatnonzero(solution.scaling.varies[:features] & ~two_valued)
        if not len(columns) or solution.residual_df < 10:
            return
        distance = partial(
            _distance, columns, np.linalg.pinv(solution.inverse[np.ix_(columns, columns)], 1e-13, hermitian=True)
        )
        sampled = distance(True, training.sample_rows)
        middle, edge = np.quantile(sampled, [0.5, 1 - EDGE])
        inside = training.scan(partial(_top, partial(distance, True), middle, edge))
        if not (outside := split.scan(partial(_top, partial(distance, False), edge, edge))) or not outside[0]:
            return
        (reached, at_edge), (top, beyond) = inside, outside
        scale = 1.4826 * np.median(abs(sampled - middle))
        scores = np.sort(np.append(reached.scores, top.scores[top.scores >= reached.scores[-1]]))[::-1]
        gaps = Tail((scores - middle) / scale, len(scores)).gaps(np.count_nonzero(top.scores > reached.scores[0]) + 1)
        cut = next((middle + gap.cut * scale for gap in gaps if gap.chance < CHANCE), None)
        if cut is not None:
            top = split.scan(partial(_top, partial(distance, False), cut, cut))[0]
            cause, message = "far-rows", f"{counted(top.count, 'row lies', 'rows lie')} far outside the training data"
        elif binomial_tail(beyond, beyond + at_edge, split.share) < CHANCE / 2 and beyond >= 3 * EDGE * split.count:
            cause, message = (
                "shift",
                f"{share(beyond / split.count)} of the rows lie beyond the outermost {share(EDGE)} of the training data",
            )
        else:
            return
        rows = training.rows_of(top.block)
        parts = np.mean((rows.standard[:features] * rows.partial)[columns], axis=1)
        blamed = training.design.sources_of(
            columns[at] for at in np.argsort(-parts)[:5] if parts[at] >= 0.3 * parts.max()
        )
        yield self.finding(
            "warning",
            f"{message}, mostly in {listing(blamed)}",
            "The model has no evidence there. Check that both tables went through the same pipeline.",
            columns=blamed,
            rows=top.rows,
            row_count=top.count,
            cause=cause,
            data={"leverage": rows.hat},
        )


def _distance(columns: Integers, covariance: Floats, is_training: bool, rows: Rows) -> Floats:
    """Mahalanobis distance in these columns, given the others."""
    partial_residuals = rows.partial[columns]
    distance = np.sqrt(np.einsum("ij,ij->j", partial_residuals, covariance @ partial_residuals).clip(0))
    if not is_training:
        return np.asarray(distance)
    own = distance**2 * rows.weights / rows.solution.count
    return np.asarray(
        distance / np.sqrt(((1 - rows.leverage) * (1 - rows.leverage + own)).clip(1e-4)) * (rows.leverage < 1)
    )


def _top(distance: partial[Floats], listed_from: float, counted_from: float, rows: Rows) -> tuple[Top, int]:
    scores = distance(rows)
    return rows.top(scores, above=listed_from), int(np.count_nonzero(scores > counted_from))
