"""Write docs/rules.md from the docstrings of the built-in rules. Run it with: make docs"""

from pathlib import Path

from regcheck.plugin.rule import installed_rules
from regcheck.reporters import manual

PAGE = Path(__file__).with_name("rules.md")
HEAD = """\
# Rules

<!-- Written by "make docs" from the rules' docstrings. Edit those. -->

`regcheck explain RULE` shows the same text. Besides its own options, every rule takes `severity` and
`ignore-columns`; see [Configuration](configuration.md#rules).

| Rule | Reports |
|---|---|
"""


def render() -> str:
    rules = [rule for rule in installed_rules() if rule.__module__.startswith("regcheck_checks.")]
    summaries = [manual.summary(rule).replace("|", "\\|") for rule in rules]
    index = "".join(
        f"| [`{rule.name}`](#{rule.name}) | {text} |\n" for rule, text in zip(rules, summaries, strict=True)
    )
    return HEAD + index + "".join(f"\n## {rule.name}\n\n{manual.page(rule)}\n" for rule in rules)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
