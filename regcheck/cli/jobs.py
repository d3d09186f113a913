"""Which tables a command reads, and with what options."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from regcheck.cli.folders import matching, real, tables_at, tables_below
from regcheck.config.project import CONFIG_NAMES, Layer, Project
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.core.urls import Url, is_url, shown
from regcheck.readers.formats import data_format

STDIN = "-"


class Job(NamedTuple):
    source: str
    options: Options
    refusal: str = ""  # why it cannot run, when that is known before reading
    accepted: Any = None  # what the baseline holds of the table

    @property
    def path(self) -> str:
        """The name in reports."""
        return "<stdin>" if self.source == STDIN else shown(self.source)

    @property
    def inputs(self) -> list[str]:
        return [self.source] if self.options.against is None else [self.source, self.options.against]


class Plan:
    """The config's datasets, under the options of the command line. A bucket is asked only about what will be read."""

    def __init__(self, project: Project, overrides: Layer) -> None:
        self.project, self.overrides = project, overrides
        self.configured: list[Job] = []
        self._layers: dict[Path, list[Layer]] = {}
        for dataset in project.datasets:
            options = project.options(dataset.layer, overrides)
            if is_url(dataset.pattern):
                self.configured.append(Job(dataset.pattern, options))
                continue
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
        jobs = [job for path in tables for job in self._for_pattern(path)]
        return _unique([*_listed(self.configured), *jobs] if whole_config else jobs)

    def touched(self, paths: Sequence[str]) -> list[Job]:
        """The jobs that a change to these files calls for."""
        if not self.configured:
            return _unique([job for path in paths if data_format(path) for job in self.for_path(path)])
        changed = {place for path in paths for place in _and_folders(path)}
        if any(real(path) in changed for path in (self.project.path, self.project.baseline) if path):
            return _unique(_listed(self.configured))
        return _unique(_listed([job for job in self.configured if changed.intersection(map(real, job.inputs))]))

    def tables_at(self, path: str) -> list[str]:
        """A folder around configured datasets is never one table."""
        if os.path.isdir(path) and any(real(path) in place.parents for place in self._layers):
            return list(dict.fromkeys([*tables_below(path, self._layers), *self._configured_below(real(path))]))
        try:
            return tables_at(path)
        except RegcheckError as error:
            raise RegcheckError(f"{shown(path)}: {error}") from error

    def for_path(self, path: str) -> list[Job]:
        """One job for each dataset that covers the path, or else one with the top-level keys."""
        if os.path.basename(path) in CONFIG_NAMES:
            return [Job(path, Options(), "this is a config, not a table. Name it with --config.")]
        places = _and_folders(path) if self._layers and path != STDIN else []
        layers: list[Layer] = next((self._layers[place] for place in places if place in self._layers), [{}])
        if is_url(path):
            layers = [dataset.layer for dataset in self.project.datasets if _covers(dataset.pattern, path)] or [{}]
        if target := self.overrides.get("target"):  # picks among several models of one table
            layers = [layer for layer in layers if layer.get("target") == target] or layers
        return [Job(path, self.project.options(layer, self.overrides)) for layer in layers]

    def inputs(self, jobs: Sequence[Job]) -> list[str]:
        """What no output may replace: all that the jobs read, the config, and its other datasets."""
        paths = [path for job in (*jobs, *self.configured) for path in job.inputs]
        return list(dict.fromkeys(filter(None, [*paths, self.project.path])))

    def _configured_below(self, folder: Path) -> list[str]:
        local = [job.source for job in self.configured if not job.refusal and not is_url(job.source)]
        return [source for source in local if folder in real(source).parents]

    def _for_pattern(self, path: str) -> list[Job]:
        if is_url(path):
            found = _in_bucket(Job(path, Options()))
            return [job for one in found for job in ([one] if one.refusal else self.for_path(one.source))]
        tables = [table for place in matching(path) or [path] for table in self.tables_at(place)]
        return [job for table in tables for job in self.for_path(table)]


def _listed(jobs: Sequence[Job]) -> list[Job]:
    return [found for job in jobs for found in (_in_bucket(job) if is_url(job.source) else [job])]


def _in_bucket(job: Job) -> list[Job]:
    """A job for each table at a URL. A bucket that fails must not keep the other tables from being linted."""
    try:
        sources = [table for url in matching(job.source) for table in tables_at(url)]
    except RegcheckError as error:
        return [job._replace(refusal=str(error))]
    return [job._replace(source=source) for source in sources] or [job._replace(refusal="no such object or folder.")]


def _covers(pattern: str, url: str) -> bool:
    """Whether a dataset's URL selects this one, or a folder around it."""
    if not is_url(pattern) or Url.of(pattern).scheme != Url.of(url).scheme:
        return False
    return _selects(Url.of(pattern).path.split("/"), Url.of(url).path.split("/"))


def _selects(patterns: list[str], names: list[str]) -> bool:
    if not patterns or not names:
        return not patterns
    if patterns[0] == "**":
        return _selects(patterns[1:], names) or _selects(patterns, names[1:])
    return (patterns[0] == names[0] or fnmatchcase(names[0], patterns[0])) and _selects(patterns[1:], names[1:])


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
