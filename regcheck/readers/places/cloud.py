"""Files, folders and globs in a bucket."""

from __future__ import annotations

import io
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from glob import has_magic
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import fs

from regcheck.core.classes import lazy
from regcheck.core.errors import RegcheckError
from regcheck.core.urls import Url
from regcheck.readers.files import CHANGED, File
from regcheck.readers.places.buckets import Bucket
from regcheck.readers.places.local import Place, is_hidden
from regcheck.readers.places.ranges import LARGEST_REQUEST, Fetched, Ranges


class Remote:
    def __init__(self, bucket: Bucket, key: str, fetched: Fetched, kind: Any = None) -> None:
        self.bucket, self.key, self._fetched, self._kind = bucket, key, fetched, kind
        self._listed: dict[str, Any] | None = None

    @classmethod
    def at(cls, text: str) -> Remote:
        url = Url.of(text)
        return cls(Bucket(url), url.path.partition("/")[2], Fetched())

    def __str__(self) -> str:
        return str(self.bucket.url._replace(path=_joined(self.bucket.url.path, self.key)))

    @property
    def name(self) -> str:
        return posixpath.basename(self.key)

    @property
    def parent(self) -> Remote:
        return Remote(self.bucket, posixpath.dirname(self.key), self._fetched)

    def __truediv__(self, name: str) -> Remote:
        listed = self._listed and self._listed.get(name)
        return Remote(self.bucket, _joined(self.key, name), self._fetched, listed.type if listed else None)

    def is_folder(self) -> bool:
        return bool(self._type() == fs.FileType.Directory)

    def exists(self) -> bool:
        return bool(self._type() != fs.FileType.NotFound)

    def names(self) -> list[str]:
        if self._listed is None:
            self._listed = self._listing(recursive=False)
        return sorted(self._listed)

    def walk(self) -> list[str]:
        listed = ((name, name.split("/"), info) for name, info in self._listing(recursive=True).items())
        return [
            name
            for name, parts, info in listed
            if (info.is_file or is_hidden(parts[-1])) and not any(map(is_hidden, parts[:-1]))
        ]

    def file(self, name: str = "") -> File:
        return RemoteFile(self.bucket, _joined(self._path, name), self._fetched)

    def matches(self) -> list[Place]:
        """What the key selects as a glob. Only the folders that may hold a match are listed."""
        parts = self.key.split("/")
        fixed = next((at for at, part in enumerate(parts) if has_magic(part)), len(parts))
        base = Remote(self.bucket, "/".join(parts[:fixed]), self._fetched)
        if fixed == len(parts) or self.exists() or not base.is_folder():
            return [self] if self.exists() else []
        return [place for _, place in sorted({place.key: place for place in base._below(parts[fixed:])}.items())]

    def _below(self, patterns: Sequence[str]) -> Iterator[Remote]:
        if not patterns:
            yield self
        elif self.is_folder():
            first, *rest = patterns
            if first == "**" and rest:
                yield from self._below(rest)
            for entry in (self / name for name in self.names()):
                if fnmatchcase(entry.name, first) and (first.startswith(".") or not entry.name.startswith(".")):
                    yield from entry._below(patterns if first == "**" and rest else rest)

    @property
    def _path(self) -> str:
        return _joined(self.bucket.name, self.key)

    def _type(self) -> Any:
        if self._kind is None:
            with self.bucket.asking():
                info = self.bucket.system.get_file_info(self._path)
            # Some writers mark a folder with an empty object of its name.
            is_marker = info.is_file and not info.size and self.names()
            self._kind = fs.FileType.Directory if is_marker else info.type
        return self._kind

    def _listing(self, recursive: bool) -> dict[str, Any]:
        with self.bucket.asking():
            found = self.bucket.system.get_file_info(fs.FileSelector(self._path, True, recursive))
        folders_last = sorted(found, key=lambda info: not info.is_file)  # so that they replace their markers
        named = {info.path[len(self._path) :].strip("/"): info for info in folders_last}
        return {name: info for name, info in named.items() if name}


class RemoteFile(File):
    is_local = False

    def __init__(self, bucket: Bucket, path: str, fetched: Fetched) -> None:
        self._bucket, self._name, self._fetched = bucket, path, fetched
        self._object = self._opened()
        self._stamp = self._stamp_of(self._object)
        self.size = self._stamp[0]
        self._is_doubtful = False  # whether bytes have come since the object was last seen unchanged
        self._check_content()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_object": None}

    @property
    def path(self) -> Path:
        return self._copy.path

    @lazy
    def _copy(self) -> File:
        """Straight from the bucket, so that the disk holds it once."""
        starts = range(0, self.size, LARGEST_REQUEST)
        parts = (self._fetch(start, min(LARGEST_REQUEST, self.size - start)) for start in starts)
        copy = File.holding(lambda target: target.writelines(parts), self.suffix)
        self.check_unchanged()
        return copy

    def check_unchanged(self) -> None:
        if self._is_doubtful:
            if self._current_stamp() != self._stamp:
                raise RegcheckError(CHANGED)
            self._is_doubtful = False

    @contextmanager
    def for_arrow(self) -> Iterator[pa.NativeFile]:
        ranges = Ranges(self._name, self.size, self._fetch, self._fetched)
        try:
            with pa.PythonFile(io.BufferedReader(ranges), "r") as stream:
                yield stream
        except Exception:
            if ranges.failure:  # which Arrow may have put in words of its own
                raise ranges.failure from None
            raise
        finally:
            self._object = None  # it may hold a connection, and a folder has many files

    def _bytes(self) -> IO[bytes]:
        return io.BufferedReader(Ranges(self._name, self.size, self._fetch, self._fetched))

    def _fetch(self, start: int, size: int) -> bytes:
        self._is_doubtful = True
        self._object = opened = self._object or self._opened()
        with self._bucket.asking():
            data: bytes = opened.read_at(size, start)
        if len(data) != size:
            self.check_unchanged()
            raise RegcheckError("the storage stopped answering in the middle of the file.")
        return data

    def _opened(self) -> Any:
        with self._bucket.asking():
            return self._bucket.system.open_input_file(self._name)

    def _current_stamp(self) -> tuple[int, object]:
        return self._stamp_of(self._opened())

    def _stamp_of(self, opened: Any) -> tuple[int, object]:
        with self._bucket.asking():
            return opened.size(), {key.lower(): value for key, value in opened.metadata().items()}.get("etag")


def _joined(*parts: str) -> str:
    return "/".join(filter(None, parts))
