import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def accepted(cli, homes, config):
    homes("data/homes.csv", dependent=True, sentinels=[3, 40, 90])
    config("baseline: baseline.json\ntarget: price\ndatasets: ['data/*.csv']")
    assert cli("lint", "--update-baseline").exit_code == 0


def entries():
    return [(entry["path"], entry["rule"]) for entry in json.loads(Path("baseline.json").read_text())["findings"]]


def test_the_file_is_sorted_and_stable(cli):
    assert entries() == [("data/homes.csv", "exact-dependency"), ("data/homes.csv", "sentinel-value")]
    before = Path("baseline.json").read_bytes()
    cli("lint", "--update-baseline")
    assert Path("baseline.json").read_bytes() == before


def test_accepted_findings_pass_in_every_format(cli):
    run = cli("lint")
    assert (run.exit_code, run.stderr) == (0, "")
    assert run.stdout.endswith("No new findings. The baseline accepts 2 findings.\n")
    assert json.loads(cli("lint", "--format", "sarif").stdout)["runs"][0]["results"] == []
    assert cli("lint", "--no-baseline").exit_code == 1


@pytest.mark.parametrize(("rows", "sentinels"), [(200, [7, 8, 150]), (100, [1, 2, 3]), (2000, range(0, 2000, 60))])
def test_rows_may_come_go_and_move(cli, homes, rows, sentinels):
    homes("data/homes.csv", rows=rows, dependent=True, sentinels=sentinels)
    run = cli("lint")
    assert (run.exit_code, run.stderr) == (0, "")


def test_a_much_larger_count_fails(cli, homes):
    homes("data/homes.csv", dependent=True, sentinels=range(12))
    run = cli("lint")
    assert run.exit_code == 1
    assert "The baseline accepts it for 3 rows of 200." in run.stdout


def test_a_higher_severity_fails(cli, config):
    config(Path(".regcheck.yml").read_text() + "\nrules: {sentinel-value: error}")
    run = cli("lint")
    assert run.exit_code == 1
    assert "accepts it only as a warning" in run.stdout


def test_a_new_cause_and_another_table_fail(homes, tables):
    homes("data/homes.csv", dependent=True, sentinels=[3, 40, 90], twice=lambda frame: 2 * frame.age)
    homes("data/new.csv", dependent=True)
    old, new = ([set(found["columns"]) for found in table["findings"]] for table in tables())
    assert {"age", "twice"} in old
    assert new == [{"living", "basement", "total"}]


def test_mending_some_columns_of_a_finding_does_not_fail_the_rest(cli, homes):
    homes("data/homes.csv", batch=1, lot=2)
    cli("lint", "--update-baseline")
    homes("data/homes.csv", batch=1)
    assert cli("lint").exit_code == 0
    homes("data/homes.csv", batch=1, shift=3)
    assert cli("lint").exit_code == 1


def test_another_equation_among_the_same_columns_fails(cli, homes):
    homes("data/homes.csv", total=lambda frame: frame.living)
    assert cli("lint").exit_code == 1


def test_stale_entries_are_mentioned_and_tidied(cli, homes):
    homes("data/homes.csv", dependent=True)
    run = cli("lint")
    assert run.exit_code == 0
    assert "1 stale entry: sentinel-value in data/homes.csv" in run.stderr
    cli("lint", "--update-baseline")
    assert entries() == [("data/homes.csv", "exact-dependency")]


def test_a_partial_run_keeps_the_other_entries(cli, homes):
    homes("data/a.csv", batch=1)
    cli("lint", "data/a.csv", "--update-baseline")
    cli("lint", "--select", "collinearity", "--update-baseline")
    assert [rule for _, rule in entries()] == ["constant-column", "exact-dependency", "sentinel-value"]
    Path("data/a.csv").unlink()
    cli("lint", "--update-baseline")
    assert len(entries()) == 2


def test_a_run_with_errors_writes_nothing(cli, homes):
    homes("data/homes.csv")
    Path("data/empty.csv").touch()
    assert cli("lint", "--update-baseline").exit_code == 2
    assert len(entries()) == 2


def test_it_holds_in_another_clone_and_from_another_folder(cli, folder, tmp_path_factory, monkeypatch):
    clone = shutil.copytree(folder, tmp_path_factory.mktemp("clone"), dirs_exist_ok=True)
    monkeypatch.chdir(clone / "data")
    assert cli("lint", "homes.csv").exit_code == 0


@pytest.mark.parametrize(
    "text", ["<<<<<<< HEAD", "[]", '{"version": 3, "findings": []}', '{"version": 1, "findings": [{}]}', "[" * 9999]
)
def test_a_foreign_file_is_refused_and_kept(cli, text):
    Path("baseline.json").write_text(text)
    run = cli("lint", "--update-baseline")
    assert run.exit_code == 2
    assert "is not a baseline" in run.stderr
    assert Path("baseline.json").read_text() == text


def test_a_missing_file_is_refused(cli):
    assert "gone.json does not exist" in cli("lint", "--baseline", "gone.json").stderr
