import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import regcheck
from regcheck.testing import assert_batch_invariant
from regcheck_checks.leaks.separation import Separation


@pytest.fixture
def trial(healthy, rng):
    """A sound logistic table."""

    def make(rows=400):
        table = healthy(rows)
        return table.assign(y=(table.a - table.b + rng.logistic(0, 8, rows) > 0) * 1)

    return make


@pytest.fixture
def found(lint):
    return lambda table, **options: lint(table, notes=True, select="separation", **options)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("rows", [400, 20_000])
def test_a_flag_with_one_outcome(trial, found, rng, rows, family):
    table = trial(rows).assign(cracked=lambda t: t.y * (rng.random(rows) < 0.3))
    [one] = found(table, family=family)
    assert (one.severity, one.cause, one.columns) == ("warning", "column", ["cracked"])
    assert one.message == f"y is 1 in all {table.cracked.sum():,} rows where cracked is 1"
    assert one.rows == (np.flatnonzero(table.cracked) + 1).tolist()


def test_a_threshold_gets_no_advice_to_fit_a_logit(trial, lint):
    table = trial().assign(a=lambda t: t.a.round(), y=lambda t: np.where(t.a < 52, "pass", "fail"))
    [one] = lint(table, notes=True)
    passed = (table.y == "pass").sum()
    assert one.message == (
        f'y is "fail" in all {400 - passed} rows where a is 52 or more, '
        f'and "pass" in all {passed} rows where a is 51 or less'
    )
    assert "logistic regression" not in one.help


@pytest.mark.parametrize(("rows", "size", "severity"), [(400, 40, "warning"), (400, 5, "note"), (9000, 40, "note")])
def test_a_level_warns_when_it_is_beyond_chance_and_matters(trial, found, rng, rows, size, severity):
    table = trial(rows).assign(plant=rng.choice(["east", "west"], rows))
    table.loc[table.index[table.y == 0][:size], "plant"] = "north"
    [one] = found(table)
    assert (one.severity, one.cause, one.row_count) == (severity, "level", size)
    assert_batch_invariant(Separation, table, target="y", sizes=[64])


@pytest.mark.parametrize("rows", [400, 30_000])
def test_a_combination_names_only_its_columns(trial, found, rows):
    [one] = found(trial(rows).assign(y=lambda t: (t.a + 2 * t.c > 150) * 1))
    assert (one.severity, one.cause, one.columns, one.row_count) == ("warning", "combination", ["a", "c"], rows)


def test_one_contrary_row_outside_the_sample_keeps_a_fit_finite(trial, found):
    table = trial(60_000).assign(y=lambda t: (t.a + 2 * t.c > 150) * 1, flag=lambda t: (t.a + 2 * t.c > 170) * 1)
    for row in table.index[table.flag == 1][:3], table.index[table.y == 0][:1]:
        table.loc[row, "y"] = 1 - table.y[row]
    assert not found(table)


def separated_rows(x, y):
    """By one linear programme with a slack for each row."""
    signed = np.column_stack([x, np.ones(len(y))]) * (2 * y - 1)[:, None]
    rows, size = signed.shape
    costs, bounds = np.append(np.zeros(size), -np.ones(rows)), [(None, None)] * size + [(0, 1)] * rows
    return linprog(costs, np.hstack([-signed, np.eye(rows)]), np.zeros(rows), bounds=bounds).x[size:] > 0.5


@pytest.mark.parametrize("seed", range(25))
def test_the_rows_are_those_of_a_linear_programme(found, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, (40, 3))
    y = (x @ [1, -1, 1] + rng.choice([-0.5, 0.5], 40) * (1 + seed % 3) > 1 + seed % 2 / 2) * 1
    named = {row for one in found(pd.DataFrame(x, columns=list("abc")).assign(y=y)) for row in one.rows}
    expected = set(np.flatnonzero(separated_rows(x, y)) + 1)
    assert named == expected or len(expected) == 1


def test_zero_counts(healthy, found, rng):
    table = healthy().assign(y=rng.poisson(2, 500), ship=rng.choice(list("ABCD"), 500))
    assert not found(table, family="poisson")
    [one] = found(table.assign(y=table.y * (table.ship != "A")), family="poisson")
    assert one.message == f'y is 0 in all {(table.ship == "A").sum()} rows where ship is "A"'
    short = (table.y == 0) & (rng.random(500) < 0.6)
    [one] = found(table.assign(b=table.a - short * rng.uniform(1, 9, 500)), family="poisson")
    assert (one.cause, one.columns, one.row_count) == ("combination", ["a", "b"], short.sum())
    assert not found(table.assign(b=table.a - short * rng.uniform(-9, 9, 500)), family="poisson")


def test_trees_hear_only_of_a_likely_leak(trial, found):
    table = trial()
    assert not found(table.assign(flag=table.y * (table.c > 55)), learner="trees")
    [one] = found(table.assign(y=(table.a > 50) * 1), learner="trees")
    assert "logistic" not in one.help


def test_a_penalised_fit_gets_a_note_and_no_advice_of_a_penalty(trial, found):
    [one] = found(trial().assign(flag=lambda t: t.y * (t.c > 55)), family="binomial", ridge=1)
    assert one.severity == "note"
    assert "penalty" not in one.help


def test_it_is_skipped_for_other_targets(healthy):
    assert "separation" in [skipped.rule for skipped in regcheck.lint(healthy(), target="y").skipped]


def test_a_sound_table_does_not_import_scipy(trial, rng, tmp_path):
    table = trial(30_000).assign(town=lambda t: [f"t{code}" for code in rng.geometric(0.25, len(t))])
    table.to_parquet(path := tmp_path / "t.parquet")
    code = "import sys, regcheck; regcheck.lint(sys.argv[1], target='y'); sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, path], check=True)


def test_each_of_many_rare_words_keeps_no_copy_of_its_rows(lint, rng):
    y = np.arange(2000) % 10 == 0
    table = pd.DataFrame((rng.random((2000, 400)) < 0.05) & ~y[:, None]).add_prefix("word").assign(y=y)
    tracemalloc.start()
    found = lint(table, notes=True, select="separation")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 400
    assert peak < 400 * 400 * 80 * 8
