"""The rounds of the search, which share their scan of the rows with the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from regcheck.algebra import Mask
from regcheck.algebra.solution import Solution
from regcheck.core.states import merge
from regcheck.design.block import Block, Top
from regcheck.design.layout import Design
from regcheck.model.regression import Regression
from regcheck.model.rows import Rows
from regcheck.profile.bulk import Margins
from regcheck.screen.group import Group
from regcheck.screen.suspects import Search, Suspects, Verdict

MOST_ROUNDS, MOST_TRIALS = 6, 3  # each costs a pass
MOST_SUSPECTS = 24  # groups beyond a gap in one trial; each holds cross-products of its own
WEIGHTY = 0.1  # of the table's squared scores; a doubtful group that holds less cannot move the fit
MOST_WORK = 3e9  # groups × features³, up to which each group keeps cross-products for a fit of its own
Scan = Callable[[Rows], Any]
Fitted = TypeVar("Fitted", bound=Regression)
Judged = TypeVar("Judged", bound=Regression, contravariant=True)


class Judges(Protocol[Judged]):
    """The rules, as the rounds see them."""

    def searches(self, fit: Judged) -> Sequence[Search]: ...

    def verdict(self, group: Group) -> Verdict | None: ...

    def scanner(self, fit: Judged) -> Scan: ...


def screen(stored: Fitted, judges: Judges[Fitted]) -> tuple[Fitted, list[Group], Any]:
    """The fit without the rows that clearly stand apart, every group, and the state of the rules' scan of that fit."""
    current, groups = Round(stored, judges, {}), []
    for _ in range(MOST_ROUNDS):
        if not (found := current.set_aside()):
            break
        current = Round(found[0], judges, current.natural)
        groups += found[1]
    return current.fit, [*(replace(group, rest=current.fit) for group in groups), *current.doubtful], current.scanned[0]


class Round(Generic[Fitted]):
    def __init__(self, fit: Fitted, judges: Judges[Fitted], natural: dict[tuple[str, str], float]) -> None:
        self.fit, self.natural = fit, natural
        self.doubtful: list[Group] = []
        self._judges = judges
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
        fit = self.fit
        is_roomy = (len(fit.blocks.aside) + len(suspects)) * fit.design.features**3 <= MOST_WORK
        summary, incomplete, gathered = fit.reduce_while_solving(
            partial(_gather, fit.design, is_roomy, suspects),
            partial(_gather_incomplete, suspects) if fit.incomplete else None,
        )
        rest = replace(fit.without(suspects, summary), incomplete=incomplete)
        faults = []
        for found, (margins, used, unused, products, shared) in zip(suspects, gathered, strict=True):
            if shared:
                continue  # they wait for a round in which the rows that another group claims are gone
            top = merge(used, unused)
            group = Group(found, margins, top, used, products, rest)
            verdict = self._judges.verdict(group) if top and summary and len(rest.sample) > 1 else None
            if verdict and verdict.clear:
                faults.append(replace(group, verdict=verdict))
                continue
            self.natural[found.sign, found.probe] = found.gap.count if found.gap else 0
            if verdict and not any(np.isin(top.rows, other.top.rows).any() for other in self.doubtful):
                self.doubtful.append(replace(group, verdict=verdict))
        if faults and len(faults) < sum(bool(margins) for margins, *_ in gathered):
            return self._confirm([group.suspects for group in faults])
        return (rest, faults) if faults else None


def _strongest(proposals: Iterable[Suspects]) -> list[Suspects]:
    """Those known by what they hold, or else significant gaps, or else doubtful ones. The weak wait for the strong."""
    ordered = sorted(proposals, key=lambda found: (found.gap.chance, -found.gap.outer) if found.gap else (0, 0))
    significant = [found for found in ordered if found.significant]
    return [found for found in ordered if not found.gap] or (significant or ordered)[:MOST_SUSPECTS]


def _scan(scanners: Sequence[Scan | None], rows: Rows) -> tuple[Any, ...]:
    return tuple(scanner(rows) if scanner else None for scanner in scanners)


def _scan_incomplete(design: Design, solution: Solution, scanners: Sequence[Scan | None], block: Block) -> Any:
    return _scan(scanners, Rows(design, solution, block))


def _gather(design: Design, with_products: bool, suspects: Sequence[Suspects], block: Block) -> tuple[Any, ...]:
    """The summary of the rest, and for each group its margins, its worst rows and its cross-products."""
    taken = np.zeros(len(block), bool)
    groups = tuple(
        (Margins.of(own), top, None, design.summary(own) if own and with_products else None, shared)
        for own, top, shared in _claims(suspects, block, taken)
    )
    rest = block[~taken] if taken.any() else block
    return design.summary(rest) if rest else None, None, groups


def _gather_incomplete(suspects: Sequence[Suspects], block: Block) -> tuple[Any, ...]:
    taken = np.zeros(len(block), bool)
    groups = tuple((Margins.of(own), None, top, None, shared) for own, top, shared in _claims(suspects, block, taken))
    return None, Margins.of(block[~taken]), groups


def _claims(suspects: Sequence[Suspects], block: Block, taken: Mask) -> Iterator[tuple[Block, Top, int]]:
    """Each group's rows, its worst ones, and a count of those that an earlier group claims. It marks all in `taken`."""
    for found in suspects:
        excess = found.excess(block)
        shared = (excess > 0) & taken & (found.gap is not None)
        excess[shared] = 0
        taken |= excess > 0
        yield block[excess > 0], Top.of(block, excess, 0), int(shared.sum())
