"""Columns that are powers or products of others by design, such as age² or dose × treated."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np

from regcheck import Design, Floats, Integers, Regression

ROUNDED, EXACT = 1e-3, 1e-8  # of what a linear fit leaves: the most that c·x·y may leave, and that (x − a)(y − b) may
FEWEST_ROWS, MOST_ROWS, FLAG_ROWS = 8, 256, 2048  # five coefficients are fitted; a rare flag needs more rows to show
WORK = 2e8  # multiplications; within it, every pair of columns is tried
EXPECTED = 2  # cells that are not zero; a pattern that rests on fewer is chance
TIED = 9  # decimals; rounding, which the order of the rows changes, must not decide between equals
CLOSEST = 3  # columns that are tried as the root of a power, or as a flag


class Families:
    """The variance inflation of a fit's terms, with each power or product centred on its lower orders."""

    def __init__(self, fit: Regression, least_vif: float) -> None:
        self.fit, terms = fit, range(len(fit.design.terms))
        self.vif = self.stored_vif = np.nan_to_num([fit.inflation.vif(term) for term in terms])
        owners = {column: term for term in terms for column in fit.inflation.terms[term]}
        numbers = np.array([column for column in owners if not fit.design.is_dummy[column]], int)
        lower: dict[int, list[int]] = {}
        products: dict[int, list[int]] = {}
        if (self.vif >= least_vif).any():
            products = _lower_orders(fit, numbers)
            lower = _with_made_columns(fit.design, owners, products)
        self.products = {owners[column] for column in products}  # or else terms that are made in another way
        self.lower_terms: dict[int, set[int]] = {}
        for column, others in lower.items():
            self.lower_terms.setdefault(owners[column], set()).update(owners[other] for other in others)
            self.lower_terms[owners[column]].discard(owners[column])
        self.inflation = fit.inflation.centred(lower)
        if lower:
            self.vif = np.nan_to_num([self.inflation.vif(term) for term in terms])

    def is_flag(self, term: int) -> bool:
        """Or a category; neither is centred."""
        own = self.fit.design.terms[term]
        return bool(own.coding or self.fit.bulk.distinct[own.columns[0]] <= 2)

    def effects_behind(self, term: int) -> list[str]:
        """The absorbed categories, if their levels take most of its variance."""
        column = min(self.inflation.terms[term], key=lambda at: self.inflation.correlation[at, at])
        means = self.fit.solution.scaling.level_means
        if means is None or self.inflation.correlation[column, column] >= 0.5:
            return []
        return self.fit.design.effects_behind(means[column])


def _with_made_columns(
    design: Design, owners: Mapping[int, int], products: Mapping[int, list[int]]
) -> dict[int, list[int]]:
    """What a formula or a model makes of some columns, such as a spline, follows all else made of just those."""
    behind = {column: set(design.table_columns([design.sources[column]])) for column in owners}
    order = {c: (not design.is_stored[c], len(behind[c]), len(products.get(c, ())), c) for c in owners}
    lower = {column: set(others) for column, others in products.items()}
    for column in (column for column in owners if not design.is_stored[column]):
        kin = (other for other in owners if owners[other] != owners[column] and behind[other] <= behind[column])
        lower.setdefault(column, set()).update(kin)
    earlier = {column: sorted(at for at in others if order[at] < order[column]) for column, others in lower.items()}
    return {column: others for column, others in earlier.items() if others}


def _lower_orders(fit: Regression, columns: Integers) -> dict[int, list[int]]:
    """For each of these columns that is a product, the columns that divide it."""
    factors: dict[int, tuple[int, ...]] = {}

    def powers(column: int) -> Counter[int]:
        parts = factors.get(column, (column,))
        return sum((Counter([part]) if part == column else powers(part) for part in parts), Counter())

    for column, parts in _factorings(fit, columns):
        if column not in factors and not any(column in powers(part) for part in parts if part != column):
            factors[column] = parts
    return _divisors({column: powers(column) for column in {*factors, *(c for own in factors.values() for c in own)}})


def _divisors(powers: Mapping[int, Counter[int]]) -> dict[int, list[int]]:
    products = {column: own for column, own in powers.items() if own.total() > 1}
    return {column: sorted(other for other in powers if powers[other] < own) for column, own in products.items()}


