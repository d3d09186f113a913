"""Which tables a command reads, and with what options."""

import os
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import NamedTuple

from regcheck.cli.folders import real, tables_at, tables_below
from regcheck.config.project import CONFIG_NAMES, Layer, Project
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.formats import data_format

STDIN = "-"


class Job(NamedTuple):
    source: str
    options: Options
    refusal: str = ""  # why it cannot run, when that is known before reading

    @property
    def path(self) -> str:
        """The name in reports."""
        return "<stdin>" if self.source == STDIN else self.source

    @property
    def inputs(self) -> list[str]:
        return [self.source] if self.options.against is None else [self.source, self.options.against]


class Plan:
    """The config's datasets, under the options of the command line."""

    def __init__(self, project: Project, overrides: Layer) -> None:
        self.project, self.overrides = project, overrides
        self.configured: list[Job] = []
        self._layers: dict[Path, list[Layer]] = {}
        for dataset in project.datasets:
            options = project.options(dataset.layer, overrides)
            sources = [table for path in project.matches(dataset) for table in tables_at(path)]
            self.configured += [Job(source, options) for source in sources]
            for source in sources:
                self._layers.setdefault(real(source), []).append(dataset.layer)
            if not sources:
                refusal = f"this dataset of {project.path} matches no file."
                self.configured.append(Job(project.locate(dataset.pattern), options, refusal))

    def named(self, paths: Sequence[str]) -> list[Job]:
        """The jobs for paths on the command line. No path, or the config's own, means every dataset."""
        tables = [path for path in paths if not _same(path, self.project.path)]
        whole_config = not paths or len(tables) < len(paths)
        if whole_config and not tables and not self.configured:
            lack = (
                f"list datasets in {self.project.path}" if self.project.path else "write a config with: regcheck init"
            )
            raise RegcheckError(f"nothing to lint. Name a table, or {lack}")
        places = [place for path in tables for place in _globbed(path)]
        jobs = [job for place in places for table in self.tables_at(place) for job in self.for_path(table)]
        return _unique([*self.configured, *jobs] if whole_config else jobs)

    def touched(self, paths: Sequence[str]) -> list[Job]:
        """The jobs that a change to these files calls for."""
        if not self.configured:
            return _unique([job for path in paths if data_format(path) for job in self.for_path(path)])
        changed = {place for path in paths for place in _and_folders(path)}
        if any(real(path) in changed for path in (self.project.path, self.project.baseline) if path):
            return _unique(self.configured)
        return _unique([job for job in self.configured if any(real(path) in changed for path in job.inputs)])

    def tables_at(self, path: str) -> list[str]:
        """A folder around configured datasets is never one table."""
        if os.path.isdir(path) and any(real(path) in place.parents for place in self._layers):
            return list(dict.fromkeys([*tables_below(path, self._layers), *self._configured_below(real(path))]))
        return tables_at(path)

    def for_path(self, path: str) -> list[Job]:
        """One job for each dataset that covers the path, or else one with the top-level keys."""
        if os.path.basename(path) in CONFIG_NAMES:
            return [Job(path, Options(), "this is a config, not a table. Name it with --config.")]
        places = _and_folders(path) if self._layers and path != STDIN else []
        layers: list[Layer] = next((self._layers[place] for place in places if place in self._layers), [{}])
        if target := self.overrides.get("target"):  # picks among several models of one table
            layers = [layer for layer in layers if layer.get("target") == target] or layers
        return [Job(path, self.project.options(layer, self.overrides)) for layer in layers]

    def inputs(self, jobs: Sequence[Job]) -> list[str]:
        """What no output may replace: all that the jobs read, the config, and its other datasets."""
        paths = [path for job in (*jobs, *self.configured) for path in job.inputs]
        return list(dict.fromkeys(filter(None, [*paths, self.project.path])))

    def _configured_below(self, folder: Path) -> list[str]:
        return [job.source for job in self.configured if not job.refusal and folder in real(job.source).parents]


def _globbed(path: str) -> list[str]:
    """For a pattern that no shell has expanded."""
    return [path] if os.path.lexists(path) else sorted(glob(path, recursive=True)) or [path]


def _same(path: str, other: str | None) -> bool:
    return other is not None and real(path) == real(other)


def _and_folders(path: str) -> list[Path]:
    """A file belongs to a dataset that is one of the folders around it."""
    place = real(path)
    return [place, *place.parents]


def _unique(jobs: Sequence[Job]) -> list[Job]:
    seen: dict[str, list[Options]] = {}
    unique = []
    for job in jobs:
        earlier = seen.setdefault(os.path.abspath(job.source), [])
        if job.options not in earlier:
            earlier.append(job.options)
            unique.append(job)
    return unique
