"""The fit against 60-digit arithmetic and statsmodels, in memory and through the streaming passes."""

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import regcheck
from regcheck.algebra.distributions import binomial_tail, chi_squared_tail, f_tail
from regcheck.core.options import Options
from regcheck.model.opening import with_fit
from regcheck.run import lint_table

SMALL, LARGE = 60, 9000  # rows: within the sample, and beyond it


def exact_coefficients(table):
    """The normal equations, with every product summed exactly."""
    columns = [np.ones(len(table)), *table.to_numpy().T]
    with mpmath.workdps(60):
        gram = mpmath.matrix([[mpmath.fdot(a.tolist(), b.tolist()) for b in columns] for a in columns[:-1]])
        return [float(value) for value in mpmath.lu_solve(gram[:, : len(columns) - 1], gram[:, len(columns) - 1])]


def per_row(table, block_rows=None, **options):
    def collect(fit):
        pieces = fit.scan(
            lambda rows: [np.array([rows.leverage, rows.residual, rows.studentized, rows.cooks_distance])]
        )
        return fit.solution.rank, np.hstack(pieces)

    return with_fit(table, Options(target="y", **options), collect, block_rows=block_rows)


@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize(("gap", "tolerance"), [(1e-2, 1e-10), (1e-5, 1e-8), (1e-9, 1e-4)])
def test_near_dependencies_are_solved_as_well_as_a_qr_would(rng, rows, gap, tolerance):
    a, b, c = rng.normal(size=(3, rows))
    table = pd.DataFrame({"a": a, "b": b, "c": a + b + gap * c})
    table["y"] = 1 + table @ [1, 2, 3] + gap * rng.normal(size=rows)
    found = regcheck.stats(table, target="y")
    assert found.rank == 4
    assert list(found.coefficients.values()) == pytest.approx(exact_coefficients(table), rel=tolerance)


@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize(("scale", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e9), (1e-8, 1e-2)])
def test_scale_and_offset_change_only_the_coefficient(healthy, rows, scale, offset):
    table = healthy(rows)
    expected = sm.OLS(table.y, sm.add_constant(table.drop(columns="y"))).fit()
    found = regcheck.stats(table.assign(a=table.a * scale + offset), target="y")
    assert (found.rank, found.r2) == (5, pytest.approx(expected.rsquared, rel=1e-7))
    assert found.coefficients["a"] * scale == pytest.approx(expected.params["a"], rel=1e-6)


@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_an_exact_dependency_lowers_the_rank_at_any_offset(healthy, rows, offset):
    table = healthy(rows).assign(start=lambda t: (offset + 100 * t.a).round(3), elapsed=lambda t: t.b.round(3))
    table = table.assign(end=(table.start + table.elapsed).round(3)).drop(columns=["a", "b"])
    found = regcheck.stats(table, target="y")
    assert (found.rank, found.design_columns, found.redundant_columns) == (5, 6, ["end"])


@pytest.mark.parametrize("rows", [SMALL, LARGE])
def test_the_float_type_decides_what_is_exact(healthy, rows):
    narrow = healthy(rows).astype("float32").assign(total=lambda t: t.a + t.b)
    assert regcheck.stats(narrow, target="y").rank == 5
    assert regcheck.stats(narrow.astype("float64"), target="y").rank == 6


