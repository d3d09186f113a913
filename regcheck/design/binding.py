"""A formula, held against the header of a table."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from regcheck.core.errors import RegcheckError
from regcheck.design.expression import WHOLE_FACTORS, Expression
from regcheck.design.formula import Formula
from regcheck.design.terms import Factor
from regcheck.readers.table import Column, Kind

HIGHEST_DEGREE = 20


class Binding:
    """`find` gives the column of a name, which must be of one of some kinds."""

    def __init__(self, formula: Formula, find: Callable[[str, tuple[Kind, ...]], Column]) -> None:
        self._formula, self._find = formula, find
        self.read: dict[str, Column] = {}
        self.computed: dict[str, Expression] = {}
        self.terms = [tuple(self._factor(label, len(term) == 1) for label in term) for term in formula.terms]
        self.effects = [self._category(label, formula.factors[label]) for label in formula.effects]
        self.features = list(self.read.values())

    def outcome(self, label: str, expression: Expression, less_offset: bool) -> Column:
        """Least squares takes an offset from the target, and from the predictions."""
        if expression.operation in WHOLE_FACTORS:
            raise RegcheckError(f"{label} cannot be the target")
        if less_offset and (offset := self._offset()):
            label, expression = " - ".join([label, *self._formula.offsets]), Expression("-", (expression, offset))
        if expression.column:
            return self._column(expression.column, (Kind.NUMBER, Kind.DATE, Kind.TEXT))
        sources = self._number(label, expression).expression.sources
        return Column(label, Kind.NUMBER, max(self.read[name].epsilon for name in sources))

    def offset(self) -> str | None:
        offset = self._offset()
        return self._number(" + ".join(self._formula.offsets), offset).name if offset else None

    def _offset(self) -> Expression | None:
        parts = [self._formula.factors[label].parts[0] for label in self._formula.offsets]
        return reduce(lambda a, b: Expression("+", (a, b)), parts) if parts else None

    def _factor(self, label: str, alone: bool) -> Factor:
        expression = self._formula.factors[label]
        if expression.operation == "C":
            return self._category(label, expression)
        if expression.operation == "poly":
            of, degree = expression.parts
            if degree.operation != "number" or degree.arguments[0] not in range(1, HIGHEST_DEGREE + 1):
                raise RegcheckError(f"the degree in {label} must be a whole number from 1 to {HIGHEST_DEGREE}")
            return Factor(label, label, self._number(label, of).expression, degree=int(degree.arguments[0]))
        if not expression.column:
            return self._number(label, expression)
        column = self._column(expression.column, (Kind.NUMBER, Kind.DATE, Kind.TEXT, *[Kind.VECTOR] * alone))
        return Factor.of_column(column.name, column.kind is Kind.TEXT)

    def _category(self, label: str, expression: Expression) -> Factor:
        if not (name := (expression.parts[0] if expression.operation == "C" else expression).column):
            raise RegcheckError(f"a category must be a column of the table, and {label} is not")
        name = self._column(name, (Kind.NUMBER, Kind.DATE, Kind.TEXT)).name
        return Factor(name if expression.column else label, name, Expression("column", (name,)), is_category=True)

    def _number(self, label: str, expression: Expression) -> Factor:
        def find(name: str, is_text: bool) -> str:
            return self._column(name, (Kind.TEXT,) if is_text else (Kind.NUMBER, Kind.DATE)).name

        self.computed[label] = expression.bound(find)
        return Factor(label, label, self.computed[label])

    def _column(self, name: str, kinds: tuple[Kind, ...]) -> Column:
        column = self._find(name, kinds)
        return self.read.setdefault(column.name, column)
