"""What `.regcheck.yml` says, and how it combines with the command line."""

import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from regcheck.core.options import Options
from regcheck.core.urls import is_url

CONFIG_NAMES = (".regcheck.yml", ".regcheck.yaml")
Layer = Mapping[str, Any]  # the validated options that one place gives


class Dataset(NamedTuple):
    pattern: str  # a path or a glob, from the config's folder
    layer: Layer


class Project(NamedTuple):
    """A config. Its paths, the datasets' apart, lead from the working folder."""

    path: str | None = None
    layer: Layer = MappingProxyType({})
    datasets: Sequence[Dataset] = ()
    format: str | None = None
    output: str | None = None
    baseline: str | None = None

    def locate(self, path: str) -> str:
        """A path from the config's folder, as seen from the working folder."""
        path = os.path.expanduser(path)
        if os.path.isabs(path) or is_url(path):
            return path
        return relative(os.path.join(os.path.realpath(os.path.dirname(self.path or "")), path))

    def matches(self, dataset: Dataset) -> list[str]:
        from glob import glob

        if os.path.lexists(literal := self.locate(dataset.pattern)):
            return [literal]
        found = glob(os.path.expanduser(dataset.pattern), root_dir=self.locate("."), recursive=True)
        return sorted({self.locate(os.path.join(".", path)) for path in found})

    def options(self, *layers: Layer) -> Options:
        """Later layers beat earlier ones, and all beat the top level. Rules merge option by option."""
        merged: dict[str, Any] = {"rules": {}}
        for layer in (self.layer, *layers):
            rules = dict(merged["rules"])
            if named := layer.get("select"):  # naming a rule turns it on again
                rules = {name: given for name, given in rules.items() if given is not False or name not in named}
                merged["ignore"] = _ignored_but(merged.get("ignore", ()), named)
            for name, given in layer.get("rules", {}).items():
                rules[name] = given if given is False else {**(rules.get(name) or {}), **given}
            merged |= {**layer, "rules": rules}
        return Options(**merged)


def relative(path: str | os.PathLike[str], start: str = os.curdir) -> str:
    """`path` as seen from `start`, or whole where none leads there, as between two drives on Windows."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def _ignored_but(ignore: Sequence[str], named: Sequence[str]) -> tuple[str, ...]:
    from regcheck.config.selection import rules_matching

    return tuple(sorted(rules_matching(ignore) - set(named)))
