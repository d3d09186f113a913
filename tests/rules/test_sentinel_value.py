import numpy as np
import pandas as pd
import pytest
from value_tables import even, found, put, related, tallied

from regcheck_checks.cells.sentinel_value import SentinelValue

SIGN, SPELT, SCALE, PILE, ZERO = "negative", "spelt", "off the scale", "one value in many rows", "zero"
TWO, FIVE, COUNTS, AGES = even([1, 2], 200), even(range(1, 6), 100), even(range(40), 10), even(range(20, 81), 5)
SIGNED, NARROW = even(range(-20, 41), 5), even(range(60, 91), 10)
CODES = {  # the other values, the codes, the reason, and whether the mend is safe
    "-200 among positive numbers": (even(range(0, 1500, 3), 1), {-200: 3}, SIGN, True),
    "-1 on a scale from 1": (FIVE, {-1: 20}, SIGN, True),
    "-8 and -9 on a scale from 0": (even(range(4), 100), {-8: 10, -9: 10}, SIGN, True),
    "a spike at -1 among counts": (COUNTS, {-1: 40}, SIGN, True),
    "one -99 among positive numbers": (even(range(0, 1500, 3), 1), {-99: 1}, SPELT, True),
    "one 77 on a scale": (FIVE, {77: 1}, SPELT, True),
    "77 and 99": (FIVE, {77: 2, 99: 3}, SPELT, True),
    "one 999": (even(range(12, 341), 1), {999: 1}, SPELT, True),
    "one -999.25": (SIGNED, {-999.25: 1}, SPELT, True),
    "a spike at 99 among ages": (AGES, {99: 30}, SPELT, False),
    "a few 99 well past the rest": (COUNTS, {99: 3}, SPELT, True),
    "9 among 1 and 2": (TWO, {9: 1}, SCALE, True),
    "7 and 9 among 1 and 2": (TWO, {7: 3, 9: 4}, SCALE, True),
    "9 in most rows": (TWO, {9: 300}, SCALE, False),
    "9 after a count has died out": ({0: 600, 1: 200, 2: 30, 3: 3}, {9: 40}, SCALE, True),
    "255 on a scale": (FIVE, {255: 3}, SCALE, True),
    "-200 among temperatures": (SIGNED, {-200: 20}, PILE, True),
    "a nearer pile": (SIGNED, {120: 20}, PILE, False),
    "a few zeros": (NARROW, {0: 5}, ZERO, True),
}
NATURAL = {
    "one more step below zero": COUNTS | {-1: 20},
    "a few steps below zero": COUNTS | {-3: 10},
    "whole numbers from -5": even(range(-5, 30), 10),
    "a scale without a middle": even([-3, -2, -1, 1, 2, 3], 50),
    "a contrast": {-1: 100, 1: 50, 2: 50},
    "two losses": COUNTS | {-30: 2},
    "the logarithm of a half": even(np.log(np.arange(2, 30)), 10) | {np.log(0.5): 10},
    "prices": even([199, 299, 399, 499, 999], 50),
    "percentages": even(range(80, 93), 5) | {99: 30},
    "a few 99 not far past the rest": even(range(20, 84), 5) | {99: 5},
    "one 88 in the tail of a count": COUNTS | {88: 1},
    "one 999 in a tail": even(range(600), 1) | {999: 1},
    "nine children": {0: 600, 1: 200, 2: 100, 3: 9, 9: 2},
    "nine in a large table": {0: 4000, 1: 900, 2: 100, 3: 30, 9: 2},
    "nine or more": {0: 600, 1: 200, 2: 90, 3: 40, 4: 20, 5: 9, 6: 4, 9: 12},
    "nine in a small table": {0: 40, 1: 20, 2: 4, 9: 1},
    "eight after five": FIVE | {8: 10},
    "store seven": TWO | {7: 300},
    "24 roads": even(range(1, 9), 40) | {24: 130},
    "doses": {0: 10, 1: 10, 10: 10, 100: 10, 1000: 40},
    "the largest state of a panel": even([*range(10, 60), 400], 20),
    "four equal far values": even(range(300), 1) | {1000: 4},
    "a pile close by": SIGNED | {70: 40},
    "whole shares": even(np.arange(20) / 100, 5) | {1: 40},
    "a tax rate": even(range(187, 470, 5), 6) | {666: 132, 711: 5},
    "zeros within two spreads": even(range(50, 101), 5) | {22: 1, 0: 5},
    "two zeros": NARROW | {0: 2},
    "many zeros": NARROW | {0: 60},
    "zeros in a wide column": even(range(61, 200), 3) | even(range(200, 400, 5), 2) | {0: 5},
    "zeros near the least value": NARROW | {12: 1, 0: 5},
}


