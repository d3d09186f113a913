"""The same figures with statsmodels at its fastest, the VIFs from the inverse correlations: ols.py FILE TARGET"""

import sys

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

path, target = sys.argv[1:]
table = (pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)).dropna()
y = table.pop(target).to_numpy(float)
x = pd.get_dummies(table, drop_first=True).to_numpy(float) if (table.dtypes == "str").any() else table.to_numpy(float)
influence = OLS(y, np.column_stack([np.ones(len(x)), x])).fit().get_influence()
vif = np.diag(np.linalg.inv(np.corrcoef(x, rowvar=False)))
print(vif.max(), influence.hat_matrix_diag.max(), influence.cooks_distance[0].max())
