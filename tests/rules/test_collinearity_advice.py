import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import regcheck


@pytest.fixture
def found(lint):
    return lambda table, **options: lint(table, notes=True, select="collinearity", **options)


def left_out_r2(table, weights=None):
    x, y = table.drop(columns="y"), table.y
    params = {} if weights is None else {"sample_weight": weights}
    errors = y - cross_val_predict(LinearRegression(), x.to_numpy(), y, cv=LeaveOneOut(), params=params)
    return 1 - np.average(errors**2, weights=weights) / np.cov(y, aweights=weights, ddof=0)


@pytest.mark.parametrize(
    "products",
    [
        "p = a ** 2",
        "p = a ** 2 / 100",
        "p = (a - 18) ** 2",
        "p = a ** 3",
        "p = a * b",
        "p = a ** 2\nq = a ** 3\nr = a ** 4",
        "p = a * a\nq = a * b\nr = b * b\ns = a * a * b\nt = c * d",
        "on = (d > 50) * 1\np = on * (a + 100)",
        "on = (d > 50) * 1\np = on * (y + 100)",
    ],
)
def test_powers_and_products_are_a_note_that_says_to_centre(healthy, found, products):
    table = healthy().assign(a=lambda t: t.a + 150).eval(products).round(6)
    [note] = found(table.assign(y=table.y.to_numpy()[::-1]))
    assert (note.severity, note.cause, "centre" in note.help) == ("note", "by-design", True)
    assert max(note.data["centred_vif"].values()) < 10 < 100 < max(note.data["vif"].values())


def test_the_centred_vif_is_that_of_the_orthogonal_polynomial(healthy, found, rng):
    table = healthy().assign(square=lambda t: t.a**2, twin=lambda t: t.a + rng.normal(0, 0.3, 500))
    [warning] = [finding for finding in found(table) if finding.severity == "warning"]
    x = table.drop(columns="y").assign(square=sm.OLS(table.square, sm.add_constant(table.a)).fit().resid)
    expected = dict(zip(x, np.diag(np.linalg.inv(x.corr())), strict=True))
    assert warning.data["vif"] == pytest.approx({name: expected[name] for name in ("a", "twin")})


def test_a_factor_is_never_dropped_while_its_square_stays(healthy, found, rng):
    table = healthy().assign(twin=lambda t: t.a + rng.normal(0, 0.3, 500))
    [drop] = found(table)[0].data["drop"]
    assert found(table.assign(square=(table[drop] - 50) ** 2))[0].data["drop"] == list({"a", "twin"} - {drop})


def test_a_logarithm_is_no_power(healthy, found):
    [warning] = found(healthy().assign(a=lambda t: t.a + 150, log=lambda t: np.log(t.a)))
    assert (warning.severity, warning.cause) == ("warning", None)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_drop_has_the_figures_of_a_refit(healthy, found, rng, weighted):
    table = healthy(120).assign(twin=lambda t: t.a + rng.normal(0, 0.3, 120))
    weights = rng.uniform(0.5, 2, 120) if weighted else None
    [warning] = found(table, weights=weights)
    [drop] = warning.data["drop"]
    assert warning.data["leave_one_out_r2"] == pytest.approx(left_out_r2(table, weights))
    assert warning.data["leave_one_out_r2_after"] == pytest.approx(left_out_r2(table.drop(columns=drop), weights))
    refit = sm.WLS(table.y, sm.add_constant(table.drop(columns=["y", drop])), weights if weighted else 1).fit()
    [kept] = {"a", "twin"} - {drop}
    assert f"to {refit.params[kept]:.3g} ± {refit.bse[kept]:.2g}." in warning.help


@pytest.mark.parametrize("rows", [200, 30_000])
def test_columns_whose_difference_matters_are_both_kept(healthy, found, rng, rows):
    table = healthy(rows).assign(twin=lambda t: t.a + rng.normal(0, 0.3, rows))
    [warning] = found(table.assign(y=table.y + 10 * (table.twin - table.a)))
    assert (warning.data["drop"], warning.data["lambda"], "both needed" in warning.help) == ([], None, True)


def test_a_treatment_is_not_dropped_for_its_fixed_effects(healthy, found, rng):
    state = np.arange(500) % 20
    table = healthy().assign(tax=rng.normal(size=20)[state] + rng.normal(0, 0.05, 500))
    flags = pd.get_dummies(state, prefix="state", drop_first=True, dtype=float)
    for effects in table.assign(state=[f"s{n}" for n in state]), table.join(flags):
        assert not any(finding.data["drop"] for finding in found(effects))
        assert any("tax" in finding.columns for finding in found(effects))


def test_a_penalty_is_that_of_cross_validation_and_of_the_picture(found):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(40, 1)) + rng.normal(0, 0.08, (40, 14))
    y = x.mean(axis=1) + rng.normal(0, 0.7, 40)
    [warning] = [finding for finding in found(x, target=y) if finding.severity == "warning"]
    assert warning.data["lambda"] == pytest.approx(RidgeCV(np.logspace(-3, 4, 600)).fit(x, y).alpha_, rel=0.06)
    build, arguments, _ = warning.pictures[1]
    assert build(regcheck.lint(x, target=y).evidence, *arguments).thresholds[1].value == warning.data["lambda"]
    rate = rng.normal(0, 0.3, 40)
    assert all(f.data["lambda"] is None for f in found(np.c_[10 * x, rate], target=y + 3 * rate))


def test_a_run_of_lags_is_one_finding(found, rng):
    lags = np.lib.stride_tricks.sliding_window_view(rng.normal(size=3119).cumsum(), 120)
    [warning] = found(lags.copy(), target=rng.normal(size=3000))
    assert len(warning.columns) == 120


def test_trees_do_not_mind(healthy, rng):
    table = healthy().assign(total=lambda t: t.a + t.b, twin=lambda t: t.c + rng.normal(0, 0.1, 500))
    report = regcheck.lint(table, target="y", learner="trees", select="collinearity,exact-dependency")
    assert [(finding.rule, finding.severity) for finding in report.findings] == [("exact-dependency", "note")]
    assert [skipped.rule for skipped in report.skipped] == ["collinearity"]


@pytest.mark.parametrize("seed", range(8))
def test_a_rare_fee_is_no_product_of_rare_levels(found, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"principal": rng.normal(900, 90, 6000), "interest": rng.normal(90, 9, 6000)})
    table["fee"] = rng.uniform(10, 50, 6000) * (rng.random(6000) < 0.003)
    table["total"] = table.sum(axis=1) + rng.normal(0, 0.001, 6000)
    table = table.assign(state=rng.integers(0, 50, 6000).astype(str), grade=rng.integers(0, 30, 6000).astype(str))
    [warning] = found(table.assign(state="s" + table.state, grade="g" + table.grade, y=rng.normal(size=6000)))
    assert warning.columns == ["principal", "interest", "fee", "total"]
