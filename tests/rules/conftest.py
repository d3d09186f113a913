import pytest

import regcheck


@pytest.fixture
def lint():
    """The warnings and errors of a table, or with `notes` all of its findings."""

    def run(table, notes=False, **options):
        report = regcheck.lint(table, **({"target": "y"} | options))
        assert not report.errors
        return [finding for finding in report.findings if notes or finding.severity != "note"]

    return run
