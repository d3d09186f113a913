"""Which columns and rows the model uses, and what it says when there are none."""

import numpy as np
import pandas as pd
import pytest

import regcheck
from regcheck import RegcheckError


def findings(table, rule, **options):
    return [finding for finding in regcheck.lint(table, **options).findings if finding.rule == rule]


def test_names_match_exactly_or_else_ignoring_case(healthy):
    table = healthy().rename(columns={"a": "Size", "b": "size"})
    report = regcheck.lint(table, target=" Y ", exclude=["size", "[c]*"])
    assert (report.target, report.features) == ("y", ["Size", "d"])
    with pytest.raises(RegcheckError, match="could mean Size or size"):
        regcheck.lint(table, target="SIZE")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "yy"}, "Did you mean y?"),
        ({"features": "z*"}, "matches no column"),
        ({"target": "name"}, "name holds text"),
        ({"target": "y", "weights": "y"}, "different columns"),
        ({"ridge": 0}, "--ridge needs --target"),
        ({"exclude": "a,b,c,d,y"}, "no column is usable as a feature: name is left out"),
        ({"weights": "a", "features": "b"}, "weights in a must be above zero"),
    ],
)
def test_a_model_that_cannot_be_built_is_an_error(healthy, options, message):
    with pytest.raises(RegcheckError, match=message):
        regcheck.lint(healthy().assign(a=0.0, name=[f"n{row}" for row in range(500)]), **options)


def test_too_many_design_columns_are_refused():
    with pytest.raises(RegcheckError, match="10,648 columns, and the limit is 10,000 for 6,000 rows"):
        regcheck.lint(dict.fromkeys("abc", np.arange(6000) % 22), formula="~ C(a):C(b):C(c) - 1")


def test_dates_and_identifiers_are_left_out_with_a_note_unless_named(healthy):
    table = healthy().assign(day=pd.date_range("2024-01-01", periods=500), id=[f"n{row // 2}" for row in range(500)])
    assert [found.columns for found in findings(table, "unused-column")] == [["id"]]  # the only date is the time
    assert findings(table.assign(due=table.day), "unused-column")[0].columns == ["day", "due"]
    table["y"] += 2 * np.arange(500)
    assert regcheck.stats(table, target="y", features="a,b,c,d,day").coefficients["day"] == pytest.approx(2, abs=0.01)
    assert regcheck.stats(table, target="y", categorical="id").rank == 254


def test_levels_are_those_of_the_used_rows(healthy):
    table = healthy().assign(kind=["first", *["p", "q"] * 249, "p"])
    table.loc[0, "a"] = np.nan
    found = regcheck.stats(table, target="y")
    assert (found.rank, list(found.coefficients)[-1]) == (6, "kind=q")


def test_a_mostly_missing_feature_is_left_out_and_keeps_its_rows(healthy):
    table = healthy()
    table.loc[:250, "a"] = np.nan
    report = regcheck.lint(table, target="y")
    assert (report.rows_used, report.features) == (500, ["b", "c", "d"])
    assert [(f.rule, f.severity, f.columns) for f in report.findings] == [("missing-values", "warning", ["a"])]


@pytest.mark.parametrize(("lost", "severity"), [(100, "note"), (101, "warning")])
def test_lost_rows_warn_above_a_fifth(healthy, lost, severity):
    table = healthy()
    table.loc[:59, "a"] = table.loc[50 : lost - 1, "b"] = np.nan
    [found] = findings(table, "missing-values", target="y")
    assert (found.severity, found.row_count, found.data["missing"]) == (severity, lost, {"a": 60, "b": lost - 50})


def test_infinities_words_and_negative_weights_are_bad_values(healthy):
    table = healthy().assign(w=1.0).astype({"b": object})
    table.loc[3, "a"], table.loc[4, "b"], table.loc[5, "w"], table.loc[6, "w"] = np.inf, "tbd", -1, 0
    report = regcheck.lint(table, target="y", weights="w")
    assert report.rows_used == 496
    assert {(f.cause, *f.columns, *f.rows) for f in report.findings} == {
        ("infinite", "a", 4),
        ("word", "b", 5),
        ("negative-weight", "w", 6),
        ("zero-weight", "w", 7),
    }


def test_every_number_type_is_a_feature(healthy, rng):
    table = healthy().assign(flag=rng.random(500) < 0.5, count=rng.integers(0, 200, 500))
    table = table.assign(a=table.a.astype("float16"), b=table.b.astype("float32"))
    typed = table.astype({"flag": "boolean", "count": "UInt8"})
    assert regcheck.stats(typed, target="y").r2 == pytest.approx(regcheck.stats(table.astype(float), target="y").r2)


def test_more_columns_than_rows_is_one_error(rng):
    report = regcheck.lint(rng.normal(size=(12, 400)), target="x0")
    assert [(finding.rule, finding.cause) for finding in report.findings] == [("r2-inflated", "no-residual-df")]
    assert {"collinearity", "high-leverage"} <= {skipped.rule for skipped in report.skipped}


def test_a_table_of_one_constant_category_gets_its_warning():
    assert [finding.rule for finding in regcheck.lint({"kind": ["one"] * 9}).findings] == ["constant-column"]
