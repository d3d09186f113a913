"""Between formats, every other cell, column and type stays as it was."""

import datetime as dt
import json
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from regcheck import Mend, Where

ROWS = Where.rows([2, 5])
SIZE = 12


def read(path):
    return pq.read_table(path) if path.endswith(".parquet") else feather.read_table(path)


def write(table, path, rows=None):
    pq.write_table(table, path, rows) if path.endswith(".parquet") else feather.write_feather(
        table, path, chunksize=rows
    )


@pytest.fixture
def fixed(cli, mending):
    def run(source, output, *mends, options=()):
        mending(*mends)
        done = cli("fix", source, "--target", "y", "-o", output, "--unsafe", *options)
        assert done.exit_code == 0, done.output
        return Path(output).read_text() if output.endswith(".csv") else read(output)

    return run


def base(**more):
    return pa.table({"x": np.arange(SIZE) ** 2 % 11, "y": np.arange(SIZE) / 4, **more})


def varied():
    n = range(SIZE)
    return base(
        small=pa.array(n, pa.int8()),
        big=pa.array([2**63 + at for at in n], pa.uint64()),
        single=pa.array([np.nan, None, *n[2:]], pa.float32()),
        money=pa.array([Decimal(at) / 4 for at in n], pa.decimal128(9, 2)),
        day=[dt.date(2024, 1, at + 1) for at in n],
        when=pa.array(n, pa.timestamp("ns", "Europe/Paris")),
        grade=pa.DictionaryArray.from_arrays(pa.array([1, 0, None] * 4, pa.int8()), ["low", "high"], ordered=True),
        words=pa.array([" a ", "NA", "", None] * 3, pa.large_string()),
        views=pa.array(["a", "b"] * 6, pa.string_view()),
        lists=[[1.0] * (at % 3) for at in n],
        nested=[{"a": at, "b": "c"} for at in n],
        blob=[b"\xff\x00"] * SIZE,
    ).replace_schema_metadata({"origin": "survey"})


@pytest.mark.parametrize("output", ["out.parquet", "out.feather"])
@pytest.mark.parametrize("source", ["in.parquet", "in.feather"])
def test_columns_of_every_type_come_through(fixed, source, output):
    write(varied(), source, rows=5)
    copy = fixed(source, output, Mend.reject(ROWS), options=["--features", "x", "--rejects", "gone.feather"])
    write(read(source), "expected" + Path(output).suffix)
    expected = read("expected" + Path(output).suffix)
    assert copy.schema.types == expected.schema.types
    assert copy.schema.metadata[b"origin"] == b"survey"
    rows = [repr(row) for row in expected.to_pandas().to_dict("records")]
    assert [repr(row) for row in copy.to_pandas().to_dict("records")] == rows[:1] + rows[2:4] + rows[5:]
    assert read("gone.feather").select(["big", "row"]).to_pydict() == {"big": [2**63 + 1, 2**63 + 4], "row": [2, 5]}


@pytest.mark.parametrize("name", ["small", "big", "single", "money", "day", "when", "grade", "words", "views"])
def test_a_missing_cell_changes_no_type(fixed, name):
    write(table := varied(), "in.feather", rows=5)
    copy = fixed("in.feather", "out.feather", Mend.blank(name, Where.rows([5, 9])), options=["--features", "x"])
    assert copy.schema == table.schema
    assert copy[name].is_null().to_pylist()[4:9:4] == [True, True]
    assert copy[name].slice(5, 3).to_pylist() == table[name].slice(5, 3).to_pylist()


@pytest.mark.parametrize(
    ("stored", "scale", "becomes"),
    [
        (pa.int16(), 0.1, pa.int16()),
        (pa.int16(), 0.25, pa.float64()),
        (pa.int8(), 100, pa.float64()),
        (pa.float32(), 0.25, pa.float32()),
        (pa.decimal128(22, 1), 0.25, pa.decimal128(22, 1)),
        (pa.decimal128(22, 1), 0.001, pa.float64()),
        (pa.string(), 0.25, pa.string()),
    ],
)
def test_a_type_widens_only_when_it_cannot_hold_the_converted_cells(fixed, stored, scale, becomes):
    numbers = np.arange(SIZE) * 10
    write(base(z=pa.array(numbers).cast(stored)), "in.feather", rows=4)
    copy = fixed("in.feather", "out.parquet", Mend.convert("z", scale, where=Where.rows([12])))
    assert copy["z"].type == becomes
    assert [float(cell) for cell in copy["z"].to_pylist()] == [*numbers[:-1], round(110 * scale, 9)]


def test_whole_numbers_swap_with_fractions(fixed):
    write(table := base(z=np.arange(SIZE) + 0.5), "in.parquet")
    copy = fixed("in.parquet", "out.parquet", Mend.swap("x", "z", ROWS)).to_pandas()
    expected = table.to_pandas().astype(float)
    expected.loc[[1, 4], ["x", "z"]] = expected.loc[[1, 4], ["z", "x"]].to_numpy()
    pd.testing.assert_frame_equal(copy, expected)


