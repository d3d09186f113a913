"""Passes on Dask: one task for each part of the table, and a tree of merges that keeps the rows in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from regcheck.core.errors import RegcheckError
from regcheck.core.states import merged
from regcheck.executors import Progress, sliced
from regcheck.executors.dispatch import Dispatcher, Task, call, shared
from regcheck.readers.table import Batch, Retyped, Table

Item = TypeVar("Item")
Part = tuple[Any, ...]  # something with `batches(names, *inputs)`, and the tasks that give those inputs

FAN_IN = 8  # states that one merge holds


class Cluster:
    """Reads each part where it lies. Only the merged states come back."""

    def __init__(self, dispatcher: Dispatcher, table: Table, parts: Sequence[Part], progress: Progress | None) -> None:
        self.table = table
        self.passes = 0
        self._dispatcher, self._parts, self._progress = dispatcher, parts, progress

    def __getstate__(self) -> dict[str, Any]:
        """A check's scan may hold on to the fit. The fit then travels, and the cluster stays."""
        return {}

    def reduce(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Any:
        return merged(self._pass([branches(self._tasks(merged, names, function, rows))]))

    def stream(self, names: Sequence[str], function: Callable[[Batch], Any], rows: int) -> Iterator[Any]:
        waves = _in_runs(self._tasks(list, names, function, rows), self._dispatcher.slots)
        return (state for states in self._pass(waves) for state in states)

    def _tasks(
        self, collect: Callable[[Iterator[Any]], Any], names: Sequence[str], function: Callable[[Batch], Any], rows: int
    ) -> list[Task]:
        work = shared(partial(_read, collect, names, function, rows))
        return [call(work, *part) for part in self._parts]

    def _pass(self, waves: Iterable[Sequence[Task]]) -> Iterator[Any]:
        self.passes += 1
        number, done = self.passes, 0
        try:
            for rows, state in (result for wave in waves for result in self._dispatcher.results(wave)):
                done += rows
                if self._progress:
                    self._progress(number, done)
                yield state
        except Retyped as retyped:
            if len(self._parts) > 1:
                raise RegcheckError("the parts of the table disagree on the kind of a column.") from None
            self.table, self._parts = retyped.args[0], [retyped.args]
            raise


def split_on_a_worker(dispatcher: Dispatcher, table: Table) -> tuple[Table, list[Part]]:
    """The table with its columns settled, and its parts. That may take reading, so the client does not do it."""
    table, parts = dispatcher.result(call(_split, table))
    return table, [(part,) for part in parts]


def branches(tasks: Sequence[Task]) -> Sequence[Task]:
    """Merges neighbours until few are left, so that no machine holds many states."""
    while len(tasks) > FAN_IN:
        tasks = [call(_merge, *run) for run in _in_runs(tasks, FAN_IN)]
    return tasks


def _merge(*states: Any) -> Any:
    with np.errstate(all="ignore"):
        return merged(states)


def _split(table: Table) -> tuple[Table, Sequence[Table]]:
    return table, table.parts()


def _read(
    collect: Callable[[Iterator[Any]], Any],
    names: Sequence[str],
    function: Callable[[Batch], Any],
    rows: int,
    part: Any,
    *inputs: Any,
) -> tuple[int, Any]:
    """How many rows the part has, and their states."""
    sizes = []

    def states() -> Iterator[Any]:
        for batch in sliced(part.batches(names, *inputs), rows):
            sizes.append(len(batch.data))
            yield function(batch)

    try:
        with np.errstate(all="ignore"):
            collected = collect(states())
    except Retyped:
        raise Retyped(part) from None  # only this copy knows the right columns
    return sum(sizes), collected


def _in_runs(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
