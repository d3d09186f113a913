"""The number of passes, and a broken rule among sound ones."""

import pickle

import pytest

import regcheck
from regcheck.config.selection import configured_rules
from regcheck.core.options import Options
from regcheck.run import lint_table


def passes(table, **options):
    seen = set()
    lint_table(table, Options(target="y", **options), path="t", progress=lambda number, rows: seen.add(number))
    return len(seen)


def test_all_rules_share_two_passes(healthy):
    assert passes(healthy(500)) == 1
    table = healthy(20_000)
    assert passes(table) == 2
    table["total"] = table.a + table.b
    assert passes(table) == 3
    assert passes(table.assign(d=table.d.where(table.index != 9, 1e7))) == 3
    table.loc[::400, "c"] = -999
    assert passes(table) == 3


def test_a_few_incomplete_rows_take_no_pass_of_their_own(healthy):
    table = healthy(40_000)
    table["total"] = table.a + table.b
    table.loc[::4, "c"] = None
    assert passes(table) == 3


class Size(regcheck.Check):
    name = "size"

    def judge(self, fit):
        yield self.finding("note", "", data={"bytes": len(pickle.dumps((fit.summary, fit.census, fit.sample)))})


def test_what_the_first_pass_keeps_does_not_grow_with_the_rows(healthy):
    reports = [lint_table(healthy(rows), Options(), path="t", rules=[Size()]) for rows in (20_000, 400_000)]
    small, large = (report.findings[0].data["bytes"] for report in reports)
    assert large < 1.01 * small


class Broken(regcheck.RowCheck):
    name = "broken"
    stage: str = ""

    def scan(self, rows):
        return {"scan": lambda: 1 / 0, "merge": object, "judge": int}[self.stage]()

    def judge(self, fit, state):
        raise KeyError("late")


@pytest.mark.parametrize(("stage", "error"), [("scan", "ZeroDivision"), ("merge", "TypeError"), ("judge", "KeyError")])
def test_a_crashed_check_fails_the_run_and_hides_nothing(healthy, stage, error):
    rules = [Broken(stage=stage), *configured_rules(Options())]
    report = lint_table(healthy().assign(flat=1), Options(), path="t", rules=rules, block_rows=100)
    assert [finding.rule for finding in report.findings] == ["constant-column"]
    assert not report.ok
    assert f"the check broken crashed: {error}" in report.errors[0]
