"""SARIF 2.1.0, in the form that GitHub code scanning takes."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from regcheck import __version__
from regcheck.core.plaintext import json_text, printable
from regcheck.plugin.rule import Rule, installed_rules
from regcheck.reporters import manual, wording
from regcheck.reporters.locations import Located, from_root, located
from regcheck.reporters.outcome import Outcome

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
LONGEST_DESCRIPTION = 1024  # GitHub's limit

Json = dict[str, Any]


def render(outcome: Outcome) -> str:
    rules = installed_rules()
    indices = {rule.name: index for index, rule in enumerate(rules)}
    driver = {"name": "regcheck", "version": __version__, "rules": [_rule(rule) for rule in rules]}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [_invocation(outcome)],
        "results": [_result(item, indices.get(item.finding.rule, -1)) for item in located(outcome)],
    }
    return json_text({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: type[Rule]) -> Json:
    page = manual.page(rule)
    return {
        "id": rule.name,
        "shortDescription": {"text": _braced(manual.summary(rule))[:LONGEST_DESCRIPTION]},
        "fullDescription": {"text": _braced(manual.description(rule))[:LONGEST_DESCRIPTION]},
        "help": {"text": _braced(manual.without_markup(page)), "markdown": _braced(page)},
    }


def _result(item: Located, rule_index: int) -> Json:
    finding = item.finding
    location = _location(item.path, item.line)
    if finding.columns:
        location["logicalLocations"] = [{"name": name, "kind": "member"} for name in dict.fromkeys(finding.columns)]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(wording.in_full(finding)),
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": f"{item.fingerprint}:1"},
        "properties": {"cause": finding.cause, "rows": finding.rows, "rowCount": finding.row_count},
    }


def _invocation(outcome: Outcome) -> Json:
    notices = [("error", path, message) for path, message in outcome.errors]
    notices += [("note", report.path, wording.skipped(report)) for report in outcome.reports if report.skipped]
    return {
        "executionSuccessful": not outcome.errors,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text), "locations": [_location(from_root(path), 1)]}
            for level, path, text in notices
        ],
    }


def _location(path: Path, line: int) -> Json:
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _message(text: str) -> Json:
    """Even in plain text, SARIF reads {0} as a placeholder and [text](target) as a link."""
    text = printable(text)
    return {"text": _braced(re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text)}


def _braced(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
