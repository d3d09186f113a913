import gzip
import io
import os
import pickle
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers import Kind, open_table, parquet

FRAME = pd.DataFrame({"x": np.arange(200) / 8, "fuel": ["gas", "oil"] * 100})
CELLS = FRAME.to_dict("list")


def save(path, frame=FRAME):
    match path.suffixes[0]:
        case ".csv":
            frame.to_csv(path, index=False)
        case ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        case ".xlsx":
            frame.to_excel(path, index=False)
        case ".dta":
            frame.to_stata(path)
        case suffix:
            getattr(frame, f"to_{suffix[1:]}")(path)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


PACKED = [".csv.gz", ".csv.bz2", ".csv.xz", ".csv.zip", ".jsonl.gz"]
BINARY = [".parquet", ".feather", ".xlsx", ".dta"]


@pytest.mark.parametrize("suffix", [*PACKED, *BINARY, ".jsonl"])
def test_a_file_reads_whole_and_is_refused_cut(read, refusal, tmp_path, suffix):
    path = save(tmp_path / f"table{suffix}")
    assert read(path).cells == CELLS
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert any(word in refusal(path) for word in ("cut short", "not valid JSON"))


def test_zstd_and_an_arrow_stream(read, tmp_path):
    assert read(pa.compress(FRAME.to_csv(index=False).encode(), "zstd", asbytes=True), "table.csv.zst").cells == CELLS
    table = pa.table(FRAME)
    with pa.ipc.new_stream(tmp_path / "table.arrow", table.schema) as writer:
        writer.write_table(table, 64)
    assert read(tmp_path / "table.arrow").cells == CELLS


def test_standard_input_survives_several_passes(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FRAME.to_csv(index=False).encode())))
    table = open_table("-", Options())
    assert read(table).cells == read(table).cells == CELLS


def test_options_for_other_formats_are_ignored(read, tmp_path):
    assert (
        read(save(tmp_path / "table.parquet"), encoding="utf-16", delimiter=";", sheet="A", decimal=",").cells == CELLS
    )


def test_files_that_are_not_what_they_seem(refusal, tmp_path):
    assert "no such file" in refusal(tmp_path / "absent.parquet")
    assert "no Parquet files" in refusal(tmp_path)
    assert "Git LFS" in refusal("version https://git-lfs.github.com/spec/v1\n", "table.parquet")
    assert "the file is Parquet" in refusal(FRAME.to_parquet(), "table.csv")
    assert "as Parquet" in refusal("x,y\n1,2\n", "table.parquet")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".feather", ".jsonl", ".dta"])
@pytest.mark.parametrize("midway", [False, True])
def test_a_file_that_changes_is_refused(tmp_path, either_size, suffix, midway):
    path = save(tmp_path / f"table{suffix}")
    batches = open_table(path, Options()).batches(["x"])
    if midway:
        next(batches)
    save(path, FRAME.head(50))
    with pytest.raises(RegcheckError, match="changed"):
        list(batches)


def test_page_checksums_are_verified(refusal, tmp_path):
    path = tmp_path / "table.parquet"
    pq.write_table(pa.table(FRAME[["x"]]), path, compression="none", use_dictionary=False, write_page_checksum=True)
    data = path.read_bytes()
    assert "checksum" in refusal(data[:400] + bytes(16) + data[416:], "table.parquet")


def test_a_wide_parquet_file(read, tmp_path, either_size):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(700, 260))).add_prefix("x").assign(fuel="gas")
    frame.to_parquet(tmp_path / "table.parquet", row_group_size=600)
    assert read(tmp_path / "table.parquet").cells == frame.to_dict("list")


def test_a_stored_index_is_no_feature(read, tmp_path):
    assert read(save(tmp_path / "table.parquet", FRAME.set_index("fuel"))).kinds["fuel"] is Kind.INDEX


def test_a_hive_folder(read, tmp_path, either_size):
    files = {
        "year=2020/city=New%20York/part.2.parquet": {"x": [1]},
        "year=2020/city=New%20York/part.10.parquet": {"x": [2.5], "late": ["a"]},
        "year=2021/city=__HIVE_DEFAULT_PARTITION__/part.0.parquet": {"late": ["b"], "x": [3]},
        "_temporary/part.0.parquet": {"x": [9]},
    }
    for name, columns in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name)
    for marker in ("_SUCCESS", "year=2020_$folder$", "year=2020/city=New%20York_$folder$"):
        (tmp_path / marker).touch()
    assert read(tmp_path).cells == {
        "x": [1, 2.5, 3],
        "late": [None, "a", "b"],
        "year": [2020, 2020, 2021],
        "city": ["New York", "New York", None],
    }


def test_folders_that_make_no_table(refusal, tmp_path):
    save(tmp_path / "a.parquet")
    save(tmp_path / "b.parquet", FRAME.assign(x="word"))
    assert "do not make one table" in refusal(tmp_path)
    (tmp_path / "b.parquet").write_text("junk")
    assert refusal(tmp_path).startswith("b.parquet: ")


