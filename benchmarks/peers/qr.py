"""VIF, leverage and Cook's distance with pandas and scipy.linalg.qr: qr.py FILE TARGET"""

import sys

import numpy as np
import pandas as pd
from scipy import linalg

path, target = sys.argv[1:]
table = (pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)).dropna()
y = table.pop(target).to_numpy(float)
x = pd.get_dummies(table, drop_first=True).to_numpy(float) if (table.dtypes == "str").any() else table.to_numpy(float)
x, y = x - x.mean(axis=0), y - y.mean()
q, r = linalg.qr(x, mode="economic", overwrite_a=True, check_finite=False)
n, p = q.shape
leverage = 1 / n + np.einsum("ij,ij->i", q, q)
residual = y - q @ (q.T @ y)
cook = residual**2 * leverage / (1 - leverage) ** 2 / (p + 1) / (residual @ residual / (n - p - 1))
vif = (linalg.solve_triangular(r, np.eye(p)) ** 2).sum(axis=1) * (r**2).sum(axis=0)
print(vif.max(), leverage.max(), cook.max())
