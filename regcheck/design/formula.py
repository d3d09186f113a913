"""The text of a formula as terms. formulaic finds its structure; it is given nothing to evaluate."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from functools import cache
from typing import Any

from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError
from regcheck.design.expression import Expression, parse_expression

MOST_TERMS, MOST_FACTORS = 10_000, 8  # in a formula, and in one term
Product = tuple[str, ...]  # the labels of a term's factors; the intercept has none


@record
class Formula:
    factors: dict[str, Expression]  # by label, as written
    target: str | None
    terms: list[Product]  # the shorter first, as in R
    offsets: list[str]
    effects: list[str]
    intercept: bool


def parse_formula(text: str) -> Formula:
    tokenize, to_tree, resolver, errors = _formulaic()
    try:
        tree = to_tree(tokenize(text), resolver())
        if _operator(tree) != "~":
            raise RegcheckError("a formula needs a ~, as in y ~ a + b")
        return _Reading().formula(*tree.args)
    except errors as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise RegcheckError(f"the formula cannot be read: {reason[:1].lower()}{reason[1:]}") from None
    except RecursionError:
        raise RegcheckError("the formula is nested too deeply") from None


class _Reading:
    def __init__(self) -> None:
        self._factors: dict[str, Expression] = {}
        self._labels: dict[str, str] = {}  # by meaning, so that spaces make no second factor

    def formula(self, *sides: Any) -> Formula:
        *left, right = sides
        if left and (_operator(left[0]) or left[0].kind.value == "value"):
            raise RegcheckError("the left of the ~ must be one column or call; put arithmetic in I()")
        target, effects = self._factor(left[0]) if left else None, []
        if _operator(right) == "|":
            right, effects = right.args[0], self._sum(right.args[1], [])
        terms = self._sum(right, [()])
        offsets = [term for term in terms if any(self._factors[label].operation == "offset" for label in term)]
        for term in *offsets, *effects:
            if len(term) != 1:
                raise RegcheckError(f"an offset or a fixed effect must stand alone, and {':'.join(term) or 1} does not")
        products = sorted((term for term in terms if term and term not in offsets), key=len)
        if (target,) in products + effects:
            raise RegcheckError(f"{target} is on both sides of the formula")
        offset_labels, effect_labels = ([term[0] for term in part] for part in (offsets, effects))
        return Formula(self._factors, target, products, offset_labels, effect_labels, () in terms)

    def _sum(self, node: Any, terms: list[Product]) -> list[Product]:
        signed = []
        while _operator(node) in ("+", "-") and len(node.args) == 2:  # a loop, because a sum can be long
            signed.append((_operator(node), node.args[1]))
            node = node.args[0]
        found = {frozenset(term): term for term in terms}
        for sign, part in reversed([*signed, ("+", node)]):
            while _operator(part) in ("+", "-") and len(part.args) == 1:
                sign, part = "+" if sign == _operator(part) else "-", part.args[0]
            is_zero = not _operator(part) and (part.kind.value, part.token) == ("value", "0")
            for term in [()] if is_zero else self._terms(part):
                if (sign == "-") != is_zero:
                    found.pop(frozenset(term), None)
                else:
                    found.setdefault(frozenset(term), term)
        return list(found.values())

    def _terms(self, node: Any) -> list[Product]:
        if not (operator := _operator(node)):
            return [() if (node.kind.value, node.token) == ("value", "1") else (self._factor(node),)]
        if operator in ("+", "-"):
            return self._sum(node, [])
        if operator not in (":", "*", "/", "**", "^"):
            raise RegcheckError(f"the formula may not hold {operator} there")
        left = self._terms(node.args[0])
        if operator in ("**", "^"):
            return _power(left, node.args[1])
        right = self._terms(node.args[1])
        if operator == "/":
            return left + _crossed([tuple(label for term in left for label in term)], right)
        return (left + right) * (operator == "*") + _crossed(left, right)

    def _factor(self, token: Any) -> str:
        if token.kind.value == "value":
            hint = "list the columns, or use --target" if token.token == "." else "put arithmetic in I()"
            raise RegcheckError(f"the formula may not hold {token.token} as a term; {hint}")
        is_name = token.kind.value == "name"
        expression = Expression("column", (token.token,)) if is_name else parse_expression(token.token)
        if not expression.sources:
            raise RegcheckError(f"{token.token} in the formula names no column")
        label = self._labels.setdefault(str(expression), token.token if is_name else " ".join(token.token.split()))
        self._factors[label] = expression
        return label


def _operator(node: Any) -> str:
    return str(node.operator.symbol) if hasattr(node, "operator") else ""


def _crossed(left: list[Product], right: list[Product]) -> list[Product]:
    if len(left) * len(right) > 2 * MOST_TERMS:
        raise RegcheckError(f"the formula has more than {MOST_TERMS:,} terms, which is the limit")
    found: dict[frozenset[str], Product] = {}
    for term in (tuple(dict.fromkeys(first + second)) for first in left for second in right):
        if len(term) > MOST_FACTORS:
            raise RegcheckError(f"a term of the formula has more than {MOST_FACTORS} factors, which is the limit")
        found.setdefault(frozenset(term), term)
    return list(found.values())


def _power(terms: list[Product], power: Any) -> list[Product]:
    if _operator(power) or not power.token.isdecimal() or not power.token.strip("0"):
        raise RegcheckError("** in a formula crosses terms, and needs a whole number; for a power, write I(x**2)")
    if len(terms) == 1:  # R would take x**2 for x, in silence
        name = ":".join(terms[0])
        raise RegcheckError(f"** in a formula crosses terms; for a power, write I({name}**{power.token})")
    found = terms
    for _ in range(int(min(float(power.token), MOST_FACTORS + 1)) - 1):
        found = _crossed(found, terms)
    return found


@cache
def _formulaic() -> tuple[Any, ...]:
    """The parser alone. formulaic's `__init__` imports pandas and SciPy, which take several times as long as a lint."""
    spec = None if "formulaic" in sys.modules else importlib.util.find_spec("formulaic")
    if spec:
        sys.modules["formulaic"] = importlib.util.module_from_spec(spec)
    try:
        algos, parser, errors = (
            importlib.import_module(f"formulaic.{name}") for name in ("parser.algos", "parser", "errors")
        )
    finally:
        for name in [name for name in sys.modules if spec and name.partition(".")[0] == "formulaic"]:
            del sys.modules[name]  # so that whoever imports formulaic next gets all of it
    return algos.tokenize, algos.tokens_to_ast, parser.DefaultOperatorResolver, errors.FormulaicError