def test_parts_pickle_and_keep_the_rows_of_the_whole(read, tmp_path, monkeypatch, either_size):
    monkeypatch.setattr(parquet, "PART_BYTES", 1000)
    monkeypatch.chdir(tmp_path)
    frame = FRAME.assign(code=["12"] * 199 + ["007"])
    frame.loc[200] = [FRAME.x.sum(), "Total", None]
    frame.to_parquet("table.parquet", row_group_size=30)
    pickled = [pickle.dumps(part) for part in open_table("table.parquet", Options()).parts()]
    monkeypatch.chdir(os.sep)
    parts = [read(pickle.loads(part)) for part in pickled]
    assert len(parts) > 2
    assert [row for part in parts for row in part.rows] == list(range(1, 201))
    assert [code for part in parts for code in part.cells["code"]] == ["12"] * 199 + ["007"]


def test_json_lines_with_late_keys_and_types(read, either_size):
    lines = ['{"x": 1.234, "v": [1, 2], "o": {"a": 1}}'] * 900 + ["", '{"x": "tbd", "late": true, "v": null}']
    found = read("\n".join(lines), "table.jsonl")
    assert found.kinds == {"x": Kind.NUMBER, "v": Kind.VECTOR, "o": Kind.OTHER, "late": Kind.NUMBER}
    assert {name: cells[-2:] for name, cells in found.cells.items()} == {
        "x": [1.234, None],
        "v": [[1, 2], None],
        "late": [None, 1],
    }
    assert (found.strays, found.lines[-1]) == ({("x", 901): "tbd"}, 902)


@pytest.mark.parametrize(
    "line", ['{"x": 1', "[1]", "null", '{"x": 1, "x": 2}', '{"x":1}{"x":2}', '{"x":' * 100_000], ids=len
)
def test_a_bad_json_line_is_named(refusal, either_size, line):
    assert refusal('{"x": 1}\n' * 2000 + line + '\n{"x": 1}\n', "table.jsonl").startswith("line 2001 ")


def test_a_sheet_is_read_like_a_csv_file(read, tmp_path):
    rows = [
        [],
        [None, "Rents"],
        [],
        [None, "x", 2020, "note"],
        [None, 1.234, "1,5", "a\nb"],
        [],
        [None, 5.678, "2,5", "c"],
    ]
    found = read(workbook(tmp_path / "book.xlsx", Cover=[["About this file"]], Data=rows))
    assert found.cells == {"x": [1.234, 5.678], "2020": [1.5, 2.5], "note": ["a b", "c"]}
    assert (found.table.header_line, found.lines) == (4, [5, 7])


def test_several_sheets_need_a_choice(read, refusal, tmp_path):
    path = workbook(tmp_path / "book.xlsx", Train=[["x"], [1], [2]], Test=[["x"], [3], [4]])
    assert "Train, Test. Choose with --sheet" in refusal(path)
    assert "Did you mean Test?" in refusal(path, sheet="Tset")
    assert "empty" in refusal(path, sheet="Sheet")
    assert read(path, sheet="test").cells == {"x": [3, 4]}


def test_stata_labels(read, tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, np.nan], "age": [30, 89, 41], "day": pd.to_datetime(["1970-01-03"] * 3)})
    labels = {"sex": {1: "male", 2: "female"}, "age": {89: "89 or older"}}
    frame.to_stata(tmp_path / "table.dta", value_labels=labels, convert_dates={"day": "td"})
    found = read(tmp_path / "table.dta", dates=True)
    assert found.cells == {"sex": ["male", "female", None], "age": [30, 89, 41], "day": [2, 2, 2]}


def test_limits(refusal, tmp_path):
    assert "100,000 columns" in refusal("x," * 100_001 + "\n")
    assert "line 1 is longer than 32 MB" in refusal("x" * 70_000_000)
    assert "line 22 is longer than 32 MB" in refusal("x,y\n" + "1,2\n" * 20 + "1," + "x" * 40_000_000)
    assert "500 times" in refusal(
        gzip.compress(b"x,y\n") + gzip.compress((b"1," + b"x" * 997 + b"\n") * 1000 + b" " * 9_000_000) * 10,
        "table.csv.gz",
    )
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    assert "30,000,000 cells" in refusal(tmp_path / "book.xlsx")


def imported_by_reading(*paths):
    script = """
import sys
import regcheck.readers
assert not {"numpy", "pyarrow"} & set(sys.modules)
from regcheck.core.options import Options
for path in sys.argv[1:]:
    table = regcheck.readers.open_table(path, Options())
    assert list(table.batches([column.name for column in table.columns]))
print(*sys.modules)
"""
    return subprocess.run(
        [sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True
    ).stdout.split()


def test_reading_imports_no_more_than_it_needs(tmp_path):
    suffixes = (".csv", ".parquet", ".feather")
    numbers = FRAME[["x"]].assign(n=range(200), gaps=[1.5, None] * 100)
    wide = save(tmp_path / "wide.parquet", pd.DataFrame(np.eye(300)).add_prefix("x"))
    plain = [save(tmp_path / f"plain{suffix}", numbers) for suffix in suffixes]
    assert not {"pyarrow.compute", "pandas"} & set(imported_by_reading(wide, *plain))
    mixed = numbers.assign(
        fuel=[" Öl", None] * 100,
        level=FRAME.fuel.astype("category"),
        price=[f"${at},000" for at in range(1, 200)] + ["tbd"],
        day=pd.date_range("2020-01-01", periods=200),
        vector=[[1.0, 2.0]] * 200,
    )
    assert "pandas" not in imported_by_reading(*(save(tmp_path / f"mixed{s}", mixed) for s in suffixes))
