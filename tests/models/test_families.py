"""Logistic and Poisson fits, held to statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

import regcheck
from regcheck.core.options import Options
from regcheck.model.opening import with_fit

FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def table_of(rng, family, rows):
    table = pd.DataFrame({"a": rng.normal(50, 8, rows), "b": rng.exponential(1, rows), "c": rng.integers(0, 2, rows)})
    linear = 0.05 * (table.a - 50) - 0.4 * table.b + 0.5 * table.c
    target = rng.binomial(1, 1 / (1 + np.exp(-linear))) if family == "binomial" else rng.poisson(np.exp(linear))
    return table.assign(y=target)


def reference(table, family, **more):
    return sm.GLM(table.y, sm.add_constant(table[["a", "b", "c"]]), FAMILIES[family], **more).fit(tol=1e-13)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("rows", [300, 12_000])
def test_figures_are_those_of_glm(rng, family, rows):
    table = table_of(rng, family, rows).assign(w=rng.integers(1, 5, rows))
    ours, theirs = (
        regcheck.stats(table, target="y", family=family, weights="w"),
        reference(table, family, var_weights=table.w),
    )
    assert list(ours.coefficients.values()) == pytest.approx(theirs.params.tolist(), rel=1e-8)
    assert list(ours.standard_errors.values()) == pytest.approx(theirs.bse.tolist(), rel=1e-6)
    assert (ours.deviance, ours.null_deviance) == pytest.approx((theirs.deviance, theirs.null_deviance), rel=1e-9)
    assert ours.dispersion == pytest.approx(theirs.pearson_chi2 / theirs.df_resid, rel=1e-6)
    assert ours.r2 is None


@pytest.mark.parametrize("family", FAMILIES)
def test_rows_have_the_leverage_and_cooks_distance_of_glm(rng, family):
    table = table_of(rng, family, 400)

    def figures(fit):
        return fit.scan(lambda rows: (rows.fitted, rows.leverage, rows.cooks_distance, rows.deviance))

    ours, theirs = with_fit(table, Options(target="y", family=family), figures), reference(table, family)
    influence = theirs.get_influence()
    expected = theirs.mu, influence.hat_matrix_diag, influence.cooks_distance[0], theirs.resid_deviance**2
    assert np.array(ours) == pytest.approx(np.array(expected), rel=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_lint_fits_a_large_table_in_two_more_passes(rng, family):
    table, seen = table_of(rng, family, 60_000), set()
    options = Options(target="y", family=family)
    solution = with_fit(table, options, lambda fit: fit.solution, lambda number, rows: seen.add(number))
    theirs = reference(table, family)
    assert len(seen) <= 3
    assert (abs(solution.predictor.coefficients - theirs.params[1:]) < 0.02 * theirs.bse[1:]).all()
    assert solution.likelihood.deviance == pytest.approx(theirs.deviance, abs=0.05)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wild_row_that_the_sample_lacks_does_not_derail_the_fit(rng, family):
    table = table_of(rng, family, 40_000)
    table.loc[[5, 77], ["a", "y"]] = 9999, 0
    ours = regcheck.stats(table, target="y", family=family)
    design = sm.add_constant(table[["a", "b", "c"]]).to_numpy()
    mean = FAMILIES[family].link.inverse(design @ list(ours.coefficients.values()))
    assert design.T @ (table.y - mean) / np.linalg.norm(design, axis=0) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("rows", [300, 12_000])
def test_separated_rows_leave_the_other_coefficients_right(rng, family, rows):
    table = table_of(rng, family, rows).assign(flag=np.arange(rows) % 10 == 0)
    table.loc[table.flag, "y"] = 0
    ours = regcheck.stats(table, target="y", family=family)
    assert ours.coefficients.pop("flag") < -10
    assert list(ours.coefficients.values()) == pytest.approx(reference(table[~table.flag], family).params.tolist())
    assert with_fit(table, Options(target="y", family=family), lambda fit: fit.solution.likelihood.diverges)


def test_complete_separation_ends(rng):
    table = table_of(rng, "binomial", 300)
    assert regcheck.stats(table.assign(y=table.a > 50), target="y", family="binomial").deviance < 1e-6


def test_ridge_is_scikit_learns_penalised_logit(rng):
    table = table_of(rng, "binomial", 300)
    theirs = LogisticRegression(C=1 / 20, solver="newton-cholesky", tol=1e-12).fit(table[["a", "b", "c"]], table.y)
    ours = regcheck.stats(table, target="y", family="binomial", ridge=20).ridge["coefficients"]
    assert list(ours.values()) == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], rel=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_second_of_two_texts_is_one(rng, family):
    table = table_of(rng, "binomial", 300)
    worded = table.assign(y=np.where(table.y, "stayed", "left"))
    found = [regcheck.stats(each, target="y", family=family).coefficients for each in (table, worded)]
    assert found[0] == pytest.approx(found[1])
    worded.loc[3, "y"] = "Left"
    with pytest.raises(regcheck.RegcheckError, match='"left", "Left", "stayed"'):
        regcheck.stats(worded, target="y", family=family)


def test_a_target_outside_the_family_is_a_bad_value_or_an_error(rng):
    table = table_of(rng, "binomial", 300)
    with pytest.raises(regcheck.RegcheckError, match="needs a target from 0 to 1"):
        regcheck.lint(table.assign(y=table.y + 1), target="y", family="binomial")
    table.loc[6, "y"] = -9
    (finding,) = regcheck.lint(table, target="y", family="poisson", select=["bad-value"]).findings
    assert (finding.cause, finding.rows, finding.columns) == ("outside-family", [7], ["y"])


def test_overdispersion_is_noted_only_when_large_and_beyond_chance(rng):
    def noted(table):
        return regcheck.lint(table, target="y", family="poisson", select=["overdispersion"]).findings

    table = table_of(rng, "poisson", 5000)
    assert not noted(table)
    assert not noted(table.assign(y=rng.poisson(3 * rng.gamma(12, 1 / 12, 5000))))  # a dispersion of 1.25
    small = table[:16].assign(y=[1, 6, 2, 7, 3, 0, 5, 4] * 2)
    assert regcheck.stats(small, target="y", family="poisson").dispersion > 1.5
    assert not noted(small)
    (finding,) = noted(table.assign(y=rng.poisson(3 * rng.gamma(1, 1, 5000))))
    assert finding.data["dispersion"] == pytest.approx(4, rel=0.15)
