"""Rows as hashes, and how often two rows would be equal by chance."""

from functools import cache

import numpy as np

from regcheck import Floats, Integers, Regression, Rows, mixed, record

MOST_ROWS = 20_000_000  # at 10 bytes each
SORTED_AT_ONCE = 6_000_000
MOST_KEY_COLUMNS = 16
GLANCE = 256  # rows that show which columns vary most
TOO_MANY_ROWS = f"it keeps a hash of each row, up to {MOST_ROWS:,} rows"


@record
class Hashed:
    """A block's rows. The state of a scan is a list of these."""

    hashes: Integers
    first_row: int
    offsets: Integers

    @property
    def rows(self) -> Integers:
        return self.first_row + self.offsets.astype(np.int64)


def hash_rows(rows: Rows, columns: Integers | None = None) -> list[Hashed]:
    """On their features and target, or on some of those."""
    terms = _terms(_model_cells(rows) if columns is None else rows.block.values[columns])
    hashes = np.einsum("i,ij->j", _multipliers(len(terms)), terms)
    offsets = rows.numbers - rows.numbers[0]
    return [Hashed(hashes, int(rows.numbers[0]), offsets.astype(np.min_scalar_type(offsets[-1])))]


def key_columns(fit: Regression) -> Integers | None:
    """A few columns that should tell the rows of a large table apart. None if that takes most of them.

    Some columns tell the sample apart, and so do the next. Together they do so for the square of its rows.
    """
    values = fit.sample.values[: fit.design.features + bool(fit.design.target)]
    glance = np.sort(values[:, :GLANCE], axis=1)
    order = np.argsort(np.count_nonzero(glance[:, 1:] == glance[:, :-1], axis=1), kind="stable")
    start = 0
    for stop in range(1, 0 if fit.sample_is_whole else min(len(order) // 2, MOST_KEY_COLUMNS)):
        if not len(repeats(hash_rows(fit.sample_rows, order[start:stop]))):
            if start:
                return order[: stop + 1]  # and one to spare, since columns go together
            start = stop
    return None


def repeats(pieces: list[Hashed]) -> Integers:
    """Each hash as often as it comes again, in order. Many are sorted a share at a time, to spare memory."""
    shares, found = 2 ** (sum(len(piece.hashes) for piece in pieces) // SORTED_AT_ONCE).bit_length(), []
    width = 2**64 // shares - 1
    for start in range(0, shares * (width + 1), width + 1):
        parts = (piece.hashes for piece in pieces)
        hashes = np.concatenate([own[own - np.uint64(start) <= width] if shares > 1 else own for own in parts])
        hashes.sort()
        found.append(hashes[1:][hashes[1:] == hashes[:-1]])
    return np.concatenate(found)


def sorted_hashes(pieces: list[Hashed]) -> Integers:
    hashes = np.concatenate([piece.hashes for piece in pieces])
    hashes.sort()
    return hashes


def is_among(hashes: Integers, ordered: Integers) -> np.ndarray:
    order = np.argsort(hashes)  # a search in order stays in the cache
    found = np.empty(len(hashes), bool)
    found[order] = ordered[np.searchsorted(ordered, hashes[order]).clip(max=len(ordered) - 1)] == hashes[order]
    return found


def chance_of_equal_rows(fit: Regression) -> float:
    """For two rows drawn at random: as if the columns were independent, or more if near repeats say so.

    Where columns go together, many pairs of rows differ in one column only. That column's own chance of a
    match then says how many should differ in none.
    """
    cells, size = _model_cells(fit.sample_rows), len(fit.sample)
    terms = _terms(cells) * _multipliers(len(cells))[:, None]
    sources = fit.design.sources[: fit.design.features + bool(fit.design.target)] + [""] * bool(fit.design.absorbed)
    terms = np.add.reduceat(terms, [at for at, name in enumerate(sources) if not at or name != sources[at - 1]])
    whole, pairs = terms.sum(axis=0), size * (size - 1) / 2
    equal = _equal_pairs(whole)
    matches = np.array([_equal_pairs(term) for term in terms]) / pairs
    varying = matches < 1
    near = np.array([_equal_pairs(whole - term) - equal for term in terms[varying]]) / pairs
    return float(max(matches.prod(), (near * matches[varying] / (1 - matches[varying])).max(initial=0)))


def _model_cells(rows: Rows) -> Floats:
    values = rows.block.values[: rows.design.features + (rows.design.target is not None)]
    return values if rows.block.codes is None else np.vstack([values, rows.block.codes])


def _terms(values: Floats) -> Integers:
    """A product moves bits only upward, and round numbers differ only in their highest, so fold those down."""
    bits = values.view(np.uint64)
    folded = bits >> np.uint64(32)
    folded ^= bits
    return folded


@cache
def _multipliers(count: int) -> Integers:
    return mixed(np.arange(count, dtype=np.uint64)) | np.uint64(1)


def _equal_pairs(hashes: Integers) -> float:
    counts = np.unique(hashes, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)
