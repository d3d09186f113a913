"""The design matrix: which term owns which columns, and a block of its rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from regcheck.algebra import EPSILON, Floats, Integers, Mask
from regcheck.algebra.summary import Summary
from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError
from regcheck.design.block import Block
from regcheck.design.levels import Coding
from regcheck.design.roles import Roles
from regcheck.readers.table import Kind

MOST_DESIGN_COLUMNS = 10_000
MOST_CODED_LEVELS = 200  # past this, the largest category is absorbed


@record
class Term:
    """A number column, one position of a list column, or a category with its dummy columns."""

    name: str
    sources: tuple[str, ...]  # the table's columns that it is made from
    columns: range
    coding: Coding | None = None

    @property
    def source(self) -> str:
        return self.sources[0]


class Design:
    def __init__(self, roles: Roles, codings: Mapping[str, Coding], intercept: bool) -> None:
        self.roles = roles
        self.codings = {column.name: codings[column.name] for column in roles.features if column.name in codings}
        self.categories = dict(self.codings)  # and the group, which need be no feature
        if roles.group:
            self.categories[roles.group.name] = codings[roles.group.name]
        largest = max(sorted(self.codings), key=lambda name: len(codings[name].levels), default=None)
        self.absorbed = largest if largest and len(codings[largest].levels) > MOST_CODED_LEVELS else None
        self.intercept = intercept or self.absorbed is not None  # absorbed levels span the constant
        self.terms: list[Term] = []
        self.labels: list[str] = []  # of every column of a block
        self.sources: list[str] = []
        self.spans: dict[str, range] = {}  # by source
        epsilon: list[float] = []
        has_constant = self.intercept
        for position, column in enumerate([*roles.features, *roles.outcomes]):
            name, start, coding = column.name, len(self.labels), self.codings.get(column.name)
            if name == self.absorbed:
                continue
            if coding:
                labels = [f"{name}={label}" for label in coding.labels[has_constant:]]  # the first is the reference
                has_constant = True
                terms = [Term(name, (name,), range(start, start + len(labels)), coding)]
            else:
                labels = [f"{name}[{at}]" for at in range(column.size)] if column.kind is Kind.VECTOR else [name]
                terms = [Term(label, (name,), range(at, at + 1)) for at, label in enumerate(labels, start)]
            if position < len(roles.features):
                self.terms += terms
            self.labels += labels
            self.sources += [name] * len(labels)
            self.spans[name] = range(start, len(self.labels))
            epsilon += [EPSILON if coding else column.epsilon] * len(labels)
        self.epsilon: Floats = np.array(epsilon)
        self.features = len(self.labels) - len(roles.outcomes)
        self.target_at = self.features  # the first outcome, where there is a target
        self.target = roles.target.name if roles.target else None
        self.target_coding = codings.get(self.target or "")  # of a target of two texts, which count as 0 and 1
        self.names = list(dict.fromkeys(column.name for column in roles.columns))
        if self.features > MOST_DESIGN_COLUMNS:
            raise RegcheckError(
                f"the design has {self.features:,} columns, and the limit is {MOST_DESIGN_COLUMNS:,}; "
                "choose fewer with --features or --exclude"
            )

    @property
    def width(self) -> int:
        """Columns of the design matrix, with the intercept, as if every category were coded."""
        return self.features + (len(self.codings[self.absorbed].levels) if self.absorbed else self.intercept)

    @cached_property
    def is_dummy(self) -> Mask:
        return np.array([source in self.codings for source in self.sources], bool)

    @cached_property
    def by_name(self) -> tuple[list[int], list[int]]:
        """The number columns but the predictions, and the categories, in an order that the table's does not change."""
        numbers, names = np.flatnonzero(~self.is_dummy[: self.features + bool(self.target)]), list(self.codings)
        return sorted(numbers.tolist(), key=self.labels.__getitem__), sorted(range(len(names)), key=names.__getitem__)

    def summary(self, block: Block) -> Summary:
        """Of at least one row."""
        levels = len(self.codings[self.absorbed].levels) if self.absorbed else 0
        return Summary.of(block.values, block.weights, block.codes, levels)

    def levels(self, block: Block, category: str) -> Integers:
        assert block.levels is not None
        return np.asarray(block.levels[list(self.categories).index(category)])

    def sources_of(self, columns: Iterable[int]) -> list[str]:
        """The table's columns behind these columns of the design, each once."""
        return list(dict.fromkeys(self.sources[column] for column in columns))