def _factorings(fit: Regression, columns: Integers) -> Iterator[tuple[int, tuple[int, ...]]]:
    """A column that is its own factor is a flag times something that the table lacks."""
    basis, scaling = fit.basis, fit.solution.scaling
    if len(fit.sample) < FEWEST_ROWS or len(basis) < 2 or not len(columns):
        return
    closeness = np.where(columns[:, None] == basis, -1, abs(scaling.total_correlation[np.ix_(columns, basis)]))
    closest = basis[np.argsort(-closeness.round(TIED), axis=1, kind="stable")[:, :-1]]
    values = fit.sample.values[: fit.design.features, :MOST_ROWS] / scaling.scale[: fit.design.features, None]
    for column, near, pair in zip(
        columns.tolist(), closest.tolist(), _pairs(values, columns, closest, basis), strict=True
    ):
        tried = [pair, *((root, root) for root in near[:CLOSEST]), (near[0],) * 3]
        for parts in compress(tried, _are_products(values, column, tried)):
            if _holds_where_it_counts(fit, column, parts):
                yield column, parts
    for column, near in zip(columns.tolist(), closest[:, :CLOSEST].tolist(), strict=True):
        yield from ((column, (column, flag)) for flag in near if _is_switched(fit, column, flag))


def _pairs(values: Floats, columns: Integers, closest: Integers, basis: Integers) -> Iterator[tuple[int, ...]]:
    """For each column, the two others whose product lies at the least angle to it."""
    others, most = values[basis].T, max(CLOSEST, int(WORK / len(columns) / values.size))
    lengths = np.sqrt(values**2 @ others**2)
    for column, near in zip(columns, closest[:, :most], strict=True):
        cosines = np.nan_to_num(abs((values[near] * values[column]) @ others) / lengths[near]) * (basis != column)
        first, second = np.unravel_index(cosines.round(TIED).argmax(), cosines.shape)
        yield int(near[first]), int(basis[second])


def _are_products(values: Floats, column: int, tried: list[tuple[int, ...]]) -> list[bool]:
    """Whether each product explains nearly all that its factors leave of the column."""
    own, products = values[column], np.array([values[list(parts)].prod(axis=0) for parts in tried])
    firsts, lasts = (values[[parts[at] for parts in tried]] for at in (0, -1))
    matrices = np.stack(np.broadcast_arrays(1.0, firsts, lasts, products, own), axis=-1)
    explained, shifted = np.asarray(np.linalg.qr(np.nan_to_num(matrices), mode="r"))[:, 3:, 4].T ** 2
    plain = np.sum((own - products * (products @ own / np.sum(products**2, axis=1))[:, None]) ** 2, axis=1)
    linear = explained + shifted
    is_real = linear > 1e-26 * (own @ own)  # or else it is rounding
    return list(is_real & ((plain <= ROUNDED * linear) | (shifted <= EXACT * linear)))


def _holds_where_it_counts(fit: Regression, column: int, parts: tuple[int, ...]) -> bool:
    """In a few rows, a column that is nearly always zero matches the product of many pairs by chance."""
    chosen, own = np.array([column, *parts]), fit.sample.values[column]
    if np.count_nonzero(own) < EXPECTED:
        return False
    rows = np.union1d(np.flatnonzero(own)[:MOST_ROWS], np.arange(min(MOST_ROWS, len(own))))
    values = fit.sample.values[np.ix_(chosen, rows)] / fit.solution.scaling.scale[chosen, None]
    return _are_products(values, 0, [tuple(range(1, len(chosen)))])[0]


def _is_switched(fit: Regression, column: int, flag: int) -> bool:
    """Whether the column is an amount that is zero wherever the flag is off, or wherever it is on."""
    own, switch = fit.sample.values[[column, flag], :FLAG_ROWS]
    on = switch == switch.max()
    if on.all() or np.ptp(switch[~on]):
        return False
    sides = (side for side in (on, ~on) if side.mean() * np.count_nonzero(own) >= EXPECTED)
    return any(not own[side].any() and len(np.unique(own[~side])) > 2 for side in sides)
