import json

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from remedy_tables import FEATURES, grouped, linear
from sklearn.linear_model import Ridge
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from statsmodels.stats.stattools import durbin_watson

import regcheck
from regcheck.core.options import Options
from regcheck.statistics.figures import table_stats


def values(named):
    return list(named.values())


def test_unweighted_figures():
    frame = grouped()
    exog = sm.add_constant(pd.get_dummies(frame.drop(columns="y"), drop_first=True, dtype=float))
    result, stats = sm.OLS(frame.y, exog).fit(), regcheck.stats(frame, target="y")
    assert list(stats.coefficients) == ["(intercept)", *FEATURES, "g=n", "g=s", "g=w"]
    assert stats.breusch_pagan_p == pytest.approx(het_breuschpagan(result.resid, exog)[1])
    assert stats.reset_p == pytest.approx(linear_reset(result, 3, use_f=True).pvalue)
    assert stats.durbin_watson == pytest.approx(durbin_watson(result.resid))
    correlation, det = exog.iloc[:, 1:].corr().to_numpy(), np.linalg.det
    gvif = det(correlation[:3, :3]) * det(correlation[3:, 3:]) / det(correlation)
    assert values(stats.vif) == pytest.approx([*np.diag(np.linalg.inv(correlation))[:3], gvif])
    singular = np.sqrt(np.linalg.eigvalsh(correlation))[::-1]
    assert stats.singular_values == pytest.approx(singular)
    assert stats.condition_number == pytest.approx(singular[0] / singular[-1])


@pytest.mark.parametrize("columns", [3, 120])
@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_figures(columns, intercept):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(1, 2, (400, columns)), rng.uniform(0.5, 9, 400)
    y, exog = x[:, 0] + rng.normal(size=400), sm.add_constant(x) if intercept else x
    result = sm.WLS(y, exog, weights).fit()
    stats = regcheck.stats(x, target=y, weights=weights, no_intercept=not intercept)
    assert [stats.r2, stats.adjusted_r2] == pytest.approx([result.rsquared, result.rsquared_adj])
    assert stats.sigma == pytest.approx(result.scale**0.5)
    assert values(stats.coefficients) == pytest.approx(result.params)
    assert values(stats.standard_errors) == pytest.approx(result.bse)
    whitened = result.model.wexog
    assert stats.press == pytest.approx(sm.OLS(result.model.wendog, whitened).fit().get_influence().ess_press)
    _, singular, right = np.linalg.svd(whitened / np.linalg.norm(whitened, axis=0), full_matrices=False)
    parts = (right.T / singular) ** 2
    assert stats.condition_indices == pytest.approx(singular[0] / singular)
    assert np.allclose(values(stats.variance_proportions), parts / parts.sum(axis=1, keepdims=True))


def test_what_is_not_identified_is_none():
    frame = linear()
    full, stats = regcheck.stats(frame, target="y"), regcheck.stats(frame.assign(t=frame.a + frame.b), target="y")
    assert (stats.rank, stats.design_columns, stats.redundant_columns, stats.condition_number) == (4, 5, ["t"], None)
    for key in "coefficients", "standard_errors", "vif":
        kept = {name: pytest.approx(value) for name, value in getattr(full, key).items()}
        assert getattr(stats, key) == kept | dict.fromkeys("abt")
    assert regcheck.stats(frame.assign(t=7 - frame.a), target="y").coefficients["(intercept)"] is None


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(np.random.default_rng(0).normal(size=(5, 12))).rename(columns={0: "y"}),
        linear(1),
        linear(2),
        linear().assign(y=3.0),
        linear().assign(a=1.0, b=0.0, c=2.0),
        linear().assign(a=0.0, b=0.0, c=0.0),
        linear(noise=0),
    ],
)
@pytest.mark.parametrize("no_intercept", [False, True])
@pytest.mark.parametrize("ridge", [2, "auto"])
def test_degenerate_tables(frame, no_intercept, ridge):
    stats, x = regcheck.stats(frame, target="y", no_intercept=no_intercept, ridge=ridge), frame.drop(columns="y").values
    json.dumps(stats.to_dict(), allow_nan=False)
    assert stats.rank == np.linalg.matrix_rank(x if no_intercept else np.c_[x, np.ones(len(x))])
    if ridge == 2:
        model = Ridge(2, fit_intercept=not no_intercept).fit(x, frame.y)
        assert values(stats.ridge["coefficients"]) == pytest.approx([model.intercept_, *model.coef_][no_intercept:])


