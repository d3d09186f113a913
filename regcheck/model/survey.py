"""What a design must know before the first pass: the levels of its categories, and its orthogonal polynomials."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regcheck.algebra.polynomial import Polynomial
from regcheck.algebra.summary import Summary
from regcheck.core.errors import RegcheckError
from regcheck.design.layout import MOST_CODED_LEVELS
from regcheck.design.levels import Coding, survey
from regcheck.design.roles import Roles, Unused, held
from regcheck.design.terms import Factor
from regcheck.executors import Executor
from regcheck.readers.table import Batch, Column, Kind

MOST_NAMED_LEVELS = 1_000_000
SHOWN_TEXTS = 5  # of a target that has more than two
NO_ROWS = "the table has no rows of data"


def find_levels(executor: Executor, roles: Roles) -> tuple[Roles, dict[str, Coding], int]:
    """Read the categories, and leave out text that names rows instead of grouping them. Also count the rows."""
    limits = {
        name: MOST_NAMED_LEVELS if name in roles.named else MOST_CODED_LEVELS for name in sorted(roles.categorical)
    }
    if roles.group and roles.group.name not in limits:
        limits[roles.group.name] = MOST_NAMED_LEVELS
    if roles.target and roles.has_text_target:
        limits[roles.target.name] = SHOWN_TEXTS
    if not limits:
        return roles, {}, 0
    rows, distinct = _reduce(executor, roles, list(limits), partial(survey, limits))
    codings, features, unused = {}, [], [*roles.unused]
    remedy = "Exclude it, or name it in --categorical to use it."
    for column in roles.features:
        name = column.name
        if name not in roles.categorical:
            features.append(column)
        elif (coding := distinct[name].coding()) is None:
            if name in roles.named:
                raise RegcheckError(f"{name} has more than {MOST_NAMED_LEVELS:,} levels, which is the limit")
            unused.append(Unused(name, f"holds over {MOST_CODED_LEVELS} different texts", remedy))
        elif column.kind is Kind.TEXT and name not in roles.named and 2 * len(coding.levels) > rows:
            unused.append(Unused(name, "holds a different text in most rows", remedy))
        else:
            features.append(column)
            codings[name] = coding
    if roles.group:
        if (coding := distinct[roles.group.name].coding()) is None:
            raise RegcheckError(f"{roles.group.name} has more than {MOST_NAMED_LEVELS:,} levels, which is the limit")
        codings[roles.group.name] = coding
    if roles.target and roles.has_text_target:
        codings[roles.target.name] = _two_texts(roles.target, distinct[roles.target.name].coding())
    return replace(roles, features=features, unused=unused), codings, rows


def _two_texts(target: Column, coding: Coding | None) -> Coding:
    if coding and len(coding.levels) == 2:
        return coding
    texts = held(target)
    if coding and coding.levels and not target.example:
        texts = ", ".join(f'"{level[:40]}"' for level in coding.levels)
    raise RegcheckError(f"--target needs a column of numbers or of two texts, but {target.name} holds {texts}")


def count_rows(executor: Executor, roles: Roles) -> int:
    state = executor.reduce([roles.features[0].name], partial(survey, {}), 2**17)
    return int(state[0]) if state else 0


def find_polynomials(executor: Executor, roles: Roles) -> Roles:
    """As in R, over every row that has the number, whether or not the fit can use the row."""
    factors = {factor.label: factor for term in roles.products or () for factor in term if factor.degree}
    if not factors:
        return roles
    names = list(dict.fromkeys(name for factor in factors.values() for name in factor.expression.sources))
    ranges = _reduce(executor, roles, names, partial(_measure, factors, None))
    found = _reduce(executor, roles, names, partial(_measure, factors, ranges))
    for label, factor in factors.items():
        if not (label in found and found[label].exists):
            raise RegcheckError(f"{label} needs more than {factor.degree} clearly different values")
    products = [tuple(replace(f, polynomial=found[f.label]) if f.degree else f for f in term) for term in roles.terms]
    return replace(roles, products=products)


def _measure(factors: Mapping[str, Factor], ranges: Mapping[str, Summary] | None, batch: Batch) -> dict[str, Any]:
    """The range of each factor's numbers, or once that is known, its polynomial."""
    found: dict[str, Any] = {}
    for label, factor in factors.items():
        values = factor.expression(batch.data)
        if not len(values := values[np.isfinite(values)]):
            continue
        if ranges:
            found[label] = Polynomial.of(values, ranges[label].low[0], ranges[label].high[0], factor.degree)
        else:
            found[label] = Summary.of(values[None])
    return found


def _reduce(executor: Executor, roles: Roles, names: list[str], function: Callable[[Batch], Any]) -> Any:
    if executor.table.is_text:  # it is parsed whole for any column and then kept, so read what later passes need
        names = [column.name for column in roles.columns]
    if (state := executor.reduce(names, function, 2**17)) is None:
        raise RegcheckError(NO_ROWS)
    return state
