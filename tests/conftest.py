import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def healthy(rng):
    """Makes a table of normal features a to d around 50, and a linear target y."""

    def make(rows=500):
        table = pd.DataFrame(rng.normal(50, 8, (rows, 4)), columns=list("abcd"))
        return table.assign(y=100 + table @ [1.0, -0.5, 0.8, 0.3] + rng.normal(0, 4, rows))

    return make
