"""Absorbed categories and sandwich errors, held to their dummy coding, to statsmodels and to pyfixest."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regcheck
from regcheck.algebra import effects
from regcheck.core.options import Options
from regcheck.design import absorption
from regcheck.model.opening import with_fit


def panel(rng, rows=900, sizes=(40, 12, 5)):
    table = pd.DataFrame({name: rng.integers(0, size, rows) for name, size in zip("fgh", sizes, strict=True)})
    table = table.assign(a=rng.normal(50, 2, rows) + np.sin(table.f), b=rng.normal(size=rows) + table.g % 3)
    linear = 0.2 * (table.a - 50) - 0.2 * table.b + 0.3 * np.cos(table.f) + 0.2 * np.sin(table.g)
    counts, flags = rng.poisson(2 * np.exp(linear)), rng.binomial(1, 1 / (1 + np.exp(-linear)))
    return table.assign(
        gaussian=linear + rng.standard_t(4, rows), poisson=counts, binomial=flags, w=rng.uniform(1, 3, rows)
    )


def leverage(table, formula, block_rows=None, **more):
    def scan(fit):
        return np.concatenate(fit.scan(lambda rows: [rows.leverage]))

    return with_fit(table, Options(formula=formula, **more), scan, block_rows=block_rows)


def renamed(figures):
    return {
        name.replace("C(", "").replace(")=", "=").removesuffix(")" * name.startswith("C(")): x
        for name, x in figures.items()
    }


@pytest.fixture(params=["dense", "sparse"])
def either_table(request, monkeypatch):
    if request.param == "sparse":
        for name, limit in ("MOST_DENSE_CELLS", 0), ("MOST_UNSORTED", 0), ("MOST_WITHOUT_SCIPY", 0), ("GATHERED", 999):
            monkeypatch.setattr(effects, name, limit)


@pytest.mark.usefixtures("either_table")
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("intercept", ["", " - 1"])
def test_every_figure_is_that_of_the_dummy_coding(rng, family, intercept):
    table, more = panel(rng), {"family": family, "weights": "w", "group": "g"}
    formulas = f"{family} ~ a + b{intercept} | h + f + g", f"{family} ~ C(f) + C(g) + C(h) + a + b{intercept}"
    absorbed, coded = (regcheck.stats(table, formula=formula, **more) for formula in formulas)
    for key in "rank", "design_columns", "r2", "sigma", "press", "deviance", "dispersion", "reset_p":
        assert getattr(absorbed, key) == pytest.approx(getattr(coded, key)), key
    for key in "coefficients", "standard_errors", *["vif"] * (not intercept):
        assert getattr(absorbed, key) == pytest.approx(renamed(getattr(coded, key)), rel=1e-6), key
    for key in "robust_standard_errors", "clustered_standard_errors":
        assert getattr(absorbed, key) == pytest.approx({name: getattr(coded, key)[name] for name in "ab"}), key
    assert leverage(table, formulas[0], 70, **more) == pytest.approx(leverage(table, formulas[1], **more))


@pytest.mark.usefixtures("either_table")
@pytest.mark.parametrize("seed", range(8))
def test_rank_and_leverage_with_singletons_islands_and_absorbed_columns(seed):
    rng = np.random.default_rng(seed)
    table = panel(rng, 260, (110, 60, 4))
    table = table.assign(g=table.g // 3 * 3 + table.f % 3, h=table.h if seed % 2 else table.f // 30)
    table["fixed"] = np.sqrt(table.f) + np.log1p(table.g)
    design = pd.get_dummies(table[["a", "fixed", *"fgh"]], columns=list("fgh")).to_numpy(float)
    formula = "gaussian ~ a + fixed | f + g + h"
    found, hat = regcheck.stats(table, formula=formula), np.diag(design @ np.linalg.pinv(design, 1e-10))
    assert (found.rank, found.redundant_columns) == (np.linalg.matrix_rank(design), ["fixed"])
    assert found.coefficients["a"] == pytest.approx((np.linalg.pinv(design, 1e-10) @ table.gaussian)[0])
    assert (ours := leverage(table, formula, 50)) == pytest.approx(hat)
    assert np.array_equal(ours == 1, hat > 1 - 1e-9)


@pytest.mark.filterwarnings("ignore")  # of the singletons and the levels without a count, which pyfixest drops
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_large_panel_agrees_with_pyfixest(rng, family):
    pyfixest = pytest.importorskip("pyfixest")
    table, formula = panel(rng, 12_000, (2500, 300, 5)), f"{family} ~ a + b | f + g"
    ours = regcheck.stats(table, formula=formula, family=family)
    theirs = (pyfixest.feols if family == "gaussian" else pyfixest.fepois)(formula, table, fixef_rm="singleton")
    assert [ours.coefficients[name] for name in "ab"] == pytest.approx(theirs.coef().tolist(), rel=1e-5)


def test_huber_and_ridge_leave_the_effects_free(rng):
    table = panel(rng, 500, (20, 6, 2))
    ours = regcheck.stats(table, formula="gaussian ~ a + b | f + g", huber=True, ridge=300, weights="w")
    coded = regcheck.stats(table, formula="gaussian ~ a + b + C(f) + C(g)", huber=True, weights="w").huber
    assert ours.huber["scale"] == pytest.approx(coded["scale"], rel=1e-5)
    assert ours.huber["coefficients"] == pytest.approx(renamed(coded["coefficients"]), abs=1e-5)
    design = smf.ols("gaussian ~ C(f) + C(g) + a + b", table).exog
    products = design.T * table.w.to_numpy()
    shrunk = np.linalg.solve(products @ design + np.diag([0] * 25 + [300] * 2), products @ table.gaussian)
    found = ours.ridge["coefficients"]
    assert [found[name] for name in ("(intercept)", "f=1", "a", "b")] == pytest.approx(shrunk[[0, 1, -2, -1]])


def test_many_categories_are_absorbed_unless_they_depend_on_each_other(rng, monkeypatch):
    monkeypatch.setattr(absorption, "MOST_DUMMY_WORK", 0)
    table = panel(rng, 3000, (150, 110, 5))[["gaussian", "a", *"fgh"]]

    def absorbed(table):
        return with_fit(table, Options(target="gaussian", categorical=tuple("fgh")), lambda fit: fit.design.effects)

    assert absorbed(table) == ("f", "g")
    assert absorbed(table.assign(g=table.f % 110)) == ()
    assert absorbed(table.assign(g=np.where(rng.random(3000) < 0.97, table.f % 110, table.g))) == ()


def test_a_column_may_be_a_number_and_an_effect(rng):
    for formula in "gaussian ~ a + h | h + f", "gaussian ~ a + h + C(h)":
        assert regcheck.stats(panel(rng), formula=formula).redundant_columns == ["h"]


@pytest.mark.parametrize("rows", [400, 10_000])
def test_robust_and_clustered_errors_are_statsmodels(rng, rows):
    table = panel(rng, rows)
    ours = regcheck.stats(table, formula="gaussian ~ a + b", group="f", weights="w")
    root = np.sqrt(table.w.to_numpy())
    model = sm.OLS(table.gaussian * root, sm.add_constant(table[["a", "b"]]) * root[:, None])
    assert list(ours.robust_standard_errors.values()) == pytest.approx(model.fit(cov_type="HC3").bse.tolist())
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": table.f})
    assert list(ours.clustered_standard_errors.values()) == pytest.approx(theirs.bse.tolist())
    ours = regcheck.stats(table, formula="poisson ~ a + b", group="f", family="poisson")
    theirs = smf.poisson("poisson ~ a + b", table).fit(cov_type="cluster", cov_kwds={"groups": table.f}, disp=False)
    as_in_r = theirs.bse * np.sqrt((rows - 3) / (rows - 1))  # vcovCL leaves this factor out for a GLM
    assert list(ours.clustered_standard_errors.values()) == pytest.approx(as_in_r.tolist())


def test_a_row_of_leverage_one_spoils_only_its_own_robust_error(rng):
    table = panel(rng, 100).assign(lone=np.arange(100) == 3)
    found = regcheck.stats(table, formula="gaussian ~ a + lone").robust_standard_errors
    assert found.pop("lone") is None
    assert found == pytest.approx(regcheck.stats(table.drop(3), formula="gaussian ~ a").robust_standard_errors)


def test_clustered_errors_are_noted_only_when_groups_err_together(rng):
    def noted(target, group="f"):
        found = regcheck.lint(table.assign(y=target), formula="y ~ t + b", group=group, select=["clustered-errors"])
        assert not found.errors
        return found.findings

    table = panel(rng, 8000, (400, 12, 5))
    table["t"], shock, noise = rng.normal(size=400)[table.f], rng.normal(size=400)[table.f], rng.normal(size=8000)
    (finding,) = noted(shock + noise)
    assert (finding.columns, finding.data["term"]) == (["f"], "t")
    assert not noted(noise)
    assert not noted(0.2 * shock + noise)  # the ratio is about 1.3
    assert not noted(noise * table.t**2)  # uneven variance alone doubles the standard error
    chance = [bool(noted(rng.normal(size=8000), "h")) for _ in range(40)]  # of five groups, one in eight reaches 1.5
    assert not any(chance)
