"""What a reporter is given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from regcheck.reporters.report import TableReport


class Failure(NamedTuple):
    """Why a table could not be linted, or a check that crashed on it."""

    path: str
    message: str


class Outcome(NamedTuple):
    """One run of `regcheck lint`."""

    reports: Sequence[TableReport]  # without the findings that the baseline accepts
    unread: Sequence[Failure] = ()
    accepted: int = 0  # findings that the baseline took out

    @property
    def errors(self) -> list[Failure]:
        crashes = [Failure(report.path, message) for report in self.reports for message in report.errors]
        return [*self.unread, *crashes]

    @property
    def status(self) -> int:
        """The exit status."""
        return 2 if self.errors else int(not all(report.ok for report in self.reports))

    def listed(self) -> "Outcome":
        """With only the worst rows of each finding, which in Python has them all."""
        reports = [replace(report, findings=[found.listed() for found in report.findings]) for report in self.reports]
        return self._replace(reports=reports)
