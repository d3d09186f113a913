"""The broken batches of a series: runs of rows, and levels of a category."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from regcheck import Comparison, Floats, Integers, Series, record
from regcheck_checks.changes._bounds import refined
from regcheck_checks.changes._change import NEARLY_ALL, Change
from regcheck_checks.changes._diagnosis import diagnose
from regcheck_checks.changes._natural import is_natural_level, is_natural_run
from regcheck_checks.changes._runs import LONGEST, SHORTEST, STANDARD_ERRORS, is_same_run, stepped_runs

FEWEST_ROWS = 2 * SHORTEST + 20  # with fewer, the rows outside a run make no history
MOST_LEVELS = 3  # each costs a diagnosis
STANDS_OUT = 2  # times as far as any other level


@record
class Batch:
    seen: Comparison
    change: Change
    level: tuple[str, int] | None = None  # a category and the level's code, or else it is the run of `seen`

    @property
    def names(self) -> list[str]:
        return [self.seen.rows.names[column] for column in self.change.columns]


def broken_runs(series: Series, kinds: list[Floats], target: str | None) -> list[Batch]:
    """`kinds` are the signals of the series."""
    found: list[Batch] = []
    for start, stop in stepped_runs(kinds):
        seen = Comparison.within(series, start, stop, target)
        found += filter(None, (_confirmed(series, seen, change, target) for change in diagnose(seen, searched=True)))
    return strongest(found)


def _confirmed(series: Series, seen: Comparison, change: Change, target: str | None) -> Batch | None:
    """A fault's own signs mark its run more exactly than the search does, and it must hold for that run."""
    start, stop, *_ = refined(seen, change)
    if not SHORTEST / 2 <= stop - start <= LONGEST * len(series):
        return None
    if seen.run and (start, stop) != seen.run[1:]:
        seen, columns = Comparison.within(series, start, stop, target), set(change.columns)
        if not (again := [own for own in diagnose(seen, searched=True) if columns.intersection(own.columns)]):
            return None
        change = again[0]
    return None if is_natural_run(seen, change) else Batch(seen, change)


def broken_levels(
    series: Series, kinds: list[Floats], codes: dict[str, Integers], target: str | None
) -> Iterator[Batch]:
    """`codes` has each row's level, by category."""
    values = np.vstack(kinds) if codes and kinds else np.empty((0, len(series)))
    offers = [(height, name, code) for name, own in codes.items() for height, code in _odd_levels(values, own)]
    for _, name, code in sorted(offers, reverse=True)[:MOST_LEVELS]:
        rest, own = series.only([at for at, other in enumerate(series.names) if other != name]), codes[name]
        order = np.argsort(own, kind="stable")  # so that the steps of the history are those between levels
        seen = Comparison.beside(rest[order[own[order] != code]], rest[own == code], target)
        peers = int(np.count_nonzero(np.bincount(own[own >= -1] + 1) >= SHORTEST / 2)) - 1
        changes = diagnose(seen, searched=True)
        yield from (
            Batch(seen, change, (name, code)) for change in changes if not is_natural_level(seen, change, peers)
        )


def strongest(batches: Iterable[Batch]) -> list[Batch]:
    """One for each column, but that runs apart from each other are each their own."""
    kept: list[Batch] = []
    for batch in sorted(batches, key=lambda batch: (batch.change.cause == "rescaled", -batch.change.force)):
        if not any(set(batch.names) & set(other.names) and not _are_apart(batch, other) for other in kept):
            kept.append(batch)
    return kept


def joined(batches: Iterable[Batch]) -> list[Batch]:
    """Columns that are missing in the same rows have one cause."""
    kept: list[Batch] = []
    for batch in batches:
        at = next((at for at, other in enumerate(kept) if _lack_together(batch, other)), None)
        if at is None:
            kept.append(batch)
        else:
            columns = sorted({*kept[at].change.columns, *batch.change.columns})
            kept[at] = replace(kept[at], change=replace(kept[at].change, columns=tuple(columns)))
    return kept


def _lack_together(batch: Batch, other: Batch) -> bool:
    if not all(own.change.cause == "missing" for own in (batch, other)) or batch.level != other.level:
        return False
    runs = batch.seen.run, other.seen.run
    is_alike = abs(batch.change.now - other.change.now) <= 1 - NEARLY_ALL
    return is_alike and (not (runs[0] and runs[1]) or is_same_run(runs[0][1:], runs[1][1:]))


def _are_apart(batch: Batch, other: Batch) -> bool:
    if not (batch.seen.run and other.seen.run):
        return False
    (_, start, stop), (_, other_start, other_stop) = batch.seen.run, other.seen.run
    return max(start - other_stop, other_start - stop) >= SHORTEST


def _odd_levels(values: Floats, codes: Integers) -> Iterator[tuple[float, int]]:
    """Each level that some signal sets apart from all the others, and by how many standard errors."""
    codes = codes + 1  # -1 stands for the levels that have no complete row
    counts = np.bincount(codes[codes >= 0])
    levels = np.flatnonzero(counts >= SHORTEST / 2)
    if len(levels) < 2:
        return
    means = values @ (codes[:, None] == levels).astype(np.float32) / counts[levels]
    largest = np.sort(means, axis=1)[:, len(levels) // 2] if len(levels) > 2 else means[:, counts[levels].argmax()]
    heights = abs(means - largest[:, None]) * np.sqrt(counts[levels])
    ordered, best = np.sort(heights, axis=1), levels[heights.argmax(axis=1)]
    is_odd = (ordered[:, -1] >= np.maximum(2 * STANDARD_ERRORS, STANDS_OUT * ordered[:, -2])) & (
        counts[best] >= SHORTEST
    )
    for code in set(best[is_odd & (2 * counts[best] <= 1.1 * len(codes))].tolist()):
        yield float(ordered[is_odd & (best == code), -1].max()), code - 1
