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


@dataclass(frozen=True)
class Reader:
    """A file format."""

    name: str
    suffixes: tuple[str, ...]  # in lower case, with the dot: ".csv", ".csv.gz"
    open: Callable[[Path, Options], Table]


def _builtin(name: str, suffixes: Iterable[str]) -> Reader:
    def open_file(path: Path, options: Options) -> Table:
        table: Table = import_module("regcheck.readers.first").open_file(name, path, options)
        return table

    return Reader(name, tuple(suffixes), open_file)


@hookimpl
def regcheck_readers() -> list[Reader]:
    return [_builtin("csv", [".csv", ".tsv"]), _builtin("parquet", [".parquet"])]


def open_table(source: object, options: Options) -> Table:
    """The table in a file, a folder, or anything in memory that holds columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        from regcheck.registry import readers

        for reader in readers():
            if os.fspath(source).lower().endswith(reader.suffixes):
                return reader.open(Path(source), options)
        raise RegcheckError("no reader knows this file's suffix")
    from regcheck.readers.first import open_frame

    return open_frame(source)
