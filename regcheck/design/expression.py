"""Arithmetic on a table's columns. Python's parser reads it, and nothing outside the lists here is ever evaluated."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from regcheck.algebra import Floats
from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError
from regcheck.design.levels import MISSING, Coding
from regcheck.readers.arrays import to_numpy

FUNCTIONS = {"I": np.positive, "log": np.log, "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
WHOLE_FACTORS = ("C", "poly", "offset")  # calls that make more than one number, and so nest in nothing
_ARITHMETIC: Mapping[str, Callable[..., Any]] = FUNCTIONS | {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power, "//": np.floor_divide, "%": np.mod,
}  # fmt: skip
_TESTS: Mapping[str, Callable[..., Any]] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "&": np.logical_and, "|": np.logical_or,
}  # fmt: skip
_SYMBOLS: Mapping[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.BitAnd: "&", ast.BitOr: "|",
}  # fmt: skip
_TRUTHS = {"True": "1", "TRUE": "1", "False": "0", "FALSE": "0"}
_WORDS = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`|(?<![\w.])([^\W\d][\w.]*)|\^|#|\s+""")
DEEPEST = 100  # operations within each other; Python's own limit is not far beyond


@record
class Expression:
    """A "column" by its name, a "number", a "text", or an operation on other expressions."""

    operation: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        if not self.parts:
            return repr(self.arguments[0]) if self.operation != "column" else str(self.arguments[0])
        if self.operation[0].isalpha():
            return f"{self.operation}({', '.join(map(str, self.parts))})"
        return f"({f' {self.operation} '.join(map(str, self.parts))})"

    @property
    def parts(self) -> tuple[Expression, ...]:
        return () if self.operation in ("column", "number", "text") else self.arguments

    @property
    def column(self) -> str | None:
        """Its name, if it is a column and no more."""
        return str(self.arguments[0]) if self.operation == "column" else None

    @property
    def sources(self) -> tuple[str, ...]:
        names = [self.column] if self.column else (name for part in self.parts for name in part.sources)
        return tuple(dict.fromkeys(names))

    @property
    def powers(self) -> dict[str, float]:
        """As a product of powers, but for shifts and constant factors: (x - 1)**2 * log(z) has x: 2 and log(z): 1."""
        varying = [part for part in self.parts if part.sources]
        if self.operation in ("I", "*"):
            return product_of([part.powers for part in varying])
        if len(varying) == 1 and (self.operation in "+-" or (self.operation == "/" and varying[0] is self.parts[0])):
            return varying[0].powers
        if self.operation == "**" and self.parts[1].operation == "number":
            return {base: power * self.parts[1].arguments[0] for base, power in self.parts[0].powers.items()}
        return {str(self): 1} if self.sources else {}

    def bound(self, find: Callable[[str, bool], str]) -> Expression:
        """With each name as `find` spells it, given whether it must be a column of text."""
        if self.column:
            return Expression("column", (find(self.column, False),))
        if text := self._compared_text():
            name = Expression("column", (find(text[0], True),))
            return Expression(self.operation, (name, Expression("text", text[1:])))
        if self.operation == "text":
            raise RegcheckError(f"the formula can only compare a column with the text {self}, by == or !=")
        return Expression(self.operation, tuple(part.bound(find) for part in self.parts)) if self.parts else self

    def __call__(self, data: pa.RecordBatch) -> Floats:
        """NaN where a cell is missing, and NaN or infinite where the result is undefined."""
        if self.column:
            return to_numpy(data.column(self.column)).astype(float, copy=False)
        if self.operation == "number":
            return np.asarray(self.arguments[0], float)
        if text := self._compared_text():
            codes = Coding(text[1:]).codes(data.column(text[0]))
            return np.where(codes == MISSING, np.nan, _TESTS[self.operation](codes, 0))
        values = [part(data) for part in self.parts]
        if test := _TESTS.get(self.operation):
            return np.where(np.isnan(values[0]) | np.isnan(values[1]), np.nan, test(*values))
        return np.asarray(_ARITHMETIC[self.operation](*values))

    def _compared_text(self) -> tuple[str, str] | None:
        kinds = {part.operation: part.arguments[0] for part in self.parts}
        is_comparison = self.operation in ("==", "!=") and kinds.keys() == {"column", "text"}
        return (kinds["column"], kinds["text"]) if is_comparison else None


def product_of(factors: list[dict[str, float]]) -> dict[str, float]:
    return {base: sum(other.get(base, 0) for other in factors) for powers in factors for base in powers}


def parse_expression(text: str) -> Expression:
    names: dict[str, str] = {}

    def hide(word: re.Match[str]) -> str:
        """Python would misread names such as `class` and `Sepal.Length`, and R's ^ for a power."""
        if word[3] in _TRUTHS:
            return _TRUTHS[word[3]]
        if name := word[2] or word[3]:
            names[f"_{len(names)}"] = name
            return f" _{len(names) - 1} "
        return word[1] or {"^": "**", "#": "?"}.get(word[0], " ")

    try:
        tree = ast.parse(_WORDS.sub(hide, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        words = [word for word in names.values() if word in ("lambda", "for", "if", "import", "and", "or", "not")]
        raise RegcheckError(f"the formula may not hold {words[0] if words else text}") from None
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        if (name := names.get(ast.unparse(call.func))) not in (*FUNCTIONS, *WHOLE_FACTORS):
            known = ", ".join([*FUNCTIONS, *WHOLE_FACTORS])
            raise RegcheckError(f"the formula may not call {name}; its functions are {known}")
    return _expression(tree, names, 0)


def _expression(node: ast.expr, names: Mapping[str, str], depth: int) -> Expression:
    def of(operation: str, *parts: ast.expr) -> Expression:
        return Expression(operation, tuple(_expression(part, names, depth + 1) for part in parts))

    if depth > DEEPEST:
        raise RegcheckError(f"the formula nests more than {DEEPEST} operations")
    match node:
        case ast.Name(id=hidden) if hidden in names:
            return Expression("column", (names[hidden],))
        case ast.Constant(value=str(text)):
            return Expression("text", (text,))
        case ast.Constant(value=int(number) | float(number)) if number < 1e308:
            return Expression("number", (float(number),))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=part):
            return of(_SYMBOLS[ast.Sub if isinstance(sign, ast.USub) else ast.Add], ast.Constant(0), part)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _SYMBOLS:
            return of(_SYMBOLS[type(op)], left, right)
        case ast.Call(ast.Name(id=hidden), parts, []) if len(parts) == 1 + (names[hidden] == "poly"):
            if names[hidden] in FUNCTIONS or not depth:
                return of(names[hidden], *parts)
    written = re.sub(r"\b_\d+\b", lambda hidden: names.get(hidden[0], hidden[0]), ast.unparse(node))
    raise RegcheckError(f"the formula may not hold {written}" + " within another term" * _is_whole(node, names, depth))


def _is_whole(node: ast.expr, names: Mapping[str, str], depth: int) -> bool:
    return depth > 0 and isinstance(node, ast.Call) and names.get(ast.unparse(node.func)) in WHOLE_FACTORS
