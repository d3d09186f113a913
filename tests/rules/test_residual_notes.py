import pytest
import statsmodels.formula.api as smf
from scipy import signal, stats
from statsmodels.stats.diagnostic import linear_reset
from statsmodels.stats.stattools import durbin_watson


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
