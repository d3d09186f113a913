import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from value_tables import even, found, put, related, tallied

import regcheck
from regcheck.testing import assert_batch_invariant
from regcheck_checks.cells.filled_values import FilledValues

DIGITS, MEAN, RELATION = "has digits", "exactly the mean", "does not go with"
MIDDLE, CONTINUOUS, FAR = "in its middle", "continuous column", "far from the other values"
MEDIAN, ROUNDED = "exactly the median", "rounded"
AGES = even(range(20, 61), 30)
MOSTLY_EVEN = even(range(20, 63), 5) | even(range(20, 63, 2), 100)
SEVENTHS = np.float32(np.arange(1, 60) / 7)


def real(z):
    return 41 + 9 * z


def by_firm(z):
    return real(z.round(2)) * np.e / 2.7


def unrelated(**more):
    return related(strength=0, **more)


def shifted(table, by, share=0.3):
    """The first rows differ in another column, as those of one season or one firm do."""
    return table.assign(other=table.other + by * (table.index < share * len(table)))


def mean_filled(table):
    return put(table, table.x[600:].mean())


FILLS = {
    "a mean among whole numbers": (tallied(AGES | {39.699: 15}), DIGITS, True),
    "a mean in a flag": (tallied({0: 400, 0.2137: 50, 1: 110}), DIGITS, True),
    "a rounded mean": (tallied(AGES | {39.7: 25}), DIGITS, True),
    "the mean of a season": (tallied(AGES | {55.1234: 25}), DIGITS, True),
    "among single precision": (tallied(even(SEVENTHS, 20) | {4.1234567891: 15}), DIGITS, True),
    "a single-precision mean": (tallied(even(np.arange(200, 600) / 10, 3) | {40.12345: 15}).astype("f4"), DIGITS, True),
    "the exact mean": (mean_filled(unrelated(x=real)), MEAN, True),
    "zero in standard scores": (put(unrelated(x=lambda z: (z - z[600:].mean()) / z[600:].std()), 0), MEAN, True),
    "a round median": (put(related(), 40), RELATION, True),
    "a zero": (put(related(x=lambda z: np.exp(3 + z)), 0), RELATION, True),
    "a zero, on less evidence": (put(related(500, 0.5, x=lambda z: np.exp(3 + z)), 0), RELATION, False),
    "a median that nothing else speaks of": (put(unrelated(), 41), MIDDLE, False),
    "a median among mostly even numbers": (tallied(MOSTLY_EVEN | {41: 300}), MIDDLE, False),
    "a rare flag in one row": (put(unrelated(x=real), 41.3, 0.035).assign(flag=lambda t: t.index == 0), MIDDLE, False),
    "a long number in the rows of a season": (shifted(put(unrelated(x=by_firm), np.pi * 16), 0.8), CONTINUOUS, False),
    "a long number in the rows of a trend": (shifted(put(unrelated(x=real), np.pi * 16), 3), CONTINUOUS, False),
    "zeros far below the rest": (put(unrelated(x=lambda z: 80 + 9 * z), 0), FAR, False),
    "zeros below ages, but for a few infants": (tallied(even(range(18, 81), 9) | {1: 2, 0: 90}), FAR, False),
    "zeros in half of the rows": (put(related(600, 0.25, x=lambda z: 80 + 9 * z), 0, 0.5), FAR, False),
    "a round median that nothing else speaks of": (tallied(even(range(10, 51), 9) | {30: 90, 90: 4}), MEDIAN, False),
    "a median in a small table": (tallied(even(range(1, 206), 1) | {103: 15, 900: 1}), MEDIAN, False),
    "a sampled median": (put(unrelated(rows=40_000, x=lambda z: np.exp(3.912 + z).round(1)), 50), MEDIAN, False),
    "a mean with the column's digits": (tallied(even(range(1, 100), 3) | {55: 15, 1600: 1}), ROUNDED, False),
}  # fmt: skip
HEAPED = even(range(11, 72), 10) | {23: 150, 31: 150, 41: 300, 53: 150}
NATURAL = {
    "40 hours": related(x=lambda z: np.where(abs(z) < 0.5, 40, (40 + 9 * z).round())),
    "40 hours that nothing else speaks of": put(unrelated(), 40),
    "40 hours in every kind of job": put(put(put(related(), 40), 35, 0.08), 20, 0.03),
    "12 years as the median": tallied(even(range(1, 24), 20) | {12: 200, 25: 1}),
    "a heap at the median, among others": tallied(even(range(1, 60), 5) | even([10, 20, 40, 50], 60) | {30: 90, 99: 1}),
    "a heap below a much larger one": tallied(even(range(1, 60), 5) | {31: 40, 60: 300}),
    "a small heap at zero, among larger": tallied(even(range(30, 99), 2) | {0: 30, 50: 200, 80: 200}),
    "the logarithm of an acre": put(put(unrelated(x=by_firm), np.pi * 16, 0.08), np.pi * 15, 0.02),
    "52 weeks, at the top of a slope": put(related(), 52, 0.08),
    "12 years of school": put(unrelated(x=lambda z: (12 + 5 * z).round()), 12),
    "a mode that keeps the relation": related(x=lambda z: np.where(abs(z) < 0.5, 41, (41 + 9 * z).round())),
    "52 weeks": related(x=lambda z: (50 + 9 * z).round().clip(0, 52)),
    "37.5 hours": tallied(even(range(20, 56), 30) | {37.5: 200}),
    "no hours": related(x=lambda z: (900 * z + 400).clip(0)),
    "no refund, in most rows": put(related(x=lambda z: np.exp(3 + z)), 0, 0.8),
    "no refund, for one kind of row": shifted(put(related(x=lambda z: np.exp(3 + z)), 0), 0.5),
    "no garage, in half of the rows": put(unrelated(x=lambda z: 80 + 9 * z), 0, 0.5),
    "zeros just below the rest": put(unrelated(x=lambda z: np.exp(3 + z / 2)), 0),
    "zeros, on too little evidence": put(related(500, 0.35, x=lambda z: np.exp(3 + z)), 0),
    "a few zeros at the floor": put(related(2000, 0.45, x=lambda z: np.exp(3 + z)), 0, 0.04),
    "no change": tallied(even(range(-20, 0), 21) | {0: 300} | even(range(1, 21), 20) | {21: 10}),
    "the centre of a design": tallied(even(np.arange(-9, 10) + 13, 5) | {13: 40}),
    "one of many heaps": tallied(HEAPED),
    "a rare spike that nothing proves": put(unrelated(x=real), 41.3, 0.02),
    "a spike off the middle": put(unrelated(), 49),
    "a small spike": tallied(even(range(1, 202), 1) | {103: 15}),
    "a mode that is no spike": tallied(even(range(20, 61), 400) | {41: 700}),
    "a short scale": tallied(even(range(1, 13), 30) | {7: 300}),
    "the middle answer of five": put(related(x=lambda z: (3 + z).round().clip(1, 5)), 3, 0.4),
    "the value of one large firm": shifted(put(unrelated(x=by_firm), np.pi * 16), 3),
    "the score of the lowest answers": put(unrelated(x=real), np.pi * 7),
    "a short number in a continuous column": put(unrelated(x=real), 50.3),
    "the logarithm of a mode": put(unrelated(x=lambda z: np.log(real(z).round())), np.log(50)),
    "a heap in converted numbers": tallied(even(np.arange(100, 300) * np.e, 10) | {250 * np.e: 40}),
    "a few rows with more digits": tallied(even(range(100), 1) | {50.1234: 4}),
    "under one row in a hundred": tallied(AGES | {39.699: 10}),
    "a third": tallied(even(range(10), 30) | {13 / 3: 10}),
    "a tenth, off the mean": tallied(AGES | {48.3: 25}),
    "two more digits": tallied(AGES | {43.37: 15}),
    "more digits, as other cells have": tallied(AGES | {39.699: 15} | even([21.111, 30.222, 50.333], 1)),
    "more digits, as other groups have": tallied(even([1, 2.137, 3, 4.219, 5, 6.353, 7], 30)),
    "more digits, far from the mean": tallied(even(range(10), 30) | {7.1234: 15}),
    "more digits, in the tail": tallied(AGES | {75.1234: 15, 76: 3}),
}