@pytest.mark.parametrize(("others", "codes", "reason", "is_safe"), CODES.values(), ids=CODES)
def test_a_code_is_known_by_its_behaviour(others, codes, reason, is_safe):
    [finding] = found(SentinelValue, tallied(others | codes))
    assert (finding.severity, finding.columns, finding.row_count) == ("warning", ["x"], sum(codes.values()))
    assert reason in finding.data["reason"]
    assert [(mend.action, mend.columns, mend.safe) for mend in finding.mends] == [("blank", ("x",), is_safe)]


@pytest.mark.parametrize("counts", NATURAL.values(), ids=NATURAL)
def test_a_measurement_is_no_code(counts):
    assert not found(SentinelValue, tallied(counts))


def test_a_stray_beyond_a_code_does_not_hide_it():
    [finding] = found(SentinelValue, tallied(even(range(600), 1) | {999: 20, 1003: 1, 1010: 1}))
    assert (finding.data["value"], finding.row_count) == (999, 20)


def test_a_label_says_that_a_value_is_a_code(tmp_path):
    table, labels = tallied(even(range(1, 8), 30)), {3: "Don't know", 4: "Nationalist", 7: "7. Refused", 9: "Missing"}
    table.astype({"x": "int8"}).to_stata(tmp_path / "survey.dta", write_index=False, value_labels={"x": labels})
    [finding] = found(SentinelValue, tmp_path / "survey.dta")
    assert sorted(finding.rows) == list(np.flatnonzero(table.x.isin([3, 7])) + 1)
    assert 'labelled "' in finding.message


@pytest.mark.parametrize("rows", [2000, 40_000])
def test_one_code_is_found_in_an_incomplete_row(rows):
    table = related(rows, x=lambda z: (z > 0) + 1.0)
    table.loc[5, ["x", "other"]] = 9, np.nan
    assert [finding.rows for finding in found(SentinelValue, table)] == [[6]]


def test_the_tail_that_the_sample_lacks_clears_a_suspect():
    table = related(100_000, x=lambda z: z.round().clip(0, 3))
    table.loc[:2, "x"] = 45, 70, 99
    assert not found(SentinelValue, table)


def test_columns_that_fail_together_are_one_finding_and_others_are_not():
    together = put(put(related(), -999, 0.05), -999, 0.05, "other")
    apart = together.assign(other=together.other[::-1].to_numpy())
    assert [(f.columns, f.row_count) for f in found(SentinelValue, together)] == [(["x", "other"], 100)]
    assert [(f.columns, f.row_count) for f in found(SentinelValue, apart)] == [(["other"], 100), (["x"], 100)]


def test_one_code_in_many_columns_is_one_finding_with_a_mend_for_each(rng):
    table = pd.DataFrame(rng.normal(50, 8, (400, 4))).add_prefix("x").mask(np.eye(400, 4, dtype=bool), -999)
    [finding] = found(SentinelValue, table)
    assert [mend.columns for mend in finding.mends] == [(name,) for name in table]


def test_some_rows_stay_in_the_fit_however_many_hold_a_code(rng):
    class RowsLeft(SentinelValue):
        def judge(self, fit):
            assert fit.summary.count >= 100
            return super().judge(fit)

    table = pd.DataFrame(rng.normal(50, 8, (2000, 10))).add_prefix("x").mask(rng.random((2000, 10)) < 0.4, -999)
    assert [len(finding.columns) for finding in found(RowsLeft, table)] == [10]


def test_codes_in_the_rows_that_stay_are_no_findings_of_other_rules(lint, rng):
    table = pd.DataFrame(rng.normal(size=(2000, 60))).add_prefix("x").mask(rng.random((2000, 60)) < 0.055, -999)
    assert [(f.rule, len(f.columns)) for f in lint(table, target=None, ignore="broken-batch")] == [
        ("sentinel-value", 60)
    ]


def test_trees_still_hear_of_codes():
    table = put(put(related(), -999, 0.05), 9999, 0.01, "y")
    severities = {finding.columns[0]: finding.severity for finding in found(SentinelValue, table, learner="trees")}
    assert severities == {"x": "warning", "y": "warning"}


@pytest.mark.parametrize(("distance", "count"), [(0, 1), (3, 0)])
def test_a_value_that_others_pass_is_true_if_its_rows_are_a_kind(healthy, lint, rng, distance, count):
    table = healthy().assign(tax=rng.integers(190, 470, 500))
    table.loc[:99, "tax"], table.loc[100:101, "tax"] = 666, 711
    table.loc[:99, "a"] += distance * table.a.std()
    assert len(lint(table, select="sentinel-value")) == count
