"""Someone else's predictions, set against the target and its projection."""

from __future__ import annotations

import numpy as np

from regcheck import Floats, Solution, record

FLOAT32_DIGITS = 9  # a float32 written as text has no more


@record
class Vector:
    """A column in three orthogonal parts, in the units of the standardised target."""

    levels: Floats  # along the intercept, and then within the span of the absorbed levels
    features: Floats  # in the coordinates of `Solution.along`
    outside: Floats  # outside the design's span

    @classmethod
    def of(cls, solution: Solution, outcome: int) -> Vector:
        """Outcome 0 is the target, and 1 the predictions. Both are measured from the target's centre."""
        scaling, target = solution.scaling, solution.features
        stretch = scaling.scale[target + outcome] / solution.target_scale
        mean = (scaling.centre[target + outcome] - scaling.centre[target]) / solution.target_scale
        levels = np.full(min(1, scaling.constants), mean)
        if scaling.between is not None:
            values, vectors = np.linalg.eigh(scaling.between[target:, target:])
            levels = np.append(levels, stretch * np.sqrt(values.clip(0)) * vectors[outcome])
        return cls(levels, stretch * solution.along[:, outcome], stretch * solution.leftover[:, outcome])

    def __sub__(self, other: Vector) -> Vector:
        return Vector(self.levels - other.levels, self.features - other.features, self.outside - other.outside)

    def __matmul__(self, other: Vector) -> float:
        return float(self.levels @ other.levels + self.features @ other.features + self.outside @ other.outside)

    @property
    def square(self) -> float:
        return self @ self

    @property
    def projected(self) -> Vector:
        return Vector(self.levels, self.features, 0 * self.outside)


def rounding_of(values: Floats) -> float:
    """The root mean square of the most that rounding can have moved these numbers, judged by their digits."""
    spread, values = np.ptp(values / 2), abs(values[values != 0])
    if not len(values):
        return 0.0
    steps = [np.spacing(values)]
    leading = np.floor(np.log10(values))
    digits = _digits(values, leading)
    if np.array_equal(values.astype(np.float32), values) or (digits <= FLOAT32_DIGITS and leading.max() < 38):
        steps.append(np.spacing(values.astype(np.float32)))
    decimals = np.full(len(values), leading.max())
    for step in 10 ** (leading - digits + 1), 10 ** (decimals - _digits(values, decimals) + 1):
        if np.median(step) <= spread / 2:  # a few round values, such as a constant 100, are no rounding
            steps.append(step)
    largest = np.max(steps, axis=0)
    return float(largest.max() * np.sqrt(np.mean((largest / largest.max()) ** 2)) / 2)


def _digits(values: Floats, exponents: Floats) -> float:
    """The fewest digits from these powers of ten that spell every value; infinite when it takes them all."""
    for digits in range(1, 14):
        counts = values / 10 ** (exponents - digits + 1)
        if (abs(counts - np.round(counts)) <= 1e-15 * counts).all():
            return digits
    return np.inf
