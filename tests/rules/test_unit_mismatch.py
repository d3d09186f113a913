import numpy as np
import pandas as pd
import pytest
from value_tables import even, found, put, related, tallied

from regcheck_checks.cells.unit_mismatch import UnitMismatch


def sizes(spread, rows=2000, strength=0.8):
    """x is lognormal, with this spread in log₁₀."""
    return related(rows, strength, x=lambda z: 1000 * 10 ** (spread * z))


def times(table, factor, share):
    return put(table, table.x * factor, share)


def kinds(table, share, by=2):
    return table.assign(other=table.other + by * (table.index < share * len(table)))


@pytest.mark.parametrize("rows", [2000, 20_000])
@pytest.mark.parametrize(("share", "factor"), [(0.03, 100), (0.4, 100), (0.5, 100), (0.9, 0.01)])
def test_incomes_in_cents_are_one_finding_at_any_share(lint, rng, rows, share, factor):
    table = times(sizes(0.26, rows), 100, share).assign(y=lambda t: t.y.round(2)).sample(frac=1, random_state=1)
    [finding] = lint(table, ignore="trace-rank")
    assert (finding.rule, finding.columns) == ("unit-mismatch", ["x"])
    assert finding.row_count == pytest.approx(min(share, 1 - share) * rows, abs=rows / 1000)
    assert finding.data["factor"] in ((100, 0.01) if share == 0.5 else (factor,))
    assert [(m.action, m.scale, m.safe) for m in finding.mends] == [("convert", 1 / finding.data["factor"], False)]


SMALL = {0: 3, 1: 7, 17: 3, 19: 2, 23: 2}
LARGE = 117, 133, 201, 218, 228, 268, 405, 453
MIXED = {
    "humps that overlap": (times(sizes(0.4, strength=0), 100, 0.4), 100),
    "centimetres among inches": (times(sizes(0.03), 2.54, 0.3), 2.54),
    "years among months": (times(sizes(0.05), 1 / 12, 0.3), 1 / 12),
    "pounds by a rule of thumb": (times(sizes(0.003), 2.2, 0.3), 2.20462),
    "another currency": (times(sizes(0.1), 150, 0.3), pytest.approx(150, rel=0.03)),
    "cents in one kind of row": (kinds(times(sizes(0.2), 100, 0.3), 0.3), 100),
    "cents in a small table": (times(sizes(0.2, 300), 100, 0.07), 100),
    "cents, beside zeros": (put(times(sizes(0.26), 100, 0.5), 0, 0.2), 100),
}
NATURAL = {
    "two kinds of row": kinds(times(sizes(0.03), 2.54, 0.3), 0.3),
    "two kinds of row, that overlap": kinds(times(sizes(0.4), 100, 0.4), 0.4),
    "two kinds of row, tenfold apart": kinds(times(sizes(0.1, strength=0), 10, 0.4), 0.4),
    "humps that nothing else speaks of": times(sizes(0.03, strength=0), 2.54, 0.3),
    "humps of two shapes": put(sizes(0.1), sizes(0.2).x * 10, 0.4),
    "humps at no known factor": times(sizes(0.13), 5.2, 0.4),
    "a shoulder": times(sizes(0.26, 8000), 10, 0.5),
    "a dip that is too shallow": times(sizes(0.23, 8000), 10, 0.1),
    "sizes from zero up": related(x=lambda z: np.argsort(np.argsort(z)) + 1.0),
    "a plateau beside the hump": put(sizes(0.1, 8000), 1000 * 10 ** np.linspace(0.15, 0.68, 800), 0.1),
    "too few rows to show a hump": times(sizes(0.05), 2.54, 0.005),
    "the low tail of a bell": put(sizes(0.1), 10.1, 0.0005),
    "a cell just clear of a narrow column": put(sizes(0.12), 5000, 0.0005),
    "cells that no one factor mends": put(sizes(0.05), [1e5, 1.1e5, 3e5, 4e5], 0.002),
    "one small country": kinds(put(sizes(0.1, strength=0), np.linspace(7, 14, 20), 0.01), 0.01, by=3),
    "the large cells of a cross-table": tallied(SMALL | even([2, 8, 12, 13, 18, 28, 30, *LARGE], 1)),
    "doses": tallied(even([1, 2, 3, 1000, 2000, 3000], 100)),
    "a tight pile": put(sizes(0.1), 1e5 + np.arange(20), 0.01),
    "three equal cells": put(sizes(0.1), 1e5, 0.0015),
    "China and India": put(related(x=lambda z: 10 ** (6.5 + z.clip(-2, 1.5))), [1.3e9, 1.4e9], 0.001),
    "a long tail": put(sizes(0.2), 17_000, 0.0005),
}


