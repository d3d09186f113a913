"""The rounds of the search, which share their scan of the rows with the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from regcheck.core.states import Top, both
from regcheck.design.blocks import remaining, summarise
from regcheck.design.layout import Block, Design
from regcheck.model.fit import Fit
from regcheck.model.rows import Rows
from regcheck.screen.codes import propose_codes
from regcheck.screen.group import Group
from regcheck.screen.masked import propose_masked
from regcheck.screen.probes import Peaks, Probes, propose_wild
from regcheck.screen.profile import Profile
from regcheck.screen.suspects import Sign, Suspects
from regcheck.screen.verdict import judge, regroup

MOST_ROUNDS, MOST_TRIALS = 6, 3  # each costs a pass
MOST_SUSPECTS = 24  # groups in one trial, apart from codes
SPARE_ROWS = 10
Scan = Callable[[Rows], Any]


def screen(stored: Fit, scan_for: Callable[[Fit], Scan]) -> tuple[Fit, Any]:
    """The fit without the rows that clearly stand apart, and the state of the rules' scan over its rows."""
    search = Round(stored, scan_for, {})
    for _ in range(MOST_ROUNDS):
        if not (smaller := search.set_aside()):
            break
        search = Round(smaller, scan_for, search.most)
    fit = search.fit
    fit.groups = [*regroup([replace(group, rest=fit) for group in fit.groups]), *search.doubtful]
    return fit, search.scanned[0]


def without_gross_faults(stored: Fit) -> Fit:
    """For training data, where one wild row would make every test row look ordinary. Its natural extremes stay."""
    fit = screen(stored, lambda _: len)[0]
    return fit if any(group.code or group.power or group.is_remote for group in fit.groups) else stored


class Round:
    def __init__(self, fit: Fit, scan_for: Callable[[Fit], Scan], most: dict[str, float]) -> None:
        self.fit = fit
        self.most = most  # by probe: the size of a group that proved natural, so only a smaller one is tried
        self.doubtful: list[Group] = []
        self._scan_for = scan_for
        self._profile = Profile(fit)

    @cached_property
    def probes(self) -> Probes:
        return Probes(self.fit, self._profile)

    @cached_property
    def scanned(self) -> tuple[Any, tuple[Peaks, ...] | None]:
        peaks = None if self.fit.sample_is_whole else partial(self.probes.scorer.peaks, self.probes.floors)
        found: tuple[Any, tuple[Peaks, ...] | None] = self.fit.scan(partial(both, self._scan_for(self.fit), peaks))
        return found

    def set_aside(self) -> Fit | None:
        """The fit without the first suspects that prove to be faults."""
        for stage in self._stages():
            for _ in range(MOST_TRIALS):
                if not (suspects := _strongest(filter(self._may_matter, stage()))):
                    break
                if smaller := self._confirm(suspects):
                    return smaller
        return None

    def _stages(self) -> Iterator[Callable[[], Iterator[Suspects]]]:
        """The grossest first, because it distorts what the later ones measure."""
        fit, profile = self.fit, self._profile
        yield lambda: _leaving_enough(fit, (code for code in propose_codes(fit, profile) if code.key not in self.most))
        if not fit.sample_is_whole:
            yield lambda: propose_wild(fit, profile, self.most)
        peaks = None if fit.sample_is_whole else self.scanned[1]
        masked = cache(lambda: list(propose_masked(fit, profile)))
        yield lambda: self.probes.by_column(peaks, self.most)
        yield lambda: (found for found in masked() if found.key not in self.most and found.significant)
        yield lambda: self.probes.by_relation(peaks, self.most)
        yield lambda: (found for found in masked() if found.key not in self.most)

    def _may_matter(self, found: Suspects) -> bool:
        """A doubtful gap counts only if its rows move the fit. In a large table few can, and a trial is a pass."""
        if found.significant or not found.gap or self.fit.sample_is_whole:
            return True
        return found.gap.outer**2 * found.gap.count > 0.1 * self.fit.summary.count

    def _confirm(self, suspects: Sequence[Suspects]) -> Fit | None:
        """Try the fit without the suspects. Those that prove natural are not proposed again."""
        fit = self.fit
        summary, gathered = fit.reduce_while_solving(partial(_gather, fit.design, suspects))
        sample = remaining(fit.sample, suspects)
        blocks = fit.blocks.without(suspects)
        rest = replace(fit, blocks=blocks, summary=summary, sample=sample, original=fit.stored)
        faults = []
        for found, (part, top, shared) in zip(suspects, gathered, strict=True):
            if shared:
                continue  # they wait for a round in which the rows that another group claims are gone
            group = judge(Group(found, part, top, rest, fit.stored)) if top and summary and len(sample) > 1 else None
            if group and group.clear:
                faults.append(group)
                continue
            self.most[found.key] = found.gap.count if found.gap else 0
            if group and not any(np.isin(group.top.rows, other.top.rows).any() for other in self.doubtful):
                self.doubtful.append(group)
        if not faults:
            return None
        if len(faults) < sum(bool(top) for _, top, _ in gathered):
            return self._confirm([group.suspects for group in faults])
        rest.groups = [*fit.groups, *faults]
        return rest


def _leaving_enough(fit: Fit, codes: Iterable[Suspects]) -> Iterator[Suspects]:
    """Codes in many columns can cover every row between them, and some rows must stay to judge them by."""
    left = np.ones(len(fit.sample), bool)
    enough = max(min(fit.design.features, len(fit.sample) // 4) + SPARE_ROWS, len(fit.stored.sample) // 20)
    for code in sorted(codes, key=lambda code: fit.design.labels[code.column or 0]):
        fewer = left & ~code(fit.sample)
        if fewer.sum() >= enough or (left.all() and fit is fit.stored):
            left = fewer
            yield code


def _strongest(proposals: Iterable[Suspects]) -> list[Suspects]:
    """Codes, or else significant gaps, or else doubtful ones: the weak are judged once the strong are gone."""
    ordered = sorted(proposals, key=lambda found: (found.gap.chance, -found.gap.outer) if found.gap else (0, 0))
    significant = [found for found in ordered if found.significant]
    return [found for found in ordered if not found.gap] or (significant or ordered)[:MOST_SUSPECTS]


def _gather(design: Design, suspects: Sequence[Suspects], block: Block) -> tuple[Any, ...]:
    """Summarise the rest, and each group with a count of its rows that an earlier one claims. Codes may overlap."""
    taken, groups = np.zeros(len(block), bool), []
    for found in suspects:
        excess = found.excess(block)
        shared = (excess > 0) & taken & (found.sign is not Sign.CODE)
        excess[shared] = 0
        groups.append((summarise(design, block[excess > 0]), Top.of(block, excess, 0), int(shared.sum())))
        taken |= excess > 0
    return summarise(design, block[~taken] if taken.any() else block), tuple(groups)