@pytest.mark.parametrize(("table", "reason", "is_safe"), FILLS.values(), ids=FILLS)
def test_a_fill_is_found_for_its_own_reason(table, reason, is_safe):
    [finding] = found(FilledValues, table)
    assert (finding.severity, finding.columns) == ("warning", ["x"])
    assert finding.row_count == (table.x == finding.data["value"]).sum()
    assert reason in finding.data["reason"]
    assert [(mend.action, mend.columns, mend.safe) for mend in finding.mends] == [("blank", ("x",), is_safe)]


@pytest.mark.parametrize("table", NATURAL.values(), ids=NATURAL)
def test_a_natural_mode_is_no_fill(table):
    assert not found(FilledValues, table)


@pytest.mark.parametrize("rows", [600, 30_000])
@pytest.mark.parametrize("fill", [np.mean, np.median, lambda _: 0])
def test_a_filled_target_is_one_finding_with_its_damage(healthy, lint, rng, rows, fill):
    table, missing = healthy(rows).round(1), rng.random(rows) < 0.45
    table.loc[missing, "y"] = value = fill(table.y[~missing])
    [finding] = lint(table, notes=True)
    assert (finding.rule, finding.row_count) == ("filled-values", (table.y == value).sum())
    after = smf.ols("y ~ a + b + c + d", table[table.y != value]).fit()
    assert finding.data["coefficients_after"]["a"] == pytest.approx(after.params["a"])


