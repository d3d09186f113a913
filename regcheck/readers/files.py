"""A file that is read several times: checked once, unpacked on the fly, and watched for changes."""

import os
import shutil
import stat
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO

import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.readers.limits import check_expansion
from regcheck.readers.table import Retyped

STANDARD_INPUT = Path("-")
UNPACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Explains the failure of a library. Given damaged bytes, decoders raise nearly any exception."""
    try:
        yield
    except (RegcheckError, Retyped):
        raise
    except MemoryError as error:
        raise RegcheckError(f"does not fit in memory as {what}; it may be damaged.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.strerror and error.filename:
            raise RegcheckError(f"cannot be read: {error.strerror.lower()}.") from error
        detail = " ".join(str(error).split())[:200].encode("ascii", "replace").decode() or type(error).__name__
        raise RegcheckError(f"cannot be read as {what}; it may be damaged or cut short ({detail})") from error


class File:
    def __init__(self, path: Path) -> None:
        self.suffix = path.suffix.lower()
        with reading("a file"):
            self.path = path.absolute()
            self._stamp = self._current_stamp()
            with open(self.path, "rb") as stream:
                self.start = stream.read(64)
        self.size = self._stamp[0]
        if not self.size:
            raise RegcheckError("the file is empty, so it has no rows.")
        if self.start.startswith(b"version https://git-lfs"):
            raise RegcheckError("this is a Git LFS pointer, not the data. Run `git lfs pull`.")

    @classmethod
    def at(cls, path: "Path | File") -> "File":
        """A pipe can be read only once, so it is copied."""
        if isinstance(path, File):
            return path
        with reading("a file"):
            if path == STANDARD_INPUT:
                if sys.stdin is None or sys.stdin.isatty():
                    raise RegcheckError("nothing is piped to standard input.")
                return cls.holding(partial(shutil.copyfileobj, sys.stdin.buffer))
            if stat.S_ISFIFO(path.stat().st_mode):
                with open(path, "rb") as pipe:
                    return cls.holding(partial(shutil.copyfileobj, pipe), path.suffix)
        return cls(path)

    @classmethod
    def holding(cls, write: Callable[[IO[bytes]], object], suffix: str = "") -> "File":
        """A temporary file that lasts as long as the object."""
        import tempfile

        with ExitStack() as cleanup:
            descriptor, name = tempfile.mkstemp(suffix, "regcheck-")
            cleanup.callback(os.unlink, name)
            with open(descriptor, "wb") as stream:
                write(stream)
            file = cls(Path(name))
            weakref.finalize(file, cleanup.pop_all().close)
        return file

    @property
    def is_packed(self) -> bool:
        return self.suffix in (*UNPACKERS, ".zst", ".zip")

    def check_unchanged(self) -> None:
        try:
            unchanged = self._current_stamp() == self._stamp
        except OSError:
            unchanged = False
        if not unchanged:
            raise RegcheckError("the file changed while it was being read. Run again once it is written.")

    @contextmanager
    def open(self) -> Iterator["Unpacked"]:
        with ExitStack() as stack:
            stream: IO[bytes]
            stream = packed = stack.enter_context(open(self.path, "rb"))
            if self.suffix in UNPACKERS:
                stream = import_module(UNPACKERS[self.suffix]).open(packed)
            elif self.suffix == ".zst":
                stream = pa.CompressedInputStream(packed, "zstd")
            elif self.suffix == ".zip":
                stream = _only_member(packed)
            yield Unpacked(packed, stack.enter_context(stream))

    def _current_stamp(self) -> tuple[int, int]:
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns


class Unpacked:
    """The content of a file, refused as soon as it outgrows the bytes that it came from."""

    def __init__(self, packed: IO[bytes], stream: IO[bytes]) -> None:
        self._packed, self._stream, self._count = packed, stream, 0

    def read(self, size: int) -> bytes:
        """About this many bytes."""
        if self._stream is self._packed:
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
