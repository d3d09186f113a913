import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import statsmodels.api as sm
from remedy_tables import FEATURES, badly_scaled, findings, grouped
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import regcheck
from regcheck_checks.audits._solvers import installed_version


def replay(solver, table, **options):
    found = findings("trace-rank", table, rules={"trace-rank": {"solvers": [solver]}}, **options)
    return found[0].data["solvers"][solver] if found else None


def random_table(seed, powers):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, 5)) @ (np.eye(5) + 0.4 * rng.normal(size=(5, 5))) + rng.normal(0, 3, 5)
    return x * 10 ** rng.uniform(0, powers, 5), x @ rng.normal(size=5) + rng.normal(size=120), rng


@pytest.mark.parametrize("seed", range(24))
def test_scikit_learn(seed):
    x, y, rng = random_table(seed, 9)
    weights, intercept = rng.uniform(0.1, 5, len(y)) if seed % 2 else None, seed % 3 > 0
    x = x.astype("float32") if seed % 4 == 1 else x
    model = LinearRegression(fit_intercept=intercept).fit(x, y, weights)
    found = replay("scikit-learn", x, target=y, weights=weights, no_intercept=not intercept)
    assert (found["trace"] if found else 5 + intercept) == model.rank_ + intercept
    if found:
        best = sm.WLS(y, np.c_[x / x.std(axis=0), np.ones((len(y), int(intercept)))], 1 if weights is None else weights)
        error = np.sum((y - model.predict(x)) ** 2 * best.weights)
        total = best.fit().ssr / (1 - best.fit().rsquared)
        assert found["r2_loss"] == pytest.approx((error - best.fit().ssr) / total, abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.filterwarnings("ignore")
def test_numpy_and_statsmodels(seed):
    x, y, _ = random_table(seed, 18)
    design, best = np.c_[np.ones(len(y)), x], regcheck.stats(x, target=y).r2
    coefficients, _, rank, _ = np.linalg.lstsq(design, y)
    found = replay("numpy", x, target=y) or {"trace": 6, "r2_loss": 0}
    assert found == {"trace": rank, "r2_loss": pytest.approx(best - r2_score(y, design @ coefficients), abs=0.01)}
    result = sm.OLS(y, design).fit()
    found = replay("statsmodels", x, target=y) or {"trace": 6, "r2_loss": 0}
    assert found["trace"] == pytest.approx(np.trace(result.model.pinv_wexog @ design), abs=0.1)
    assert found["r2_loss"] == pytest.approx(best - r2_score(y, result.fittedvalues), abs=0.01)


def test_categories_are_lost_beside_a_large_column():
    frame = grouped().assign(a=lambda f: f.a * 1e7, b=lambda f: f.b * 1e3, c=lambda f: f.c * 1e3)
    x = pd.get_dummies(frame.drop(columns="y"), drop_first=True, dtype=float)
    model = LinearRegression().fit(x, frame.y)
    (finding,) = findings("trace-rank", frame, target="y")
    loss = regcheck.stats(frame, target="y").r2 - model.score(x, frame.y)
    assert finding.columns == ["g"]
    assert finding.data["solvers"] == {"scikit-learn": {"trace": model.rank_ + 1, "r2_loss": pytest.approx(loss)}}


@pytest.mark.parametrize(("solver", "dtype"), [("inverse", "float64"), ("inverse-float32", "float32")])
def test_the_textbook_inverse(solver, dtype):
    judged = set()
    for power in np.arange(0.5, 11, 0.5):
        drifts = []
        for seed in range(7):
            rng = np.random.default_rng(seed)
            x = rng.normal(size=(300, 3))
            x[:, 2] = x[:, 0] + x[:, 2] * 10**-power
            design = np.c_[np.ones(300), x].astype(dtype)
            try:
                drifts.append(abs(np.trace(design @ np.linalg.inv(design.T @ design) @ design.T) - 4))
            except np.linalg.LinAlgError:
                drifts.append(np.inf)
        if not 0.002 < (drift := np.median(drifts)) < 0.05:
            judged.add(drift > 0.01)
            assert bool(replay(solver, x)) == (drift > 0.01), power
    assert judged == {False, True}


def test_standardising_and_the_size_of_the_loss():
    frame = badly_scaled()
    assert [(f.severity, f.columns) for f in findings("trace-rank", frame, target="y")] == [("warning", ["b"])]
    assert not findings("trace-rank", frame, target="y", rules={"trace-rank": {"standardised": True}})
    harmless = frame.assign(y=frame.y + 100 * frame.b)
    assert [f.severity for f in findings("trace-rank", harmless, target="y")] == ["note"]
    assert [f.severity for f in findings("trace-rank", frame[FEATURES])] == ["note"]


def single(rows, ratio):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2))
    return (x * [ratio, 1]).astype("float32"), x.sum(axis=1) + rng.normal(0, 0.2, rows)


@pytest.mark.parametrize("ratio", [30, 400, 3e5, 3e6, 3e8])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_version_of_scikit_learn_has_its_own_cutoff(ratio, dtype):
    """LinearRegression centres the table and calls SciPy's lstsq, with a `cond` that differs by version."""
    x, y = single(30_000, ratio)
    x = x.astype(dtype)
    for version, cond in {"1.5": None, "1.7.2": len(x) * np.finfo(dtype).eps, "1.10": 1e-6}.items():
        rank = scipy.linalg.lstsq(x - x.mean(axis=0), y.astype(dtype), cond=cond)[2]
        assert (replay(f"scikit-learn=={version}", x, target=y) or {"trace": 3})["trace"] == rank + 1, version


def test_the_finding_names_the_installed_version(monkeypatch):
    x, y = single(30_000, 400)
    assert not findings("trace-rank", x, target=y)
    monkeypatch.setattr("importlib.metadata.version", lambda name: {"scikit-learn": "1.8.0rc1"}[name])
    installed_version.cache_clear()
    try:
        [found] = findings("trace-rank", x, target=y)
    finally:
        installed_version.cache_clear()
    assert (found.severity, found.message) == ("warning", "scikit-learn 1.8's LinearRegression would ignore x1")
    assert found.data["versions"] == {"scikit-learn": "1.8"}


def test_a_well_scaled_table_needs_no_version():
    installed_version.cache_clear()
    findings("trace-rank", grouped(), target="y")
    assert not installed_version.cache_info().misses


def test_an_unknown_solver_is_refused():
    with pytest.raises(regcheck.RegcheckError, match=r"scikit-learn==1\.7"):
        replay("scikit-learn==new", grouped())
