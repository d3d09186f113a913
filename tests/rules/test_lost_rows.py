"""What only the loss of rows causes is one finding; and columns with one value, or with rare or misspelt levels."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(("working", "idle"), [(1, 0), ("yes", "no")])
def test_a_column_that_is_constant_only_in_the_rows_left(healthy, lint, working, idle):
    table = healthy().assign(works=[idle] * 20 + [working] * 480, flat=3)
    table.loc[:19, "a"] = np.nan
    constant, lost = lint(table)
    assert (constant.rule, constant.columns, lost.rule) == ("constant-column", ["flat"], "missing-values")
    assert [(mend.action, mend.columns, mend.safe) for mend in constant.mends] == [("drop", ("flat",), True)]
    assert "works no longer varies" in lost.help
    assert not [mend for finding in lint(table.drop(columns="flat"), ignore="missing-values") for mend in finding.mends]


def test_a_target_that_is_constant_only_in_the_rows_left_is_still_an_error(healthy, lint):
    table = healthy().assign(y=[0] * 20 + [1] * 480)
    table.loc[:19, "a"] = np.nan
    assert ("missing-values", "error") in [(finding.rule, finding.severity) for finding in lint(table)]
    assert "constant-column" not in [finding.rule for finding in lint(table)]


@pytest.mark.parametrize("holes", [0.055, 0.065])
def test_too_few_rows_are_a_part_of_the_finding(lint, rng, holes):
    table = pd.DataFrame(rng.normal(size=(2000, 60))).add_prefix("x")
    table = table.mask(rng.random(table.shape) < holes).assign(y=rng.normal(size=2000))
    [finding] = lint(table, notes=True)
    assert f"leaves {len(table.dropna())} rows for 61 coefficients" in finding.help


def test_trees_lose_only_the_rows_without_a_target(healthy, lint):
    table = healthy().mask(lambda t: np.outer(t.index < 150, t.columns == "a"))
    assert [finding.rule for finding in lint(table)] == ["missing-values"]
    assert not lint(table, learner="trees")
    assert [finding.rule for finding in lint(table, learner="trees", target="a")] == ["missing-values"]


def test_a_dry_week_is_no_constant_column_after_a_history_with_such_weeks(healthy, lint, rng):
    history, week = healthy(2000), healthy(150).assign(rain=0.0)
    rain = rng.exponential(size=2000) * (np.arange(2000) % 400 > 200)
    assert not lint(week, against=history.assign(rain=rain), select="constant-column")
    [finding] = lint(week, against=history.assign(rain=rng.permutation(rain)), select="constant-column")
    assert (finding.columns, list(finding.mends)) == (["rain"], [])


def test_a_rare_flag_may_be_absent_from_a_small_test_table(healthy, lint):
    history = healthy(2000).assign(flag=np.arange(2000) % 50 == 0)
    assert not lint(healthy(200).assign(flag=False), against=history, select="constant-column")
    assert lint(healthy(600).assign(flag=False), against=history, select="constant-column")


def test_a_level_that_the_training_table_knows_is_not_rare(healthy, lint):
    test = healthy(40).assign(city=["Nice", "Pau"] + ["Lyon"] * 38)
    training = healthy().assign(city=["Nice", "Lyon"] * 250)
    assert [finding.rows for finding in lint(test, notes=True, against=training, select="rare-level")] == [[2]]


@pytest.mark.parametrize(
    ("usual", "other", "rows", "mends"),
    [("Lyon", "LYON ", 100, [True]), ("Aa", "aa", 4, [False]), ("Aa", "aa", 100, [])],
)
def test_spellings_are_merged_safely_unless_case_may_have_a_meaning(healthy, lint, usual, other, rows, mends):
    [finding] = lint(
        healthy().assign(kind=[other] * rows + [usual] * (500 - rows)), notes=True, select="level-spelling"
    )
    assert [(mend.names, mend.safe) for mend in finding.mends] == [({other: usual}, safe) for safe in mends]
