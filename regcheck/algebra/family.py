"""The binomial and the Poisson family with their canonical links, as R's `glm` has them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np

from regcheck.algebra import Floats
from regcheck.core.classes import record


class Family(ABC):
    name: str
    highest: float  # of the target; the lowest is zero
    wanted: str  # that range, in words

    @abstractmethod
    def link(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def moments(self, linear: Floats) -> tuple[Floats, Floats]:
        """The mean at a linear predictor, and its variance, which never quite reaches zero."""

    @abstractmethod
    def deviance(self, target: Floats, linear: Floats) -> Floats:
        """Of each row, for a weight of 1."""

    @abstractmethod
    def start(self, target: Floats, average: float) -> Floats:
        """A mean near each target, from which Newton's steps seldom overshoot."""


class Binomial(Family):
    name, highest, wanted = "binomial", 1.0, "from 0 to 1"
    SUREST = 30  # R's bound on the log odds

    def link(self, mean: Floats) -> Floats:
        return np.asarray(np.log(mean / (1 - mean)))

    def moments(self, linear: Floats) -> tuple[Floats, Floats]:
        against = np.exp(-linear.clip(-self.SUREST, self.SUREST))
        mean = 1 / (1 + against)
        return mean, mean * mean * against

    def deviance(self, target: Floats, linear: Floats) -> Floats:
        loss = np.log1p(np.exp(-abs(linear))) + (linear.clip(0) - target * linear)
        if not np.array_equal(target, target > 0):  # shares, for which even a perfect fit has a loss
            loss += _x_log_x(target) + _x_log_x(1 - target)
        return np.asarray(2 * loss.clip(0))

    def start(self, target: Floats, average: float) -> Floats:
        return (target + 0.5) / 2


class Poisson(Family):
    name, highest, wanted = "poisson", math.inf, "from 0 up"
    LOGS = -36, 200  # of the least mean, which is R's, and of the greatest whose sums of squares stay finite

    def link(self, mean: Floats) -> Floats:
        return np.asarray(np.log(mean).clip(*self.LOGS))

    def moments(self, linear: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(linear.clip(*self.LOGS))
        return mean, mean

    def deviance(self, target: Floats, linear: Floats) -> Floats:
        gap = linear.clip(max=self.LOGS[1]) - np.log(np.where(target > 0, target, 1))
        return np.asarray(2 * np.where(target > 0, target * (np.expm1(gap) - gap), np.exp(gap)))

    def start(self, target: Floats, average: float) -> Floats:
        return (target + average) / 2


FAMILIES: dict[str, Family] = {family.name: family for family in (Binomial(), Poisson())}


@record
class Likelihood:
    """How the steps of a family's fit ended."""

    family: Family
    deviance: float
    diverges: bool  # some coefficient was still growing when the deviance had settled, as under separation


def _x_log_x(values: Floats) -> Floats:
    return np.asarray(values * np.log(np.where(values > 0, values, 1)))
