"""The plugin host. Hooks only register things, and the built-in ones arrive through them like anyone's."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from regcheck.core.errors import RegcheckError

GROUP = "regcheck"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def regcheck_checks() -> Iterable[Any]:
    """The plugin's rules: subclasses of `Check` or `RowCheck`."""
    return ()


@hookspec
def regcheck_readers() -> Iterable[Any]:
    """The plugin's file formats, each a `Reader`."""
    return ()


@hookspec
def regcheck_reporters() -> Iterable[Any]:
    """The plugin's output formats, each a `Reporter`."""
    return ()


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(sys.modules[__name__])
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


def collect(hook: str, kind: str, is_kind: Callable[[object], bool]) -> tuple[Any, ...]:
    """What all plugins give for a hook. Each item must be of the kind, and have a name of its own."""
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
