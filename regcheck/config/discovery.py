"""Which config applies."""

import os
from pathlib import Path

from regcheck.config.project import CONFIG_NAMES, Project
from regcheck.core.errors import RegcheckError


def find_project(config: str | None, no_config: bool) -> Project:
    """The named config, or the nearest one at or above the working folder."""
    if config is not None and no_config:
        raise RegcheckError("--config and --no-config contradict each other.")
    path = None if no_config else _discover() if config is None else config
    if path is None:
        return Project()
    from regcheck.config.file import load

    return load(path)


def _discover() -> str | None:
    here = Path.cwd()
    for folder in (here, *here.parents):
        found = [os.path.relpath(folder / name) for name in CONFIG_NAMES if os.path.lexists(folder / name)]
        if len(found) > 1:
            raise RegcheckError(f"both {' and '.join(found)} exist. Keep one.")
        if found:
            return found[0]
    return None
