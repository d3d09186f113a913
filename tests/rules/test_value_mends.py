"""What the rules about values do to a mended copy, and the rows that they say are at fault."""

import numpy as np
import pandas as pd
import pytest
from value_tables import put, related

import regcheck


@pytest.mark.parametrize("rows", [2000, 20_000])
def test_codes_and_fills_become_missing_and_nothing_else_changes(rows):
    table = put(put(related(rows), 40.1234, 0.15), -999, 0.02, "other").sample(frac=1, random_state=0)
    mended = regcheck.fix(table, target="y")
    pd.testing.assert_frame_equal(mended, table.mask(table.isin([40.1234, -999])))
    pd.testing.assert_frame_equal(regcheck.fix(mended, target="y"), mended)


def test_cents_are_converted_only_when_asked():
    clean = related(x=lambda z: 30_000 * 10 ** (z / 5))
    table = put(clean, clean.x * 100, 0.4).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(regcheck.fix(table, target="y"), table)
    assert regcheck.fix(table, target="y", unsafe=True).x.sort_index().to_numpy() == pytest.approx(clean.x)


def test_each_finding_knows_all_of_its_rows():
    table = put(related(), 40.1234, 0.15).assign(y=lambda t: t.y.clip(upper=60))
    table.loc[::7, "other"] = np.nan
    table = table.sample(frac=1, random_state=0)
    expected = {
        "filled-values": table.x == 40.1234,
        "capped-values": table.y == 60,
        "missing-values": table.other.isna(),
    }
    findings = regcheck.lint(table, target="y", select=list(expected)).findings
    assert {found.rule: list(found.mask(table)) for found in findings} == {
        rule: list(m) for rule, m in expected.items()
    }