@pytest.mark.parametrize(
    "units", [(1e300, 1e290, 1e300, 1e300), (1e-300, 1e-290, 1e-300, 1e-300), (1e-150, 1, 1e150, 1)]
)
def test_extreme_units(units):
    frame, units = linear(), np.array(units)
    usual, stats = (regcheck.stats(table, target="y", huber=True) for table in (frame, frame * units))
    for key in "r2", "adjusted_r2", "vif", "singular_values", "condition_indices", "breusch_pagan_p", "reset_p":
        assert getattr(stats, key) == pytest.approx(getattr(usual, key))
    ratios = units[3] / np.append(1, units[:3])
    assert stats.sigma / units[3] == pytest.approx(usual.sigma)
    assert values(stats.coefficients) / ratios == pytest.approx(values(usual.coefficients))
    assert values(stats.standard_errors) / ratios == pytest.approx(values(usual.standard_errors))
    assert values(stats.huber["coefficients"]) / ratios == pytest.approx(values(usual.huber["coefficients"]))


@pytest.mark.parametrize("intercept", [True, False])
def test_an_absorbed_category_is_as_the_dense_coding(intercept):
    rng, frame = np.random.default_rng(0), linear(1500)
    frame = frame.assign(g=rng.permutation(1500) % 210, w=rng.uniform(1, 3, 1500))
    frame = frame.assign(a=frame.a + frame.g / 100, y=frame.y + frame.g / 50)
    dummies = pd.get_dummies(frame.g, prefix="g", prefix_sep="=", drop_first=intercept, dtype=float)
    dense = frame.drop(columns="g").join(dummies)
    options = {"target": "y", "weights": "w", "no_intercept": not intercept}
    stats, expected = regcheck.stats(frame, categorical="g", **options), regcheck.stats(dense, **options)
    for key in "rank", "design_columns", "r2", "adjusted_r2", "sigma", "press", "reset_p", "durbin_watson":
        assert getattr(stats, key) == pytest.approx(getattr(expected, key))
    assert stats.coefficients == pytest.approx(expected.coefficients)
    assert stats.standard_errors == pytest.approx(expected.standard_errors)
    assert not intercept or stats.vif["a"] == pytest.approx(expected.vif["a"])


def test_ridge_with_weights_and_dependent_columns():
    frame = linear().assign(total=lambda f: f.a + f.b)
    x, weights = frame.drop(columns="y").to_numpy(), np.exp(frame.b.to_numpy() / 3)
    ridge, model = regcheck.stats(frame, target="y", weights=weights, ridge=7).ridge, Ridge(7).fit(x, frame.y, weights)
    assert values(ridge["coefficients"]) == pytest.approx([model.intercept_, *model.coef_])
    assert ridge["trace"] == pytest.approx(np.trace(Ridge(7).fit(x, np.eye(len(x)), weights).predict(x)))


@pytest.mark.parametrize("units", [(1e-9, 1e12, 1), (1e-100, 1, 1e100), (1, 1e300, 1e-300)])
def test_ridge_keeps_its_digits_in_any_units(units):
    frame = linear(12).assign(b=lambda f: f.a + f.b) * [*units, 1]
    with mpmath.workdps(1300):
        x = mpmath.matrix(np.c_[np.ones(12), frame[FEATURES]])
        exact = (x.T * x + mpmath.diag([0, 3, 3, 3])) ** -1 * x.T * mpmath.matrix(frame.y.tolist())
    found = values(regcheck.stats(frame, target="y", ridge=3).ridge["coefficients"])
    sizes = np.maximum(1, [1, *units])
    assert found * sizes == pytest.approx([float(value) for value in exact] * sizes, rel=1e-9)


