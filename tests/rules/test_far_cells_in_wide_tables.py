"""A far cell among many columns, where the fit has no spare rows and the columns are each other's reference."""

import pandas as pd
import pytest

from regcheck.screen import rounds

RULES = "high-leverage,influential-rows,target-outlier"


def wide(cells):
    return pd.DataFrame(cells).add_prefix("x").rename(columns={"x0": "y"})


@pytest.mark.parametrize(("column", "rule"), [("x5", "high-leverage"), ("y", "target-outlier")])
def test_a_wild_cell_is_reported_without_spare_rows(lint, rng, column, rule):
    table = wide(rng.normal(50, 8, (60, 100)))
    table.loc[7, column] = -1850
    [found] = lint(table, notes=True, select=RULES)
    assert (found.rule, found.severity, found.rows, found.columns) == (rule, "warning", [8], [column])
    assert f"the spread of {column}" in found.help


def test_a_gap_that_no_other_column_has_is_significant(lint, rng):
    table = wide(rng.lognormal(3, 0.5, (150, 400)))
    assert not lint(table, select=RULES)
    table.loc[7, "x5"] = 7000
    assert [(found.rows, found.columns) for found in lint(table, select=RULES)] == [([8], ["x5"])]


@pytest.mark.parametrize("heavy", [3, 200])
def test_power_laws_among_many_columns_are_healthy(lint, rng, heavy):
    cells = rng.normal(50, 8, (150, 200))
    cells[:, :heavy] = 1 + rng.pareto(2, (150, heavy))
    assert not lint(wide(cells), select=RULES)


def test_a_row_is_not_blamed_for_the_columns_that_it_tops_by_chance(lint, rng):
    table = wide(rng.lognormal(3, 0.5, (150, 400)))
    table.loc[7, ["x5", "x6"]] = 1e6, table.x6.mean() + 5.5 * table.x6.std()
    assert [found.columns for found in lint(table, select=RULES)] == [["x5"]]


def test_many_heavy_tailed_columns_get_no_notes(lint, rng):
    assert not lint(wide(rng.standard_t(3, (150, 600))), notes=True, select=RULES)


def test_gaps_that_many_columns_have_by_chance_cost_no_trial(lint, rng, monkeypatch):
    trials = []
    monkeypatch.setattr(rounds, "trial", lambda *given, trial=rounds.trial: trials.append(1) or trial(*given))
    assert not lint(wide(rng.lognormal(2, 1, (100, 2000))), select=RULES)
    assert not trials
