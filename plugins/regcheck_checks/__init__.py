"""The built-in rules, one in each file. They register like any other plugin, and use only public names."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from regcheck import Rule, hookimpl


@hookimpl
def regcheck_checks() -> Iterator[type[Rule]]:
    for found in iter_modules(__path__):
        if not found.name.startswith("_"):
            module = import_module(f"{__name__}.{found.name}")
            for value in vars(module).values():
                if isinstance(value, type) and issubclass(value, Rule) and value.__module__ == module.__name__:
                    yield value
