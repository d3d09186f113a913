"""Parquet as other programs write it."""

import json
import sys
from datetime import date, datetime

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import regcheck
from regcheck.core.options import Options
from regcheck.readers import Kind, open_table, parquet, pieces
from regcheck.readers.batches import coalesced


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def sizes(source, names):
    return [len(batch.data) for batch in open_table(source, Options()).batches(names)]


def test_int96_dates_far_from_today(read, path):
    days = [datetime(9999, 12, 31), datetime(1500, 1, 1)]
    pq.write_table(pa.table({"until": days}), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path, dates=True).cells["until"] == [(day.date() - date(1970, 1, 1)).days for day in days]


def test_duckdb_intervals_are_days(read, path):
    query = duckdb.sql("from values (interval '2 months 3 days 6 hours'), (null), (interval 36 hours) t(wait)")
    query.write_parquet(str(path))
    assert read(path).cells == read(query).cells == {"wait": [63.25, None, 1.5]}
    assert read(duckdb.sql("select -interval 12 hours as wait")).cells == {"wait": [-0.5]}


def test_twelve_bytes_are_no_interval(read, path):
    pq.write_table(pa.table({"id": pa.array([bytes(12)], pa.binary(12))}), path)
    assert read(path).kinds == {"id": Kind.OTHER}


def test_durations_as_fastparquet_stores_them(read, path):
    times = pa.array([129_600 * 10**6, -86_400 * 10**6, None]).view(pa.time64("us"))
    columns = [{"name": "wait", "numpy_type": "timedelta64[ns]"}, {"name": "opens", "numpy_type": "object"}]
    pandas = json.dumps({"columns": columns, "index_columns": []})
    pq.write_table(pa.table({"wait": times, "opens": times}, metadata={"pandas": pandas}), path)
    assert read(path).cells == {"wait": [1.5, -1, None]}


@pytest.mark.parametrize("format", ["parquet", "ipc", "ipc_stream", "frame", "lazy"])
def test_integers_of_128_bits(read, refusal, tmp_path, monkeypatch, format):
    frame = pl.DataFrame({"n": pl.Series([-2, None, 2**100], dtype=pl.Int128), "fuel": ["a", "b", "a"]})
    source = {"frame": frame, "lazy": frame.lazy()}.get(format)
    if is_file := source is None:
        source = tmp_path / ("t[1].parquet" if format == "parquet" else "t.arrow")
        getattr(frame, f"write_{format}")(source)
    assert read(source).cells == {"n": [-2, None, 2.0**100], "fuel": ["a", "b", "a"]}
    if is_file:
        monkeypatch.setitem(sys.modules, "polars", None)
        assert "integers of 128 bits" in refusal(source)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_levels_that_no_dictionary_holds(read, path, either_size, encoding):
    cells = {"fuel": ["gas", "oil"] * 1000}
    pq.write_table(pa.table(cells), path, use_dictionary=False, column_encoding=encoding)
    assert read(path).cells == cells


def test_files_whose_writers_store_text_differently(read, tmp_path):
    for number, stored in enumerate([pa.string(), pa.large_string(), pa.string_view()]):
        pq.write_table(pa.table({"fuel": pa.array([f"kind {number}"], stored)}), tmp_path / f"{number}.parquet")
    assert read(tmp_path).cells == {"fuel": ["kind 0", "kind 1", "kind 2"]}


@pytest.mark.parametrize("layout", ["files", "row groups", "arrow"])
def test_tiny_pieces_reach_the_engine_as_one_batch(read, tmp_path, layout):
    table = pa.table({"x": range(3000), "fuel": [f"kind {at // 700}" for at in range(3000)]})
    source = {"files": tmp_path, "row groups": tmp_path / "table.parquet", "arrow": tmp_path / "table.arrow"}[layout]
    if layout == "files":
        for start in range(0, 3000, 30):
            pq.write_table(table[start : start + 30], tmp_path / f"part-{start}.parquet")
    elif layout == "arrow":
        with pa.ipc.new_file(source, table.schema) as writer:
            writer.write_table(table, 30)
    else:
        pq.write_table(table, source, row_group_size=30)
    assert sizes(source, ["x", "fuel"]) == [3000]
    assert read(source).cells == table.to_pydict()


def test_tiny_files_are_decoded_once_for_all_passes(healthy, tmp_path, monkeypatch):
    table = pa.table(healthy(20_000).assign(fuel=["gas", "oil"] * 10_000))
    for start in range(0, 20_000, 200):
        pq.write_table(table[start : start + 200], tmp_path / f"part-{start}.parquet")
    opened, open_ = [], pieces._opened
    monkeypatch.setattr(pieces, "_opened", lambda *arguments: opened.append(arguments[1:2]) or open_(*arguments))
    monkeypatch.setattr(parquet, "SMALL_TABLE", 0)
    assert regcheck.lint(tmp_path, target="y").rows == 20_000
    assert opened.count(()) == 100  # footers parsed
    assert len(opened) < 210  # and the few files of the head


def test_batches_that_cannot_be_joined_stay_apart():
    def levels(start):
        return pa.DictionaryArray.from_arrays(pa.array(range(100), pa.int8()), [str(start + at) for at in range(100)])

    batches = [pa.record_batch([column], ["a"]) for column in (levels(0), levels(100), pa.array(["x"]))]
    assert [cell for batch in coalesced(batches, 1000) for cell in batch["a"].to_pylist()] == [
        *map(str, range(200)),
        "x",
    ]


@pytest.mark.parametrize(("rows", "group", "varied"), [(3000, 3000, 0), (3000, 100, 0), (80_000, 40_000, 40_000)])
def test_a_long_text_is_not_copied_into_every_row(path, rng, rows, group, varied):
    """With `varied`, the head looks like identifiers, and the long text is in a later row group."""
    long = rng.integers(97, 123, 100_000, np.uint8).tobytes().decode()
    codes = pa.array(np.minimum(np.arange(rows), varied).astype(np.int32))
    notes = pa.DictionaryArray.from_arrays(codes, [*(f"id {at}" for at in range(varied)), long])
    pq.write_table(pa.table({"note": notes}), path, row_group_size=group, store_schema=False)
    before, seen = pa.total_allocated_bytes(), 0
    for batch in open_table(path, Options()).batches(["note"]):
        assert pa.total_allocated_bytes() - before < 50 * 2**20  # as strings, 300 MB or more
        seen += len(batch.data)
    assert seen == rows
