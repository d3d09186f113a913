"""regcheck from Python."""

from __future__ import annotations

import os
from typing import Any

from regcheck.config import options_from
from regcheck.figures import Stats, table_stats
from regcheck.report import Report
from regcheck.run import lint_table


def lint(table: Any, **options: Any) -> Report:
    """Lint a DataFrame, an array, an Arrow stream or a file."""
    path = os.fspath(table) if isinstance(table, str | os.PathLike) else f"<{type(table).__name__}>"
    return lint_table(table, options_from(options), path=path)


def stats(table: Any, **options: Any) -> Stats:
    """The numbers behind the findings."""
    return table_stats(table, options_from(options))
