"""Column names, values and paths come from outside. Whatever they hold, they stay text."""

import re
from collections.abc import Sequence
from typing import Any

# Control characters, line separators, marks that reorder or hide text, and the stand-ins for a file name's bad bytes
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")
# CI runners obey "##[" and "##vso[" anywhere in a line of the log, and "::" at its start
_LOG_COMMAND = re.compile(r"(?<=##)(?=\[)|(?<=##vso)(?=\[)")


def printable(text: str) -> str:
    """One line, in which every character that would act on the display is spelled out."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def plain(text: str) -> str:
    """Text that neither a terminal nor a CI runner takes for a command."""
    text = _LOG_COMMAND.sub(r"\\", printable(text))
    return text.replace("::", "\\::", 1) if text.lstrip().startswith("::") else text


def markdown(text: str) -> str:
    """Text that holds no markup, HTML or link when it is rendered as GitHub's Markdown."""
    return re.sub(r"[\\`*_\[\]<>&|~#$!@:]|(?<=www)\.", r"\\\g<0>", printable(text))


def json_text(value: Any) -> str:
    """Strict JSON in ASCII, which is as safe in a log as `plain` text is."""
    import json

    text = json.dumps(value, indent=2, allow_nan=False, default=str)
    return re.sub(r"#(?=(vso)?\[)", r"\\u0023", text) + "\n"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], total: int, shown: int = 8) -> str:
    """The first items, and how many of the total are left."""
    head = [str(item) for item in items[:shown]]
    return ", ".join(head) + (f" and {total - len(head):,} more" if total > len(head) else "")
