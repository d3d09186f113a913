"""Files that regcheck writes are whole, or left as they were."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from regcheck.core import scratch
from regcheck.core.errors import RegcheckError


def write(path: str, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well."""
    if is_stream(path):
        with open(path, "ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True)
        with scratch.passing(str(target.with_name(f".regcheck-{os.urandom(6).hex()}.tmp"))) as draft:
            with open(draft, "xb") as file:
                if target.exists():
                    os.chmod(draft, stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
    except OSError as error:
        raise RegcheckError(f"cannot write {path}: {error.strerror or error}.") from error


def is_stream(path: str) -> bool:
    """A device, a pipe or an open descriptor, which renaming would destroy."""
    return path.startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path))
