"""More columns than rows: the fit works on the side of the rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import regcheck
from regcheck.algebra.summary import Summary
from regcheck.core.options import Options
from regcheck.core.states import merged
from regcheck.design import sample
from regcheck.model import first_pass
from regcheck.model.opening import with_fit


def wide(rng, rows, columns):
    return pd.DataFrame(rng.lognormal(size=(rows, columns))).add_prefix("x").assign(y=rng.normal(size=rows))


@pytest.mark.parametrize("cuts", [[3, 5], [2, 30], [25], range(1, 40)])
@pytest.mark.parametrize("columns", [12, 100])
def test_summaries_of_few_rows_merge_like_any_other(rng, cuts, columns):
    values, weights = rng.normal(1e6, 1, (columns, 40)), rng.uniform(1, 2, 40)
    summary = merged(map(Summary.of, np.split(values, cuts, axis=1), np.split(weights, cuts)))
    expected = np.cov(values, aweights=weights, bias=True) * weights.sum()
    assert summary.scatter == pytest.approx(expected, abs=1e-7)
    assert summary.squares == pytest.approx(np.diag(expected))
    assert summary.products_with(3) == pytest.approx(expected[3], abs=1e-7)


@pytest.mark.parametrize("copies", [0, 2])
def test_the_fit_holds_no_matrix_of_columns_by_columns(rng, monkeypatch, copies):
    monkeypatch.setattr(sample, "MOST_ROWS", 16)
    table = wide(rng, 30, 3000)
    table.iloc[:copies, :-1] = table.iloc[-1, :-1]

    def figures(fit):
        rows = fit.rows_of(fit.sample[np.argsort(fit.sample.numbers)])
        return fit.solution, rows.leverage, rows.rough.partial

    tracemalloc.start()
    solution, leverage, _ = with_fit(table, Options(target="y"), figures, block_rows=16)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000**2 / 2
    standard = ((table - table.mean()) / table.std(ddof=0)).to_numpy()
    assert solution.slopes == pytest.approx(np.linalg.lstsq(standard[:, :-1], standard[:, -1], rcond=1e-10)[0])
    assert (solution.rank, leverage[-1], solution.identified.any()) == (
        30 - copies,
        pytest.approx(1 / (1 + copies)),
        False,
    )


def test_stats_says_what_to_drop_for_full_rank(rng):
    table = wide(rng, 20, 600)
    found = regcheck.stats(table, target="y")
    kept = table.drop(columns=[*found.redundant_columns, "y"])
    assert (found.rank, np.linalg.matrix_rank(kept - kept.mean()), kept.shape[1]) == (20, 19, 19)


def test_the_limit_on_columns_depends_on_the_rows(rng, monkeypatch):
    monkeypatch.setattr(first_pass, "MOST_DESIGN_COLUMNS", 50)
    monkeypatch.setattr(first_pass, "MOST_WIDE_CELLS", 1200)
    assert regcheck.stats(wide(rng, 10, 100), target="y").rank == 10
    with pytest.raises(regcheck.RegcheckError, match="100 columns, and the limit is 60 for 20 rows"):
        regcheck.stats(wide(rng, 20, 100), target="y")


def test_repeated_rows_bring_no_matrix_of_columns_by_columns(rng):
    cells = rng.normal(size=(60, 4000))
    table = pd.DataFrame(np.vstack([cells, cells[:20]])).add_prefix("x").rename(columns={"x0": "y"})
    tracemalloc.start()
    rules = {found.rule for found in regcheck.lint(table, target="y").findings if found.severity != "note"}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rules == {"r2-inflated", "duplicate-rows"}
    assert peak < 8 * 4000**2 / 2
