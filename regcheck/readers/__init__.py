"""Files and in-memory data → tables of typed Arrow batches. A format's module loads on first use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from regcheck.errors import RegcheckError
from regcheck.hookspecs import hookimpl
from regcheck.options import Options
from regcheck.readers.table import Batch, Column, Kind, Table

__all__ = ["Batch", "Column", "Kind", "Reader", "Table", "open_table"]

PACKINGS = ("", ".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Reader:
    """A file format."""

    name: str
    suffixes: tuple[str, ...]  # in lower case, with the dot: ".csv", ".csv.gz"
    open: Callable[[Path, Options], Table]


@hookimpl
def regcheck_readers() -> list[Reader]:
    return [
        _built_in("csv", "delimited", _packed(".csv", ".tsv", ".tab", ".psv", ".txt")),
        _built_in("parquet", "parquet", [".parquet", ".parq", ".pq"]),
        _built_in("feather", "feather", [".feather", ".arrow", ".arrows", ".ipc"]),
        _built_in("jsonl", "jsonl", _packed(".jsonl", ".ndjson")),
        _built_in("xlsx", "workbook", [".xlsx", ".xlsm"]),
        _built_in("stata", "stata", [".dta"]),
    ]


def open_table(source: object, options: Options) -> Table:
    """The table in a file, a Parquet folder, standard input ("-"), or anything in memory that holds columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return _reader_for(path, options).open(path, options)
    from regcheck.readers.memory import open_data

    return open_data(source, options)


def data_format(name: str) -> str | None:
    """The format of a file that is a table by its suffix. A .txt file may be named as one, but most are not."""
    from regcheck.registry import readers

    if "txt" in os.path.basename(name).lower().split(".")[1:]:
        return None
    return next((reader.name for reader in readers() if name.lower().endswith(reader.suffixes)), None)


def _reader_for(path: Path, options: Options) -> Reader:
    from regcheck.registry import readers

    by_name = {reader.name: reader for reader in readers()}
    by_suffix = {suffix: reader for reader in readers() for suffix in reader.suffixes}
    if str(path) == "-":
        return by_name["csv"]
    if os.path.isdir(path):
        return by_name["parquet"]
    if suffixes := [suffix for suffix in by_suffix if path.name.lower().endswith(suffix)]:
        return by_suffix[max(suffixes, key=len)]
    if options.delimiter or not os.path.isfile(path):  # which also serves a pipe, and reports a missing file
        return by_name["csv"]
    known = ", ".join(reader.suffixes[0] for reader in readers() if reader.suffixes)
    raise RegcheckError(f"its suffix is none of {known}. If it is delimited text, give --delimiter.")


def _packed(*suffixes: str) -> list[str]:
    return [suffix + packing for suffix in suffixes for packing in PACKINGS]


def _built_in(name: str, module: str, suffixes: Iterable[str]) -> Reader:
    def open_file(path: Path, options: Options) -> Table:
        table: Table = import_module(f"{__name__}.{module}").open_file(path, options)
        return table

    return Reader(name, tuple(suffixes), open_file)
