"""The plugin host. The built-in checks, readers and reporters arrive through it like anyone's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

import pluggy

from regcheck import hookspecs
from regcheck.check import Check, RowCheck, Rule
from regcheck.errors import RegcheckError

if TYPE_CHECKING:
    from regcheck.readers import Reader
    from regcheck.reporters import Reporter

GROUP = "regcheck"


@cache
def checks() -> Sequence[type[Rule]]:
    """Every rule, sorted by name."""
    rules = _collect("regcheck_checks", "a subclass of Check or RowCheck", _is_rule)
    return tuple(sorted(rules, key=lambda rule: rule.name))


@cache
def readers() -> Sequence[Reader]:
    from regcheck.readers import Reader

    return _collect("regcheck_readers", "a Reader", lambda item: isinstance(item, Reader))


@cache
def reporters() -> Sequence[Reporter]:
    from regcheck.reporters import Reporter

    return _collect("regcheck_reporters", "a Reporter", lambda item: isinstance(item, Reporter))


def _is_rule(item: object) -> bool:
    return isinstance(item, type) and issubclass(item, Check | RowCheck)


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hookspecs)
    # Not pluggy's own loader, which skips a second entry point of one name in silence.
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.value):
        with _blaming(entry.value):
            plugin = entry.load()
            manager.register(plugin, entry.value)
            manager.check_pending()
        if not manager.get_hookcallers(plugin):
            raise RegcheckError(f"the plugin {entry.value} has no hook. Mark its hooks with @regcheck.hookimpl.")
    if not manager.get_plugins():
        raise RegcheckError("regcheck finds its rules through its package metadata. Install it with pip.")
    return manager


def _collect(hook: str, kind: str, is_kind: Callable[[object], bool]) -> tuple[Any, ...]:
    items = []
    owners: dict[str, str] = {}
    for implementation in getattr(_manager().hook, hook).get_hookimpls():
        plugin = implementation.plugin_name
        with _blaming(plugin):
            offered = list(implementation.function())
        for item in offered:
            name = getattr(item, "name", None)
            if not (is_kind(item) and name and isinstance(name, str)):
                raise RegcheckError(f"{hook} of the plugin {plugin} gave {item!r}, which is not {kind} with a name.")
            if name in owners:
                raise RegcheckError(f"the plugins {owners[name]} and {plugin} both define {name}. Uninstall one.")
            owners[name] = plugin
            items.append(item)
    return tuple(items)


@contextmanager
def _blaming(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # a plugin that exits with 0 must not pass the gate
        raise RegcheckError(f"the plugin {plugin} is broken: {type(error).__name__}: {error}") from error