@pytest.mark.parametrize(("table", "factor"), MIXED.values(), ids=MIXED)
def test_two_units_are_found_with_their_factor(table, factor):
    assert [finding.data["factor"] for finding in found(UnitMismatch, table)] == [factor]


@pytest.mark.parametrize("table", NATURAL.values(), ids=NATURAL)
def test_what_is_in_no_other_unit(table):
    assert not found(UnitMismatch, table)


@pytest.mark.parametrize(("spread", "factor"), [(0.05, 10), (0.2, 100), (0.2, 1e4), (0.05, 0.01), (0.2, 1e-3)])
def test_the_factor_that_is_named_is_the_true_one(spread, factor):
    [finding] = found(UnitMismatch, put(sizes(spread), 1010 * factor, 0.0005))
    assert (finding.rows, finding.data["factor"]) == ([1], factor)
    assert finding.message.endswith(f" by {max(factor, 1 / factor):,.0f}")


@pytest.mark.parametrize(("spread", "factor"), [(0.1, 100), (0.3, 1e4)])
def test_a_gross_slip_speaks_for_itself_in_a_table_too_small_to_show_its_tails(spread, factor):
    [finding] = found(UnitMismatch, put(sizes(spread, 12), 1000 * factor, 0.08), target=None)
    assert (finding.severity, finding.rows) == ("warning", [1])


def test_a_factor_in_doubt_is_not_named_unless_the_fit_tells():
    table = sizes(0.4, strength=0)
    [finding] = found(UnitMismatch, put(table, 3.2e7, 0.0005))
    assert (finding.data["factor"], finding.mends[0].action) == (None, "blank")
    assert finding.message.endswith("by 10,000 or 100,000")
    table = put(table, 3200, 0.0005).assign(y=lambda t: t.x + t.y)
    assert [finding.data["factor"] for finding in found(UnitMismatch, put(table, 3.2e7, 0.0005))] == [1e4]


def test_ages_in_hundredths_are_found_in_incomplete_rows():
    table = put(related(x=lambda z: 18 + 13 * np.exp(z / 2)), [0.2, 0.3, 0.5, 0.7, 0.75, 0.9], 0.003)
    [finding] = found(UnitMismatch, put(table, np.nan, 0.002, "other"))
    assert (sorted(finding.rows), finding.data["factor"]) == ([1, 2, 3, 4, 5, 6], 0.01)


def test_cells_near_zero_that_no_factor_mends_are_a_note_of_a_general_rule(lint):
    table = put(related(strength=0, x=lambda z: 18 + 13 * np.exp(z / 2)), 0.3, 0.002)
    assert [(f.rule, f.severity, f.row_count) for f in lint(table, notes=True)] == [("high-leverage", "note", 4)]


def test_a_bell_may_reach_zero_by_itself():
    table = related(x=lambda z: abs(100 + 30 * z))
    assert not found(UnitMismatch, put(table, 0.1, 0.0005))


def test_a_term_of_a_formula_has_no_unit():
    table = put(sizes(0.05).assign(x=lambda t: t.x / 700), 1e20, 0.0005)
    assert not found(UnitMismatch, table, target=None, formula="y ~ log(x) + other")


def test_a_cell_near_zero_is_found_among_hundreds_of_long_tails():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(2, 1.3, (1000, 400))).add_prefix("gene").assign(x=rng.normal(50, 5, 1000))
    table.loc[7, "x"] /= 1000
    findings = found(UnitMismatch, table.assign(y=rng.normal(size=1000)))
    assert [(finding.columns, finding.data["factor"]) for finding in findings] == [(["x"], 0.001)]
