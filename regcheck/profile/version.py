"""The profile of one version of a table: enough to judge the next by, and nothing about any one row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from regcheck.core.classes import record
from regcheck.profile.comparison import NEIGHBOURS, STRETCHES, Comparison
from regcheck.profile.history import History
from regcheck.profile.portrait import Portrait
from regcheck.profile.series import Series
from regcheck.profile.ties import FEWEST_ROWS, Ties

CROWD = 50  # rows, or present cells of a column; aggregates of fewer would tell too much about each
MOST_COLUMNS = 300  # that are portrayed; the others are known by name and kind
SAME_ROWS = 0.1  # the median distance between two samples of the same rows


@record
class Likeness:
    """The figures of a profile."""

    names: list[str]  # as in a series
    numeric: int
    whole: Portrait
    latest: Portrait  # of the last stretch
    edge: Portrait  # of the last few rows
    ties: Ties
    histories: Sequence[History]  # the longest stretches first; their lengths count the table's rows, not the sample's

    @classmethod
    def of(cls, series: Series, rows: int, target: str | None) -> Likeness | None:
        """`series` is a sample of so many rows."""
        if len(series) < CROWD:
            return None
        kept = sorted(range(len(series.names)), key=lambda at: series.names[at] != target)[:MOST_COLUMNS]
        series = series.only(sorted(kept))
        whole = _hidden(Portrait.of(series))
        ties = Ties.of(series, whole, series.place(target))
        lengths = sorted({max(CROWD, len(series) // count) for count in (STRETCHES, STRETCHES**2)}, reverse=True)
        histories = [History.of([series], length, ties) for length in lengths]
        histories = [replace(history, rows=round(history.rows * rows / len(series))) for history in histories]
        latest = _hidden(Portrait.of(series[-max(lengths[0], min(NEIGHBOURS, len(series) // 4)) :]))
        edge = _hidden(Portrait.of(series[-CROWD:]))
        return cls(series.names, series.numeric, whole, latest, edge, ties, histories)

    def only(self, columns: list[int]) -> Likeness:
        numbers = [at for at in columns if at < self.numeric]
        categories = [at - self.numeric for at in columns if at >= self.numeric]
        whole, latest, edge = (
            Portrait(own.rows, own.missing[columns], own.commonest[columns], own.bands[numbers], own.shares[categories])
            for own in (self.whole, self.latest, self.edge)
        )
        kept = np.flatnonzero(np.isin(self.ties.columns, columns))
        places = np.searchsorted(columns, self.ties.columns[kept])
        ties = Ties(
            places,
            self.ties.marks[kept],
            self.ties.centre[kept],
            self.ties.scale[kept],
            self.ties.correlation[np.ix_(kept, kept)],
        )
        histories = [history.only(columns) for history in self.histories]
        return Likeness([self.names[at] for at in columns], len(numbers), whole, latest, edge, ties, histories)


@record
class Profile:
    rows: int
    target: str | None
    kinds: Mapping[str, str]  # of every column of the table
    used: Sequence[str]  # by the model
    spare: Sequence[str]  # of those, the constant and the redundant, which regcheck advises to drop
    repeats: float  # the share of the rows that are like an earlier one
    likeness: Likeness | None  # None for a table too small to hide in

    def compared(self, series: Series, rows: int, may_grow: bool = True) -> Iterator[Comparison]:
        """A later version, of which `series` is a sample: its old rows and its new ones, or all if it was replaced."""
        if not self.likeness or len(series) < CROWD / 2:
            return
        theirs = {(name, at < series.numeric): at for at, name in enumerate(series.names)}
        mine = [(name, at < self.likeness.numeric) for at, name in enumerate(self.likeness.names)]
        if not (shared := [at for at, key in enumerate(mine) if key in theirs]):
            return
        likeness, series = self.likeness.only(shared), series.only([theirs[mine[at]] for at in shared])
        weight = rows / len(series)

        def against(before: Portrait, part: Series) -> Comparison:
            history = min(likeness.histories, key=lambda own: abs(np.log(own.rows / weight / len(part))))
            edges = [(likeness.edge, series[:CROWD])] if before is likeness.latest else []
            return Comparison(likeness.whole, before, likeness.ties, history, part, edges)

        old = min(len(series), round(self.rows / weight))
        if may_grow and len(series) - old >= (CROWD / 2 if weight == 1 else CROWD) and old >= 2 * CROWD:
            first, last = against(likeness.whole, series[:old]), against(likeness.whole, series[-old:])
            kept = min(first, last, key=lambda seen: np.mean(seen.distances.clip(max=1)))
            if np.median(kept.distances) <= SAME_ROWS:
                yield kept
                edge = old if kept is first else len(series) - old
                blur = int(2 * np.sqrt((len(series) - old) * (1 - 1 / weight)))  # a sample places the edge only roughly
                sure, edge = series[: edge - blur] + series[edge + blur :], edge - blur
                yield Comparison.within(sure, *((edge, len(sure)) if kept is first else (0, edge)), self.target)
                return
        near = max(CROWD, round(likeness.latest.rows * self.rows / likeness.whole.rows / weight))
        pairs = (likeness.whole, series), (likeness.latest, series[:near]), (likeness.latest, series[-near:])
        yield min(
            (against(*pair) for pair in pairs),
            key=lambda seen: np.mean(np.sort(seen.distances)[: max(1, len(shared) - 2)]),
        )


def _hidden(portrait: Portrait) -> Portrait:
    """Without what rests on few rows."""
    present = np.rint((1 - portrait.missing) * portrait.rows)
    bands = np.where(present[: len(portrait.bands), None] >= CROWD, portrait.bands, np.nan)
    shares = portrait.shares * (portrait.shares * present[len(bands) :, None] >= FEWEST_ROWS - 0.5)
    return replace(portrait, bands=bands, shares=shares)


@record
class Accepted:
    """What a baseline holds of one table."""

    profiles: Sequence[Profile] = ()  # one for each model of it
    updating: bool = False

    def nearest(self, target: str | None, used: Sequence[str]) -> Profile | None:
        """That of the most similar model."""
        return min(self.profiles, key=lambda own: (own.target != target, len({*own.used} ^ {*used})), default=None)
