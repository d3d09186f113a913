"""The rounds of the search, which share their scan of the rows with the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from regcheck.algebra.solution import Solution
from regcheck.design.block import Block
from regcheck.design.layout import Design
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows
from regcheck.model.split import Split
from regcheck.screen.group import Fitted, Group, trial
from regcheck.screen.suspects import Search, Suspects, Verdict

MOST_ROUNDS, MOST_TRIALS = 6, 3  # each costs a pass
MOST_SUSPECTS = 24  # groups beyond a gap in one trial; each holds cross-products of its own
WEIGHTY = 0.1  # of the table's squared scores; a doubtful group that holds less cannot move the fit
Scan = Callable[[Rows], Any]
Judged = TypeVar("Judged", bound=Regression, contravariant=True)


class Judges(Protocol[Judged]):
    """The rules, as the rounds see them."""

    def searches(self, fit: Judged) -> Sequence[Search]: ...

    def verdict(self, group: Group) -> Verdict | None: ...

    def scanner(self, fit: Judged) -> Scan: ...


def screen(stored: Fitted, judges: Judges[Fitted], split: Split | None = None) -> tuple[Fitted, list[Group], Any]:
    """The fit without the rows that clearly stand apart, every group, and the state of the rules' scan of that fit.

    With a `split`, rows beyond a gap are natural if the training table reaches as far.
    """
    current, groups = Round(stored, judges, split, {}, []), []
    for _ in range(MOST_ROUNDS):
        if not (found := current.set_aside()):
            break
        current = Round(
            found[0],
            judges,
            split,
            current.natural,
            [group for group in current.doubtful if not _overlaps(group, found[1])],
        )
        groups += found[1]
    return current.fit, [*(replace(group, rest=current.fit) for group in groups), *current.doubtful], current.scanned[0]


class Round(Generic[Fitted]):
    def __init__(
        self,
        fit: Fitted,
        judges: Judges[Fitted],
        split: Split | None,
        natural: dict[tuple[str, str], float],
        doubtful: list[Group],
    ) -> None:
        self.fit, self.natural, self.doubtful = fit, natural, doubtful
        self._judges, self._split = judges, split
        self._searches = sorted(judges.searches(fit), key=lambda search: search.stage)

    @cached_property
    def scanned(self) -> tuple[Any, ...]:
        """The state of the rules, and then that of each search."""
        scanners = [self._judges.scanner(self.fit), *(search.scanner() for search in self._searches)]
        own = [None, *(s if search.by_column else None for search, s in zip(self._searches, scanners[1:], strict=True))]
        fit, is_wanted = self.fit, self.fit.incomplete and any(own)
        on_incomplete = partial(_scan_incomplete, fit.design, fit.solution, own) if is_wanted else None
        return tuple(fit.scan(partial(_scan, scanners), on_incomplete))

    def set_aside(self) -> tuple[Fitted, list[Group]] | None:
        """The first suspects that prove to be faults, and the fit without them."""
        for _, stage in groupby(enumerate(self._searches, 1), key=lambda pair: pair[1].stage):
            ready = [(search, search.scanner() and self.scanned[place]) for place, search in stage]
            for _ in range(MOST_TRIALS):
                proposals = (found for search, state in ready for found in search.suspects(state, self.natural))
                if not (suspects := _strongest(filter(self._is_worth_a_trial, proposals))):
                    break
                if confirmed := self._confirm(suspects):
                    return confirmed
        return None

    def _is_worth_a_trial(self, found: Suspects) -> bool:
        """A doubtful gap counts only if its rows move the fit. In a large table few can, and a trial is a pass."""
        if (found.gap.count if found.gap else 0) >= self.natural.get((found.sign, found.probe), np.inf):
            return False
        if found.significant or not found.gap or self.fit.sample_is_whole:
            return True
        return found.gap.outer**2 * found.gap.count > WEIGHTY * self.fit.summary.count

    def _confirm(self, suspects: Sequence[Suspects]) -> tuple[Fitted, list[Group]] | None:
        """Try the fit without the suspects. Those that prove natural are not proposed again."""
        rest, groups = trial(self.fit, suspects)
        faults = []
        for group, shared in groups:
            if shared:
                continue  # they wait for a round in which the rows that another group claims are gone
            found, verdict = group.suspects, self._verdict(group)
            if verdict and verdict.clear:
                faults.append(replace(group, verdict=verdict))
                continue
            self.natural[found.sign, found.probe] = found.gap.count if found.gap else 0
            if verdict and not _overlaps(group, self.doubtful):
                self.doubtful.append(replace(group, verdict=verdict))
        if faults and len(faults) < sum(bool(group.top) for group, _ in groups):
            return self._confirm([group.suspects for group in faults])
        return (rest, faults) if faults else None

    def _verdict(self, group: Group) -> Verdict | None:
        if not (group.top and group.rest.summary and len(group.rest.sample) > 1):
            return None
        is_known = self._split and group.suspects.gap and group.is_within(self._split)
        return None if is_known else self._judges.verdict(group)


def _overlaps(group: Group, others: Sequence[Group]) -> bool:
    return any(np.isin(group.top.rows, other.top.rows).any() for other in others)


def _strongest(proposals: Iterable[Suspects]) -> list[Suspects]:
    """Those known by what they hold, or else significant gaps, or else doubtful ones. The weak wait for the strong."""
    ordered = sorted(proposals, key=lambda found: (found.gap.chance, -found.gap.outer) if found.gap else (0, 0))
    significant = [found for found in ordered if found.significant]
    return [found for found in ordered if not found.gap] or (significant or ordered)[:MOST_SUSPECTS]


def _scan(scanners: Sequence[Scan | None], rows: Rows) -> tuple[Any, ...]:
    return tuple(scanner(rows) if scanner else None for scanner in scanners)


def _scan_incomplete(design: Design, solution: Solution, scanners: Sequence[Scan | None], block: Block) -> Any:
    return _scan(scanners, Rows(design, solution, block))
