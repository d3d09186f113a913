"""Reports → text, JSON, SARIF and the rest. A format's module loads on first use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from types import ModuleType

from regcheck.core.classes import record
from regcheck.core.hooks import collect, hookimpl
from regcheck.reporters.outcome import Failure, Outcome

__all__ = ["Failure", "Outcome", "Reporter"]


@record
class Reporter:
    """A value of `--format`."""

    name: str
    render: Callable[[Outcome], str]
    evidence: bool = False  # the reports are to carry the data for plots
    prepare: Callable[[], object] | None = None  # runs before any data is read, and may raise RegcheckError


def _builtin(name: str) -> Reporter:
    """The format in the module of that name."""
    return Reporter(name, lambda outcome: _module(name).render(outcome))


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


@hookimpl
def regcheck_reporters() -> list[Reporter]:
    visual = replace(_builtin("html"), evidence=True, prepare=lambda: _module("html").prepare())
    full = Reporter("full", lambda outcome: _module("text").render(outcome, fold=False))
    return [*map(_builtin, ("text", "json", "sarif", "github", "gitlab")), visual, full]


@cache
def installed_reporters() -> Sequence[Reporter]:
    return collect("regcheck_reporters", "a Reporter", lambda item: isinstance(item, Reporter))
