"""Gate a training job: lint the table, audit the fitted model, then check the test split. Needs scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regcheck

rng = np.random.default_rng(0)
firms = pd.DataFrame(
    {
        "revenue": rng.uniform(1e6, 9e7, 1000),
        "margin": rng.beta(4, 16, 1000),
        "staff": rng.integers(10, 900, 1000),
    }
)
rating = 2 + firms.revenue / 4e7 + 12 * firms.margin + rng.normal(0, 0.4, 1000)
x_train, x_test, y_train, y_test = train_test_split(firms, rating.rename("rating"), random_state=0)

# Beside revenue in dollars, the default solver drops margin and says nothing.
plain = LinearRegression().fit(x_train, y_train)
try:
    regcheck.lint(x_train, target=y_train, model=plain).raise_for_findings()
except regcheck.FindingsError as failure:
    print(failure, end="\n\n")

scaled = make_pipeline(StandardScaler(), LinearRegression()).fit(x_train, y_train)
regcheck.lint(x_train, target=y_train, model=scaled).raise_for_findings()
regcheck.lint(x_test, target=y_test, model=scaled, against=(x_train, y_train)).raise_for_findings()
print(f"The gate passes. Test R² rose from {plain.score(x_test, y_test):.2f} to {scaled.score(x_test, y_test):.2f}.")
