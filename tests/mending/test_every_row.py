"""In Python a finding has all of its rows, or says that it has not."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import regcheck
from regcheck import RegcheckError, Where

CHOSEN = np.arange(7, 3007, 2)


def is_old(block):
    return block.values[1] > 200


@pytest.fixture
def frame(homes):
    frame = homes(30_000).set_axis([f"k{at}" for at in range(30_000)])
    frame.iloc[CHOSEN, 1] = 250
    return frame


@pytest.fixture
def finding(frame, mending):
    def lint(where, table=frame, count=1500):
        mending(where=where, rows=CHOSEN[::-1] + 1, row_count=count)
        return regcheck.lint(table, target="rent")

    return lint


@pytest.mark.parametrize(
    "where", [is_old, Where.between("age", 250), Where.rows(CHOSEN + 1), ~Where.between("age", 0, 99)]
)
def test_rows_labels_and_mask_are_whole_with_the_worst_first(frame, finding, where):
    report = pickle.loads(pickle.dumps(finding(where)))
    (found,) = report.findings
    assert (found.rows[0], sorted(found.rows)) == (3006, list(CHOSEN + 1))
    pd.testing.assert_series_equal(found.mask(frame), frame.age == 250, check_names=False)
    pd.testing.assert_frame_equal(frame.drop(found.labels), frame[frame.age != 250])
    assert len(json.loads(json.dumps(report.to_dict()))["findings"][0]["rows"]) == 100


@pytest.mark.parametrize("count", [1500, 1497])
def test_incomplete_rows_count_if_the_rule_counted_them(frame, finding, count):
    frame.iloc[CHOSEN[:3], 0] = np.nan
    assert finding(is_old, count=count).findings[0].mask(frame).sum() == count


def test_rows_that_a_rule_cannot_name_do_not_pass_for_whole(frame, finding):
    (found,) = pickle.loads(pickle.dumps(finding(None))).findings
    assert (len(found.labels), found.rows[:2]) == (100, [3006, 3004])
    with pytest.warns(UserWarning, match="only 100"):
        frame.drop(found.labels)
    with pytest.raises(RegcheckError, match="only 100 of its 1,500"):
        found.mask(frame)


def test_a_mask_fits_only_the_rows_that_were_linted(frame, finding):
    (found,) = finding(is_old).findings
    for other in frame[1:], frame[::-1]:
        with pytest.raises(RegcheckError, match="rows that were linted"):
            found.mask(other)


def test_a_huge_finding_of_a_file_stays_short_and_still_has_its_mask(frame, finding, monkeypatch):
    monkeypatch.setattr("regcheck.mending.findings.MOST_LISTED", 1000)
    frame.to_parquet("in.parquet")
    (found,) = finding(is_old, "in.parquet").findings
    assert len(found.rows) == 100
    np.testing.assert_array_equal(np.flatnonzero(found.mask("in.parquet")), CHOSEN)


def test_a_finding_about_columns_masks_no_row(homes):
    frame = homes().assign(twice=lambda frame: 2 * frame.area)
    (found,) = regcheck.lint(frame, target="rent", select=["exact-dependency"]).findings
    assert found.mask(frame.to_dict("list")).tolist() == [False] * 400
