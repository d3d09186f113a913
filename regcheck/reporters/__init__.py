"""Reports → text, JSON, SARIF and the rest. A format's module loads on first use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from regcheck.hookspecs import hookimpl
from regcheck.reporters.outcome import Failure, Outcome

__all__ = ["Failure", "Outcome", "Reporter"]


@dataclass(frozen=True)
class Reporter:
    """A value of `--format`."""

    name: str
    render: Callable[[Outcome], str]
    evidence: bool = False  # the reports are to carry the data for plots
    prepare: Callable[[], object] | None = None  # runs before any data is read, and may raise RegcheckError


def _builtin(name: str, *, evidence: bool = False) -> Reporter:
    """The format in the module of that name. One that needs an extra raises RegcheckError when it is imported."""
    module = f"{__name__}.{name}"
    return Reporter(
        name, lambda outcome: import_module(module).render(outcome), evidence, lambda: import_module(module)
    )


@hookimpl
def regcheck_reporters() -> list[Reporter]:
    return [_builtin(name) for name in ("text", "json", "sarif", "github", "gitlab")]
