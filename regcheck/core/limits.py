"""Failures that the machine causes, and that no table, rule or plugin is to be blamed for."""

import re

# How the C libraries, the loader and the threads report that they were refused memory
_NO_MEMORY = re.compile(
    "out of memory|not enough memory|cannot allocate memory|bad_alloc|(m|re)alloc of size"
    "|failed to map segment|cannot map zero-fill|can't start new thread|failed to launch worker thread",
    re.IGNORECASE,
)


def is_out_of_memory(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError | ImportError | RuntimeError) and bool(_NO_MEMORY.search(str(error))))
        or is_out_of_memory(error.__cause__)
    )
