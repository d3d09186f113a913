"""Which rows of the table a model was fitted on."""

from __future__ import annotations

from typing import Any

import numpy as np

from regcheck.algebra import Floats, Integers, Mask

MEAN_SLACK, SINGLE_SLACK, ITERATIVE_SLACK = 1e-9, 1e-5, 1e-3  # of the target's size, for the residuals' sum


def find_rows(index: Any, labels: Any, usable: Mask, theirs: Floats, ours: Floats) -> Integers | None:
    """Where the model's rows are: by label, in order, or in the order of their contents.

    `theirs` holds some columns of the model's rows, and `ours` the same of the table's.
    """
    in_order = np.flatnonzero(usable)
    choices = [index.get_indexer(labels)] if labels is not None and index.is_unique else []
    if len(in_order) == len(theirs):
        blend = np.sqrt(np.arange(2, theirs.shape[1] + 2)) / (abs(theirs).max(axis=0) + 1e-300)
        choices += [in_order, in_order[np.argsort(ours[in_order] @ blend)][np.argsort(np.argsort(theirs @ blend))]]
    blur = 1e-6 * np.ptp(theirs, axis=0)
    for rows in choices:
        if len(rows) == len(theirs) and (rows >= 0).all() and np.allclose(ours[rows], theirs, 1e-9, blur):
            return np.asarray(rows)
    return None


def has_same_mean(target: Floats, predictions: Floats, weights: Floats, is_iterative: bool = False) -> bool:
    """With an intercept, the residuals of the rows that were fitted sum to zero."""
    slack = ITERATIVE_SLACK if is_iterative else SINGLE_SLACK if predictions.dtype == np.float32 else MEAN_SLACK
    return bool(abs(weights @ (target - predictions)) <= slack * (weights @ abs(target)))
