"""The search for batches does a bounded amount of work, and next to none on a table of noise."""

import numpy as np
import pandas as pd
import pytest

import regcheck
from regcheck.core.options import Options
from regcheck.run import lint_table
from regcheck_checks.changes import _batches, _runs, _swaps, broken_batch


@pytest.fixture
def calls(monkeypatch):
    """Lints a table, and gives the arguments of each call of a function."""

    def run(table, module, name):
        seen, function = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *own, **more: seen.append(own) or function(*own, **more))
        assert not regcheck.lint(table, select="broken-batch").errors
        return seen

    return run


def noise(rng, rows, columns):
    return pd.DataFrame(rng.normal(50, 5, (rows, columns))).add_prefix("x")


@pytest.mark.parametrize("columns", [10, 3000])
def test_noise_offers_no_run(rng, columns):
    cells = rng.normal(50, 5, (columns, 1200))
    series = regcheck.Series([f"x{at}" for at in range(columns)], columns, cells, np.arange(1200), np.arange(1200.0))
    assert not _runs.stepped_runs(_runs.signals(series))


def test_zeros_leave_the_signals_finite(rng):
    cells = rng.poisson(3, (2, 500)).astype(float)
    series = regcheck.Series(["a", "b"], 2, cells, np.arange(500), np.arange(500.0))
    assert all(np.isfinite(kind).all() for kind in _runs.signals(series))


def test_few_runs_are_diagnosed_however_many_columns_wander(calls, rng):
    walks = (noise(rng, 2000, 40) - 50).cumsum()
    for at in range(8):
        walks.iloc[200 * at + 50 : 200 * at + 150, at] = np.nan
        walks.iloc[200 * at + 130 : 200 * at + 230, 10 + at] = 3.0
    [[kinds]] = calls(walks, _batches, "stepped_runs")
    assert len(_runs.stepped_runs(kinds)) == 10


def test_few_runs_of_one_kind_are_looked_at(calls, rng):
    walks = (noise(rng, 2000, 40) - 50).cumsum()
    assert len(calls(walks, _runs, "sharpened")) <= 3 * 6


def test_few_levels_are_diagnosed(calls, rng):
    table = noise(rng, 3000, 8).assign(depot=rng.choice(list("abcdefgh"), 3000))
    for column, level in zip(table, "abcdefgh", strict=False):
        table.loc[table.depot == level, column] += 40
    assert len(calls(table, _batches, "is_natural_level")) <= 3


def test_levels_that_all_differ_take_no_diagnosis(calls, rng):
    grade = rng.integers(0, 8, 4000)
    table = noise(rng, 4000, 1).assign(pay=rng.normal(10 * grade, 5), grade=[f"g{own}" for own in grade])
    assert not calls(table, _batches, "diagnose")


def test_a_wide_table_is_not_scored_column_against_column(calls, rng):
    assert not calls(noise(rng, 400, 200), _runs, "_disagreement")


def test_only_the_common_levels_are_scored(calls, rng):
    table = noise(rng, 4000, 2).assign(town=[f"t{own}" for own in rng.integers(0, 90, 4000)])
    [(_, [flags])] = calls(table, _runs, "_disagreement")
    assert len(flags) < 50


def test_a_swap_is_looked_for_among_few_pairs(calls, rng):
    table = noise(rng, 1000, 60)
    table.loc[800:, "x0"] *= 10
    assert 0 < max(len(before) for before, *_ in calls(table, _swaps, "distance")) <= 28


def test_a_column_that_is_stuck_by_its_nature_is_not_watched_for_it(rng):
    rate = np.repeat(rng.normal(size=10), 100)
    assert len(_runs._stuck(rate[None])) == 0


def test_few_streaks_get_a_pass_and_each_keeps_few_rows(calls, rng):
    table = noise(rng, 200_000, 6)
    for at, column in enumerate(table):
        table.loc[range(20_000 + 30_000 * at, 21_500 + 30_000 * at), column] = rng.uniform(63, 66, 1500)
    excerpts = [len(series) for series, *_ in calls(table, broken_batch, "broken_runs")][1:]
    assert 0 < len(excerpts) <= 3
    assert max(excerpts) < 9000


def test_a_season_takes_no_pass(rng):
    def passes(**options):
        seen = set()
        lint_table(table, Options(**options), path="t", progress=lambda at, _: seen.add(at))
        return len(seen)

    table = noise(rng, 60_000, 2).assign(heat=np.sin(np.arange(60_000) / 1500) + rng.normal(0, 0.002, 60_000))
    assert passes() == passes(ignore=("broken-batch",))
