"""Which categories are absorbed instead of coded."""

from __future__ import annotations

from collections.abc import Mapping

from regcheck.design.layout import MOST_CODED_LEVELS
from regcheck.design.levels import Coding
from regcheck.design.roles import Roles

MOST_DUMMY_WORK = 10**10  # rows × dummies², about a second
FEW_DUMMIES = 100  # that cost no more than a plain table's columns


def absorptions(roles: Roles, codings: Mapping[str, Coding], rows: int) -> list[tuple[str, ...]]:
    """The choices, the quickest first, each with its largest category first. `rows` is 0 to absorb none for speed.

    Rules cannot see how absorbed categories depend on each other, so the next choice is taken when they do.
    """
    alone = {factor.name for factor, *others in roles.terms if factor.is_category and not others}
    declared = {factor.name for factor in roles.effects}
    sizes = {name: len(codings[name].levels) for name in alone | declared}
    ordered = sorted(sizes, key=lambda name: (-sizes[name], name))
    large = declared | {name for name in alone if sizes[name] > MOST_CODED_LEVELS}
    quick, coded = set(large), [name for name in ordered if name not in large]
    dummies = sum(sizes[name] for name in coded)
    if dummies > MOST_CODED_LEVELS and rows * dummies**2 > MOST_DUMMY_WORK:
        quick |= {name for at, name in enumerate(coded) if sum(map(sizes.__getitem__, coded[at:])) > FEW_DUMMIES}
    choices = quick, large, declared or large & set(ordered[:1])
    return list(dict.fromkeys(tuple(name for name in ordered if name in chosen) for chosen in choices))
