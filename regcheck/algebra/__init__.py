"""Least squares as geometry: arrays in, arrays out.

A matrix of data holds one table column in each row. Sums over rows use `dot`, because `@` keeps the interpreter's
lock when its result is small, and would hold up the other threads.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)
