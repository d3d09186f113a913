"""Read YAML into mappings, lists and text. Each option gives the text its type, so `no`, `010` and `0.60` survive."""

from collections.abc import Iterator
from typing import Any

import yaml

from regcheck.core.errors import RegcheckError

MOST_BYTES = 1_000_000
MOST_VALUES = 200_000  # with every alias written out
DEEPEST = 20
_QUOTES = 'Text that starts with a sign needs quotes, as in "*_id" or ",".'


class YamlError(RegcheckError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Section(dict[str, Any]):
    """A mapping that knows where it is written."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


def parse(content: bytes) -> Any:
    if len(content) > MOST_BYTES:
        raise YamlError(1, f"the file is larger than {MOST_BYTES:,} bytes.")
    try:
        return _Builder(yaml.parse(content, yaml.BaseLoader)).document()
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        hint = "Indent with spaces." if "'\\t'" in problem else _QUOTES
        raise YamlError(
            error.problem_mark.line + 1 if error.problem_mark else 1, f"not YAML: {problem}. {hint}"
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError):  # the last two for an escape that is no character
        raise YamlError(1, "the file holds something that is not UTF-8 text.") from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}  # the value, and how many values it holds
        self.count = 0

    def document(self) -> Any:
        values: list[Any] = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent) and (value := self.value(next(self.events), 0)) is not None:
                if values:
                    raise YamlError(_line(event), "a second YAML document starts here. Remove the ---.")
                values.append(value)
        return values[0] if values else None

    def value(self, event: Any, depth: int) -> Any:
        if depth > DEEPEST:
            raise YamlError(_line(event), f"nested more than {DEEPEST} deep.")
        if getattr(event, "tag", None):
            raise YamlError(_line(event), f"{event.tag} reads as a YAML tag. {_QUOTES}")
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        before = self.count
        self.spend(1, event)
        value: Any
        if isinstance(event, yaml.MappingStartEvent):
            value = self.section(event, depth + 1)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.name_or_value(item, depth + 1) for item in self.children()]
        else:
            value = None if not event.style and event.value in ("", "~", "null") else event.value
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value

    def name_or_value(self, event: Any, depth: int) -> Any:
        """In a list and as a key, null is a name like any other."""
        value = self.value(event, depth)
        return event.value if isinstance(event, yaml.ScalarEvent) else value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise YamlError(_line(event), f'*{event.anchor} reads as a YAML alias. Write "*{event.anchor}", in quotes.')
        value, size = self.anchors[event.anchor]
        self.spend(size, event)
        return value

    def section(self, start: Any, depth: int) -> Section:
        section = Section(_line(start))
        for event in self.children():
            key, value = self.name_or_value(event, depth), self.value(next(self.events), depth)
            if not isinstance(key, str):
                raise YamlError(_line(event), "a key must be text.")
            if key in section:
                raise YamlError(_line(event), f"{key} is given twice, first on line {section.lines[key]}.")
            section[key], section.lines[key] = value, _line(event)
        merged = section.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, Section):
                raise YamlError(section.lines["<<"], "<< takes a mapping, or a list of mappings.")
            for key in other:
                section.setdefault(key, other[key])
                section.lines.setdefault(key, other.lines[key])
        return section

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def spend(self, values: int, event: Any) -> None:
        self.count += values
        if self.count > MOST_VALUES:
            raise YamlError(_line(event), f"the file holds more than {MOST_VALUES:,} values.")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
