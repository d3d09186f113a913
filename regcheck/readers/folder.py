"""A folder of Parquet files, with hive partitions, as one table."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.files import reading
from regcheck.readers.formats import data_format, lake_format
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.parquet import Parquet
from regcheck.readers.pieces import Piece
from regcheck.readers.places import Local, Place
from regcheck.readers.table import Table

SUFFIXES = (".parquet", ".parq", ".pq", "")  # Hive gives its files none
FOLDER_MARKER = "_$folder$"  # an empty file that Hadoop leaves beside each folder
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
KEPT_FOOTERS = 100_000  # column chunks, of about 1 kB each
REQUESTS = 16  # at once, since a bucket is slow to answer each


def open_folder(root: Place, options: Options) -> Table:
    """A lake's folder keeps the files of rows that were since changed or deleted, so it is never read as it lies."""
    with reading("a folder"):
        names = root.walk()
    for name in filter(lake_format, names):
        if (lake := lake_format(name)) == "Delta":
            raise RegcheckError(f"the folder holds the Delta table {posixpath.dirname(name)}. Name that table.")
        raise RegcheckError(f"this {lake} table may hold old copies of its rows. Export it as Parquet.")
    above = root
    while "=" in above.name:
        above = above.parent
        if (above / "_delta_log").is_folder():
            raise RegcheckError("this partition of a Delta table may hold deleted rows. Name the whole table.")
    partitions = {name: _partition(name) for name in _parquet_files(root, names)}
    return TypedTable(Parquet(pieces_in(root, partitions)), options)


def pieces_in(root: Place, partitions: Mapping[str, dict[str, str]]) -> list[Piece]:
    """One for each of these files, which are named from the root."""
    chunks = 0

    def piece(name: str) -> Piece:
        nonlocal chunks
        try:
            found = Piece.of(root.file(name), partitions[name])
            if not found.file.is_local:
                found.file.check_unchanged()  # while many can be asked at once
        except RegcheckError as error:
            raise RegcheckError(f"{name}: {error}") from error
        chunks += len(found.groups) * len(found.schema)
        return found if chunks <= KEPT_FOOTERS or len(partitions) == 1 else replace(found, metadata=None)

    if isinstance(root, Local):
        return list(map(piece, partitions))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(REQUESTS) as pool:
        return list(pool.map(piece, partitions))


def _parquet_files(root: Place, names: list[str]) -> list[str]:
    folders = {name[: slash.start()] for name in names for slash in re.finditer("/", name)}
    shown = [
        name
        for name in names
        if not (name.rpartition("/")[2].startswith(("_", ".")) or name.endswith(FOLDER_MARKER) or name in folders)
    ]
    files = {name for name in shown if posixpath.splitext(name)[1].lower() in SUFFIXES}
    if not posixpath.splitext(root.name)[1]:
        for other in (name for name in shown if name not in files and data_format(name)):
            raise RegcheckError(f"the folder holds {other}, so it is not one Parquet table.")
    if not any(posixpath.splitext(name)[1] or "=" in name for name in files):
        raise RegcheckError("the folder holds no Parquet files. Name the files to lint.")
    return sorted(files, key=natural_order)


def _partition(name: str) -> dict[str, str]:
    pairs = (part.split("=", 1) for part in name.split("/")[:-1] if "=" in part)
    return {unquote(key): "" if value == NULL_PARTITION else unquote(value) for key, value in pairs}


def natural_order(name: str) -> tuple[list[str | int], str]:
    """So that part.2 comes before part.10, as it was written."""
    return [int(text) if at % 2 else text for at, text in enumerate(re.split("([0-9]+)", name))], name
