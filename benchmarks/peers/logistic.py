"""glum's logistic fit alone: logistic.py FILE TARGET"""

import sys

import pandas as pd
from glum import GeneralizedLinearRegressor

path, target = sys.argv[1:]
table = pd.read_parquet(path)
y = table.pop(target)
print(GeneralizedLinearRegressor(family="binomial", alpha=0).fit(table, y).coef_[0])
