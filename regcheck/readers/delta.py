"""The latest version of a Delta table. deltalake reads the log, and the files are read as any Parquet is."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.core.urls import is_url
from regcheck.readers.arrays import to_numpy
from regcheck.readers.files import reading
from regcheck.readers.folder import natural_order, pieces_in
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.parquet import Parquet
from regcheck.readers.places import Local, Place
from regcheck.readers.table import Table

WHAT = "a Delta table"


def open_delta(root: Place, options: Options) -> Table:
    with _log(root) as log:
        is_mapped = log.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
        stored = {
            field.name: field.metadata["delta.columnMapping.physicalName"] if is_mapped else field.name
            for field in log.schema().fields
        }
        partitions = _files(log, stored)
        deleted = _deleted(log, partitions) if "deletionVectors" in (log.protocol().reader_features or ()) else {}
    pieces = zip(partitions, pieces_in(root, partitions), strict=True)
    names = {name: shown for shown, name in stored.items()}
    return TypedTable(Parquet([replace(piece, deleted=deleted.get(name)) for name, piece in pieces], names), options)


@contextmanager
def _log(root: Place) -> Iterator[Any]:
    try:
        from deltalake import DeltaTable
    except ModuleNotFoundError as error:
        raise RegcheckError(
            "a Delta table needs the delta extra. In regcheck's checkout: pip install '.[delta]'"
        ) from error
    if isinstance(root, Local):
        with reading(WHAT):
            yield DeltaTable(os.path.abspath(str(root)))
        return
    from regcheck.readers.places.cloud import Remote

    assert isinstance(root, Remote)
    with root.bucket.asking():
        uri = f"{root.bucket.cloud}://{root.bucket.name}/{root.key}"
        yield DeltaTable(uri, storage_options=root.bucket.object_store_settings())


def _files(log: Any, stored: dict[str, str]) -> dict[str, dict[str, str]]:
    """The partition of each file, in the order of writing, since row order may stand for time."""
    added = pa.table(log.get_add_actions(flatten=True))
    paths, times = added["path"].to_pylist(), added["modification_time"].to_pylist()
    if any(is_url(path) or path.startswith(("/", "file:")) or ".." in unquote(path).split("/") for path in paths):
        raise RegcheckError("this Delta table names files outside its folder, as a shallow clone does. Clone it deep.")
    names = [unquote(path) for path in paths]
    keys = {
        stored[key]: added[f"partition.{key}"].cast(pa.string()).to_pylist() for key in log.metadata().partition_columns
    }
    order = sorted(range(len(names)), key=lambda at: (times[at], natural_order(names[at])))
    return {names[at]: {key: values[at] or "" for key, values in keys.items()} for at in order}


def _deleted(log: Any, names: dict[str, Any]) -> dict[str, NDArray[np.intp]]:
    """By file, the rows that its deletion vector strikes out."""
    by_base: dict[str, list[str]] = {}
    for name in names:
        by_base.setdefault(posixpath.basename(name), []).append(name)
    deleted = {}
    for batch in pa.RecordBatchReader.from_stream(log.deletion_vectors()):
        for uri, kept in zip(map(unquote, batch["filepath"].to_pylist()), batch["selection_vector"], strict=True):
            name = max((name for name in by_base[posixpath.basename(uri)] if uri.endswith(f"/{name}")), key=len)
            deleted[name] = np.flatnonzero(~to_numpy(kept.values))
    return deleted
