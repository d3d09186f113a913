from dataclasses import dataclass

import pytest

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers import Kind, Table, feather, memory, open_table, parquet
from regcheck.readers.table import Retyped
from regcheck.readers.text import delimited, jsonl


@dataclass
class Contents:
    table: Table
    cells: dict
    rows: list
    strays: dict  # (column, row) → word
    restarts: int

    @property
    def kinds(self):
        return {column.name: column.kind for column in self.table.columns}

    @property
    def lines(self):
        return self.table.lines(self.rows)


def contents(table, dates=False):
    kinds = {Kind.NUMBER, Kind.TEXT, Kind.VECTOR} | ({Kind.DATE} if dates else set())
    for restarts in range(5):
        names = [column.name for column in table.columns if column.kind in kinds]
        try:
            batches = list(table.batches(names))
        except Retyped:
            continue
        cells = {
            name: [None if cell != cell else cell for b in batches for cell in b.data[name].to_pylist()]
            for name in names
        }
        rows = [batch.first_row + at for batch in batches for at in range(len(batch.data))]
        strays = {
            (name, b.first_row + at): word for b in batches for name in b.strays for at, word in b.strays[name].items()
        }
        return Contents(table, cells, rows, strays, restarts)
    raise AssertionError("the table never stops retyping")


@pytest.fixture
def read(tmp_path):
    """Everything in a source. Text or bytes are first saved as a file of the given name."""

    def read(source, name="table.csv", dates=False, **options):
        if isinstance(source, str | bytes):
            (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / name
        return contents(open_table(source, Options(**options)), dates)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*arguments, **options):
        with pytest.raises(RegcheckError) as caught:
            read(*arguments, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def streamed(monkeypatch):
    """Has a table of a few thousand rows read as a large one is: typed by its head, and in many batches."""
    for module in (delimited, feather, jsonl, memory, parquet):
        monkeypatch.setattr(module, "SMALL_TABLE", 0)
    for module in (feather, memory, parquet):
        monkeypatch.setattr(module, "batch_rows", lambda row_bytes: 500)
    for size in ("HEAD_BYTES", "LEAST_CHUNK", "LARGEST_CHUNK"):
        monkeypatch.setattr(delimited, size, 8192)
    monkeypatch.setattr(jsonl, "CHUNK_BYTES", 8192)


@pytest.fixture(params=["whole", "streamed"])
def either_size(request):
    if request.param == "streamed":
        request.getfixturevalue("streamed")