def test_the_means_of_groups_are_one_finding():
    [finding] = found(FilledValues, tallied(AGES | {38.1234: 20, 42.5678: 30}))
    assert (finding.columns, finding.row_count, len(finding.mends)) == (["x"], 50, 2)


def test_an_imputed_table_is_one_finding_although_no_row_is_spared(lint, rng):
    table = pd.DataFrame(rng.normal(50, 8, (600, 40)).round(1)).add_prefix("x")
    missing = rng.random(table.shape) < 0.2
    table = table.mask(missing)
    [finding] = lint(table.fillna(table.mean()), target=None)
    assert (finding.rule, len(finding.columns), finding.row_count) == ("filled-values", 40, missing.any(axis=1).sum())


def test_a_fill_in_incomplete_rows_is_counted_in_any_order_and_batches():
    table = put(put(related(), 40.1234), np.nan, column="other")
    for rows in table, table[::-1]:
        assert [finding.row_count for finding in found(FilledValues, rows)] == [600]
    assert_batch_invariant(FilledValues, table, target="y", sizes=[300])


def test_a_fill_is_not_lost_among_many_sparse_columns(rng):
    sparse = pd.DataFrame(rng.normal(size=(2000, 50)).clip(0)).add_prefix("a")
    table = sparse.assign(**{f"b{at}": 4 * (sparse.a0 > 0) + sparse.a0 * at for at in range(1, 9)})
    table = table.join(put(related(x=lambda z: (3 + z).clip(0.5)), 0))
    assert [finding.columns for finding in found(FilledValues, table)] == [["x"]]


def test_chance_partners_in_a_wide_table_prove_nothing(rng):
    assert not found(FilledValues, pd.DataFrame(rng.normal(0.5, 1, size=(150, 600)).clip(0)).add_prefix("x"))


def test_a_spike_that_the_training_table_has_is_no_fault_of_the_test_table():
    test = put(related(seed=3), 40.1234)
    assert not found(FilledValues, test, against=put(related(), 40.1234, 0.2))
    assert not found(FilledValues, test[594:694], against=put(related(), 40.1234, 0.025))
    assert found(FilledValues, test, against=put(related(), 40.1234, 0.02))


def test_a_formula_names_the_column_once_and_mends_only_stored_cells():
    table = put(related(), 40.1234)
    [plain] = regcheck.lint(table, formula="y ~ I(x**2) + x * other", select="filled-values").findings
    [logged] = regcheck.lint(table, formula="y ~ log(x) + other", select="filled-values").findings
    assert (plain.columns, len(plain.mends), logged.row_count, len(logged.mends)) == (["x"], 1, 600, 0)
