import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import signal, stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from statsmodels.stats.diagnostic import linear_reset
from statsmodels.stats.stattools import durbin_watson

import regcheck


def fitted(table):
    return smf.ols("y ~ a + b + c + d", table).fit()


@pytest.mark.parametrize("rows", [500, 20_000])
def test_a_bend_names_its_column(healthy, lint, rows):
    table = healthy(rows).assign(y=lambda t: t.y + 2 * t.a + 0.05 * (t.a - 50) ** 2)
    [found] = lint(table, notes=True, ignore="heteroskedasticity")
    assert (found.rule, found.severity, found.columns) == ("nonlinearity", "note", ["a"])
    assert found.data["p"] == pytest.approx(linear_reset(fitted(table), power=3, use_f=True).pvalue, rel=1e-5)


@pytest.mark.parametrize("rows", [500, 200_000])
def test_autocorrelation_runs_across_blocks(healthy, lint, rng, rows):
    table = healthy(rows).assign(y=lambda t: t.y + signal.lfilter([5], [1, -0.8], rng.normal(size=rows)))
    [found] = lint(table, notes=True)
    assert found.rule == "autocorrelation"
    assert found.data["durbin_watson"] == pytest.approx(durbin_watson(fitted(table).resid), rel=1e-9)


def test_heavy_tails_are_a_note_and_no_outliers(healthy, lint, rng):
    table = healthy(4000).assign(y=lambda t: t.y + 10 * rng.standard_t(4, 4000))
    [found] = lint(table, notes=True)
    assert (found.rule, found.severity) == ("heavy-tails", "note")
    assert found.data["kurtosis"] == pytest.approx(stats.kurtosis(fitted(table).resid, fisher=False))


def test_a_significant_but_tiny_effect_is_not_noted(healthy, lint):
    table = healthy(200_000).assign(y=lambda t: t.y + 0.004 * (t.a - 50) ** 2)
    assert linear_reset(fitted(table), power=3, use_f=True).pvalue < 1e-6
    assert not lint(table, notes=True)


@pytest.mark.parametrize("rows", [6, 11])
def test_a_plain_bend_in_few_rows(lint, rows):
    x = np.arange(rows)
    [found] = lint(pd.DataFrame({"x": x, "y": (9 - 0.13 * (x - 7) ** 2).round(2)}), notes=True)
    assert (found.rule, found.data["remedy"]) == ("nonlinearity", "Add the square of x")


def left_out_error(x, y):
    return np.mean((y - cross_val_predict(LinearRegression(), x, y, cv=LeaveOneOut())) ** 2)


@pytest.mark.parametrize(
    ("truth", "remedy"),
    [
        (lambda t: t.a**2, "Add the square of a"),
        (lambda t: 10 * np.log(t.a), "Add log(a)"),
        (lambda t: t.a * t.b, "Add the product of a and b"),
        (lambda t: np.exp(0.4 * (t.a + t.b + t.c)), "Model log(y)"),
        (lambda t: t.a + t.b + t.c + 2 * np.sin(t.a + t.b + t.c - 7.8), None),
    ],
)
def test_the_remedy_for_a_bend_is_the_one_that_helps(lint, rng, truth, remedy):
    table = pd.DataFrame(rng.uniform(0.2, 5, (1500, 3)), columns=list("abc"))
    [found] = lint(table.assign(y=truth(table) * rng.lognormal(0, 0.02, 1500)), notes=True, select="nonlinearity")
    assert found.data["remedy"] == remedy


def test_the_gain_is_that_of_leaving_rows_out(lint, rng):
    x = rng.uniform(-1, 3, (60, 1))
    y = x[:, 0] ** 2 + rng.normal(size=60)
    [found] = lint(pd.DataFrame({"x": x[:, 0], "y": y}), notes=True, select="nonlinearity")
    assert f"error by {1 - left_out_error(np.hstack([x, x**2]), y) / left_out_error(x, y):.0%}." in found.help


def test_a_logit_is_advised_only_where_it_is_none(healthy, lint, rng):
    table = healthy(3000).assign(y=lambda t: (t.a + rng.logistic(0, 1.5, 3000) > 56) * 1)
    assert "logistic regression" in lint(table, notes=True, select="nonlinearity")[0].help
    assert not lint(table, notes=True, select="nonlinearity", family="binomial")


@pytest.mark.parametrize(
    ("options", "skipped"),
    [
        ({"family": "poisson"}, {"heavy-tails", "heteroskedasticity"}),
        ({"learner": "trees"}, {"heavy-tails", "heteroskedasticity", "nonlinearity"}),
    ],
)
def test_notes_that_do_not_suit_the_model_are_skipped(healthy, options, skipped):
    rules = ["heavy-tails", "heteroskedasticity", "nonlinearity", "autocorrelation"]
    report = regcheck.lint(healthy().round(), target="y", select=rules, **options)
    assert {skip.rule for skip in report.skipped} == skipped


def test_huber_is_offered_with_its_gain(healthy, lint, rng):
    table = healthy(4000).assign(y=lambda t: t.y + 30 * rng.standard_t(4, 4000))
    [found] = lint(table, notes=True, select="heavy-tails")
    gain = 1 - sm.RLM(table.y, sm.add_constant(table[list("abcd")])).fit().bse.a / fitted(table).bse.a
    assert f"--huber, whose standard errors are about {gain:.0%} smaller" in found.help


def test_huber_is_not_offered_where_it_would_shift_the_fit(healthy, lint, rng):
    table = healthy(4000).assign(y=lambda t: t.y - 300 + 30 * rng.gamma(0.5, 1, 4000))
    assert "own quantiles" in lint(table, notes=True, select="heavy-tails")[0].help


def test_a_logarithm_is_offered_where_it_cures_the_tails(healthy, lint, rng):
    table = healthy(4000).assign(y=lambda t: np.exp(t.a / 50 + rng.normal(0, 0.6, 4000)))
    assert "Model log(y)" in lint(table, notes=True, select="heavy-tails")[0].help


def test_a_bend_in_effects_alone(lint, rng):
    f, g = rng.integers(1, 9, (2, 600))
    table = pd.DataFrame({"f": f, "g": g, "y": f * g + rng.normal(size=600)})
    found = lint(table, notes=True, target=None, formula="y ~ 1 | f + g")
    assert "nonlinearity" in [finding.rule for finding in found]