def test_pandas_reads_the_copy_with_its_index_and_types(fixed):
    frame = base().to_pandas().assign(n=pd.array(range(SIZE), "Int64"), gone=1.5, c=pd.Categorical(["b", "B", "a"] * 4))
    frame.index = pd.Index([f"k{at}" for at in range(SIZE)], name="key")
    frame.to_parquet("in.parquet")
    mends = Mend.drop("gone"), Mend.rename("c", {"B": "b"}), Mend.convert("n", 0.5, where=ROWS)
    fixed("in.parquet", "out.parquet", *mends)
    copy = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(copy[["x", "y"]], frame[["x", "y"]])
    assert (copy.c.dtype, list(copy.c), list(copy.n[:3])) == ("category", ["b", "b", "a"] * 4, [0, 0.5, 2])


def test_feather_takes_dictionaries_that_differ_between_row_groups(fixed, monkeypatch):
    monkeypatch.setattr("regcheck.readers.parquet.batch_rows", lambda *_: 4, raising=False)
    levels = ["a", "b", "a", "b", "c", "a", "c", "a", "b", "d", "d", "b"]
    parts = [base(c=levels).slice(start, 4) for start in (0, 4, 8)]
    write(pa.concat_tables(p.set_column(2, "c", p["c"].dictionary_encode()) for p in parts), "in.parquet", rows=4)
    assert fixed("in.parquet", "out.feather")["c"].to_pylist() == levels


def test_text_gets_the_narrowest_type_that_loses_nothing(fixed):
    cells = {
        "whole": (["1", "NA", "9007199254740993"], [1, None, 2**53 + 1]),
        "real": (["1", "", "2.50"], [1.0, None, 2.5]),
        "code": (["1", "007", "3"], ["1", "007", "3"]),
        "long": (["1", "2", "123456789012345678901"], ["1", "2", "123456789012345678901"]),
        "price": (["$1", "$2", "$3.50"], ["$1", "$2", "$3.50"]),
        "grouped": (["1,200", "3", "4.5"], [1200.0, 3.0, 4.5]),
        "flag": (["True", "false", ""], [True, False, None]),
        "day": (["2024-01-02"] * 3, [dt.date(2024, 1, 2)] * 3),
        "note": ([" a ", "", "=b"], [" a ", None, "=b"]),
    }
    frame = base().to_pandas().assign(**{name: text * 4 for name, (text, _) in cells.items()})
    frame.assign(stray=["tbd", *range(1, SIZE)], mended=["tbd", *range(1, SIZE)]).to_csv("in.csv", index=False)
    copy = fixed("in.csv", "out.parquet", Mend.blank("mended", Where.words("mended")), options=["--features", "x"])
    assert repr(copy.slice(0, 3).select(list(cells)).to_pydict()) == repr(
        {name: new for name, (_, new) in cells.items()}
    )
    assert (copy["stray"].to_pylist()[:2], copy["mended"].to_pylist()[:2]) == (["tbd", "1"], [None, 1])


def test_a_late_cell_of_an_excluded_column_still_decides_its_type(fixed, monkeypatch):
    monkeypatch.setattr("regcheck.readers.text.delimited.SMALL_TABLE", 0)
    monkeypatch.setattr("regcheck.readers.text.delimited._chunk_bytes", lambda *_: 50_000)
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 999, (30_000, 5)), columns=list("xyabc")).astype(str)
    frame.iloc[-9, 2:] = ["1.5", "007", "soon"]
    frame.to_csv("in.csv", index=False)
    copy = fixed("in.csv", "out.parquet", options=["--features", "x"])
    assert copy.slice(len(copy) - 9, 1).select([2, 3, 4]).to_pylist() == [{"a": 1.5, "b": "007", "c": "soon"}]
    assert (len(copy), copy["x"].type) == (len(frame), pa.int64())


def test_csv_holds_every_type_as_text(fixed):
    write(varied(), "in.feather")
    fixed("in.feather", "out.csv", options=["--features", "x"])
    row = pd.read_csv("out.csv", dtype=str).iloc[1]
    assert (row.big, row.money, row.day, row.grade) == (str(2**63 + 1), "0.25", "2024-01-02", "low")
    assert (json.loads(row.nested), json.loads(row.lists), row.blob) == ({"a": 1, "b": "c"}, [1.0], "ff00")


