"""Tables for the rules about one column's values."""

import numpy as np
import pandas as pd

from regcheck.testing import run_rule


def tallied(counts):
    """A column x with so many rows of each value, in no order, beside one of noise."""
    rng = np.random.default_rng(1)
    x = rng.permutation(np.repeat(list(counts), list(counts.values()))).astype(float)
    return pd.DataFrame({"x": x, "noise": rng.normal(size=len(x))})


def even(values, rows):
    return dict.fromkeys(np.asarray(values).tolist(), rows)


def related(rows=2000, strength=0.8, x=lambda z: (41 + 9 * z).round(), seed=2):
    """x is made from a normal deviate, with which y has this correlation."""
    rng = np.random.default_rng(seed)
    z, noise, other = rng.normal(size=(3, rows))
    return pd.DataFrame({"x": x(z), "other": other, "y": 50 + 10 * (strength * z + np.sqrt(1 - strength**2) * noise)})


def put(table, value, share=0.3, column="x"):
    """The value in the first rows of a column; the rows are in no order."""
    table = table.copy()
    table.loc[: round(share * len(table)) - 1, column] = value
    return table


def found(rule, table, **options):
    return run_rule(rule, table, **({"target": "y"} if "y" in getattr(table, "columns", ()) else {}) | options)
