"""What common solvers would make of the table as it is stored, replayed on its small factor."""

from __future__ import annotations

import re
from functools import cache

import numpy as np

from regcheck import EPSILON, Design, Floats, Integers, Solution, record

HIGHEST_CUTOFF = 1e-4  # that any solver is taken to have, but for scikit-learn 1.6 to 1.8 on float32
SINGLE = float(np.finfo(np.float32).eps)
BY_SHAPE, BY_TOLERANCE = (1, 6), (1, 9)  # the versions of scikit-learn from which LinearRegression cuts in these ways
Version = tuple[int, int]
REPLAYS = 5  # of the textbook inverse, whose error depends on how each sum happens to round


def cutoff(solver: str, rows: int, design: Design) -> float | None:
    """The share of the largest singular value below which a solver drops a direction. An inverse has none."""
    if not solver.startswith("scikit-learn"):
        return {"numpy": EPSILON * max(rows, design.width), "statsmodels": 1e-15}.get(solver)
    return _scikit_cutoff(version_in(solver) or installed_version(), rows, design)


def highest_cutoff(rows: int, design: Design) -> float:
    return max(HIGHEST_CUTOFF, _scikit_cutoff(BY_SHAPE, rows, design))


def _scikit_cutoff(version: Version, rows: int, design: Design) -> float:
    if version >= BY_TOLERANCE:
        return 1e-6
    epsilon = SINGLE if is_single(design) else EPSILON
    by_shape = epsilon * max(rows, design.features)
    return by_shape if version >= BY_SHAPE and by_shape < 1 else epsilon  # LAPACK ignores a cut-off of 1 or more


def is_single(design: Design) -> bool:
    """Whether the features make a float32 matrix. Dummies are booleans, which leave it so."""
    numbers = design.epsilon[: design.features][~design.is_dummy[: design.features]]
    return bool(len(numbers) and (numbers == SINGLE).all())


