import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from regcheck.cli.commands import regcheck


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test starts in an empty working folder, outside any CI job."""
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "FORCE_COLOR", "GITHUB_STEP_SUMMARY", "REGCHECK_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.fixture
def checkout():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def cli():
    """Run the command in this process, which is quick."""
    return lambda *args, **more: CliRunner().invoke(
        regcheck, args, prog_name="regcheck", catch_exceptions=False, **more
    )


@pytest.fixture
def process():
    """Run the installed command."""

    def run(*args, **more):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(["regcheck", *args], text=True, timeout=120, **streams | more)

    return run


@pytest.fixture
def tables(cli):
    """The tables of the JSON report."""

    def lint(*args):
        run = cli("lint", "--format", "json", *args)
        assert run.exit_code in (0, 1), run.stderr
        return json.loads(run.stdout)["tables"]

    return lint


@pytest.fixture
def homes():
    """Write a healthy table, or one with an exact dependency, with -999 in some rows, or with more columns."""

    def write(path="homes.csv", *, rows=200, dependent=False, sentinels=(), **columns):
        rng = np.random.default_rng(0)
        frame = pd.DataFrame({name: rng.uniform(20, 80, rows).round(2) for name in ("living", "basement", "age")})
        frame["price"] = (3 * frame.living + frame.basement - frame.age + rng.normal(0, 20, rows)).round(1)
        if dependent:
            frame["total"] = (frame.living + frame.basement).round(2)
        frame.loc[list(sentinels), "age"] = -999
        frame = frame.assign(**columns)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        frame.to_parquet(path) if path.endswith(".parquet") else frame.to_csv(path, index=False)
        return frame

    return write


@pytest.fixture
def config():
    return lambda text, path=".regcheck.yml": Path(path).write_text(text, encoding="utf-8")


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Make a plugin visible to new processes, as pip would."""
    site = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("PYTHONPATH", str(site))

    def add(source, module="extra"):
        (site / f"{module}.py").write_text(source, encoding="utf-8")
        (info := site / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {module}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[regcheck]\nchecks = {module}\n")

    return add
