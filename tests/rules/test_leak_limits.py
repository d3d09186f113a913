"""Tables on either side of the thresholds of `target-leak` and `separation`, and the bounds on their work."""

import numpy as np
import pandas as pd
import pytest

from regcheck.testing import run_rule
from regcheck_checks.leaks import _order, _separators, _sums
from regcheck_checks.leaks._groups import Groups
from regcheck_checks.leaks._leak import rests_on_huge_rows
from regcheck_checks.leaks._planes import plainest
from regcheck_checks.leaks.separation import Separation
from regcheck_checks.leaks.target_leak import TargetLeak


def leaks(table):
    return [(found.cause, *found.columns) for found in run_rule(TargetLeak, table, target="y")]


def noise(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")


@pytest.fixture
def calls(monkeypatch):
    """Records the shape of the first argument in each call of a function."""

    def spy(owner, name):
        shapes, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda first, *more: shapes.append(first.shape) or function(first, *more))
        return shapes

    return spy


@pytest.mark.parametrize(("parts", "error", "is_leak"), [(2, 0.05, True), (2, 0.25, False), (8, 0.1, False)])
def test_a_sum_is_bookkeeping_when_close_and_short(rng, parts, error, is_leak):
    table = noise(rng, 500, parts)
    total = table.sum(axis=1)
    table = table.assign(idle=total + rng.normal(0, 2, 500), y=total + rng.normal(0, error, 500))
    assert bool(leaks(table)) == is_leak


@pytest.mark.parametrize(("error", "tie", "is_leak"), [(1e-5, 0, True), (0.01, 0.15, False), (0.01, 0.5, True)])
def test_another_formula_must_be_certain_or_displace_a_feature(rng, error, tie, is_leak):
    table = noise(rng, 5000, 2)
    table = table.assign(x1=table.x1 + tie * table.x0, y=3 * table.x0 + rng.normal(0, error, 5000))
    assert bool(leaks(table)) == is_leak


@pytest.mark.parametrize(("huge", "rests_on_them"), [(4, True), (20, False)])
def test_a_formula_must_do_without_one_row_in_a_hundred(rng, huge, rests_on_them):
    error = rng.normal(size=500)
    assert rests_on_huge_rows(error + 1e9 * (np.arange(500) < huge), error) == rests_on_them


def test_a_copy_among_nearly_as_many_columns_as_rows(rng):
    table = noise(rng, 25, 22)
    assert leaks(table.assign(y=3 * table.x7 + rng.normal(0, 1e-5, 25))) == [(None, "x7")]


@pytest.mark.parametrize(("columns", "expected"), [(195, [("log", "x0", "x1")]), (201, [])])
def test_a_product_is_sought_among_200_columns(rng, columns, expected):
    table = np.exp(noise(rng, 900, columns))
    assert leaks(table.assign(y=table.x0 * table.x1)) == expected


def test_a_product_in_as_few_rows_as_columns_is_chance(rng):
    table = np.exp(noise(rng, 200, 5))
    table.loc[6:, ["x0", "x1"]] = 0
    assert not leaks(table.assign(y=np.exp(rng.normal(size=200))))


def test_a_product_with_a_floor(rng):
    table = np.exp(noise(rng, 500, 3))
    assert leaks(table.assign(y=table.x0 * table.x1, x1=table.x1.clip(0.25))) == [("log", "x0", "x1")]


def test_a_power_law_that_is_merely_good_is_no_leak(rng):
    table = np.exp(noise(rng, 500, 2))
    assert not leaks(table.assign(y=table.x0**2 * np.exp(rng.normal(0, 0.04, 500))))


@pytest.mark.parametrize(("rows", "is_leak"), [(25, False), (35, True)])
def test_an_order_needs_30_rows(rng, rows, is_leak):
    table = pd.DataFrame({"size": np.arange(rows), "y": np.cumsum(rng.exponential(size=rows) ** 2)})
    assert bool(leaks(table)) == is_leak


def test_a_flag_that_the_middle_grade_leaves_open_is_no_threshold(rng):
    grade = rng.integers(1, 6, 400)
    assert not leaks(pd.DataFrame({"flag": (grade + rng.uniform(-0.5, 0.5, 400) > 3) * 1, "y": grade}))


