"""Files and in-memory data → tables of typed Arrow batches. A format's module loads on first use."""

from __future__ import annotations

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from regcheck.core.hooks import hookimpl
from regcheck.core.options import Options
from regcheck.readers.formats import BuiltIn, Reader
from regcheck.readers.places import Local
from regcheck.readers.table import Batch, Column, Kind, Table

__all__ = ["Batch", "Column", "Kind", "Reader", "Table", "open_table"]

PACKINGS = ("", ".gz", ".bz2", ".xz", ".zst", ".zip")


@hookimpl
def regcheck_readers() -> list[Reader]:
    return [
        _built_in("csv", "text.delimited", _packed(".csv", ".tsv", ".tab", ".psv", ".txt")),
        _built_in("parquet", "parquet", [".parquet", ".parq", ".pq"]),
        _built_in("feather", "feather", [".feather", ".arrow", ".arrows", ".ipc"]),
        _built_in("jsonl", "text.jsonl", _packed(".jsonl", ".ndjson")),
        _built_in("xlsx", "workbook", [".xlsx", ".xlsm"]),
        _built_in("stata", "stata", [".dta"]),
        _built_in("spss", "readstat", [".sav", ".zsav"]),
        _built_in("sas", "readstat", [".sas7bdat", ".xpt"]),
    ]


def open_table(source: object, options: Options) -> Table:
    """The table at a path or a URL, on standard input ("-"), or in anything in memory that holds columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        from regcheck.readers.opening import open_place

        return open_place(os.fspath(source), options)
    from regcheck.readers.memory import open_data

    return open_data(source, options)


def _packed(*suffixes: str) -> list[str]:
    return [suffix + packing for suffix in suffixes for packing in PACKINGS]


def _built_in(name: str, module: str, suffixes: Iterable[str]) -> Reader:
    def open_path(path: Path, options: Options) -> Table:
        table: Table = import_module(reader.module).open_file(Local(str(path)).file(), options)
        return table

    reader = BuiltIn(name, tuple(suffixes), open_path, f"{__name__}.{module}")
    return reader
