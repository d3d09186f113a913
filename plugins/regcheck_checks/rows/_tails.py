"""Does the top of a list of scores stand apart from the list's own tail?

Beneath a gap, the tail is modelled as a generalised Pareto distribution, no heavier than a power
law of the scores. Averaging over that family gives the chance of so wide a gap. Light
tails and many rows make the test sharp; heavy tails and few rows make it cautious.
"""

from __future__ import annotations

import numpy as np

from regcheck import Floats, Gap, record

DOUBTFUL = 0.02  # the chance below which a gap is worth a closer look
FAR = 6  # robust standard deviations; nothing nearer stands apart
GAP, GAP_OF_MANY, MANY = 1.5, 1.15, 5  # the least ratio across a gap, for a few rows and for MANY
HIGHEST = 1e150  # its square is still a number
MOST_GAPS = 20  # that are tested in one tail
UPPER_SHARE = 0.6  # of the scores beneath a gap, at most; the lower ones are the body, not the tail
WIDE_GAP = 4  # a ratio that even a column of few values does not jump by itself
REFERENCE, LEAST_REFERENCE = 200, 5  # scores beneath the gap that show the tail
TYPICAL_SHAPE = 0.15  # the prior's scale for the tail index; Student's t with 6 degrees of freedom has 0.17
FEW_ROWS, STUDENT_TAIL = 100, 13  # with 5 degrees of freedom, |t| passes z robust deviations with chance 13 / z⁵
NEAR_BOUND = 0.98  # a bounded tail must end beyond the highest score of its reference
BENDS = np.linspace(-1, 1, 47)[:, None] + 1e-3  # from a bounded tail, through an exponential one, to a power law


@record
class Tail:
    """Scores in descending order and in robust standard deviations: exact at the top, sampled further down."""

    scores: Floats
    exact: int  # how many of them are
    weight: float = 1  # rows that each of the others stands for
    is_noise: bool = False  # residuals; where they are too few to show their tail, Student's t stands in

    def __post_init__(self) -> None:
        np.clip(self.scores, -HIGHEST, HIGHEST, out=self.scores)  # a wild cell over a small scale overflows

    def gaps(self, most: float, far: float = FAR) -> list[Gap]:
        """The gaps that have fewer than `most` rows above them, the innermost first."""
        scores = self.scores
        above = np.arange(1, min(int(np.count_nonzero(scores >= far)), len(scores) - LEAST_REFERENCE - 1) + 1)
        counts = np.minimum(above, self.exact) + (above - self.exact).clip(0) * self.weight
        wide = scores[above - 1] >= scores[above] * np.where(counts < MANY, GAP, GAP_OF_MANY)
        found = [
            Gap(float(counts[at - 1]), float(scores[at - 1]), float(scores[at]), self.chance(counts[at - 1]))
            for at in above[wide & (counts < most)][-MOST_GAPS:]
        ]
        return found[::-1]

    def chance(self, count: float) -> float:
        """Of the gap beneath this many rows, however narrow it is."""
        at = int(min(count, self.exact) + round(max(0, count - self.exact) / self.weight))
        above = self.scores[:at]
        if self.exact == len(self.scores) or self.exact - at > REFERENCE / 2:
            beneath = self.scores[at : self.exact]
        else:  # too few exact scores are left, so the sample shows the tail
            beneath, count = self.scores[max(at, self.exact) :], (count + max(0, self.exact - at)) / self.weight
        beneath = beneath[beneath > 0]
        size = min(REFERENCE, max(LEAST_REFERENCE, int(UPPER_SHARE * len(beneath))))
        if len(beneath) <= size or above[-1] <= 0:
            return 1.0
        tries = max(1, count * (count + 1) / 2)  # a gap was looked for at every depth
        chance = tries * _chance_of_gap(beneath[: size + 1], above, count)
        if above[-1] < WIDE_GAP * beneath[0] and 2 * np.count_nonzero(np.diff(above) == 0) >= len(above):
            chance = max(chance, _chance_among_values(np.unique(above)[::-1], np.unique(beneath)[::-1]))
        if self.is_noise and len(self.scores) <= FEW_ROWS:
            chance = min(chance, len(self.scores) * STUDENT_TAIL / max(above[-1], 1) ** 5)
        return min(1.0, float(chance))


def choose_gap(gaps: list[Gap], level: float, doubtful: float = DOUBTFUL) -> tuple[Gap, bool] | None:
    """The starkest gap that is significant at this level, or else the least likely if it is doubtful."""
    if significant := [gap for gap in gaps if gap.chance < level]:
        return max(significant, key=lambda gap: gap.count * np.log(gap.outer / max(gap.inner, 1))), True
    best = min(gaps, key=lambda gap: gap.chance, default=None)
    return (best, False) if best and best.chance <= doubtful else None


def _chance_among_values(above: Floats, beneath: Floats) -> float:
    """In a column of few values, such as list prices, a value is one observation however many rows hold it."""
    if len(beneath) <= LEAST_REFERENCE:
        return 1.0
    return _chance_of_gap(beneath[: max(LEAST_REFERENCE + 1, int(UPPER_SHARE * len(beneath)))], above, len(above))


def _chance_of_gap(reference: Floats, above: Floats, count: float) -> float:
    """That `count` scores, known only to exceed the reference, all reach so far and lie so close together."""
    size, reach = len(reference) - 1, reference[0] / reference[-1] - 1
    bends = BENDS[(BENDS[:, 0] > 0) | (BENDS[:, 0] * reach > -NEAR_BOUND)]
    logs = np.log1p(bends * (reference[:-1] / reference[-1] - 1))
    total = (logs.sum(axis=1) + count * logs[:, 0]) / bends[:, 0]
    likelihood = -size * np.log(total) - logs.sum(axis=1)
    posterior = np.exp(likelihood - likelihood.max()) / (1 + (bends[:, 0] * total / size / TYPICAL_SHAPE) ** 2)
    # A tail that looks bounded speaks against a heavy one, but is trusted no further than an exponential one.
    lightest = np.count_nonzero(bends < 0)
    posterior = np.append(posterior[: lightest + 1].sum(), posterior[lightest + 1 :])
    bends, total, inner = bends[lightest:], total[lightest:], logs[lightest:, 0] / bends[lightest:, 0]
    outer = np.log1p(bends * (above / reference[-1] - 1)) / bends
    chances = (1 + max(count, 1) * (outer[:, -1] - inner) / total) ** -size / min(count, 1)
    if len(above) == count >= MANY and (np.diff(above) < 0).all():  # ties are a cap or a rounding, and no surprise
        # A tail spreads its scores out. Chernoff's bound on their being this close joins in by Fisher's method.
        spread = ((outer - outer[:, -1:]).sum(axis=1) / (count - 1) / (total / size)).clip(max=1)
        joint = (chances * (spread * np.exp(1 - spread)) ** (count - 1)).clip(1e-300)
        chances = np.minimum(chances, joint * (1 - np.log(joint)))
    return float(posterior @ chances / posterior.sum())