def test_presence_that_explains_most_of_the_target(healthy, rng):
    table, is_paid = healthy(), rng.random(500) < 0.7
    table = table.assign(a=table.a.where(is_paid), y=3.5 * is_paid + rng.normal(size=500))
    assert leaks(table) == [("presence", "a")]


def test_a_cell_missing_in_the_few_largest_rows_is_chance(healthy):
    assert not leaks(healthy().assign(a=lambda t: t.a.mask(t.y >= t.y.nlargest(3).min())))


def test_smoothing_may_move_the_mean_of_an_encoding(rng):
    group = np.repeat(np.arange(1300), [20] * 300 + [2] * 1000)
    y = pd.Series((group < 300) + rng.normal(size=len(group)))
    by = y.groupby(group)
    table = pd.DataFrame({"extra": (by.transform("sum") + 5 * y.mean()) / (by.transform("size") + 5), "y": y})
    assert leaks(table) == [("encoding", "extra")]


def test_a_rounded_mean_of_groups_that_the_sample_breaks_up(healthy):
    table = healthy(60_000)
    assert leaks(table.assign(extra=table.y.groupby(table.index // 3).transform("mean").round(1))) == [
        ("encoding", "extra")
    ]


def test_the_blocks_of_a_balanced_design_are_no_encoding(rng):
    level = rng.normal(0, 3, 400).repeat(4)
    table = pd.DataFrame({"level": level, "y": level + np.tile([-2, -1, 1, 2], 400) + rng.normal(size=1600)})
    assert not leaks(table)


@pytest.mark.parametrize(("rows", "size"), [(80, 4), (300, 15)])
def test_few_groups_that_leave_each_row_out(healthy, rng, rows, size):
    table = healthy(rows)
    by = table.y.groupby(rng.integers(0, rows // size, rows))
    extra = ((by.transform("sum") - table.y) / (by.transform("size") - 1)).fillna(table.y.mean())
    assert leaks(table.assign(extra=extra)) == [("encoding", "extra")]


def test_only_the_likeliest_encodings_are_tried(healthy, rng):
    table = healthy()
    means = {f"m{at}": table.y.groupby(rng.integers(0, 100, 500)).transform("mean") for at in range(7)}
    assert len(leaks(table.assign(**means))) == 4


def test_a_pass_keeps_a_bounded_number_of_whole_groups():
    keys = np.arange(10_000.0)
    merged = Groups.of(keys, np.ones((1, 10_000))) + Groups.of(keys[::-1], np.ones((1, 10_000)))
    assert merged.sums.tolist() == [[2] * 4096]


def test_honest_columns_get_only_a_glance(healthy, calls):
    stairs, compared = calls(_order.Staircase, "of"), calls(_sums, "_agree")
    assert not leaks(healthy(5000))
    assert (stairs, compared) == ([(64,), (512,)], [(4, 128)])


@pytest.mark.parametrize(("columns", "rows"), [(4, [256]), (100, [2000]), (301, [])])
def test_outcomes_that_overlap_get_only_a_glance(rng, calls, columns, rows):
    table = noise(rng, 2500, columns).assign(y=lambda t: (t.x0 + rng.logistic(size=2500) > 0) * 1)
    proofs, programmes = calls(_separators, "overlap"), calls(_separators, "separable")
    assert not run_rule(Separation, table, target="y")
    assert ([shape[1] for shape in proofs], programmes) == (rows, [])


def test_rounding_is_no_margin():
    sides = np.array([[0.1, 0.1, 1e-8, 1e-8], [0, 0, 1, 1], [1, -1, 1, -1]])
    direction = plainest(sides, sides[:, :0], np.ones(4, bool), [[0], [1]], 6)
    assert direction == pytest.approx([10, 1, 0], abs=1e-5)


def test_whole_numbers_left_out_of_groups_of_many_sizes(rng):
    y = pd.Series(rng.integers(20, 60, 2000))
    by = y.groupby(rng.integers(0, 100, 2000))
    assert leaks(pd.DataFrame({"extra": (by.transform("sum") - y) / (by.transform("size") - 1), "y": y})) == [
        ("encoding", "extra")
    ]
