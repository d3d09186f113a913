"""Find the tables in a folder."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from regcheck.readers.formats import data_format

NOT_DATA = {"node_modules", "site-packages", "__pycache__", "build", "dist", "mlruns"}


def tables_at(path: str) -> list[str]:
    """A file, or a folder of Parquet alone, is one table. A folder with other tables stands for each of them."""
    tables = list(tables_below(path))
    return [path] if all(os.path.isdir(table) or data_format(table) == "parquet" for table in tables) else tables


def tables_below(path: str, known: Container[Path] = ()) -> Iterator[str]:
    """Each table that a walk finds. A folder is one when it is known to be, or is laid out in parts."""
    if not (os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK)) or real(path) in known or _is_in_parts(path):
        yield path
        return
    for entry in sorted(Path(path).iterdir()):
        if entry.name.startswith((".", "~$")):  # the second is Excel's lock file
            continue
        if not entry.is_dir():
            if data_format(entry.name):
                yield str(entry)
        elif not (entry.is_symlink() or _is_tooling(entry)):
            yield from tables_below(str(entry), known)


def real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _is_tooling(folder: Path) -> bool:
    return folder.name in NOT_DATA or any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def _is_in_parts(folder: str) -> bool:
    """As Spark, Dask and Arrow write one table."""
    is_part = re.compile(r"[^=]+=.*|part[-._].*\.parquet").fullmatch
    names = [name for name in os.listdir(folder) if not name.startswith((".", "_"))]
    in_parts = data_format(Path(folder).name) == "parquet" or all(map(is_part, names))
    return in_parts and any(Path(folder).rglob("*.parquet"))
