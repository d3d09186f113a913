import numpy as np
import pytest
import statsmodels.formula.api as smf
from value_tables import even, found, related, tallied

from regcheck.testing import assert_batch_invariant
from regcheck_checks.cells.capped_values import CappedValues

LEVEL = even(range(11, 41), 50)
CASES = {  # the counts, and the severity as a target and as a feature
    "a ceiling": (LEVEL | {40: 300}, "warning", "note"),
    "a low ceiling": (LEVEL | {40: 130}, "warning", None),
    "a step that is a little higher": (even(range(11, 41), 200) | {40: 300}, None, None),
    "a step that is higher by chance": (even(range(11, 41), 3) | {40: 8}, None, None),
    "a floor": (LEVEL | {11: 300}, "warning", None),
    "a count that is commonest at its least": (LEVEL | {11: 150}, None, None),
    "a floor of zero": (LEVEL | {0: 600}, None, None),
    "a floor of one": (LEVEL | {1: 600}, None, None),
    "a short scale": (even(range(1, 8), 50) | {7: 600}, None, None),
    "the last of many round numbers": (even(range(11, 61), 5) | even([20, 30, 40, 50, 60], 100), None, None),
    "the last of the multiples of three": (even(range(11, 43), 100) | even(range(12, 43, 3), 200), None, None),
    "too few rows to harm": (even(range(11, 1001), 1) | {1001: 20}, "note", "note"),
    "a few rows with full marks": (even(np.arange(1, 1000) / 10, 1) | {100: 40}, "note", "note"),
    "many rows with full marks": (even(np.arange(1, 1000) / 10, 1) | {100: 80}, "warning", "note"),
}


@pytest.mark.parametrize(("counts", "of_target", "of_feature"), CASES.values(), ids=CASES)
def test_which_piles_at_an_end_are_caps(counts, of_target, of_feature):
    for target, severity in ("x", of_target), ("noise", of_feature):
        findings = found(CappedValues, tallied(counts), target=target)
        assert [finding.severity for finding in findings] == [severity] * bool(severity)


@pytest.mark.parametrize("rows", [800, 30_000])
def test_a_capped_target_is_one_finding_that_tells_how_flat_the_slopes_are(healthy, lint, rows):
    table = healthy(rows)
    capped = table.assign(y=table.y.clip(upper=table.y.quantile(0.8)))
    [finding] = lint(capped, notes=True)
    assert (finding.rule, finding.columns, finding.row_count) == ("capped-values", ["y"], rows // 5)
    assert "about 20% too flat" in finding.help
    before, after = (smf.ols("y ~ a + b + c + d", own).fit().params["a"] for own in (table, capped))
    assert after / before == pytest.approx(0.8, abs=0.04)


def test_capped_features_are_one_note_that_counts_incomplete_rows_too():
    table = related(x=lambda z: z.clip(max=1)).assign(other=lambda t: t.other.clip(upper=0.5))
    table.loc[::3, "y"] = np.nan
    [finding] = found(CappedValues, table)
    assert (finding.columns, finding.row_count) == (["x", "other"], ((table.x == 1) | (table.other == 0.5)).sum())
    assert_batch_invariant(CappedValues, table[:600], target="y", sizes=[2000])


def test_a_cap_that_the_training_table_has_is_no_fault_of_the_test_table():
    test, training = related(seed=3), related()
    test["y"] = test.y.clip(upper=60)
    assert found(CappedValues, test, against=training)
    assert not found(CappedValues, test, against=training.assign(y=training.y.clip(upper=60)))


def test_no_slope_is_promised_for_trees():
    table = related().assign(y=lambda t: t.y.clip(upper=60))
    [finding] = found(CappedValues, table, learner="trees")
    assert finding.severity == "warning"
    assert "slopes" not in finding.help
