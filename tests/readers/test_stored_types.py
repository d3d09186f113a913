"""Arrow, pandas and NumPy types either work or are left out."""

import datetime as dt
import pickle
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from regcheck.core.options import Options
from regcheck.readers import Column, Kind
from regcheck.readers.memory import frame_table

NOON = dt.datetime(1970, 1, 3, 12)
ARROW = {
    "bool": (pa.array([True, None]), Kind.NUMBER, 1),
    "uint64": (pa.array([2**63, None], pa.uint64()), Kind.NUMBER, 2**63),
    "float16": (pa.array([1.5, None]).cast(pa.float16()), Kind.NUMBER, 1.5),
    "decimal": (pa.array([Decimal("1234.57"), None]), Kind.NUMBER, 1234.57),
    "duration": (pa.array([dt.timedelta(hours=36), None]), Kind.NUMBER, 1.5),
    "null": (pa.nulls(2), Kind.NUMBER, None),
    "coded numbers": (pa.array([7, None]).dictionary_encode(), Kind.NUMBER, 7),
    "coded strings": (pa.array(["1", None]).dictionary_encode(), Kind.TEXT, "1"),
    "string view": (pa.array(["gas", None], pa.string_view()), Kind.TEXT, "gas"),
    "date32": (pa.array([NOON.date(), None]), Kind.DATE, 2),
    "date64": (pa.array([NOON.date(), None], pa.date64()), Kind.DATE, 2),
    "zoned": (pa.array([NOON, None], pa.timestamp("ns", "Asia/Tokyo")), Kind.DATE, 2.5),
    "list": (pa.array([[1, 2], None]), Kind.VECTOR, [1, 2]),
    "fixed list": (pa.array([[1, 2], None], pa.list_(pa.float32(), 2)), Kind.VECTOR, [1, 2]),
}


@pytest.fixture(params=["memory", "parquet", "feather"])
def read_arrow(request, read, tmp_path):
    def read_arrow(**columns):
        source = pa.table(columns)
        if request.param != "memory":
            write = parquet.write_table if request.param == "parquet" else feather.write_feather
            write(source, source := tmp_path / f"table.{request.param}")
        return read(source, dates=True)

    return read_arrow


@pytest.mark.parametrize("name", ARROW)
def test_arrow_types(read_arrow, either_size, name):
    array, kind, value = ARROW[name]
    found = read_arrow(x=array)
    assert (found.kinds["x"], found.cells["x"]) == (kind, [value, None])


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([{"a": 1}], "a struct"),
        ([b"\xff"], "bytes"),
        ([dt.time(1)], "a time of day"),
        ([["a"]], "lists that do not hold numbers"),
        ([[1.0]] * 2000 + [[1.0, 2.0]], "lists of different lengths"),
    ],
)
def test_other_types_are_named(read_arrow, either_size, cells, words):
    assert read_arrow(x=cells, y=range(len(cells))).table.columns[0] == Column("x", Kind.OTHER, stored_as=words)


def test_epsilon_and_size_follow_the_type(read_arrow):
    table = read_arrow(x=pa.array([1], pa.float32()), v=pa.array([[1, 2, 3]], pa.list_(pa.float32()))).table
    assert list(table.columns) == [Column("x", Kind.NUMBER, 2**-23), Column("v", Kind.VECTOR, 2**-23, 3)]


