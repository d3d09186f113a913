"""Healthy synthetic tables, and faults to plant in them. Each fault returns what a finding must name."""

import numpy as np
import pandas as pd


def _normal(rng, n):
    z = rng.standard_normal((n, 6 if n < 100 else rng.integers(6, 13)))
    z[:, :3] = 0.8 * rng.standard_normal((n, 1)) + 0.6 * z[:, :3]
    return z


def _frame(values):
    return pd.DataFrame(values).add_prefix("x")


def gaussian(rng, n):
    return _frame(50 + 10 * _normal(rng, n))


def lognormal(rng, n):
    return _frame(20 * np.exp(_normal(rng, n) * rng.uniform(0.4, 1)))


def student(rng, n):
    return _frame(80 + 8 * rng.standard_t(rng.choice([4, 5, 8]), (n, 6)))


def elliptical(rng, n):
    """Heavy tails that come together, as in asset returns."""
    return _frame(100 + 5 * _normal(rng, n) / np.sqrt(rng.chisquare(6, (n, 1)) / 6))


def gamma(rng, n):
    return _frame(15 * rng.gamma(rng.uniform(0.7, 4, 7), size=(n, 7)))


def pareto(rng, n):
    return _frame(10 * (1 + rng.pareto(rng.uniform(3, 5, 6), (n, 6))))


def bounded(rng, n):
    return _frame(100 * rng.beta(rng.uniform(0.6, 5, 7), rng.uniform(0.6, 5, 7), (n, 7)))


def zero_inflated(rng, n):
    present = rng.random((n, 3)) < np.maximum(rng.uniform(0.03, 0.5, 3), 8 / n)
    return gaussian(rng, n).assign(**dict(zip("abc", (rng.lognormal(3, 0.7, (n, 3)) * present).T, strict=True)))


def discrete(rng, n):
    counts = rng.negative_binomial(rng.uniform(1, 5, 6), 0.15, (n, 6))
    return _frame(counts).astype(float).assign(stars=rng.integers(1, 6, n), claims=rng.poisson(0.4, n))


def clustered(rng, n):
    """Three populations of unequal size, on one regression plane."""
    z = _normal(rng, n)
    centres = rng.normal(0, 3, (3, z.shape[1]))
    return _frame(100 + 5 * (z + centres[rng.choice(3, n, p=[0.6, 0.3, 0.1])]))


def mixed(rng, n):
    table = gaussian(rng, n).assign(income=rng.lognormal(10.5, 0.6, n).round(), year=rng.integers(2010, 2025, n))
    if n < 100:
        return table
    plan = rng.choice(["free", "pro", "team", "corp"], n, p=[0.6, 0.27, 0.1, 0.03])
    return table.assign(member=(rng.random(n) < 0.05).astype(int), plan=plan)


def with_target(rng, table):
    """A linear target with R² from 0.5 to 0.9. Its noise is normal, heavy-tailed, skewed or uneven."""
    n, x = len(table), pd.get_dummies(table, drop_first=True).astype(float)
    z = ((x - x.mean()) / x.std()).fillna(0).to_numpy()
    signal = z @ (rng.choice([-1, 1], z.shape[1]) * rng.uniform(0.7, 1.3, z.shape[1]))
    uneven = rng.standard_normal(n) * (0.5 + x.x0.rank(pct=True))
    noise = [rng.standard_normal(n), rng.standard_t(6, n), rng.exponential(1, n) - 1, uneven][rng.integers(4)]
    return table.assign(y=100 + 10 * (signal / signal.std() + noise * rng.uniform(0.33, 1)))


def _rows(rng, table, count):
    return rng.choice(len(table), count, replace=False)


def _upper_rows(rng, table, count):
    return rng.choice(np.flatnonzero(table.x4 > table.x4.median()), count, replace=False)


def exact_sum(rng, table):
    table["total"] = table.x1 + table.x3 + table.x4 + table.x5
    return {"columns": {"x1", "x3", "x4", "x5", "total"}}


