"""A model's design matrix as terms: the table's own columns where they span the same, and else the model's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from regcheck.algebra import Floats
from regcheck.api.estimators.data import Data
from regcheck.api.estimators.reading import Matrix, Reading, dense

GLANCE = 64  # rows that show which column another may be a copy of
LIKELY = 3  # columns that are then compared with it in every row
MOST_CONTRASTS = 500  # levels; with more, only plain dummies are known for a category's


@dataclass
class Terms:
    stored: list[str] = field(default_factory=list)  # the table's columns that stand for some of the model's
    coded: list[str] = field(default_factory=list)  # those of them that are categories
    stretches: dict[str, float] = field(default_factory=dict)  # by how much the model multiplies each of the others
    made: list[int] = field(default_factory=list)  # the columns of its matrix for which none stands
    has_ones: bool = False  # one of its columns serves as the intercept, which it otherwise lacks
    is_reduced: bool = False  # columns that only repeat the intercept are left out


def find_terms(reading: Reading, data: Data, as_it_is: bool) -> Terms:
    """With `as_it_is`, a column stands only for its exact copy, as a penalty needs. Unknown sources are filled in."""
    matrix, terms = reading.matrix, Terms()
    assert matrix
    alone: defaultdict[str, list[int]] = defaultdict(list)
    for at, sources in enumerate(reading.sources):
        if not reading.by_hand and sources != (reading.labels[at],) and matrix.is_constant(at):
            if matrix.column(at).any() and not reading.model.intercept:  # or else a level that these rows lack
                terms.has_ones = terms.is_reduced = True
            continue
        if not sources:
            sources = reading.sources[at] = copied_from(matrix, at, data, data.candidates())
        (alone[sources[0]] if len(sources) == 1 else terms.made).append(at)
    has_constant = reading.model.intercept or terms.has_ones or bool(reading.effects)
    for name, columns in alone.items():
        tried = columns[:LIKELY] if hasattr(matrix.values, "tocsc") else columns  # sparse columns are dummies
        lines = [(at, line) for at in tried if (line := _line(matrix, at, data, name))]
        lines = [(at, line) for at, line in lines if line == (1, 0) or not (as_it_is or (line[1] and not has_constant))]
        is_flag = len(columns) == 2 and data.levels(name) == 2  # each of its two dummies is a copy of it
        if not as_it_is and (not lines or is_flag) and _codes_levels(reading, columns, data, name, has_constant):
            terms.stored.append(name)
            terms.coded.append(name)
            has_constant = True
        elif lines:
            terms.stored.append(name)
            terms.stretches[name] = lines[0][1][0]
            terms.made += [at for at in columns if at != lines[0][0]]
        else:
            # A full basis of splines sums to 1, as all the dummies do, and scikit-learn's solver expects that.
            sums = np.ravel(np.asarray(matrix.values[:, columns].sum(axis=1)))
            is_full = has_constant and reading.model.centres and not as_it_is and np.allclose(sums, 1)
            terms.made += columns[is_full:]
            terms.is_reduced |= is_full
    terms.made.sort()
    return terms


def copied_from(matrix: Matrix, at: int, data: Data, names: Sequence[str]) -> tuple[str, ...]:
    """The one of these columns of which a column of the matrix is a copy, perhaps in other units."""
    rows, own = np.flatnonzero(matrix.rows)[:GLANCE], dense(matrix.values[:GLANCE, [at]])[:, 0]
    known = [name for name in names if data.is_number(name)]
    if not known:
        return ()
    others = data.glance(tuple(known), tuple(rows.tolist()))
    closeness = np.nan_to_num(abs(others @ (own - own.mean())))
    likely = [known[place] for place in np.argsort(-closeness, kind="stable")[:LIKELY]]
    return tuple(name for name in likely if _line(matrix, at, data, name))[:1]


def _line(matrix: Matrix, at: int, data: Data, name: str) -> tuple[float, float] | None:
    """The a and b for which the matrix's column is a·x + b of the table's, in every row."""
    if not data.is_number(name) or not matrix.rows.any():
        return None
    own, other = matrix.column(at), data.numbers(name)[matrix.rows]
    if np.array_equal(own, other.astype(own.dtype)):
        return 1, 0
    low, high = other.argmin(), other.argmax()
    slope = (float(own[high]) - float(own[low])) / (other[high] - other[low])
    shift, epsilon = float(own[low]) - slope * other[low], np.finfo(own.dtype).eps
    blur = 16 * epsilon * (abs(own).max() + abs(slope * other).max())
    is_line = abs(slope) > 0 and (abs(own - slope * other - shift) <= blur).all()
    return (slope, shift * (abs(shift) > blur)) if is_line else None


def _codes_levels(reading: Reading, columns: list[int], data: Data, name: str, has_constant: bool) -> bool:
    """Whether these columns depend only on the level of a category, and give each level a coefficient of its own."""
    assert reading.matrix
    if data.is_list(name):
        return False
    codes, levels = pd.factorize(data.select([name])[reading.matrix.rows].iloc[:, 0])
    if not 1 < len(levels) <= len(columns) + has_constant:
        return False
    own = reading.matrix.values[:, columns]
    by_level = own[np.unique(codes, return_index=True)[1]]
    if (by_level[codes] != own).sum() or (reading.by_hand and len(columns) + has_constant > len(levels)):
        return False
    if len(levels) > MOST_CONTRASTS:
        hot = by_level != 0
        return bool(hot.sum(axis=0).max() == hot.sum(axis=1).max() == 1 and hot.sum() + has_constant >= len(levels))
    table: Floats = np.column_stack([dense(by_level), np.full(len(levels), float(has_constant))])
    return bool(np.linalg.matrix_rank(table) == len(levels))
