"""A fund's returns on factors of which two are nearly the same, and what ridge makes of them."""

import numpy as np
import pandas as pd

import regcheck

rng = np.random.default_rng(3)
months = pd.period_range("2010-01", periods=180, freq="M")
returns = pd.DataFrame(rng.normal(0, [4, 2.5, 3], (180, 3)), months, ["market", "value", "momentum"])
returns["large_cap"] = returns.market + rng.normal(0, 0.15, 180)
returns["fund"] = 0.5 * returns.market + 0.5 * returns.large_cap + 0.4 * returns.value + rng.normal(0, 1.5, 180)

print(regcheck.lint(returns, target="fund"), end="\n\n")

stats = regcheck.stats(returns, target="fund", ridge="auto")
exposures = {
    "least squares": stats.coefficients,
    "standard error": stats.standard_errors,
    "ridge": stats.ridge["coefficients"],
}
print(pd.DataFrame(exposures).round(2))
print(f"λ = {stats.ridge['lambda']:.3g} leaves {stats.ridge['trace']:.2f} of {stats.rank} degrees of freedom.")

# Once ridge is declared, the collinearity is only a note.
regcheck.lint(returns, target="fund", ridge=stats.ridge["lambda"]).raise_for_findings()
