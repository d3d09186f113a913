"""The file formats that the plugins bring, and which of them reads a path."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from regcheck.core.errors import RegcheckError
from regcheck.core.hooks import collect
from regcheck.core.options import Options
from regcheck.readers.table import Table


@dataclass(frozen=True)
class Reader:
    """A file format."""

    name: str
    suffixes: tuple[str, ...]  # in lower case, with the dot: ".csv", ".csv.gz"
    open: Callable[[Path, Options], Table]


@cache
def installed_readers() -> Sequence[Reader]:
    return collect("regcheck_readers", "a Reader", lambda item: isinstance(item, Reader))


def data_format(name: str) -> str | None:
    """The format of a file that is a table by its suffix. A .txt file may be named as one, but most are not."""
    if "txt" in os.path.basename(name).lower().split(".")[1:]:
        return None
    return next((reader.name for reader in installed_readers() if name.lower().endswith(reader.suffixes)), None)


def reader_for(path: Path, options: Options) -> Reader:
    by_name = {reader.name: reader for reader in installed_readers()}
    by_suffix = {suffix: reader for reader in installed_readers() for suffix in reader.suffixes}
    if str(path) == "-":
        return by_name["csv"]
    if os.path.isdir(path):
        return by_name["parquet"]
    if suffixes := [suffix for suffix in by_suffix if path.name.lower().endswith(suffix)]:
        return by_suffix[max(suffixes, key=len)]
    if options.delimiter or not os.path.isfile(path):  # which also serves a pipe, and reports a missing file
        return by_name["csv"]
    known = ", ".join(reader.suffixes[0] for reader in installed_readers() if reader.suffixes)
    raise RegcheckError(f"its suffix is none of {known}. If it is delimited text, give --delimiter.")
