"""What the readers ask of a place, and the answers for a path on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from regcheck.readers.files import File


class Place(Protocol):
    """Its `str` leads back to it, and so may hold credentials."""

    @property
    def name(self) -> str: ...

    @property
    def parent(self) -> Place: ...

    def __truediv__(self, name: str) -> Place: ...

    def is_folder(self) -> bool: ...

    def names(self) -> list[str]:
        """Of what the folder holds, in order."""

    def walk(self) -> list[str]:
        """The path from here of each file below. A hidden folder is listed as if it were a file."""

    def file(self, name: str = "") -> File:
        """This file, or one that `walk` found."""


def is_hidden(name: str) -> bool:
    """From the readers of a folder of Parquet. A partition's key may start as it likes."""
    return name.startswith(("_", ".")) and "=" not in name


class Local:
    def __init__(self, path: str) -> None:
        self._path = path

    def __str__(self) -> str:
        return self._path

    @property
    def name(self) -> str:
        return os.path.basename(self._path.rstrip("/" + os.sep))

    @property
    def parent(self) -> Local:
        return Local(os.path.dirname(os.path.abspath(self._path)))

    def __truediv__(self, name: str) -> Local:
        return Local(str(Path(self._path, name)))

    def is_folder(self) -> bool:
        return self._path != "-" and os.path.isdir(self._path)

    def names(self) -> list[str]:
        return sorted(os.listdir(self._path))

    def walk(self) -> list[str]:
        return list(_walk(self._path, ""))

    def file(self, name: str = "") -> File:
        from regcheck.readers.files import File

        return File(os.path.join(self._path, name)) if name else File.at(Path(self._path))


def _walk(folder: str, prefix: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir() and not is_hidden(entry.name):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name
