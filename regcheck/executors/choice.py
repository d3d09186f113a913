"""Which executor serves a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from regcheck.executors import Executor, Progress
from regcheck.executors.local import Threads
from regcheck.options import Options
from regcheck.readers import open_table


@contextmanager
def executor_for(source: Any, options: Options, progress: Progress | None) -> Iterator[Executor]:
    yield Threads(open_table(source, options), progress)
