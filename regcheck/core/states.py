"""Bounded states that merge, so that a scan can be split over threads and machines."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any


def merge(earlier: Any, later: Any) -> Any:
    """Join the states of two runs of rows: None is nothing, tuples and dicts merge by part, the rest with `+`."""
    if earlier is None or later is None:
        return later if earlier is None else earlier
    if isinstance(earlier, tuple):
        return tuple(merge(*pair) for pair in zip(earlier, later, strict=True))
    if isinstance(earlier, dict):
        return {key: merge(earlier.get(key), later.get(key)) for key in earlier | later}
    return earlier + later


def merged(states: Iterable[Any]) -> Any:
    """The state of many runs of rows, given in their order."""
    return reduce(merge, states, None)


def both(first: Callable[[Any], Any], second: Callable[[Any], Any] | None, rows: Any) -> tuple[Any, Any]:
    """The states of two scans that share a pass."""
    return first(rows), second(rows) if second else None
