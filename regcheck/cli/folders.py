"""Find the tables in a folder, on this machine or in a bucket."""

import os
import re
from collections.abc import Container, Iterator
from glob import glob
from pathlib import Path

from regcheck.core.urls import is_url
from regcheck.readers.formats import data_format, lake_format
from regcheck.readers.places import Place, place_at

NOT_DATA = {"node_modules", "site-packages", "__pycache__", "build", "dist", "mlruns"}


def matching(pattern: str) -> list[str]:
    """What a path or a URL stands for, if it is a glob that no shell has expanded."""
    if not is_url(pattern):
        return [pattern] if os.path.lexists(pattern) else sorted(glob(pattern, recursive=True))
    from regcheck.readers.places.cloud import Remote

    return [str(place) for place in Remote.at(pattern).matches()]


def tables_at(path: str) -> list[str]:
    """A file, or a folder of Parquet alone, is one table. A folder with other tables stands for each of them."""
    tables = list(_tables(place_at(path), ()))
    is_one = all(not _is_lake(table) if table.is_folder() else data_format(table.name) == "parquet" for table in tables)
    return [path] if is_one else [str(table) for table in tables]


def tables_below(path: str, known: Container[Path] = ()) -> Iterator[str]:
    """Each table that a walk finds. A folder is one when it is known to be, or is laid out in parts."""
    return map(str, _tables(place_at(path), known))


def real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _tables(place: Place, known: Container[Path]) -> Iterator[Place]:
    if not _can_list(place) or real(str(place)) in known or _is_lake(place) or _is_in_parts(place):
        yield place
        return
    for entry in (place / name for name in place.names()):
        if entry.name.startswith((".", "~$")):  # the second is Excel's lock file
            continue
        if not entry.is_folder():
            if data_format(entry.name):
                yield entry
        elif not (os.path.islink(str(entry)) or _is_tooling(entry)):
            yield from _tables(entry, known)


def _can_list(place: Place) -> bool:
    return place.is_folder() and (is_url(str(place)) or os.access(str(place), os.R_OK | os.X_OK))


def _is_tooling(folder: Place) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name in NOT_DATA or any(os.path.exists(str(folder / mark)) for mark in marks)


def _is_lake(folder: Place) -> bool:
    names = folder.names() if _can_list(folder) else []
    if "metadata" in names and _can_list(folder / "metadata"):
        names += [f"metadata/{name}" for name in (folder / "metadata").names()]
    return any(map(lake_format, names))


def _is_in_parts(folder: Place) -> bool:
    """As Spark, Dask and Arrow write one table."""
    is_part = re.compile(r"[^=]+=.*|part[-._].*\.parquet").fullmatch
    names = [name for name in folder.names() if not name.startswith((".", "_"))]
    in_parts = data_format(folder.name) == "parquet" or all(map(is_part, names))
    try:
        return in_parts and any(name.endswith(".parquet") for name in folder.walk())
    except OSError:
        return True  # and its reader says what is wrong
