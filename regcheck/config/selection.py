"""Which rules run, and with what options."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, ClassVar, get_origin, get_type_hints

from regcheck.config.values import known_keys, typed
from regcheck.core.errors import RegcheckError, suggest
from regcheck.core.options import Options
from regcheck.plugin.rule import Rule, installed_rules


def configured_rules(options: Options) -> list[Rule]:
    """The rules that are on, by name. Every name and option is validated, also those of rules that are off."""
    settings = {name: settings_of(name, given or {}) for name, given in options.rules.items()}
    off = {name for name, given in options.rules.items() if given is False} | rules_matching(options.ignore)
    chosen = rules_matching(options.select or ["*"]) - off
    if not chosen:
        raise RegcheckError("no rule is left to run. See select, ignore and rules.")
    return [rule(**settings.get(rule.name, {})) for rule in installed_rules() if rule.name in chosen]


def settings_of(rule: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """One rule's options, by their Python names and with their types."""
    named = rule_named(rule)
    types = option_types(named) if given else {}
    try:
        return {name: typed(name, value, types[name]) for name, value in known_keys(given, types, "option").items()}
    except RegcheckError as error:
        raise RegcheckError(f"rule {rule}: {error}") from None


def rule_named(name: str) -> type[Rule]:
    for rule in installed_rules():
        if rule.name == name:
            return rule
    raise _unknown(name)


def rules_matching(patterns: Iterable[str]) -> set[str]:
    """The names of the rules that these names and globs pick."""
    names: set[str] = set()
    for pattern in patterns:
        found = {rule.name for rule in installed_rules() if fnmatchcase(rule.name, pattern)}
        if not found:
            raise _unknown(pattern)
        names |= found
    return names


def option_types(rule: type[Rule]) -> Mapping[str, Any]:
    """A rule's options are its annotated public fields."""
    try:
        hints = get_type_hints(rule)
    except NameError as error:
        raise RegcheckError(f"the rule {rule.name} has a field of a type that it does not import: {error}") from error
    return {name: hint for name, hint in hints.items() if (get_origin(hint) or hint) is not ClassVar and name[0] != "_"}


def _unknown(name: str) -> RegcheckError:
    return RegcheckError(f"unknown rule {name}.{suggest(name, (rule.name for rule in installed_rules()))}")
