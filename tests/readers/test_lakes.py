"""Folders that keep the files of rows that are gone."""

import json
import struct
import sys
import uuid
import zlib
from base64 import _b85alphabet, b85encode
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from regcheck.cli.folders import tables_at
from regcheck.core.options import Options
from regcheck.readers import open_table, parquet

Z85 = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def commit(lake, *actions):
    version = DeltaTable(lake).version() + 1
    (lake / f"_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def only_file(lake):
    actions = map(json.loads, (lake / f"_delta_log/{0:020}.json").read_text().splitlines())
    return next(action["add"] for action in actions if "add" in action)


def strike_out(lake, rows):
    """Adds a deletion vector as the protocol lays it out, which deltalake reads and does not write."""
    bitmap = struct.pack(f"<IQIIIHHI{len(rows)}H", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
    name = uuid.UUID(int=7)
    framed = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (lake / f"deletion_vector_{name}.bin").write_bytes(framed)
    code = b85encode(name.bytes).translate(bytes.maketrans(_b85alphabet, Z85)).decode()
    vector = {"storageType": "u", "pathOrInlineDv": code, "offset": 1, "sizeInBytes": len(bitmap)}
    added = only_file(lake)
    commit(
        lake,
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector | {"cardinality": len(rows)}}},
    )


@pytest.mark.parametrize("mapping", ["none", "name"])
def test_the_latest_version_in_the_order_of_writing(read, lake, mapping):
    configuration = {"delta.columnMapping.mode": mapping}
    for x, shop in ([9.0], ["old"]), ([1.0], ["z/y %"]), ([2.0], [None]), ([3.0], ["a"]):
        table = pa.table({"x value": x, "shop": pa.array(shop, pa.string())})
        write_deltalake(lake, table, partition_by="shop", mode="append", configuration=configuration)
    DeltaTable(lake).delete("shop = 'old'")
    assert read(lake).cells == {"x value": [1, 2, 3], "shop": ["z/y %", None, "a"]}


def test_columns_come_and_go(read, lake):
    write_deltalake(lake, pa.table({"gone": [1]}))
    write_deltalake(lake, pa.table({"x": [2]}), mode="overwrite", schema_mode="overwrite")
    write_deltalake(lake, pa.table({"x": [3], "late": [4]}), mode="append", schema_mode="merge")
    assert read(lake).cells == {"x": [2, 3], "late": [None, 4]}


def test_deletion_vectors(read, lake, either_size, monkeypatch):
    table = pa.table({"x": range(2000), "shop": ["a b%"] * 2000})
    write_deltalake(lake, table, partition_by="shop", configuration={"delta.enableDeletionVectors": "true"})
    (path,) = lake.rglob("*.parquet")
    pq.write_table(table.select(["x"]), path, row_group_size=700)
    strike_out(lake, gone := [0, 699, 700, 1500])
    expected = [x for x in range(2000) if x not in gone]
    assert read(lake).cells == {"x": expected, "shop": ["a b%"] * 1996}
    monkeypatch.setattr(parquet, "PART_BYTES", 1)
    parts = [read(part) for part in open_table(lake, Options()).parts()]
    assert [x for part in parts for x in part.cells["x"]] == expected
    assert [part.rows[0] for part in parts] == [1, 699, 1398]


def test_delta_tables_that_are_refused(refusal, lake, monkeypatch):
    write_deltalake(lake, pa.table({"x": [1], "year": [2020]}), partition_by="year")
    assert "Name the whole table" in refusal(lake / "year=2020")
    assert "holds the Delta table lake" in refusal(lake.parent)
    commit(lake, {"add": only_file(lake) | {"path": "../other.parquet"}})
    assert "outside its folder" in refusal(lake)
    features = {"readerFeatures": ["fromTheFuture"], "writerFeatures": ["fromTheFuture"]}
    commit(lake, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7} | features})
    assert "fromTheFuture" in refusal(lake)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "needs the delta extra" in refusal(lake)


def test_a_delta_table_without_rows(read, lake):
    write_deltalake(lake, pa.table({"x": [1], "year": [2020]}), partition_by="year")
    DeltaTable(lake).delete()
    assert read(lake).cells == {"x": [], "year": []}


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        (".hoodie/hoodie.properties", "Hudi"),
        (".hoodie_partition_metadata", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_other_lakes_are_refused(refusal, lake, mark, kind):
    (lake / mark).parent.mkdir(parents=True)
    (lake / mark).touch()
    pq.write_table(pa.table({"x": [1]}), lake / "file.parquet")
    assert f"this {kind} table may hold old copies" in refusal(lake)
    assert tables_at(str(lake.parent)) == [str(lake)]


def test_a_folder_of_delta_tables_stands_for_each(tmp_path):
    for name in "ab":
        write_deltalake(tmp_path / name, pa.table({"x": [1]}))
    assert [Path(table).name for table in tables_at(str(tmp_path))] == ["a", "b"]