@pytest.mark.parametrize("shape", [(40, 8), (15, 30)])
def test_auto_minimises_gcv(shape):
    rng = np.random.default_rng(3)
    x = rng.normal(size=shape) + 3 * rng.normal(size=(shape[0], 1))
    y = x[:, 0] + 2 * rng.normal(size=len(x))

    def gcv(penalty):
        hat = Ridge(penalty).fit(x, np.eye(len(x))).predict(x)
        return np.sum((y - hat @ y) ** 2) / (len(x) - np.trace(hat)) ** 2

    chosen = regcheck.stats(x, target=y, ridge="auto").ridge["lambda"]
    assert gcv(chosen) <= min(map(gcv, np.logspace(-2, 4, 40))) * (1 + 1e-4)


def huber_by_statsmodels(y, exog):
    def scale(_, residuals):
        return np.median(abs(residuals)) / 0.6745

    return sm.RLM(y, exog).fit(scale_est=scale, conv="coefs", tol=1e-11, maxiter=3000)


@pytest.mark.parametrize("seed", range(12))
def test_huber(seed):
    rng, rows = np.random.default_rng(seed), [12, 31, 200][seed % 3]
    x, weights = rng.lognormal(size=(rows, 3)), rng.uniform(0.5, 4, rows) ** (seed % 2)
    y, intercept = x.sum(axis=1) + rng.standard_t(1.5, rows), seed % 4 < 3
    exog, root = sm.add_constant(x) if intercept else x, np.sqrt(weights)
    expected = huber_by_statsmodels(y * root, exog * root[:, None])
    huber = regcheck.stats(x, target=y, weights=weights, no_intercept=not intercept, huber=True).huber
    assert values(huber["coefficients"]) == pytest.approx(expected.params, abs=1e-5)
    assert huber["scale"] == pytest.approx(expected.scale, rel=1e-5)


def test_huber_is_not_collapsed_by_one_wild_value():
    frame = linear()
    fits = [
        regcheck.stats(frame.assign(y=frame.y.mask(frame.index == 0, wild)), target="y", huber=True).huber
        for wild in (1e3, 1e12)
    ]
    assert fits[1]["coefficients"] == pytest.approx(fits[0]["coefficients"], rel=1e-3)


def test_huber_streams_in_few_passes():
    frame, passes = linear(40_000), set()
    frame.loc[::8, "y"] += 40 * frame.a
    stats = table_stats(frame, Options(target="y", huber=True), progress=lambda number, _: passes.add(number))
    expected = huber_by_statsmodels(frame.y.to_numpy(), sm.add_constant(frame[FEATURES].to_numpy()))
    assert values(stats.huber["coefficients"]) == pytest.approx(expected.params, rel=1e-5)
    assert len(passes) <= 8


@pytest.mark.parametrize("rows", [100, 30_000])
def test_huber_says_when_its_scale_collapses(rows):
    frame = linear(rows, noise=0)
    frame.loc[::7, "y"] += np.random.default_rng(1).normal(0, 5, len(frame[::7]))
    with pytest.raises(regcheck.RegcheckError, match="collapses to zero, because"):
        regcheck.stats(frame, target="y", huber=True)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("noise", "dead", "rule"), [(0, 0, "exact-dependency"), (0, 5, "exact-dependency"), (1e-3, 0, "collinearity")]
)
def test_collapsed_dimensions_are_one_finding(dtype, noise, dead, rule):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(600, 8)) @ rng.normal(size=(8, 64)) + noise * rng.normal(size=(600, 64))
    vectors[:, :dead] = 0
    frame = pd.DataFrame({"vector": list(vectors.astype(dtype))})
    assert [(f.rule, f.columns) for f in regcheck.lint(frame, features="vector").findings] == [(rule, ["vector"])]
    centred = vectors[:, dead:] - vectors[:, dead:].mean(axis=0)
    singular = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), compute_uv=False)
    shares = singular / singular.sum()
    expected = np.exp(-shares @ np.log(shares))
    assert regcheck.stats(frame, features="vector").effective_rank == pytest.approx(expected, rel=1e-4)