@pytest.mark.parametrize(
    ("values", "kind", "cells"),
    [
        (pd.array([1, None], "Int8"), Kind.NUMBER, [1, None]),
        (pd.array([True, None], "boolean"), Kind.NUMBER, [1, None]),
        (pd.array([1.5, None], "float64[pyarrow]"), Kind.NUMBER, [1.5, None]),
        (pd.arrays.SparseArray([0.0, 2.0]), Kind.NUMBER, [0, 2]),
        (np.array([1, 2], ">f8"), Kind.NUMBER, [1, 2]),
        (np.array([1, 2], np.longdouble), Kind.NUMBER, [1, 2]),
        ([1.5, "2.5"], Kind.NUMBER, [1.5, 2.5]),
        ([10**30, None], Kind.NUMBER, [1e30, None]),
        ([Decimal("1.5"), None], Kind.NUMBER, [1.5, None]),
        (pd.Categorical(["1", None], ["0", "1"]), Kind.TEXT, ["1", None]),
        (pd.Categorical([None, None]), Kind.NUMBER, [None, None]),
        (pd.cut([1, 3], [0, 2, 4]), Kind.TEXT, ["(0, 2]", "(2, 4]"]),
        ([NOON.date(), "gas"], Kind.TEXT, ["1970-01-03", "gas"]),
        (pd.to_datetime([NOON, None]), Kind.DATE, [2.5, None]),
        (pd.period_range("1970-01", periods=2, freq="M"), Kind.DATE, [0, 31]),
        ([np.ones(2), np.zeros(2)], Kind.VECTOR, [[1, 1], [0, 0]]),
        ([1j, 2j], Kind.OTHER, None),
        ([{"a": 1}, {"a": 2}], Kind.OTHER, None),
    ],
)
def test_pandas_types(read, values, kind, cells):
    found = read(pd.DataFrame({"x": values}), dates=True)
    assert (found.kinds["x"], found.cells.get("x")) == (kind, cells)


def test_a_frame_is_unchanged_and_gives_its_labels(read):
    frame = pd.DataFrame({" x ": [" 1", "2", "NA"], 5: [1.0, np.nan, 3.0]}, index=["a", "b", "c"])
    before = pickle.dumps(frame)
    found = read(frame)
    assert found.cells == {"x": [1, 2, None], "5": [1, None, 3]}
    assert found.table.labels([3, 1]) == ["c", "a"]
    assert pickle.dumps(frame) == before


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.array([[1.0, 2], [3, 4]]),
        lambda: np.array([(1, 2.0), (3, 4.0)], [("x0", "i4"), ("x1", "f8")]),
        lambda: np.array([["1", "2"], ["3", "4"]]),
        lambda: {"x0": [1, 3], "x1": np.array([2, 4])},
        lambda: pl.DataFrame({"x0": [1, 3], "x1": ["2", "4"]}),
        lambda: duckdb.sql("select * from (values (1, 2.0), (3, 4.0)) t(x0, x1)"),
        lambda: pa.table({"x0": [1, 3], "x1": [2, 4]}).to_reader(1),
    ],
)
def test_data_in_memory_survives_several_passes(read, either_size, make):
    first = read(make())
    assert first.cells == read(first.table).cells == {"x0": [1, 3], "x1": [2, 4]}


def test_a_mask_and_a_polars_category(read):
    assert read(np.ma.masked_equal([[1.0], [-9.0]], -9)).cells == {"x0": [1, None]}
    assert read(pl.DataFrame({"x": ["1", None]}, {"x": pl.Categorical})).cells == {"x": ["1", None]}


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (np.zeros(3), "1 dimensions"),
        ({"x": [1], "y": [1, 2]}, "y has 2 values"),
        ({"x": 1}, "not a column"),
        (5, "not a table"),
        (pd.Series([1]), "not a table"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "2 columns are named x"),
    ],
)
def test_what_is_no_table_is_refused(refusal, source, fault):
    assert fault in refusal(source)


def test_a_partition_takes_the_kinds_and_rows_of_its_table(read):
    columns = [Column("code", Kind.TEXT), Column("x", Kind.NUMBER), Column("fuel", Kind.TEXT)]
    frame = pd.DataFrame({"code": ["12", "13"], "x": ["tbd", "soon"], "fuel": [None, None]}, index=[7, 8])
    found = read(frame_table(frame, Options(), columns, first_row=101))
    assert found.cells == {"code": ["12", "13"], "x": [None, None], "fuel": [None, None]}
    assert found.strays == {("x", 101): "tbd", ("x", 102): "soon"}
    assert found.table.labels([102]) == [8]
