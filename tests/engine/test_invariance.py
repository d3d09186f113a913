"""Findings do not depend on batches, row order, column order, reference levels or units."""

import numpy as np
import pytest

import regcheck
from regcheck.core.options import Options
from regcheck.run import lint_table

IGNORED = ("autocorrelation", "trace-rank")  # the two that depend on row order and on units, by design


@pytest.fixture(params=[600, 20_000])
def dirty(request, healthy, rng):
    rows = request.param
    table = healthy(rows).assign(kind=rng.choice(["Oak", "Ash", "Elm"], rows), e=rng.normal(9, 1, rows))
    table = table.assign(total=table.a + table.b, near=table.d + rng.normal(0, 0.3, rows), flat=3.0)
    table.loc[[5, 77, 300], "e"] = -999
    table.loc[410, "c"] *= 1000
    table.loc[123, "y"] += 150
    table.loc[[8, 9], "kind"] = "OAK"
    table.loc[[20, 21], "a"] = np.nan
    return table


def verdicts(report):
    assert not report.errors
    return sorted((f.rule, f.severity, sorted(f.columns), f.row_count, sorted(f.labels)) for f in report.findings)


def lint(table):
    return verdicts(regcheck.lint(table, target="y", ignore=IGNORED))


def test_each_planted_fault_is_one_finding(dirty):
    assert lint(dirty) == [
        ("collinearity", "warning", ["d", "near"], 0, []),
        ("constant-column", "warning", ["flat"], 0, []),
        ("exact-dependency", "error", ["a", "b", "total"], 0, []),
        *([("influential-rows", "warning", ["y"], 1, [123])] if len(dirty) < 1000 else []),
        ("level-spelling", "warning", ["kind"], 2, [8, 9]),
        ("missing-values", "note", ["a"], 2, [20, 21]),
        ("sentinel-value", "warning", ["e"], 3, [5, 77, 300]),
        *([("target-outlier", "warning", ["y"], 1, [123])] if len(dirty) > 1000 else []),
        ("unit-mismatch", "warning", ["c"], 1, [410]),
    ]


@pytest.mark.parametrize("block_rows", [37, 5000])
def test_batch_size(dirty, block_rows):
    options = Options(target="y", ignore=IGNORED)
    whole, parts = (lint_table(dirty, options, path="t", block_rows=size) for size in (None, block_rows))
    assert verdicts(parts) == verdicts(whole)
    assert [finding.message for finding in parts.findings] == [finding.message for finding in whole.findings]


def test_row_order(dirty):
    assert lint(dirty.sample(frac=1, random_state=0)) == lint(dirty.sort_values("y")) == lint(dirty)


def test_column_order_and_reference_level(dirty):
    assert lint(dirty[dirty.columns[::-1]].replace({"Ash": "Yew"})) == lint(dirty)


def test_units(dirty):
    assert lint(dirty.assign(c=dirty.c * 1e-9, d=dirty.d * 1.8 + 32, y=dirty.y * 1e12)) == lint(dirty)
