"""Remedies, tried on the sample before they are offered. Each is scored by its leave-one-out error."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from regcheck import Fit, Floats

WIDEST = 500  # features; each trial is a fit, whose cost grows with their square
ROWS_PER_COLUMN = 2  # with fewer, a score is mostly noise
PINNED = 0.999  # the leverage of a row that only its own coefficient predicts
NO_WORSE = 1.02  # times the present error; a sound remedy may cost this much by chance
HUBER, HUBER_STEPS = 1.345 / 0.6745, 15  # median absolute residuals, as `stats --huber` has it


def trials(fit: Fit) -> Trials | None:
    features = fit.design.features
    return Trials(fit) if features <= WIDEST and len(fit.sample) >= ROWS_PER_COLUMN * features else None


class Trials:
    def __init__(self, fit: Fit) -> None:
        self.fit, rows = fit, fit.sample_rows
        self.root = np.sqrt(rows.weights)
        self.basis = _orthonormal(np.vstack([rows.whitened, np.full(len(rows), fit.design.intercept)]) * self.root)
        self.leverage = np.sum(self.basis**2, axis=0)
        self.residual = self._left(rows.scaled_residual)
        self.error = self._score(self.residual, self.leverage)

    def adding(self, *columns: Floats) -> float:
        """The error with these columns too, as a share of the present one."""
        new = np.array(columns, float)
        new = self._within(new - new.mean(axis=1, keepdims=True) * self.fit.design.intercept) * self.root
        new = _orthonormal(self._left(new / np.linalg.norm(new, axis=1, keepdims=True).clip(1e-300)), 1)
        residual = self.residual - new @ self.residual @ new
        return self._score(residual, self.leverage + np.sum(new**2, axis=0)) / self.error

    def weighting(self, weights: Floats) -> tuple[float, float]:
        """The error, and the variance of the fitted values by HC3, each as a share of the present one."""
        root = np.sqrt(weights / weights.mean())
        basis = _orthonormal(self.basis * root)
        if len(basis) < len(self.basis):
            return np.inf, np.inf
        leverage, residual = np.sum(basis**2, axis=0), self.residual - basis @ (self.residual * root) @ basis / root
        pull = np.sum((np.linalg.solve(basis @ (self.basis * root).T, basis) * root) ** 2, axis=0)
        variance = self._score(residual * np.sqrt(pull), leverage)
        present = self._score(self.residual * np.sqrt(self.leverage), self.leverage)
        return self._score(residual, leverage) / self.error, variance / present

    def huber(self) -> tuple[float, float]:
        """The same of Huber's fit; its variance is the asymptotic one."""
        residual = self.residual
        for _ in range(HUBER_STEPS):
            cut = HUBER * np.sort(abs(residual))[len(residual) // 2]
            pulled = residual.clip(-cut, cut)
            inside = np.mean(abs(residual) <= cut)
            residual = residual - self.basis @ pulled @ self.basis / inside
        variance = float(np.mean(pulled**2) / inside**2 / np.mean(self.residual**2))
        # A row that is left out moves the fit by its clipped residual.
        held_out = residual + pulled / inside * self.leverage / (1 - self.leverage).clip(1 - PINNED)
        return self._score(held_out, 0 * self.leverage) / self.error, variance

    @cached_property
    def in_logarithms(self) -> tuple[float, Floats] | None:
        """The error of a fit of log(target), taken back to the target's units by Duan's factor; and its residuals."""
        fit, at = self.fit, self.fit.design.target_at
        if fit.family or fit.design.absorbed or not fit.design.intercept or fit.summary.low[at] <= 0:
            return None
        target = fit.sample.values[at]
        logs = self._left(np.log(target) * self.root)
        ratio = np.exp((logs / self.root / (1 - self.leverage).clip(1 - PINNED))[self.leverage < PINNED].clip(-50, 50))
        kept, root = target[self.leverage < PINNED], self.root[self.leverage < PINNED]
        error = np.sum((root * kept * (1 - np.mean(np.exp(logs / self.root)) / ratio)) ** 2)
        return float(error / self._score(self._left(target * self.root), self.leverage)), logs

    def _left(self, columns: Floats) -> Floats:
        return np.asarray(columns - columns @ self.basis.T @ self.basis)

    def _within(self, columns: Floats) -> Floats:
        """Without the means of the absorbed levels, where the sample can tell them."""
        if not (name := self.fit.design.absorbed) or len(self.fit.design.codings[name].levels) > len(self.root) / 2:
            return columns
        codes, weights = self.fit.sample_rows.levels(name), self.root**2
        means = np.array([np.bincount(codes, column * weights) for column in columns]) / np.bincount(codes, weights)
        return np.asarray(columns - means[:, codes])

    def _score(self, residual: Floats, leverage: Floats) -> float:
        return float(np.sum((residual / (1 - leverage).clip(1 - PINNED))[self.leverage < PINNED] ** 2)) or 1e-300


def _orthonormal(columns: Floats, size: float = 0) -> Floats:
    """Directions that are lost in rounding, beside `size` or the largest, are left out."""
    values, vectors = np.linalg.eigh(columns @ columns.T)
    kept = values > 1e-11 * max(size, values.max(initial=0))
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ columns)
