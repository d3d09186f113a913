"""Stata, SPSS and SAS."""

import sys
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from regcheck.readers import Kind, readstat

FRAME = pd.DataFrame(
    {"sex": [1, 2, np.nan, 1], "age": [30, 99, 41, 52.5], "mood": [1, 2, 3, 3.0], "town": ["", "Öd", "Ely", "Ely"]}
)
LABELS = {"sex": {1: "male", 2: "female"}, "age": {99: "Refused"}, "mood": {1: "low", 2: "fair", 3: "high"}}


@pytest.fixture
def pyreadstat():
    return pytest.importorskip("pyreadstat")


@pytest.fixture(params=["dta", "sav", "zsav"])
def survey(request, tmp_path):
    path = tmp_path / f"survey.{request.param}"
    if request.param == "dta":
        FRAME.to_stata(path, value_labels=LABELS, write_index=False, version=118)
    else:
        write = request.getfixturevalue("pyreadstat").write_sav
        write(FRAME, path, variable_value_labels=LABELS, compress=request.param == "zsav")
    return path


def test_labels_make_levels_or_name_a_few_numbers(read, survey):
    found = read(survey)
    assert found.cells == {
        "sex": ["male", "female", None, "male"],
        "age": [30, 99, 41, 52.5],
        "mood": ["low", "fair", "high", "high"],
        "town": [None, "Öd", "Ely", "Ely"],
    }
    assert [column.labels for column in found.table.columns] == [(), ((99.0, "Refused"),), (), ()]


def test_a_labelled_scale_is_a_number_as_the_target(read, survey):
    assert read(survey, target="mood").cells["mood"] == [1, 2, 3, 3]
    assert read(survey, target="sex").kinds["sex"] is Kind.TEXT


def test_a_file_that_is_cut_short_is_refused(refusal, survey):
    assert "cut short" in refusal(survey.read_bytes()[:-150], survey.name)


def test_a_stata_year_is_a_number(read, tmp_path):
    frame = pd.DataFrame({"year": pd.to_datetime([None, "1999-01-01", "2020-01-01"])})
    frame.to_stata(tmp_path / "table.dta", convert_dates={"year": "ty"})
    assert read(tmp_path / "table.dta").cells == {"year": [None, 1999, 2020]}


def test_what_spss_declares_missing_is_missing(read, pyreadstat, tmp_path):
    frame = pd.DataFrame({"age": [30, -1, 97, 99.0], "sex": [1, 2, 9, 1.0]})
    missing = {"age": [{"lo": 97, "hi": 99}, -1], "sex": [9]}
    pyreadstat.write_sav(frame, tmp_path / "table.sav", missing_ranges=missing, variable_value_labels=LABELS)
    assert read(tmp_path / "table.sav").cells == {
        "age": [30, None, None, None],
        "sex": ["male", "female", None, "male"],
    }


@pytest.mark.parametrize(("name", "writer"), [("table.sav", "write_sav"), ("table.xpt", "write_xport")])
def test_dates_and_times(read, pyreadstat, tmp_path, name, writer):
    frame = pd.DataFrame({"x": [1, 2], "day": [None, date(1970, 1, 13)], "time": [datetime(1970, 1, 13, 6), None]})
    getattr(pyreadstat, writer)(frame, tmp_path / name)
    assert read(tmp_path / name, dates=True).cells == {"x": [1, 2], "day": [None, 12], "time": [12.25, None]}


@pytest.mark.parametrize("rows", [30, 35])
@pytest.mark.parametrize(("name", "writer"), [("table.sav", "write_sav"), ("table.xpt", "write_xport")])
def test_a_file_is_read_in_pieces(read, pyreadstat, monkeypatch, tmp_path, name, writer, rows):
    monkeypatch.setattr(readstat, "CELLS_AT_ONCE", 10)
    getattr(pyreadstat, writer)(pd.DataFrame({"x": np.arange(rows) % 7 + 0.5}), tmp_path / name)
    assert read(tmp_path / name).cells == {"x": [row % 7 + 0.5 for row in range(rows)]}


def test_a_transport_file_that_is_cut_short_is_refused(refusal, pyreadstat, tmp_path):
    pyreadstat.write_xport(FRAME, tmp_path / "table.xpt")
    assert "cut short" in refusal((tmp_path / "table.xpt").read_bytes()[:-30], "cut.xpt")


def test_the_extra_is_named_where_it_is_absent(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "pip install '.[labelled]'" in refusal(b"$FL2", "table.sav")
