"""`regcheck rules` and `regcheck explain`."""

import re
import shutil
import textwrap

from regcheck.config.selection import rule_named
from regcheck.plugin.rule import installed_rules
from regcheck.reporters import manual
from regcheck.reporters.text import BOLD, paint

WIDEST = 100


def rule_list(colour: bool) -> str:
    rules = installed_rules()
    width = max((len(rule.name) for rule in rules), default=0)
    return "".join(f"{paint(rule.name.ljust(width), BOLD, colour)}  {manual.summary(rule)}\n" for rule in rules)


def rule_page(name: str, colour: bool) -> str:
    page = manual.page(rule_named(name))
    width = min(shutil.get_terminal_size().columns, WIDEST)
    parts = re.split(r"(?ms)(^```.*?^```$)", page)
    blocks = [block for part in parts for block in ([part] if part.startswith("```") else part.split("\n\n"))]
    body = "\n\n".join(_block(block.strip("\n"), width, colour) for block in blocks if block.strip())
    return f"{paint(name, BOLD, colour)}\n\n{body}\n"


def _block(markdown: str, width: int, colour: bool) -> str:
    text = manual.without_markup(markdown)
    if not re.search(r"(?m)^(\s|[-*|] |\d+\. )", text):  # code, lists and tables keep their lines
        text = textwrap.fill(text, width, break_on_hyphens=False, break_long_words=False)
    label = re.match(r"\*\*(.+?)\*\*", markdown)
    return text.replace(label[1], paint(label[1], BOLD, colour), 1) if label else text