def version_in(text: str) -> Version | None:
    found = re.search(r"(\d+)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else None


@cache
def installed_version() -> Version:
    """Of scikit-learn, from its metadata; where there is none, the newest whose cut-off is known."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version_in(version("scikit-learn")) or BY_TOLERANCE
    except PackageNotFoundError:
        return BY_TOLERANCE


@record
class Replay:
    trace: float  # of the solver's hat matrix
    lost: Integers  # features that it would ignore
    whole: bool  # whether it loses each of them whole, or only a blend of them
    loss: float  # of fit, in the units of `Solution.unexplained`
    along: Floats  # its fitted values, in the coordinates of `Solution.along`


class Replayer:
    """The design in the table's own units, times what a model's steps stretch them by, or standardised."""

    def __init__(self, solution: Solution, standardised: bool, stretches: Floats | float = 1) -> None:
        self.solution = solution
        scaling, features = solution.scaling, solution.features
        self.intercept = len(scaling.level_weight) > 0
        self.scale = scaling.varies[:features] * (1.0 if standardised else scaling.scale[:features] * np.abs(stretches))
        self.centre = scaling.centre[:features] * (not standardised)
        self._decompositions: dict[bool, tuple[Floats, Floats, Floats]] = {}

    def truncated(self, cutoff: float, centres: bool) -> Replay | None:
        """A solver that drops singular values below a share of the largest. None if it would drop none."""
        if self.is_safe(cutoff, centres or not self.intercept):
            return None
        singular = self.decomposed(centres)[1]
        return self.without(int(np.count_nonzero(singular <= cutoff * singular[0])), centres)

    def nearest(self, along: Floats, centres: bool, highest: float) -> Replay | None:
        """The solver, of those with a cut-off up to `highest`, whose fitted values come nearest to these."""
        if self.is_safe(highest, centres or not self.intercept):
            return None
        (left, singular, _), target = self.decomposed(centres), self._system(centres)[1]
        fits = np.cumsum(left * (target @ left), axis=1)[-len(along) :, ::-1]  # by the count of dropped directions
        most = np.count_nonzero(singular <= highest * singular[0])
        return self.without(int(np.linalg.norm(fits[:, : most + 1] - along[:, None], axis=0).argmin()), centres)

    def without(self, count: int, centres: bool) -> Replay | None:
        """A solver that drops this many of the weakest directions."""
        if count <= 0:
            return None
        solution, (left, _, right), target = self.solution, self.decomposed(centres), self._system(centres)[1]
        dropped, rank = left[:, -count:], len(solution.singular)
        ignored = np.sum((dropped[-rank:].T @ solution.factor) ** 2, axis=0)
        whole = bool(ignored.max() >= 0.5)
        if not whole:  # name the columns that make up the lost directions
            ignored = np.sum(right[-count:, -solution.features :] ** 2, axis=0) * (self.scale > 0)
            ignored = np.sqrt(ignored / ignored.max())
        lost = dropped @ (dropped.T @ target)
        along = (target - lost)[-rank:]
        return Replay(solution.rank - count, np.flatnonzero(ignored >= 0.5), whole, float(lost @ lost), along)

    def inverted(self, dtype: type[np.floating], basis: Integers) -> Replay | None:
        """X(XᵀX)⁻¹Xᵀ in this float type. None if its trace stays within 0.01 of the rank."""
        matrix, target = self._system(centres=False)
        matrix = matrix[:, np.append(0, basis + 1) if self.intercept else basis]
        matrix = matrix / abs(matrix).max(axis=0)  # inversion does not care about the columns' units
        rng, drifts, losses = np.random.default_rng(0), [], []
        for _ in range(REPLAYS):
            rounding = np.triu(rng.uniform(-1, 1, matrix.shape)) * np.finfo(dtype).eps
            try:
                hat = matrix @ np.linalg.inv(matrix.T @ matrix * (1 + rounding + np.triu(rounding, 1).T)) @ matrix.T
            except np.linalg.LinAlgError:
                hat = np.zeros(matrix.shape)
            drifts.append(np.trace(hat) - len(hat))
            losses.append(np.sum((hat @ target - target) ** 2))
        drift = sorted(drifts, key=abs)[REPLAYS // 2]
        if abs(drift) <= 0.01:
            return None
        weakest = abs(np.linalg.svd(matrix / np.linalg.norm(matrix, axis=0))[2][-1, self.intercept :])
        lost, along = basis[weakest >= 0.3 * weakest.max()], (hat @ target)[self.intercept :]
        return Replay(self.solution.rank + drift, lost, False, float(np.median(losses)), along)

    def decomposed(self, centres: bool) -> tuple[Floats, Floats, Floats]:
        if centres not in self._decompositions:
            matrix = self._system(centres)[0]
            order = np.argsort(-abs(matrix).max(axis=0))  # graded this way, small singular values keep their digits
            left, singular, right = np.linalg.svd(matrix[:, order] / abs(matrix).max(), full_matrices=False)
            self._decompositions[centres] = left, singular, right[:, np.argsort(order)]
        return self._decompositions[centres]

    def _system(self, centres: bool) -> tuple[Floats, Floats]:
        """The design and the target, in an orthonormal basis of the design's span."""
        solution = self.solution
        matrix = solution.factor * self.scale
        target = solution.along[:, 0] if solution.along.size else np.zeros(len(matrix))
        if centres or not self.intercept:
            return matrix, target
        mean = solution.scaling.centre[solution.features] / solution.target_scale if solution.along.size else 0
        return np.block([[np.ones(1), self.centre], [np.zeros((len(matrix), 1)), matrix]]), np.append(mean, target)

    def is_safe(self, cutoff: float, centres: bool) -> bool:
        """Bounds on the singular values, which spare most tables a decomposition."""
        singular = self.solution.singular
        if not len(singular):
            return True
        largest, smallest = singular[0] * self.scale.max(), singular[-1] * self.scale[self.scale > 0].min()
        if not centres:
            offset = 1 + np.linalg.norm(self.centre)
            largest, smallest = largest + offset, 1 / (1 + offset / smallest)
        return bool(smallest > cutoff * largest)
