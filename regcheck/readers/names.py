"""Which of a table's names an option means."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The names that a name or a glob selects: exactly if any does, and else ignoring case and padding."""
    names = list(names)
    return (
        [name for name in names if name == pattern]
        or [name for name in names if folded(name) == folded(pattern)]
        or [name for name in names if fnmatchcase(name, pattern)]
        or [name for name in names if fnmatchcase(folded(name), folded(pattern))]
    )


def folded(name: str) -> str:
    return name.strip().casefold()
