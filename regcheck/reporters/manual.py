"""A rule's docstring, as `explain`, SARIF help and the rules page show it."""

import inspect
import re

from regcheck.config.selection import option_types
from regcheck.config.values import dashed, describe
from regcheck.plugin.rule import Rule


def summary(rule: type[Rule]) -> str:
    return " ".join(_paragraphs(rule)[0].split())


def description(rule: type[Rule]) -> str:
    """The summary and the paragraph after it, as one line without markup."""
    return " ".join(without_markup(" ".join(_paragraphs(rule)[:2])).split())


def page(rule: type[Rule]) -> str:
    """Markdown: the docstring, then what the rule needs and its own options."""
    parts = _paragraphs(rule)
    if rule.needs:
        parts.append("**Needs** " + " and ".join(f"`--{dashed(name)}`" for name in rule.needs) + ".")
    own = {name: kind for name, kind in option_types(rule).items() if name not in Rule.__annotations__}
    if own:
        lines = [f"    {dashed(name)}: {_yaml(getattr(rule, name, None))}  # {describe(own[name])}" for name in own]
        parts.append("\n".join(["```yaml", "rules:", f"  {rule.name}:", *lines, "```"]))
    return "\n\n".join(parts)


def without_markup(markdown: str) -> str:
    indented = re.sub(r"^```.*\n((?s:.*?))\n```$", lambda code: re.sub(r"(?m)^", "    ", code[1]), markdown, flags=re.M)
    return re.sub(r"\*\*(\S.*?)\*\*", r"\1", indented)


def _paragraphs(rule: type[Rule]) -> list[str]:
    # Not inspect.getdoc, which would give a rule without a docstring that of its base class.
    return (inspect.cleandoc(rule.__doc__ or "") or f"The rule {rule.name}.").split("\n\n")


def _yaml(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    if isinstance(value, str) and not re.fullmatch(r"\w[\w.-]*", value):
        return "'" + value.replace("'", "''") + "'"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
