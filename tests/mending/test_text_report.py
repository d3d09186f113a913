"""The text report says what `fix` can mend, and folds repeats."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from regcheck import Check, Mend


def test_the_report_says_what_can_be_mended(cli, mending, homes):
    homes().to_csv("in.csv", index=False)
    for safe, flag, word in (True, "", "safe"), (False, " --unsafe", "unsafe"):
        mending(Mend.blank("age", safe=safe), rows=[3, 4], always=True)
        lines = cli("lint", "in.csv", "--target", "rent", "--format", "json", "-o", "report.json").stdout.splitlines()
        assert f"  regcheck fix{flag} mends this." in lines
        assert f"regcheck fix{flag} can mend 1 finding." in lines
        assert json.loads(Path("report.json").read_text())["tables"][0]["findings"][0]["fix"] == word


def test_a_mend_of_rows_that_are_not_known_is_not_offered(cli, mending, homes):
    homes().to_csv("in.csv", index=False)
    mending(Mend.blank("age"), rows=range(1, 200))
    assert "regcheck fix" not in cli("lint", "in.csv", "--target", "rent").stdout


def test_repeats_fold_into_a_screenful_and_other_formats_keep_each(cli, monkeypatch):
    class Many(Check):
        name = "many"

        def judge(self, fit):
            yield from (self.finding("warning", f"fault {at}", "Mend it.", columns=[f"c{at:02}"]) for at in range(60))
            yield self.finding("note", "the only one of its kind")

    monkeypatch.setattr("regcheck.run.configured_rules", lambda options: [Many()])
    pd.DataFrame(np.random.default_rng(0).normal(size=(9, 2)), columns=["x", "y"]).to_csv("in.csv", index=False)
    text = cli("lint", "in.csv").stdout
    assert len(text.splitlines()) < 20
    assert "in.csv: warning many: 57 more of this kind, about c03, c04, c05, c06 and 53 more." in text
    assert "the only one of its kind" in text
    assert "60 warnings, 1 note." in text
    for format in "full", "json", "sarif":
        assert cli("lint", "in.csv", "--format", format).stdout.count("fault 59") == 1


def test_many_rules_that_lack_an_option_share_one_clause(cli, homes):
    homes().to_csv("in.csv", index=False)
    lint, rules = ("lint", "in.csv", "--target", "rent", "--select"), "extrapolation,split-overlap,r2-mismatch"
    assert "extrapolation, split-overlap (needs --against)" in cli(*lint, rules).stdout
    rules += ",residual-orthogonality"
    assert "  Skipped: 4 rules that need --against, --predictions or --reported-r2\n" in cli(*lint, rules).stdout
    assert "r2-mismatch (needs --reported-r2)" in cli(*lint, rules, "--format", "full").stdout
