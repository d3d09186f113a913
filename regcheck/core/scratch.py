"""Temporary files: where they go, and how none outlives a run that is cancelled."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_named: set[str] = set()


def folder() -> str:
    """/tmp is often held in memory, and /var/tmp is not."""
    import tempfile

    return "/var/tmp" if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK) else tempfile.gettempdir()


def free_bytes() -> int:
    import shutil

    return shutil.disk_usage(folder()).free


def nameless(buffering: int = -1) -> IO[bytes]:
    import tempfile

    return tempfile.TemporaryFile(buffering=buffering, dir=folder())


@contextmanager
def temporary(suffix: str = "") -> Iterator[str]:
    """The path of an empty file. Linux can reopen one that has no name, which not even a crash leaves behind."""
    if not suffix and os.path.isdir("/proc/self/fd"):
        with nameless() as file:
            yield f"/proc/self/fd/{file.fileno()}"
        return
    with passing(os.path.join(folder(), f"regcheck-{os.urandom(8).hex()}{suffix}")) as path:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        yield path


@contextmanager
def passing(path: str) -> Iterator[str]:
    """Removes the file at the end of the block, or when `remove_all` comes first."""
    _named.add(path)
    try:
        yield path
    finally:
        _remove(path)


def remove_all() -> None:
    for path in list(_named):
        _remove(path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
    _named.discard(path)
