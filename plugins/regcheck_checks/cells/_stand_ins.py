"""What codes and fills share: a number stands in a column where the cell is really missing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from regcheck import Block, Check, Finding, Fit, Floats, Group, Mask, Mend, Search, Suspects, Top, counted, record
from regcheck.pictures import Picture
from regcheck.pictures import values as draw_values
from regcheck_checks._words import listing, span
from regcheck_checks.cells._piles import can_mend, first_rows, scored
from regcheck_checks.rows._damage import GENERAL_RULES, group_finding, same_rows

SPARE_SHARE = 0.05  # of the rows stay in the fit for the other rules to judge, and two for each feature if they can
MANY_COLUMNS = 4  # with one fault in so many, the cause is the export and not the column
SAME_ROWS = 0.7  # rows for each cell at fault; with fewer, the columns fail together


@record
class StandIn:
    """A value, or a run of codes, in one column of the design. It scores above 0 for a row that holds it."""

    column: int
    low: float
    high: float
    reason: str  # completes "the value …"
    kind: str  # what the fault is; it stays the same when rows are added
    is_sure: bool = True  # no measurement is lost if the cells are made missing
    is_seen: bool = True  # the sample has enough of it, so that no pass has to confirm it

    def __call__(self, block: Block) -> Floats:
        return scored(block, self.holds(block))

    def holds(self, block: Block) -> Mask:
        return np.asarray((block.values[self.column] >= self.low) & (block.values[self.column] <= self.high))


class StandIns(Search):
    def __init__(self, fit: Fit, sign: str, stage: int, find: Callable[[Fit], Iterable[StandIn]]) -> None:
        vars(self).update(stage=stage)
        self.fit, self._sign, self._find = fit, sign, partial(find, fit)
        self._found: list[StandIn] | None = None

    def suspects(self, state: None, natural: Mapping[tuple[str, str], float]) -> Iterator[Suspects]:
        """Stand-ins in many columns can cover every row between them, and some rows must stay to judge them by."""
        fit, left = self.fit, np.ones(len(self.fit.sample), bool)
        if self._found is None:
            self._found = sorted(self._find(), key=lambda found: (fit.design.labels[found.column], found.low))
        enough = max(min(2 * fit.design.width, len(left) // 2), SPARE_SHARE * len(fit.stored.sample))
        for found in self._found:
            fewer, probe = left & ~found.holds(fit.sample), f"{found.column} {found.low}"
            if (self._sign, probe) not in natural and (fewer.sum() >= enough or (left.all() and not fit.original)):
                left = fewer
                yield Suspects(self._sign, found, found.column, probe)


class StandInCheck(Check):
    """Sets the rows aside, counts the cells in all rows, and reports each kind once."""

    sign: ClassVar[str]
    stage: ClassVar[int]

    def find(self, fit: Fit) -> Iterable[StandIn]:
        raise NotImplementedError

    def words(self, fit: Fit, found: StandIn, count: int) -> tuple[str, str]:
        """The message and the remedy, for one column."""
        raise NotImplementedError

    def subject(self, found: StandIn) -> str:
        """What stands in several columns."""
        raise NotImplementedError

    def searches(self, fit: Fit) -> list[Search]:
        return [StandIns(fit, self.sign, self.stage, self.find)]

    def judge(self, fit: Fit) -> Iterator[Finding]:
        groups = {g.suspects.excess: g for g in fit.groups if g.sign == self.sign and g.verdict.clear}
        found = [stand_in for stand_in in groups if isinstance(stand_in, StandIn)]
        if fit.original:  # there may be more, for which the search had no rows to spare
            more = (other for other in self.find(fit.stored if groups else fit) if other.is_seen)
            found += [other for other in more if not any(_overlap(other, known) for known in found)]
        kinds = defaultdict(list)
        for stand_in in sorted(found, key=lambda stand_in: (stand_in.column, stand_in.low)):
            kinds[stand_in.kind].append(stand_in)
        if len(found) == len(groups) == len(fit.groups) == 1:
            yield self._of_one(fit, found[0], fit.groups[0].top, fit.groups[0])
        elif kinds:
            counted_kinds = fit.scan_raw(partial(_count, tuple(kinds.values())))
            for alike, (top, counts, tops) in zip(kinds.values(), counted_kinds, strict=True):
                if len({one.column for one in alike}) < len(alike) or not tops or top.count <= SAME_ROWS * counts.sum():
                    yield self._of_many(fit, alike, top, counts.tolist(), groups)
                else:
                    pairs = zip(alike, tops, strict=True)
                    yield from (self._of_one(fit, one, own, groups.get(one)) for one, own in pairs)

    def explains(self, mine: Finding, other: Finding) -> bool:
        if other.rule not in ("influential-rows", *GENERAL_RULES) or not set(other.columns[:1]) & set(mine.columns):
            return False
        return other.identity == mine.identity or same_rows(mine, other)

    def _of_one(self, fit: Fit, found: StandIn, top: Top, group: Group | None) -> Finding:
        message, remedy = self.words(fit, found, top.count)
        pictures = [Picture(draw_values, (found.column,), True)]
        if group:
            finding = group_finding(self, group, message, remedy, pictures=pictures)
        else:
            finding = self.finding("warning", message, remedy, pictures=pictures)
        return self._placed(fit, replace(finding, data={**finding.data, "value": found.low}), [found], top)

    def _of_many(
        self, fit: Fit, alike: Sequence[StandIn], top: Top, counts: list[int], groups: Mapping[Any, Group]
    ) -> Finding:
        labels = [fit.design.labels[found.column] for found in alike]
        worst = max(
            alike, key=lambda found: (groups[found].shift if found in groups else -1, labels[alike.index(found)])
        )
        finding = self._of_one(fit, worst, top, groups.get(worst))
        cells = Counter[str]()
        for label, count in zip(labels, counts, strict=True):
            cells[label] += count
        places = listing((f"{label} ({count:,})" for label, count in cells.items()), 4)
        message = f"{self.subject(worst)} stands among the values of {places}, in {counted(top.count, 'row')} in all"
        finding = replace(finding, message=message, help=f"In {fit.design.labels[worst.column]}: {finding.help}")
        return self._placed(fit, finding, alike, top)

    def _placed(self, fit: Fit, finding: Finding, alike: Sequence[StandIn], top: Top) -> Finding:
        design = fit.design
        return replace(
            finding,
            columns=design.sources_of(found.column for found in alike),
            rows=top.rows.tolist(),
            row_count=top.count,
            identity=alike[0].kind,
            data={**finding.data, "reason": finding.data.get("reason", alike[0].reason)},
            where=partial(_held, tuple(alike)),
            mends=[
                Mend.blank(design.sources[found.column], found.holds, safe=found.is_sure)
                for found in alike
                if can_mend(design, found.column)
            ],
        )


def holding(fit: Fit, found: StandIn, count: int) -> str:
    rows = "" if count == 1 else f" in {counted(count, 'row')}"
    return f"{fit.design.labels[found.column]} is {span(found.low, found.high)}{rows}"


def _overlap(one: StandIn, other: StandIn) -> bool:
    return one.column == other.column and one.low <= other.high and other.low <= one.high


def _held(alike: Sequence[StandIn], block: Block) -> Mask:
    return np.asarray(np.logical_or.reduce([found.holds(block) for found in alike]))


def _count(kinds: Sequence[Sequence[StandIn]], block: Block) -> tuple[Any, ...]:
    """For each kind: its rows, the cells of each column, and where the columns are few, the rows of each."""
    states = []
    for alike in kinds:
        held = np.array([found.holds(block) for found in alike])
        tops = tuple(first_rows(block, own) for own in held) if len(alike) < MANY_COLUMNS else ()
        states.append((first_rows(block, held.sum(axis=0)), held.sum(axis=1), tops))
    return tuple(states)
