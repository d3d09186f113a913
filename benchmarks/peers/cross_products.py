"""VIF, leverage and Cook's distance from polars and a Cholesky factor: cross_products.py FILE TARGET

It is quick and unsound: it squares the condition number, and fails on an exact dependency.
"""

import sys

import numpy as np
import polars as pl

path, target = sys.argv[1:]
table = (pl.read_csv(path) if path.endswith(".csv") else pl.read_parquet(path)).drop_nulls()
y, x = table[target].to_numpy(), table.drop(target).to_numpy(writable=True)
x -= x.mean(axis=0)
y = y - y.mean()
n, p = x.shape
products = x.T @ x
whitener = np.linalg.inv(np.linalg.cholesky(products))
q = x @ whitener.T
leverage = 1 / n + np.einsum("ij,ij->i", q, q)
residual = y - q @ (q.T @ y)
cook = residual**2 * leverage / (1 - leverage) ** 2 / (p + 1) / (residual @ residual / (n - p - 1))
vif = (whitener**2).sum(axis=0) * np.diag(products)
print(vif.max(), leverage.max(), cook.max())
