"""pyfixest's fit alone, with two fixed effects: effects.py FILE TARGET"""

import sys

import pandas as pd
import pyfixest

path, target = sys.argv[1:]
table = pd.read_parquet(path)
features = " + ".join(name for name in table if name.startswith("x"))
print(pyfixest.feols(f"{target} ~ {features} | worker + firm", table).coef().iloc[0])
