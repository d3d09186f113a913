"""A linter for regression datasets."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from regcheck.check import Check as Check
    from regcheck.check import RowCheck as RowCheck
    from regcheck.errors import RegcheckError as RegcheckError
    from regcheck.finding import Finding as Finding
    from regcheck.finding import Severity as Severity
    from regcheck.hookspecs import hookimpl as hookimpl
    from regcheck.report import Report as Report

# Loaded on first use, so that `regcheck --help` does not wait for NumPy.
_PUBLIC = {
    "check": ["Check", "RowCheck"],
    "errors": ["RegcheckError"],
    "finding": ["Finding", "Severity"],
    "hookspecs": ["hookimpl"],
    "report": ["Report"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOMES)  # noqa: PLE0605


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'regcheck' has no attribute {name!r}")
        return getattr(import_module(f"regcheck.{_HOMES[name]}"), name)
