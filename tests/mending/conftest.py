import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from regcheck import Check
from regcheck.cli.commands import regcheck


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def cli():
    return lambda *args, **more: CliRunner().invoke(regcheck, args, catch_exceptions=False, **more)


@pytest.fixture
def homes():
    """A healthy table."""

    def make(rows=400):
        rng = np.random.default_rng(0)
        frame = pd.DataFrame({"area": rng.uniform(30, 120, rows).round(1), "age": rng.integers(5, 80, rows)})
        frame["city"] = rng.choice(["Lyon", "Nice", "Metz"], rows)
        frame["rent"] = (500 + 9 * frame.area - 2 * frame.age + rng.normal(0, 60, rows)).round(2)
        return frame

    return make


@pytest.fixture
def mending(monkeypatch):
    """Let the only rule be one that offers these mends for the table that it first sees."""

    def install(*mends, always=False, **fields):
        seen = []

        class Planted(Check):
            name = "planted"

            def judge(self, fit):
                seen.append(fit.rows)
                if (mends or fields) and (always or len(seen) == 1):
                    yield self.finding("warning", "=a fault", mends=mends, **fields)

        monkeypatch.setattr("regcheck.run.configured_rules", lambda options: [Planted()])
        return seen

    return install
