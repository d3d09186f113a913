"""The file formats that the plugins bring, and which of them reads a path."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from regcheck.core.classes import record
from regcheck.core.hooks import collect
from regcheck.core.options import Options
from regcheck.readers.table import Table

_LAKE_MARKS = re.compile(
    r"(?:^|/)(?:(?P<Delta>_delta_log)|(?P<Hudi>\.hoodie[^/]*)|(?P<Iceberg>metadata/[^/]*\.metadata\.json(?:\.gz)?))$"
)


@record
class Reader:
    """A file format."""

    name: str
    suffixes: tuple[str, ...]  # in lower case, with the dot: ".csv", ".csv.gz"
    open: Callable[[Path, Options], Table]


@record
class BuiltIn(Reader):
    """Its module has `open_file(file, options)`, which can read from a bucket without a local copy."""

    module: str


@cache
def installed_readers() -> Sequence[Reader]:
    return collect("regcheck_readers", "a Reader", lambda item: isinstance(item, Reader))


def data_format(name: str) -> str | None:
    """The format of a file that is a table by its suffix. A .txt file may be named as one, but most are not."""
    if "txt" in os.path.basename(name).lower().split(".")[1:]:
        return None
    return next((reader.name for reader in installed_readers() if name.lower().endswith(reader.suffixes)), None)


def lake_format(name: str) -> str | None:
    """The kind of table whose folder holds a file or a hidden folder with this path."""
    found = _LAKE_MARKS.search(name)
    return found and found.lastgroup


def reader_named(name: str) -> Reader:
    return next(reader for reader in installed_readers() if reader.name == name)


def reader_by_suffix(name: str) -> Reader | None:
    by_suffix = {suffix: reader for reader in installed_readers() for suffix in reader.suffixes}
    suffixes = [suffix for suffix in by_suffix if name.lower().endswith(suffix)]
    return by_suffix[max(suffixes, key=len)] if suffixes else None