@pytest.mark.parametrize("block_rows", [None, 17])
@pytest.mark.parametrize("no_intercept", [False, True])
def test_row_figures_match_statsmodels_with_weights_and_categories(healthy, rng, block_rows, no_intercept):
    table = healthy(200).assign(kind=rng.choice(list("pqr"), 200), w=rng.uniform(0.2, 5, 200))
    design = pd.get_dummies(table.drop(columns=["y", "w"])).to_numpy(float) * np.sqrt(table[["w"]].to_numpy())
    influence = sm.OLS(table.y * np.sqrt(table.w), design).fit().get_influence()
    rank, (leverage, residual, studentized, cook) = per_row(table, block_rows, weights="w", no_intercept=no_intercept)
    assert rank == 7
    assert leverage == pytest.approx(influence.hat_matrix_diag, rel=1e-9)
    assert residual * np.sqrt(table.w.to_numpy()) == pytest.approx(np.asarray(influence.resid), rel=1e-8)
    assert studentized == pytest.approx(influence.resid_studentized_external, rel=1e-8)
    assert cook == pytest.approx(influence.cooks_distance[0], rel=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_projection_identities_hold(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([8, 40, 300, LARGE]), rng.integers(2, 12)
    x = rng.normal(size=(rows, columns)) * 10.0 ** rng.integers(-6, 7, columns)
    x = np.column_stack([x, x[:, 0] * 3]) if seed % 2 else x
    y = rng.normal(size=rows)
    rank, (leverage, residual, *_) = per_row(pd.DataFrame(x).add_prefix("x").assign(y=y), rng.choice([None, 700]))
    design = np.column_stack([np.ones(rows), x])
    assert rank == min(rows, columns + 1)
    assert leverage.sum() == pytest.approx(rank)
    assert design.T @ residual / np.linalg.norm(design, axis=0) == pytest.approx(0, abs=1e-9)
    assert y.var() == pytest.approx((y - residual).var() + residual.var())


def test_an_absorbed_category_gives_what_its_dummies_would(healthy, rng):
    table = healthy(LARGE).assign(store=rng.integers(0, 260, LARGE))
    table = table.assign(y=table.y + 9 * np.sin(table.store), floor=np.sqrt(table.store))
    design = pd.get_dummies(table.drop(columns=["y", "floor"]), columns=["store"]).to_numpy(float)
    basis = np.linalg.qr(design)[0]
    rank, (leverage, residual, *_) = per_row(table, 2000, categorical=("store",))
    assert rank == 264
    assert leverage == pytest.approx((basis**2).sum(axis=1), rel=1e-8)
    assert residual == pytest.approx((table.y - basis @ (basis.T @ table.y)).to_numpy(), abs=1e-8)


@pytest.mark.parametrize("df", [1, 2, 7, 400])
@pytest.mark.parametrize("statistic", [0.01, 1.3, 9, 250])
def test_tail_probabilities_match_scipy(df, statistic):
    assert chi_squared_tail(statistic, df) == pytest.approx(stats.chi2.sf(statistic, df), rel=1e-9)
    for residual_df in 3, 90, 10**6:
        assert f_tail(statistic, df, residual_df) == pytest.approx(stats.f.sf(statistic, df, residual_df), rel=1e-6)
    assert binomial_tail(df, 500, 0.2) == pytest.approx(stats.binom.sf(df - 1, 500, 0.2), rel=1e-9)


class Shortcuts(regcheck.RowCheck):
    name = "shortcuts"

    def scan(self, rows):
        figures = "hat", "rstandard", "studentized", "cooks_distance"
        above = sum(int((abs(getattr(rows.utmost, name)) < abs(getattr(rows, name))).sum()) for name in figures)
        return above, int(not np.allclose(rows.partial_of(np.array([1])), rows.partial[[1]], 1e-3, 1e-3))

    def judge(self, fit, faults):
        yield self.finding("note", "", data={"faults": list(faults)})


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w"}, {"no_intercept": True}, {"formula": "y ~ a + near | level"}, {"family": "poisson"}],
)
@pytest.mark.parametrize("noise", [8, 1e-3, 0])
def test_no_figure_passes_its_bound(healthy, rng, options, noise):
    table = healthy(5000).assign(w=rng.uniform(0.1, 9, 5000), level=rng.integers(0, 300, 5000))
    table = table.assign(near=table.a + noise * rng.normal(size=5000), y=rng.poisson(3, 5000))
    options = Options(**options, target=None if "formula" in options else "y")
    [finding] = lint_table(table, options, path="t", rules=[Shortcuts()]).findings
    assert finding.data["faults"] == [0, 0]
