"""The one validator for options, whether they come from the config, the command line or Python keywords."""

import codecs
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, Literal

from regcheck.config.values import known_keys, typed, wrong
from regcheck.core.errors import RegcheckError
from regcheck.core.finding import Severity
from regcheck.core.options import Options

OPTION_TYPES: Mapping[str, Any] = {field.name: field.type for field in fields(Options)}
_DEFAULTS = Options()


def options_from(values: Mapping[str, Any]) -> Options:
    """Keys may have dashes or underscores, and None stands for the default."""
    return Options(**validated(values))


def validated(values: Mapping[str, Any]) -> dict[str, Any]:
    """The given options alone, by their Python names and with their types."""
    return {name: _value(name, value) for name, value in known_keys(values, OPTION_TYPES, "option").items()}


def _value(name: str, value: Any) -> Any:
    if value is None:
        return getattr(_DEFAULTS, name)
    if name == "rules":
        return _rules(value)
    value = typed(name, value, OPTION_TYPES[name])
    if name == "delimiter":
        value = {"\\t": "\t", "tab": "\t"}.get(value, value)
    if name == "formula":
        from regcheck.design.formula import parse_formula

        parse_formula(value)  # so that what it may not hold is refused before any table is opened
    if name in _LIMITS:
        wanted, holds = _LIMITS[name]
        if not holds(value):
            raise wrong(name, wanted, value)
    return value


def _rules(value: Any) -> dict[str, Any]:
    """Each rule's options, or False. Their names and types are checked against the rule when it is selected."""
    if not isinstance(value, Mapping):
        raise wrong("rules", "a mapping from rule names to their options", value)
    return {str(name): _rule(str(name), given) for name, given in value.items()}


def _rule(name: str, given: Any) -> dict[str, Any] | Literal[False]:
    if isinstance(given, Mapping):
        return known_keys(given, [str(key).replace("-", "_") for key in given], "option")
    try:
        short = typed(name, given, bool | Severity)
    except RegcheckError:
        raise wrong(f"the rule {name}", "off, on, a severity or a mapping of options", given) from None
    if isinstance(short, Severity):
        return {"severity": short}
    return {} if short else False


def _is_text_encoding(name: str) -> bool:
    try:
        codecs.lookup(name)
        "a".encode(name)  # refuses codecs such as base64
    except (LookupError, ValueError):
        return False
    return True


def _is_decimal_number(text: str) -> bool:
    is_spelled = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text, re.ASCII)
    return bool(is_spelled) and math.isfinite(float(text))


_LIMITS: Mapping[str, tuple[str, Callable[[Any], bool]]] = {
    "reported_r2": ("a number such as 0.85", _is_decimal_number),
    "ridge": ("a number from 0 up, or auto", lambda value: value == "auto" or 0 <= value < math.inf),
    "encoding": ("the name of a text encoding, such as cp1252", _is_text_encoding),
    "delimiter": (
        "one ASCII character, or tab",
        lambda text: len(text) == 1 and text.isascii() and text not in '\0\r\n"',
    ),
    "decimal": ("a point or a comma", lambda text: text in (".", ",")),
}
