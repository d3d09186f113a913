"""Guess what a table's columns are for. Only `regcheck init` guesses, and the user reviews what it writes."""

import re
from collections.abc import Sequence
from glob import escape
from typing import Any, NamedTuple

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers import open_table
from regcheck.readers.names import matching
from regcheck.readers.table import Column, Kind, Table, settled

SAMPLE_ROWS = 2000
FEWEST_ROWS = 10  # in fewer, distinct values prove nothing
IDENTIFIER_WORDS = {"id", "uuid", "guid", "key", "rownames", "rowid", "idx"}
COUNTER_WORDS = {"index", "no", "nr", "num", "number", "row", "obs", "case", "record", "serial"}
CODE_WORDS = {"code", "zip", "zipcode", "postcode", "fips", "type", "category", "region", "group"}
TIME_WORDS = ("date", "time", "timestamp", "datetime", "day", "week", "month", "quarter", "year", "period", "wave")
GROUP_WORDS = {
    "id",
    "patient",
    "subject",
    "person",
    "customer",
    "user",
    "firm",
    "company",
    "school",
    "state",
    "country",
}
FEWEST_GROUPS = 5
TARGET_WORDS = (
    *("target", "y", "label", "response", "outcome"),
    *("price", "rent", "sales", "revenue", "salary", "wage", "charges", "cost", "yield", "mpg", "score"),
)


class Guess(NamedTuple):
    columns: list[str]
    target: str | None
    identifiers: list[str]
    codes: list[str]  # numbers that may stand for levels
    time: str | None
    group: str | None
    key: list[str]

    def named(self, name: str | None) -> str | None:
        """The column that a name given by the user means."""
        alike = matching(escape(name), self.columns) if name else []
        return alike[0] if len(alike) == 1 else None


def guess_roles(source: str, options: Options) -> Guess:
    table = open_table(source, options)
    sample = settled(lambda: _sample(table))
    identifiers = [column.name for column, values in sample.items() if _is_identifier(column, values)]
    numbers = {
        column.name: values
        for column, values in sample.items()
        if column.kind is Kind.NUMBER and column.name not in identifiers
    }
    codes = [name for name, values in numbers.items() if _is_code(name, values)]
    levels = {name: len(set(values)) for name, values in numbers.items() if name not in codes}
    return Guess(
        [column.name for column in table.columns],
        _likely_target(levels),
        identifiers,
        codes,
        *_structure(sample, identifiers),
    )


def _sample(table: Table) -> dict[Column, list[Any]]:
    """The values that are present in the first rows."""
    columns = [
        column
        for column in table.columns
        if column.kind in (Kind.NUMBER, Kind.TEXT, Kind.DATE)
        and not (column.kind is Kind.DATE and getattr(column, "doubt", False))
    ]
    if not columns:
        return {}
    batch = next(table.batches([column.name for column in columns]), None)
    if batch is None:
        raise RegcheckError("the table has no rows")
    cells = (array.to_pylist() for array in batch.data.slice(0, SAMPLE_ROWS).columns)
    present = ([value for value in values if value is not None and value == value] for values in cells)
    return dict(zip(columns, present, strict=True))


def _structure(sample: dict[Column, list[Any]], identifiers: Sequence[str]) -> tuple[str | None, str | None, list[str]]:
    """What orders the rows, who they belong to, and what tells them apart."""
    cells = {column.name: values for column, values in sample.items()}
    distinct = {name: len(set(values)) for name, values in cells.items()}
    times = [column.name for column in sample if column.kind is Kind.DATE] or [
        column.name for column in sample if column.kind is Kind.NUMBER and column.name.lower() in TIME_WORDS
    ]
    time = max((name for name in times if distinct[name] > 1), key=lambda name: _is_sorted(cells[name]), default=None)
    groups = [name for name in cells if _words(name)[-1] in GROUP_WORDS]
    group = next((name for name in groups if FEWEST_GROUPS <= distinct[name] <= len(cells[name]) / 2), None)
    rows = max(map(len, cells.values()), default=0)
    keys = [[name] for name in identifiers] + ([[group, time]] if group and time else [])
    return (
        time,
        group,
        next((key for key in keys if len(set(zip(*map(cells.__getitem__, key), strict=False))) == rows), []),
    )


def _is_sorted(values: list[Any]) -> bool:
    return values == sorted(values)


def _is_identifier(column: Column, values: Sequence[Any]) -> bool:
    distinct = len(set(values))
    word = _words(column.name)[-1]
    if column.kind is Kind.TEXT:
        return len(values) >= FEWEST_ROWS and distinct > len(values) * (0.5 if word in IDENTIFIER_WORDS else 0.95)
    if column.kind is Kind.DATE or not _are_whole(values):
        return False
    if word in COUNTER_WORDS:
        return len(values) >= FEWEST_ROWS and distinct == len(values) == max(values) - min(values) + 1
    return word in IDENTIFIER_WORDS and distinct > len(values) / 2


def _is_code(name: str, values: Sequence[Any]) -> bool:
    return _words(name)[-1] in CODE_WORDS | IDENTIFIER_WORDS and _are_whole(values) and len(set(values)) > 2


def _likely_target(levels: dict[str, int]) -> str | None:
    """By its name, or else the last number column that is more than a flag."""
    varying = [name for name, count in levels.items() if count > 1]
    has_coordinates = any(_words(name) == ["x"] for name in levels) and any(_words(name) == ["z"] for name in levels)
    for word in TARGET_WORDS:
        named = [name for name in varying if word in _words(name) and not (word == "y" and has_coordinates)]
        if named:
            return min(named, key=len)
    return next((name for name in reversed(varying) if levels[name] > 2), None)


def _are_whole(values: Sequence[Any]) -> bool:
    return bool(values) and all(float(value).is_integer() for value in values)


def _words(name: str) -> list[str]:
    """Of snake_case, camelCase or a phrase."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)] or [""]
