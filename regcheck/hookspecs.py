"""The hooks of a plugin. They only register things."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from regcheck.check import Rule
    from regcheck.readers import Reader
    from regcheck.reporters import Reporter

hookspec = pluggy.HookspecMarker("regcheck")
hookimpl = pluggy.HookimplMarker("regcheck")


@hookspec
def regcheck_checks() -> Iterable[type[Rule]]:
    """The plugin's rules: subclasses of `Check` or `RowCheck`."""
    return ()


@hookspec
def regcheck_readers() -> Iterable[Reader]:
    """The plugin's file formats."""
    return ()


@hookspec
def regcheck_reporters() -> Iterable[Reporter]:
    """The plugin's output formats."""
    return ()
