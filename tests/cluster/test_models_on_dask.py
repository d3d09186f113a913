"""Random formulas, families and effects give statsmodels' figures on a cluster, as they do on threads."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regcheck

ROWS = 9_000  # more than the sample holds
# As regcheck writes each term, and as patsy does
TERMS = [
    ("log(a)", "np.log(a)"),
    ("I(b**2):g", "I(b**2):g"),
    ("poly(c, 2)", "c + I(c**2)"),
    ("g * sqrt(a)", "g * np.sqrt(a)"),
    ("I(c > 0.5)", "I(c > 0.5)"),
]


@pytest.mark.parametrize(("seed", "family"), list(enumerate(["gaussian", "binomial", "poisson"] * 2)))
def test_a_random_model_is_statsmodels_everywhere(address, tmp_path, seed, family):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.gamma(3, 1, ROWS), **{name: rng.normal(size=ROWS) for name in "bcx"}})
    table = table.assign(g=rng.choice(list("pqr"), ROWS), f=rng.integers(0, 30, ROWS), t=rng.integers(0, 8, ROWS))
    linear = 0.3 * table.x - 0.1 * table.c + 0.3 * np.sin(table.f) + table.b / 9
    model = getattr(sm.families, family.title())()
    draw = {"gaussian": rng.normal, "binomial": lambda mean: rng.binomial(1, mean), "poisson": rng.poisson}[family]
    table = table.assign(y=draw(model.link.inverse(linear)), w=rng.integers(1, 4, ROWS))
    for number, start in enumerate(range(0, ROWS, 2000)):
        table[start : start + 2000].to_parquet(tmp_path / f"part.{number}.parquet", index=False)
    ours, theirs = (" + ".join(terms) for terms in zip(*rng.permutation(TERMS)[:3], strict=True))
    effects, dummies = (" | f + t", " + C(f) + C(t)") if seed % 2 else ("", "")
    expected = smf.glm(f"y ~ x + {theirs}{dummies}", table, family=model, offset=table.b / 9, var_weights=table.w)
    expected = expected.fit(tol=1e-12)
    options = {"formula": f"y ~ x + {ours} + offset(b / 9){effects}", "family": family, "weights": "w", "group": "f"}
    local, remote = (regcheck.stats(tmp_path, scheduler=scheduler, **options) for scheduler in (None, address))
    for found in local, remote:
        assert found.rank == expected.df_model + 1
        assert found.coefficients["x"] == pytest.approx(expected.params["x"])
        assert found.standard_errors["x"] == pytest.approx(expected.bse["x"])
    assert remote.clustered_standard_errors == pytest.approx(local.clustered_standard_errors)
    local, remote = (regcheck.lint(tmp_path, scheduler=scheduler, **options) for scheduler in (None, address))
    assert [found.message for found in remote.findings] == [found.message for found in local.findings]
    assert remote.errors == local.errors == []
