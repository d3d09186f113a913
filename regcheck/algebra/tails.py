"""Does the top of a list of scores stand apart from the list's own tail?

Beneath a gap, the tail is modelled as a generalised Pareto distribution, no lighter than exponential and no
heavier than a power law of the scores. Averaging over that family gives the chance of so wide a gap. Light
tails and many rows make the test sharp; heavy tails and few rows make it cautious.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regcheck.algebra import Floats

FAR = 6  # robust standard deviations; nothing nearer stands apart
GAP, GAP_OF_MANY, MANY = 1.5, 1.15, 5  # the least ratio across a gap, for a few rows and for MANY
REFERENCE, LEAST_REFERENCE = 200, 5  # scores beneath the gap that show the tail
TYPICAL_SHAPE = 0.15  # the prior's scale for the tail index; Student's t with 6 degrees of freedom has 0.17
BENDS = np.linspace(0.001, 1, 24)[:, None]  # from exponential to a power law


@dataclass(frozen=True)
class Gap:
    count: float  # rows above it
    outer: float  # the lowest score above it
    inner: float  # the highest score beneath it
    chance: float

    @property
    def cut(self) -> float:
        return float(np.sqrt(self.outer) * np.sqrt(self.inner)) if self.inner > 0 else self.outer / 2


@dataclass(frozen=True)
class Tail:
    """Scores in descending order and in robust standard deviations: exact at the top, sampled further down."""

    scores: Floats
    exact: int  # how many of them are
    weight: float = 1  # rows that each of the others stands for

    def gaps(self, most: float, far: float = FAR) -> list[Gap]:
        """The gaps that have fewer than `most` rows above them, the innermost first."""
        scores = self.scores
        above = np.arange(1, min(np.count_nonzero(scores >= far), len(scores) - LEAST_REFERENCE - 1) + 1)
        counts = np.minimum(above, self.exact) + (above - self.exact).clip(0) * self.weight
        wide = scores[above - 1] >= scores[above] * np.where(counts < MANY, GAP, GAP_OF_MANY)
        found = [
            Gap(float(counts[at - 1]), float(scores[at - 1]), float(scores[at]), self._chance(at, counts[at - 1]))
            for at in above[wide & (counts < most)][-20:]
        ]
        return found[::-1]

    def _chance(self, at: int, count: float) -> float:
        if self.exact == len(self.scores) or self.exact - at > REFERENCE / 2:
            beneath = self.scores[at : self.exact]
        else:  # too few exact scores are left, so the sample shows the tail
            beneath, count = self.scores[max(at, self.exact) :], (count + max(0, self.exact - at)) / self.weight
        beneath = beneath[beneath > 0]
        size = min(REFERENCE, max(LEAST_REFERENCE, int(0.6 * len(beneath))))
        if len(beneath) <= size:
            return 1.0
        tries = count * (count + 1) / 2  # a gap was looked for at every depth
        return min(1.0, max(1, tries) * _chance_of_gap(_untied(beneath, size + 1), self.scores[at - 1], count))


def _untied(scores: Floats, size: int) -> Floats:
    """The first scores, with each run of equal ones spread evenly down to the next: whole numbers are a rounding."""
    starts = np.flatnonzero(np.diff(scores, prepend=np.inf))
    run = np.searchsorted(starts, np.arange(size), side="right") - 1
    lengths, below = np.diff(starts, append=len(scores)), np.append(scores[starts[1:]], 0)
    return np.asarray(scores[:size] - (scores[:size] - below[run]) * (np.arange(size) - starts[run]) / lengths[run])


def _chance_of_gap(reference: Floats, outer: float, count: float) -> float:
    """That `count` scores, known only to exceed the reference, all reach `outer`."""
    size = len(reference) - 1
    excess = np.log1p(BENDS * (np.append(outer, reference[:-1]) / reference[-1] - 1))
    total = excess[:, 1:].sum(axis=1) + count * excess[:, 1]
    likelihood = -size * np.log(total / BENDS[:, 0]) - excess[:, 1:].sum(axis=1)
    posterior = np.exp(likelihood - likelihood.max()) / (1 + (total / size / TYPICAL_SHAPE) ** 2)
    chances = (1 + max(count, 1) * (excess[:, 0] - excess[:, 1]) / total) ** -size / min(count, 1)
    return float(posterior @ chances / posterior.sum())
