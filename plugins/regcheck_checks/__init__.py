"""The built-in rules, one in each file. They register like any other plugin, and use only public names."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from regcheck import Rule, hookimpl


@hookimpl
def regcheck_checks() -> Iterator[type[Rule]]:
    for path in sorted(Path(__file__).parent.glob("*/[!_]*.py")):
        module = import_module(f"{__name__}.{path.parent.name}.{path.stem}")
        for value in vars(module).values():
            if isinstance(value, type) and issubclass(value, Rule) and value.__module__ == module.__name__:
                yield value
