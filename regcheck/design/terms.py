"""The terms of a design: products of numbers, polynomials and coded categories."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

from regcheck.algebra.polynomial import Polynomial
from regcheck.core.classes import record
from regcheck.design.expression import Expression, product_of
from regcheck.design.levels import Coding


@record
class Factor:
    label: str  # as written
    name: str  # of the column that it takes: the table's, or one that the formula computes
    expression: Expression  # of that column
    is_category: bool = False
    degree: int = 0  # of a `poly`
    polynomial: Polynomial | None = None  # once a pass has found it

    @classmethod
    def of_column(cls, name: str, is_category: bool) -> Factor:
        return cls(name, name, Expression("column", (name,)), is_category)


Piece = tuple[tuple[Factor, bool], ...]  # factors to multiply, each with whether a category keeps its first level


@record
class Term:
    """A number column, one position of a list column, a category with its dummies, or any term of a formula."""

    name: str
    source: str  # how rules know it: the table's column where it is that column as stored, and else its name
    columns: range
    factors: tuple[Factor, ...]
    coding: Coding | None = None  # of a category on its own
    pieces: tuple[Piece, ...] = ()  # of a product or a polynomial

    @property
    def sources(self) -> tuple[str, ...]:
        """The table's columns that it is made from."""
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.expression.sources))

    @property
    def is_stored(self) -> bool:
        return not self.pieces and self.factors[0].expression.column == self.source

    @property
    def powers(self) -> dict[str, float]:
        """As a product of powers: `log(x):I(z**2)` has log(x): 1 and z: 2. A `poly` counts as its highest."""
        return product_of(
            [{base: power * (f.degree or 1) for base, power in f.expression.powers.items()} for f in self.factors]
        )


class Contrasts:
    """Codes each term so that it adds all that the earlier ones lack of its span, and nothing twice. patsy's method."""

    def __init__(self, intercept: bool, effects: Iterable[str]) -> None:
        self._spanned: set[tuple[frozenset[str], frozenset[str]]] = {(frozenset(), frozenset([e])) for e in effects}
        if intercept:
            self._spanned.add((frozenset(), frozenset()))

    def pieces(self, factors: Sequence[Factor]) -> tuple[Piece, ...]:
        if len(factors) == 1 and not factors[0].is_category:  # as most are, and a table may have thousands
            self._spanned.add((frozenset([factors[0].label]), frozenset()))
            return (((factors[0], False),),)
        numbers = frozenset(factor.label for factor in factors if not factor.is_category)
        categories = list(dict.fromkeys(factor.name for factor in factors if factor.is_category))
        new: list[dict[str, bool]] = []
        for subset in (chosen for size in range(len(categories) + 1) for chosen in combinations(categories, size)):
            if (numbers, frozenset(subset)) not in self._spanned:
                self._spanned.add((numbers, frozenset(subset)))
                new.append(dict.fromkeys(subset, False))
        while _join_two(new):
            pass
        return tuple(
            tuple((f, whole.get(f.name, False)) for f in factors if not f.is_category or f.name in whole)
            for whole in new
        )


def _join_two(pieces: list[dict[str, bool]]) -> bool:
    """A piece, and the same times a category without its first level, are that piece times all of the levels."""
    for short, long in combinations(pieces, 2):
        added = long.keys() - short.keys()
        if len(added) == 1 and short.items() <= long.items() and not long[name := added.pop()]:
            long[name] = True
            pieces.remove(short)
            return True
    return False


def parts_of(piece: Piece, codings: Mapping[str, Coding]) -> list[list[str]]:
    """The labels of each factor's own columns."""
    return [
        [f"{factor.label}={level}" for level in codings[factor.name].labels[not whole :]]
        if factor.is_category
        else [f"{factor.label}[{power + 1}]" for power in range(factor.degree)] or [factor.label]
        for factor, whole in piece
    ]


def labels_of(parts: Sequence[Sequence[str]]) -> list[str]:
    """The first factor varies fastest, as in R."""
    return [":".join(reversed(labels)) for labels in product(*reversed(parts))]
