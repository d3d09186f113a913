"""The report for programs."""

from regcheck.core.plaintext import json_text
from regcheck.reporters.outcome import Outcome

VERSION = 1


def render(outcome: Outcome) -> str:
    return json_text(
        {
            "version": VERSION,
            "tables": [report.to_dict() for report in outcome.reports],
            "errors": [failure._asdict() for failure in outcome.errors],
            "accepted": outcome.accepted,
        }
    )