def test_json_lines_keep_their_nested_values_and_long_integers(fixed):
    rows = [row | {"id": 2**60 + at, "tags": {"a": [at, "é"]}} for at, row in enumerate(base().to_pylist())]
    Path("in.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    copy = fixed("in.jsonl", "out.parquet", Mend.blank("x", ROWS), options=["--features", "x"])
    rows[1]["x"] = rows[4]["x"] = None
    assert [row | {"tags": json.loads(row["tags"])} for row in copy.to_pylist()] == rows
    assert copy["x"].type == pa.int64()


@pytest.mark.parametrize("source", ["in.xlsx", "in.dta", "folder"])
def test_any_readable_input_serves(fixed, source):
    frame = base(c=["a"] * 6 + ["b"] * 6).to_pandas()
    if source == "folder":
        frame.to_parquet(source, partition_cols=["c"])
    else:
        frame.to_excel(source, index=False) if source == "in.xlsx" else frame.to_stata(source, write_index=False)
    copy = fixed(source, "out.parquet", Mend.blank("x", ROWS)).to_pandas()
    pd.testing.assert_frame_equal(copy, frame.assign(x=frame.x.mask(frame.index.isin([1, 4]))), check_dtype=False)


@pytest.mark.parametrize("name", [None, "id"])
def test_an_index_that_pandas_saved_as_a_range_survives_the_loss_of_rows(fixed, name):
    frame = base().to_pandas().set_axis(pd.RangeIndex(100, 100 + 2 * SIZE, 2, name=name))
    frame.to_parquet("in.parquet")
    fixed("in.parquet", "out.parquet", Mend.reject(ROWS), options=["--rejects", "gone.parquet"])
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame.drop([102, 108]))
    assert list(pd.read_parquet("gone.parquet").index) == [102, 108]


@pytest.mark.parametrize("output", ["out.parquet", "out.feather"])
def test_the_views_of_polars_come_through(fixed, output):
    words = pl.Series(["a", "b", None] * 4)
    frame = pl.from_arrow(base()).with_columns(s=words, b=words.cast(pl.Binary), c=words.cast(pl.Categorical))
    (frame := frame.with_columns(both=pl.struct("s", "x"))).write_ipc("in.feather")
    copy = fixed("in.feather", output, Mend.reject(ROWS), options=["--features", "x"])
    assert pl.from_arrow(copy).to_dicts() == frame[[0, 2, 3, *range(5, SIZE)]].to_dicts()


def test_an_index_that_becomes_text_is_not_mended_as_a_feature(cli, homes):
    frame = homes()
    frame.set_axis(pd.Index(2 * frame.area, name="key")).to_parquet("in.parquet")
    assert cli("fix", "in.parquet", "--target", "rent", "-o", "out.csv").exit_code == 0
    assert list(pd.read_csv("out.csv")) == [*frame, "key"]


def test_a_level_named_na_and_a_duration_keep_their_meaning_as_text(fixed):
    write(base(region=["NA", "EU", None] * 4, wait=[dt.timedelta(hours=6 * n) for n in range(SIZE)]), "in.parquet")
    assert fixed("in.parquet", "out.csv").splitlines()[1:4] == ['0,0,"NA",0', "1,0.25,EU,0.25", "4,0.5,,0.5"]


def test_an_interval_that_is_converted_becomes_days(fixed):
    write(base(wait=[pa.MonthDayNano([0, n, 0]) for n in range(SIZE)]), "in.feather")
    copy = fixed("in.feather", "out.feather", Mend.convert("wait", 0.5, where=ROWS))
    assert copy["wait"].to_pylist()[:3] == [0, 0.5, 2]


def test_only_floats_that_repeat_get_a_dictionary(fixed):
    write(base(rate=[0.5, 0.25] * 6), "in.parquet")
    fixed("in.parquet", "out.parquet")
    group = pq.read_metadata("out.parquet").row_group(0)
    assert [group.column(at).has_dictionary_page for at in range(3)] == [True, False, True]


def test_a_category_of_digits_is_still_judged_as_one_in_a_text_copy(cli, homes):
    frame = homes()
    frame.assign(city=frame.city.map({"Lyon": "1", "Nice": "2", "Metz": "3"}).astype("category")).to_parquet(
        "in.parquet"
    )
    output = cli("fix", "in.parquet", "--target", "rent", "-o", "out.csv").output
    assert "For the copy, add city to --categorical." in output
    assert re.search(r"σ ([\d.]+) → \1,", output)


@pytest.mark.parametrize(
    ("table", "output", "options", "words"),
    [
        (base(v=[[n % 3, n % 5] for n in range(SIZE)]), "out.csv", ("--features", "x,v"), "Write a .parquet file"),
        (base().rename_columns(["1.5", "2.5"]), "out.csv", (), "its copy cannot be read"),
        (base(), "out.arrows", (), "its suffix must be"),
    ],
)
def test_a_copy_that_would_read_as_something_else_is_refused(cli, table, output, options, words):
    write(table, "in.parquet")
    done = cli("fix", "in.parquet", "-o", output, *options)
    assert (done.exit_code, Path(output).exists()) == (2, False)
    assert words in done.output
