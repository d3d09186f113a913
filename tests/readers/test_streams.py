"""Tables that arrive once: on standard input, as an Arrow stream, or from a query."""

import io
import sys

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import regcheck
from regcheck.core.options import Options
from regcheck.readers import open_table, streams

CELLS = {"x": [1.5, 2.5, None], "fuel": ["gas", "oil", "gas"]}


def write_stream(table, target):
    with pa.ipc.new_stream(target, table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather, write_stream])
def test_standard_input_is_known_by_its_first_bytes(read, monkeypatch, write):
    write(pa.table(CELLS), target := pa.BufferOutputStream())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(target.getvalue().to_pybytes())))
    table = open_table("-", Options())
    assert read(table).cells == read(table).cells == CELLS


def test_a_long_stream_is_not_held_in_memory(monkeypatch, rng):
    monkeypatch.setattr(streams, "IN_MEMORY", 2**20)
    before, held = pa.total_allocated_bytes(), []

    def batches():
        for number in range(100):
            held.append(pa.total_allocated_bytes() - before)
            level = pa.array([f"level {number % 3}"] * 20_000).dictionary_encode()  # each batch with its own dictionary
            yield pa.record_batch([pa.array([number] * 20_000), level], ["x", "level"])

    table = open_table(pa.RecordBatchReader.from_batches(next(batches()).schema, batches()), Options())
    assert max(held) < 2 * 2**20  # of 24 MB
    for _ in range(2):
        assert sum(np.sum(batch.data["x"].to_numpy()) for batch in table.batches(["x", "level"])) == 20_000 * 4950


@pytest.mark.parametrize("in_memory", [0, 2**30])
def test_a_query_is_run_once(read, monkeypatch, in_memory):
    monkeypatch.setattr(streams, "IN_MEMORY", in_memory)
    runs = []
    lazy = pl.LazyFrame(CELLS).map_batches(lambda frame: runs.append(1) or frame)
    table = open_table(lazy, Options())
    assert read(table).cells == read(table).cells == CELLS
    assert runs == [1]
    assert read(duckdb.from_arrow(pa.table(CELLS))).cells == CELLS
    assert read(pl.LazyFrame(CELLS).clear()).cells == {"x": [], "fuel": []}


def test_a_lazy_frame_with_a_target_beside_it(healthy):
    frame = healthy()
    lazy = pl.from_pandas(frame.drop(columns="y")).lazy()
    assert regcheck.stats(lazy, target=frame.y).to_dict() == regcheck.stats(frame, target="y").to_dict()


def test_a_query_that_fails_is_no_damaged_file(refusal):
    message = refusal(pl.LazyFrame(CELLS).select(pl.col("fuel").cast(pl.Float64)))
    assert message.startswith("the LazyFrame failed to give its rows")
    assert "conversion" in message
