"""Turn what a user wrote, as text or as a Python value, into the type that an annotation asks for."""

import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from regcheck.core.errors import RegcheckError, suggest

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def known_keys(values: Mapping[Any, Any], known: Collection[str], what: str) -> dict[str, Any]:
    """The values by their Python names. Keys may be written with dashes or underscores."""
    named: dict[str, Any] = {}
    for key, value in values.items():
        name = str(key).replace("-", "_")
        if name not in known:
            raise RegcheckError(f"unknown {what} {key}.{suggest(str(key), map(dashed, known))}")
        if name in named:
            raise RegcheckError(f"the {what} {dashed(name)} is given twice.")
        named[name] = value
    return named


def dashed(name: str) -> str:
    return name.replace("_", "-")


def typed(name: str, value: Any, annotation: Any) -> Any:
    """The value as the annotated type, or a RegcheckError that says what the option takes."""
    try:
        return _convert(value, annotation)
    except (ValueError, OverflowError):
        raise wrong(name, describe(annotation), value) from None


def wrong(name: str, wanted: str, value: Any) -> RegcheckError:
    from reprlib import Repr

    brief = Repr()
    brief.maxstring, brief.maxlevel = 60, 2
    return RegcheckError(f"{dashed(name)} takes {wanted}, not {'nothing' if value is None else brief.repr(value)}.")


def describe(annotation: Any) -> str:
    """A type in the user's words."""
    if choices := _choices(annotation):
        *others, last = map(str, choices)
        return f"{', '.join(others)} or {last}" if others else last
    if get_origin(annotation) in (Union, UnionType):
        return " or ".join(describe(member) for member in get_args(annotation) if member is not NoneType)
    if get_origin(annotation) is tuple:
        return f"a list, each item {describe(get_args(annotation)[0])}"
    return _WORDS.get(annotation, f"a Python value of type {getattr(annotation, '__name__', annotation)}")


def _choices(annotation: Any) -> tuple[Any, ...]:
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return tuple(annotation)
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def _convert(value: Any, annotation: Any) -> Any:
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        for member in get_args(annotation):
            with suppress(ValueError):
                return _convert(value, member)
    elif origin is tuple:
        return tuple(_convert(item, get_args(annotation)[0]) for item in _items(value))
    elif choices := _choices(annotation):
        for choice in choices:
            if _is_scalar(value) and str(choice).casefold() == str(value).casefold():
                return choice
    elif annotation is bool:
        if str(value).casefold() in _SWITCHES:
            return _SWITCHES[str(value).casefold()]
    elif annotation is str:
        if _is_scalar(value) and value != "":
            return str(value)
    elif annotation in (int, float):
        if _is_scalar(value) and not math.isnan(number := float(value)):
            if annotation is float:
                return number
            if number.is_integer():
                return int(value) if isinstance(value, Integral) else int(number)
    elif annotation is Any or (isinstance(annotation, type) and isinstance(value, annotation)):
        return value
    raise ValueError


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | Real) and not isinstance(value, bool)


def _items(value: Any) -> list[Any]:
    """Text is a comma list. The items of a real list are never split, so a name may hold a comma."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if isinstance(value, Iterable) and not isinstance(value, Mapping) else [value]
