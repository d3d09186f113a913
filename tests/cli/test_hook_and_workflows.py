import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from regcheck.readers.formats import installed_readers


def run(*command, **more):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **more)


@pytest.fixture
def hook(checkout):
    (hook,) = yaml.safe_load((checkout / ".pre-commit-hooks.yaml").read_text())
    return hook


def test_the_hook_sees_every_format(hook):
    names = [f"DATA/A{suffix.upper()}" for reader in installed_readers() for suffix in reader.suffixes]
    assert all(re.search(hook["files"], name) for name in [*names, ".regcheck.yml", ".regcheck-baseline.json"])
    assert all(re.search(hook["files"], name) for name in ("sales/year=2024/000000_0", "sales/_delta_log/01.json"))
    assert not any(re.search(hook["files"], name) for name in ("train.py", "package.json", "train.csv.dvc"))


def test_the_hook_under_pre_commit(hook, homes, config, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("cache")))
    local = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}  # no second install
    config(json.dumps(local), ".pre-commit-config.yaml")
    config("datasets: [homes.csv]")
    homes(dependent=True), homes("fixture.csv", dependent=True)
    run("git", "init", check=True)
    assert run("pre-commit", "run", "--files", "fixture.csv").returncode == 0
    assert "homes.csv:1: error exact-dependency" in run("pre-commit", "run", "--files", ".regcheck.yml").stdout


@pytest.mark.parametrize(
    ("changed", "linted"),
    [
        (["other.csv", "notes.txt", "sub/.regcheck.yml"], []),
        (["train.csv"], ["train.csv", "test.csv"]),
        (["parts/part-0.parquet"], ["parts"]),
        (["baseline.json"], ["train.csv", "test.csv", "parts"]),
    ],
)
def test_a_change_lints_the_datasets_that_it_touches(homes, config, tables, changed, linted):
    for path in ("train.csv", "test.csv", "other.csv", "parts/part-0.parquet"):
        homes(path)
    config("baseline: baseline.json\ndatasets: [train.csv, {path: test.csv, against: train.csv}, parts]")
    config('{"version": 1, "findings": []}', "baseline.json")
    assert [table["path"] for table in tables("--changed", *changed)] == linted


def test_without_datasets_a_change_lints_what_is_surely_a_table(homes, tables):
    homes()
    assert [table["path"] for table in tables("--changed", "homes.csv", "requirements.txt")] == ["homes.csv"]


@pytest.mark.parametrize(
    ("paths", "args"),
    [("", ""), ("*.csv", ""), ("my data.csv\n", "--target price --exclude 'bas*' --ignore \"trace-rank\"")],
)
def test_the_action_script(checkout, homes, config, folder, paths, args):
    homes("my data.csv", batch=7)
    config("datasets: [my data.csv]")
    os.symlink(sys.prefix, "regcheck")
    script = yaml.safe_load((checkout / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    inputs = {"PATHS": paths, "ARGS": args, "SARIF_FILE": "out.sarif"}
    runner = {"RUNNER_TEMP": str(folder), "GITHUB_STEP_SUMMARY": "summary.md"}
    step = run("bash", "-eo", "pipefail", "-c", script, env=os.environ | inputs | runner)
    assert step.returncode == 1
    assert "\n::warning file=my data.csv,line=1,title=constant-column::" in step.stdout
    assert "constant-column" in Path("summary.md").read_text()
    assert json.loads(Path("out.sarif").read_text())["runs"][0]["results"][0]["ruleId"] == "constant-column"


def test_the_gitlab_job_writes_its_artifact(checkout, homes, config):
    homes(dependent=True)
    config("datasets: [homes.csv]")
    job = yaml.safe_load((checkout / "examples/ci/gitlab-ci.yml").read_text())["regcheck"]
    assert run("sh", "-c", job["script"][-1]).returncode == 1
    report = json.loads(Path(job["artifacts"]["reports"]["codequality"]).read_text())
    assert report[0]["check_name"] == "exact-dependency"


def test_the_upload_cannot_see_the_tables(checkout):
    """It would hash their lines, and warn for each fingerprint of ours."""
    upload = yaml.safe_load((checkout / "examples/ci/github.yml").read_text())["jobs"]["regcheck"]["steps"][-1]
    assert upload["with"]["checkout_path"].endswith("/.github")


def test_the_dvc_stage_depends_on_all_it_reads_and_writes_what_training_needs(checkout, homes, config, cli):
    homes("data/train.csv", dependent=True)
    config("datasets: [data/train.csv]")
    cli("lint", "--baseline", ".regcheck-baseline.json", "--update-baseline")
    read = {path.as_posix() for path in Path().rglob("*") if path.is_file()}
    stages = yaml.safe_load((checkout / "examples/ci/dvc.yaml").read_text())["stages"]
    assert set(stages["regcheck"]["deps"]) == read
    assert run("sh", "-c", stages["regcheck"]["cmd"]).returncode == 0
    assert json.loads(Path(stages["train"]["deps"][-1]).read_text())["tables"][0]["rows"] == 200
