"""Read `.regcheck.yml` and validate all of it, naming the line of each mistake."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from regcheck.config import yamlfile
from regcheck.config.project import Dataset, Layer, Project
from regcheck.config.selection import rules_matching, settings_of
from regcheck.config.validate import OPTION_TYPES, validated
from regcheck.config.values import dashed, known_keys, typed, wrong
from regcheck.config.yamlfile import Section, YamlError
from regcheck.core.errors import RegcheckError

VERSION = "1"
TOP_KEYS = ("version", "datasets", "format", "output", "baseline")
COMMAND_LINE_ONLY = ("config", "no_config", "no_baseline", "update_baseline", "changed", "per_row")


def load(path: str) -> Project:
    try:
        with open(path, "rb") as file:
            return _project(path, yamlfile.parse(file.read(yamlfile.MOST_BYTES + 1)))
    except OSError as error:
        raise RegcheckError(f"{path}: cannot read the config: {error.strerror}.") from None
    except YamlError as error:
        raise RegcheckError(f"{path}:{error.line}: {error}") from None


def _project(path: str, top: Any) -> Project:
    project = Project(path)
    if top is None:
        return project
    if not isinstance(top, Section):
        raise YamlError(1, "a config is a mapping, with keys such as datasets and rules.")
    if top.get("version", VERSION) != VERSION:  # first, because a later version has keys that this one lacks
        with _at(top, "version"):
            raise wrong("version", f"{VERSION} in this release of regcheck", top["version"])
    layer = _layer(project, top, TOP_KEYS)
    run = {}
    for key in ("format", "output", "baseline"):
        if top.get(key) is not None:
            with _at(top, key):
                text = _path(key, top[key])
                run[key] = text if key == "format" or text == "-" else project.locate(text)
    datasets = []
    if top.get("datasets") is not None:
        with _at(top, "datasets"):
            if not isinstance(top["datasets"], list):
                raise wrong("datasets", "a list whose items start with '- path:'", top["datasets"])
            datasets = [dataset for item in top["datasets"] for dataset in _datasets(project, item)]
    return Project(path, layer, datasets, **run)


def _datasets(project: Project, item: Any) -> list[Dataset]:
    if not isinstance(item, Section):
        return [Dataset(_path("a dataset", item), {})]
    layer = _layer(project, item, ("path",))
    if not item.get("path"):
        raise YamlError(item.line, "this dataset has no path.")
    with _at(item, "path"):
        patterns = item["path"] if isinstance(item["path"], list) else [item["path"]]
        return [Dataset(_path("path", pattern), layer) for pattern in patterns]


def _layer(project: Project, section: Section, own_keys: tuple[str, ...]) -> Layer:
    layer: dict[str, Any] = {}
    for key, value in section.items():
        if key in own_keys:
            continue
        with _at(section, key):
            _refuse_misplaced(key.replace("-", "_"))
            (name,) = known_keys({key: value}, [*OPTION_TYPES, *own_keys], "key")
            if name in layer:
                raise RegcheckError(f"{dashed(name)} is given twice.")
            if name == "rules" and isinstance(value, Section):
                _check_rules(value)
            layer |= validated({name: value})
            if name in ("select", "ignore"):
                rules_matching(layer[name])
            if name == "against" and value is not None:
                layer[name] = project.locate(_path(name, value))
    return layer


def _check_rules(section: Section) -> None:
    for name, given in section.items():
        with _at(section, name):
            settings_of(name, validated({"rules": {name: given}})["rules"][name] or {})


def _refuse_misplaced(name: str) -> None:
    if name in COMMAND_LINE_ONLY:
        raise RegcheckError(f"--{dashed(name)} belongs on the command line.")
    if name in TOP_KEYS:
        raise RegcheckError(f"{name} belongs at the top level, not in a dataset.")
    if name == "path":
        raise RegcheckError("path belongs in an item of datasets.")


def _path(name: str, value: Any) -> str:
    text: str = typed(name, value, str)
    if any(sign < " " or "\ud800" <= sign <= "\udfff" for sign in text):  # as when "data\train.csv" is in double quotes
        raise wrong(name, "text without control characters (write paths with /)", value)
    return text


@contextmanager
def _at(section: Section, key: str) -> Iterator[None]:
    try:
        yield
    except YamlError:
        raise
    except RegcheckError as error:
        raise YamlError(section.lines[key], str(error)) from None
