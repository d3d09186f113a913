"""The design matrix: which term owns which columns, and a block of its rows."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from regcheck.algebra import EPSILON, Floats, Integers, Mask
from regcheck.algebra.summary import Summary
from regcheck.core.errors import RegcheckError
from regcheck.design.block import Block
from regcheck.design.levels import Coding
from regcheck.design.roles import Roles
from regcheck.design.terms import Contrasts, Factor, Piece, Term, labels_of, parts_of
from regcheck.readers.table import Column, Kind

MOST_DESIGN_COLUMNS = 10_000  # unless the rows are fewer; each matrix of them by themselves takes 800 MB
MOST_WIDE_COLUMNS = 200_000
MOST_CODED_LEVELS = 200  # in a category, or in all of those of a large table
FAIR = 0.2  # of the largest spread


class Design:
    """A source is a column of the table that is used as stored, or else a term of the formula, such as `log(area)`."""

    def __init__(self, roles: Roles, codings: Mapping[str, Coding], effects: tuple[str, ...] = ()) -> None:
        self.roles = roles
        self.codings = {c.name: codings[c.name] for c in roles.features if c.name in roles.categorical}
        self.categories = dict(self.codings)  # and the group, which need be no feature
        if roles.group:
            self.categories[roles.group.name] = codings[roles.group.name]
        terms = roles.terms
        self.effects = effects  # the absorbed categories
        self.absorbed = effects[0] if effects else None  # the largest of them
        self._sizes = tuple(len(codings[name].levels) for name in effects)
        self.intercept = roles.intercept or self.absorbed is not None  # absorbed levels span the constant
        self.terms: list[Term] = []
        self.labels: list[str] = []  # of every column of a block
        self.sources: list[str] = []  # likewise
        self.spans: dict[str, range] = {}  # by source
        self._read = {column.name: column for column in roles.columns}
        self._as_numbers = {factor.name for factor, *others in terms if not (factor.is_category or others)}
        self._epsilon: list[float] = []
        contrasts = Contrasts(self.intercept, effects)
        coded = [(factors, pieces) for factors in terms if (pieces := contrasts.pieces(factors))]
        if (size := sum(self._size(piece) for _, pieces in coded for piece in pieces)) > MOST_WIDE_COLUMNS:
            raise too_many_columns(size, f"{MOST_WIDE_COLUMNS:,}")
        if (size := sum(self._sizes[1:])) > MOST_DESIGN_COLUMNS:
            raise RegcheckError(
                f"besides {self.absorbed}, the absorbed categories have {size:,} levels, "
                f"and the limit is {MOST_DESIGN_COLUMNS:,}; leave out {effects[1]}"
            )
        for factors, pieces in coded:
            self._add_term(factors, pieces)
        self.features = len(self.labels)
        self.target_at = self.features  # the first outcome, where there is a target
        for column in roles.outcomes:
            self._add(column.name, [column.name], column.epsilon)
        self.epsilon: Floats = np.array(self._epsilon)
        self.target = roles.target.name if roles.target else None
        self.target_coding = codings[self.target] if self.target and roles.has_text_target else None  # 0 and 1
        self.names = list(self._read)

    def _size(self, piece: Piece) -> int:
        if len(piece) == 1 and (column := self._stored_numbers(piece[0][0])):
            return column.size
        return math.prod(map(len, parts_of(piece, self.codings)))

    def _stored_numbers(self, factor: Factor) -> Column | None:
        return None if factor.is_category else self._read.get(factor.name)

    def _add_term(self, factors: tuple[Factor, ...], pieces: tuple[Piece, ...]) -> None:
        first, name = factors[0], ":".join(factor.label for factor in factors)
        if len(factors) == 1 and (column := self._stored_numbers(first)):
            labels = [f"{name}[{at}]" for at in range(column.size)] if column.kind is Kind.VECTOR else [name]
            span = self._add(name, labels, column.epsilon)
            self.terms += [Term(self.labels[at], name, range(at, at + 1), factors) for at in span]
            return
        labels = [label for piece in pieces for label in labels_of(parts_of(piece, self.codings))]
        sources = (source for factor in factors if not factor.is_category for source in factor.expression.sources)
        epsilon = max((self._read[source].epsilon for source in sources), default=EPSILON)
        if len(factors) == 1 and first.is_category:
            source = f"C({first.name})" if first.name in self._as_numbers else first.name
            self.terms.append(Term(name, source, self._add(source, labels, epsilon), factors, self.codings[first.name]))
        else:
            is_built = len(factors) > 1 or first.degree > 0
            self.terms.append(Term(name, name, self._add(name, labels, epsilon), factors, pieces=pieces * is_built))

    def _add(self, source: str, labels: Sequence[str], epsilon: float) -> range:
        self.spans[source] = range(len(self.labels), len(self.labels) + len(labels))
        self.labels += labels
        self.sources += [source] * len(labels)
        self._epsilon += [epsilon] * len(labels)
        return self.spans[source]

    @property
    def width(self) -> int:
        """Columns of the design matrix, with the intercept, as if every category were coded."""
        return self.features + self.intercept + sum(self._sizes) - len(self._sizes)

    @cached_property
    def is_dummy(self) -> Mask:
        """The columns of a category on its own."""
        return self._of_sources({term.source for term in self.terms if term.coding})

    @cached_property
    def is_stored(self) -> Mask:
        """The columns whose source is a column of the table: its numbers as they are, or its dummies."""
        stored = {name for name, column in self._read.items() if not column.made_from}
        return self._of_sources(stored - {self.target if self.target_coding else None})

    @cached_property
    def built(self) -> list[Term]:
        """The terms whose columns a block builds: categories, products and polynomials."""
        return [term for term in self.terms if term.coding or term.pieces]

    @cached_property
    def copied(self) -> tuple[dict[str, slice], Integers]:
        """The other sources, with their rows in a matrix of them alone, and the design's column for each such row."""
        built, rows, start = {term.source for term in self.built}, {}, 0
        for source, span in self.spans.items():
            if source not in built:
                rows[source], start = slice(start, start + len(span)), start + len(span)
        return rows, np.flatnonzero(~self._of_sources(built))

    def _of_sources(self, sources: Container[str]) -> Mask:
        return np.array([source in sources for source in self.sources], bool)

    @cached_property
    def by_name(self) -> tuple[list[int], list[int]]:
        """The number columns but the predictions, and the categories, in an order that the table's does not change."""
        numbers, names = np.flatnonzero(~self.is_dummy[: self.features + bool(self.target)]), list(self.codings)
        return sorted(numbers.tolist(), key=self.labels.__getitem__), sorted(range(len(names)), key=names.__getitem__)

    def summary(self, block: Block) -> Summary:
        """Of at least one row."""
        return Summary.of(block.values, block.weights, block.codes, self._sizes)

    def numbered(self, levels: Sequence[Integers]) -> Integers:
        """`Block.codes`, from the levels of each absorbed category."""
        codes = np.array(levels, np.intp)
        codes += np.where(codes < 0, 0, (np.cumsum(self._sizes) - self._sizes)[:, None])
        return codes

    def effects_behind(self, values: Floats) -> list[str]:
        """The absorbed categories that hold a fair share of the spread in a value for each level."""
        spreads = np.array([part.std() for part in np.split(values, np.cumsum(self._sizes)[:-1])])
        return [name for name, spread in zip(self.effects, spreads, strict=True) if spread >= FAIR * spreads.max()]

    def levels(self, block: Block, category: str) -> Integers:
        assert block.levels is not None
        return np.asarray(block.levels[list(self.categories).index(category)])

    def sources_of(self, columns: Iterable[int]) -> list[str]:
        """The sources of these columns of the design, each once."""
        return list(dict.fromkeys(self.sources[column] for column in columns))

    def table_columns(self, sources: Iterable[str]) -> list[str]:
        """The table's columns behind some sources, each once. Any other name stands for itself."""
        return list(dict.fromkeys(name for source in sources for name in self._behind.get(source, (source,))))

    @cached_property
    def _behind(self) -> dict[str, tuple[str, ...]]:
        computed = {name: expression.sources for name, expression in self.roles.computed.items()}
        made = {name: column.made_from for name, column in self._read.items() if column.made_from}
        return computed | {term.source: term.sources for term in self.built} | made


def too_many_columns(count: int, limit: str) -> RegcheckError:
    return RegcheckError(
        f"the design has {count:,} columns, and the limit is {limit}; choose fewer with --features or --exclude"
    )
