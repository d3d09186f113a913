"""A linter for regression datasets."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from regcheck.algebra.projection import Projection as Projection
    from regcheck.algebra.projection import Verification as Verification
    from regcheck.algebra.projection import projection as projection
    from regcheck.algebra.projection import verify_projection as verify_projection
    from regcheck.api.calls import lint as lint
    from regcheck.api.calls import stats as stats
    from regcheck.core.errors import RegcheckError as RegcheckError
    from regcheck.core.finding import Finding as Finding
    from regcheck.core.finding import Severity as Severity
    from regcheck.core.hooks import hookimpl as hookimpl
    from regcheck.core.states import Top as Top
    from regcheck.design.layout import Block as Block
    from regcheck.design.layout import Design as Design
    from regcheck.model.fit import Fit as Fit
    from regcheck.model.fitted import Model as Model
    from regcheck.model.rows import Rows as Rows
    from regcheck.model.split import Split as Split
    from regcheck.plugin.rule import Check as Check
    from regcheck.plugin.rule import RowCheck as RowCheck
    from regcheck.plugin.rule import Rule as Rule
    from regcheck.reporters.report import FindingsError as FindingsError
    from regcheck.reporters.report import Report as Report
    from regcheck.screen.group import Group as Group
    from regcheck.screen.suspects import Sign as Sign
    from regcheck.statistics.figures import Stats as Stats

# Loaded on first use, so that `regcheck --help` does not wait for NumPy.
_PUBLIC = {
    "algebra.projection": ["Projection", "Verification", "projection", "verify_projection"],
    "api.calls": ["lint", "stats"],
    "plugin.rule": ["Check", "RowCheck", "Rule"],
    "design.layout": ["Block", "Design"],
    "core.errors": ["RegcheckError"],
    "statistics.figures": ["Stats"],
    "core.finding": ["Finding", "Severity"],
    "model.fit": ["Fit"],
    "core.hooks": ["hookimpl"],
    "model.fitted": ["Model"],
    "reporters.report": ["FindingsError", "Report"],
    "model.rows": ["Rows"],
    "screen.group": ["Group"],
    "screen.suspects": ["Sign"],
    "model.split": ["Split"],
    "core.states": ["Top"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'regcheck' has no attribute {name!r}")
        return getattr(import_module(f"regcheck.{_HOMES[name]}"), name)