def noisy_sum(rng, table):
    truth = exact_sum(rng, table)
    table["total"] += rng.normal(0, 0.01 * table.total.std(), len(table))
    return truth


def converted_and_rounded(rng, table):
    table["inches"] = (table.x4 / 2.54).round(2)
    return {"columns": {"x4", "inches"}}


def dummy_trap(rng, table):
    columns = [f"region_{side}" for side in "nesw"]
    table[columns] = np.eye(4, dtype=int)[rng.integers(0, 4, len(table))]
    return {"columns": set(columns)}


def nested_categories(rng, table):
    store = rng.integers(0, 12, len(table))
    table["store"], table["county"] = [f"s{i}" for i in store], [f"c{i // 3}" for i in store]
    return {"columns": {"store", "county"}}


def leaked_difference(rng, table):
    table["margin"] = (table.y - table.x3 - table.x4).round(2)
    return {"columns": {"margin", "x3", "x4"}}


def leaked_ratio(rng, table):
    table["y"] += 10 - min(0, table.y.min())
    table["area"] = rng.uniform(20, 200, len(table))
    table["y_per_area"] = table.y / table.area
    return {"columns": {"area", "y_per_area"}}


def broken_bond(rng, table):
    """Rows that are ordinary in each column, and break the bond between two of them."""
    rows, size = _rows(rng, table, rng.integers(1, 4)), rng.uniform(-1, 1, len(table))
    table["length"], table["mass"] = 30 + 10 * size, 60 + 20 * size + rng.normal(0, 1.5, len(table))
    table.loc[rows, "length"], table.loc[rows, "mass"] = rng.uniform(38, 40, len(rows)), rng.uniform(40, 44, len(rows))
    return {"rows": rows}


def masked_cluster(rng, table):
    rows = _rows(rng, table, min(40, max(5, len(table) // 60)))
    for column, reach in ("x3", 4), ("x4", 4), ("y", -2):
        top, middle = table[column].quantile(0.995), table[column].median()
        table.loc[rows, column] = middle + (top - middle) * (reach + rng.normal(0, 0.05, len(rows)))
    return {"rows": rows}


def sentinel(rng, table):
    rows = _rows(rng, table, min(40, max(3, len(table) // 100)))
    table.loc[rows, "x4"] = rng.choice([-999, -9999, 99999, -99.9])
    return {"rows": rows}


def unit_too_large(rng, table):
    rows = _upper_rows(rng, table, rng.integers(1, 4))
    table.loc[rows, "x4"] *= 1000
    return {"rows": rows}


def unit_too_small(rng, table):
    table["height"], rows = rng.normal(170, 10, len(table)), _rows(rng, table, rng.integers(1, 6))
    table.loc[rows, "height"] /= 100
    return {"rows": rows}


def slipped_decimal(rng, table):
    rows = _rows(rng, table, 1)
    table.loc[rows, "y"] *= 10
    return {"rows": rows}


def two_faults(rng, table):
    return {"rows": np.union1d(sentinel(rng, table)["rows"], slipped_decimal(rng, table)["rows"])}


def misspelt_level(rng, table):
    table["city"] = rng.choice(["Lyon", "Nice", "Lille"], len(table))
    table.loc[_rows(rng, table, 4), "city"] = "LYON"
    return {"columns": {"city"}}


def batch_loaded_twice(rng, table):
    table.iloc[-20:] = table.iloc[:20].to_numpy()
    return {"rows": np.arange(len(table) - 20, len(table))}


FAMILIES = [gaussian, lognormal, student, elliptical, gamma, pareto, bounded, zero_inflated, discrete, clustered, mixed]
FAULTS = [
    exact_sum, noisy_sum, converted_and_rounded, dummy_trap, nested_categories, leaked_difference, leaked_ratio,
    broken_bond, masked_cluster, sentinel, unit_too_large, unit_too_small, slipped_decimal, two_faults,
    misspelt_level, batch_loaded_twice,
]  # fmt: skip
