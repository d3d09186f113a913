from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from regcheck import Block, Finding, Fit, Floats, Integers, Mend, RowCheck, Rows, counted
from regcheck_checks._words import cell, listing, quoted

CHANCE = 1e-3  # that as many training rows, drawn at random, would all agree
GLANCE, GLANCE_MARGIN = 200, 0.06  # rows; a column with 99% of one value all but surely has 93% among them


class ConstantColumn(RowCheck):
    """A column has one value in every used row, or in nearly every one.

    A constant target is an error, a constant feature a warning, and a feature with one value in `nearly` of the
    rows a note. With `--no-intercept`, a constant other than zero is the intercept, and is not reported.
    Nor, with `--against`, is a column that keeps one value for as long in the training table, as rain does in a dry
    week. A column that varies only in the rows that missing cells leave out is a part of `missing-values`.

    **Why it matters.** A constant feature cannot be told from the intercept, and often marks a failed join or
    filter. A constant target makes R² 0/0.

    **Example.** `night_run is 0 in every used row`

    **Fix.** Drop the column, or find out where its variation was lost.
    """

    name = "constant-column"
    as_stored = True
    nearly: float = 0.99

    def scanner(self, fit: Fit) -> Callable[[Rows], Integers] | None:
        columns, values = self._candidates(fit)
        return partial(_count_others, columns, values) if len(columns) else None

    def judge(self, fit: Fit, others: Integers | None) -> Iterator[Finding]:
        design = fit.design
        if design.target and not fit.centred.scaling.varies[design.target_at] and not _is_chance(fit, design.target):
            message = f"the target {design.target} is {cell(fit.summary.low[design.target_at])} in every used row"
            yield self.finding("error", message, "There is nothing to explain, and R² is 0/0.", columns=[design.target])
        yield from self._constant(fit)
        yield from self._nearly_constant(fit, [] if others is None else others.tolist())

    def _constant(self, fit: Fit) -> Iterator[Finding]:
        varies = fit.solution.scaling.varies.tolist()
        terms = [term for term in fit.design.terms if not any(varies[term.columns.start : term.columns.stop])]
        terms = [term for term in terms if not _is_chance(fit, term.source)]
        by_loss = constant_by_loss(fit) if terms else []
        for is_by_loss in False, True:
            if not (own := [term for term in terms if (term.source in by_loss) == is_by_loss]):
                continue
            first, names = own[0], list(dict.fromkeys(term.source for term in own))
            value = quoted(first.coding.labels[0]) if first.coding else cell(fit.summary.low[first.columns[0]])
            holds = "each have one value" if own[1:] else f"is {value}"
            whole = [term.name for term in own if term.is_stored and term.name == term.source]
            # A model that was trained with the column needs it, and in the incomplete rows it may be of use.
            can_go = whole and not (is_by_loss or fit.split) and len(whole) < len(fit.design.terms)
            yield self.finding(
                "warning",
                f"{listing(term.name for term in own)} {holds} in every used row",
                "A constant has no coefficient of its own. Drop it, or find where its variation was lost.",
                columns=names,
                mends=[Mend.drop(*whole, safe=not fit.census.missing.keys() & whole)] if can_go else [],
            )

    def _nearly_constant(self, fit: Fit, others: list[int]) -> Iterator[Finding]:
        design, size = fit.design, fit.summary.count
        columns = zip(self._candidates(fit)[0], others, strict=True)
        counts = [(design.labels[column], design.sources[column], count) for column, count in columns]
        counts += [(name, name, size - int(tally.counts.max())) for name, tally in fit.census.tallies.items()]
        if rare := [entry for entry in counts if 0 < entry[2] <= (1 - self.nearly) * size + 1e-9]:
            differences = listing((f"{label} differs in {counted(count, 'row')}" for label, _, count in rare), 4)
            yield self.finding(
                "note",
                f"nearly constant: {differences}",
                "Those few rows decide the coefficient, and a split may leave none of them to train on.",
                columns=list(dict.fromkeys(source for _, source, _ in rare)),
                cause="nearly",
            )

    def explains(self, mine: Finding, other: Finding) -> bool:
        return other.rule == "r2-mismatch" and mine.severity == "error"

    def _candidates(self, fit: Fit) -> tuple[Integers, Floats]:
        """Features that the sample shows to be mostly one value, and that value."""
        features = fit.design.features
        glance = fit.sample.values[:features, :: max(1, len(fit.sample) // GLANCE)]
        middle = np.sort(glance, axis=1)[:, glance.shape[1] // 2]
        mostly = np.mean(glance == middle[:, None], axis=1) >= self.nearly - GLANCE_MARGIN
        columns = np.flatnonzero(mostly & fit.centred.scaling.varies[:features] & ~fit.design.is_dummy[:features])
        return columns, middle[columns]


def constant_by_loss(fit: Fit) -> list[str]:
    """The columns that have one value in the used rows, and others in the rows that missing cells leave out."""
    design, cells = fit.design, fit.present
    flat = np.flatnonzero((fit.summary.low == fit.summary.high)[: len(cells.low)] & cells.numeric)
    names = [name for name in design.sources_of(flat.tolist()) if len(design.spans[name]) == 1]
    if fit.incomplete and (lone := [name for name, coding in design.codings.items() if len(coding.labels) == 1]):
        others = fit.scan_raw(partial(_count_uncoded, [list(design.categories).index(name) for name in lone]))
        names += [name for name, count in zip(lone, others, strict=True) if count > fit.census.unusable(name)]
    return names


def _count_uncoded(categories: list[int], block: Block) -> Integers:
    """The rows whose level is missing, or is in no used row."""
    assert block.levels is not None
    return np.asarray(np.count_nonzero(block.levels[categories] < 0, axis=1))


def _count_others(columns: Integers, values: Floats, rows: Rows) -> Integers:
    return np.asarray(np.count_nonzero(rows.block.values[columns] != values[:, None], axis=1))


def _is_chance(fit: Fit, name: str) -> bool:
    """In a small test split, a column that seldom varies may well not; nor one that is calm for weeks at a time."""
    if not fit.split:
        return False
    training = fit.split.training
    span = training.design.spans.get(name)
    if not span or not training.solution.scaling.varies[span].any():
        return False
    if all(fit.split.has_flat_stretch(training.design.labels[column], fit.summary.count) for column in span):
        return True
    counts = np.unique(training.sample.values[span], axis=1, return_counts=True)[1]
    return bool(np.sum((counts / len(training.sample)) ** fit.summary.count) > CHANCE)
