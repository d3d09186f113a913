"""Where the bulk of each column lies, from the sample."""

from __future__ import annotations

import numpy as np

from regcheck.algebra import Floats, Mask

MAD_TO_SIGMA = 1.4826
FEWEST_VALUES = 6  # different ones, in a column that counts as smooth


class Bulk:
    """Arrays over the features and the target."""

    def __init__(self, values: Floats, numeric: Mask) -> None:
        self.numeric = numeric  # the columns that vary, and are no dummies
        self.ordered: Floats = np.sort(values, axis=1)
        self.median: Floats = self.ordered[:, (values.shape[1] - 1) // 2]
        self.scale = robust_scale(np.sort(abs(self.ordered - self.median[:, None]), axis=1))
        self.distinct = 1 + np.count_nonzero(self.ordered[:, 1:] != self.ordered[:, :-1], axis=1)
        at_median = np.count_nonzero(self.ordered == self.median[:, None], axis=1)
        # In a discrete or zero-inflated column, being far from the rest is ordinary.
        self.smooth: Mask = self.numeric & (self.distinct >= FEWEST_VALUES) & (2 * at_median <= values.shape[1])


def robust_scale(deviations: Floats) -> Floats:
    """A standard deviation for each ascending row of absolute deviations, from those that are not zero."""
    size = deviations.shape[1]
    middle = (np.count_nonzero(deviations == 0, axis=1) + size - 1) // 2
    return np.asarray(MAD_TO_SIGMA * deviations[np.arange(len(deviations)), middle])
