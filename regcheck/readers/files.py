"""A file that is read several times: checked once, unpacked on the fly, and watched for changes."""

import errno
import os
import shutil
import stat
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO

import pyarrow as pa

from regcheck.core import scratch
from regcheck.core.classes import lazy
from regcheck.core.errors import RegcheckError
from regcheck.core.limits import is_out_of_memory
from regcheck.core.urls import without_secrets
from regcheck.readers.limits import check_expansion
from regcheck.readers.table import Retyped

STANDARD_INPUT = Path("-")
UNPACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
LFS_POINTER_BYTES = 1024  # at most, by its specification
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
CHANGED = "the file changed while it was being read. Run again once it is written."


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Explains the failure of a library. Given damaged bytes, decoders raise nearly any exception."""
    try:
        yield
    except (RegcheckError, Retyped):
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise RegcheckError(f"out of memory while reading it as {what}.") from error
        if isinstance(error, OSError) and error.errno and error.errno != errno.EINVAL:  # as when a bad offset is sought
            raise RegcheckError(f"cannot be read: {os.strerror(error.errno).lower()}.") from error
        raise RegcheckError(f"cannot be read as {what}; it may be damaged or cut short ({detail(error)})") from error


def detail(error: object) -> str:
    """A library's own words, short and on one line."""
    text = without_secrets(" ".join(str(error).split()))
    return text[:200].encode("ascii", "replace").decode() or type(error).__name__


class File:
    is_local = True

    def __init__(self, path: Path | str) -> None:
        with reading("a file"):
            self._name = os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
            self._stamp = self._current_stamp()
        self.size = self._stamp[0]
        self._check_content()

    @classmethod
    def at(cls, path: Path) -> "File":
        """A pipe can be read only once, so it is copied."""
        with reading("a file"):
            if path == STANDARD_INPUT:
                if sys.stdin is None or sys.stdin.isatty():
                    raise RegcheckError("nothing is piped to standard input.")
                return cls.holding(partial(shutil.copyfileobj, sys.stdin.buffer))
            if stat.S_ISFIFO(path.stat().st_mode):
                with open(path, "rb") as pipe:
                    return cls.holding(partial(shutil.copyfileobj, pipe), path.suffix)
        return cls(path)

    @staticmethod
    def holding(write: Callable[[IO[bytes]], object], suffix: str = "") -> "File":
        """A temporary file that lasts as long as the object."""
        with ExitStack() as cleanup:
            try:
                name = cleanup.enter_context(scratch.temporary(suffix))
                with open(name, "wb") as stream:
                    write(stream)
            except OSError as error:
                if error.errno not in NO_ROOM:
                    raise
                raise RegcheckError(
                    f"cannot write a temporary copy in {scratch.folder()}: {os.strerror(error.errno).lower()}. "
                    "Set TMPDIR to a folder with room."
                ) from error
            file = File(name)
            weakref.finalize(file, cleanup.pop_all().close)
        return file

    @property
    def path(self) -> Path:
        """On this machine, for a library that takes nothing else."""
        return Path(self._name)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self._name)[1].lower()

    @lazy
    def start(self) -> bytes:
        with reading("a file"), self._bytes() as stream:
            return stream.read(64)

    @property
    def is_packed(self) -> bool:
        return self.suffix in (*UNPACKERS, ".zst", ".zip")

    def check_unchanged(self) -> None:
        try:
            unchanged = self._current_stamp() == self._stamp
        except OSError:
            unchanged = False
        if not unchanged:
            raise RegcheckError(CHANGED)

    def for_arrow(self) -> AbstractContextManager[pa.NativeFile]:
        """Not a memory map, which would crash the process if the file were cut meanwhile."""
        stream: AbstractContextManager[pa.NativeFile] = pa.OSFile(self._name)
        return stream

    @contextmanager
    def open(self) -> Iterator["Unpacked"]:
        with ExitStack() as stack:
            stream: IO[bytes]
            stream = packed = stack.enter_context(self._bytes())
            if self.suffix in UNPACKERS:
                stream = import_module(UNPACKERS[self.suffix]).open(packed)
            elif self.suffix == ".zst":
                stream = pa.CompressedInputStream(packed, "zstd")
            elif self.suffix == ".zip":
                stream = _only_member(packed)
            yield Unpacked(packed, stack.enter_context(stream), looks_ahead=stream is packed and self.is_local)

    def _bytes(self) -> IO[bytes]:
        return open(self._name, "rb")

    def _check_content(self) -> None:
        if not self.size:
            raise RegcheckError("the file is empty, so it has no rows.")
        if self.size < LFS_POINTER_BYTES and self.start.startswith(b"version https://git-lfs"):
            raise RegcheckError("this is a Git LFS pointer, not the data. Run `git lfs pull`.")

    def _current_stamp(self) -> tuple[int, object]:
        """The size, and what any change alters."""
        status = os.stat(self._name)
        return status.st_size, status.st_mtime_ns


class Unpacked:
    """The content of a file, refused as soon as it outgrows the bytes that it came from."""

    def __init__(self, packed: IO[bytes], stream: IO[bytes], looks_ahead: bool) -> None:
        self._packed, self._stream, self._count, self._looks_ahead = packed, stream, 0, looks_ahead

    def read(self, size: int) -> bytes:
        """About this many bytes."""
        if self._looks_ahead:
            # A block that ends with a line is seldom cut and joined again, which would copy it twice.
            self._stream.seek(self._count + size)
            size += len(self._stream.readline(size))
            self._stream.seek(self._count)
        data = self._stream.read(size)
        self._count += len(data)
        check_expansion(self._packed.tell(), self._count)
        return data


def _only_member(packed: IO[bytes]) -> IO[bytes]:
    from zipfile import ZipFile

    archive = ZipFile(packed)
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise RegcheckError(f"the archive holds {len(names)} files, where one table is expected. Unpack it first.")
    return archive.open(names[0])
