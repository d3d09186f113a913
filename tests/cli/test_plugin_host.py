import json
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import regcheck
from regcheck.config.values import typed
from regcheck.testing import assert_batch_invariant, assert_findings, run_rule

HOOK = "import regcheck\n{}\n@regcheck.hookimpl\ndef {}():\n    return [{}]\n"


def test_the_example_plugin(process, install, config, checkout):
    install((checkout / "examples/plugin/regcheck_negative_fit.py").read_text())
    Path("curve.csv").write_text("size,price\n" + "".join(f"{size},{size**2}\n" for size in range(1, 21)))
    config("rules: {negative-fit: {floor: -20}}")
    run = process("lint", "curve.csv", "--target", "price", "--select", "negative-fit", "--format", "json")
    assert json.loads(run.stdout)["tables"][0]["findings"][0]["lines"] == [2, 3]
    assert "floor: 0  # a number" in process("explain", "negative-fit").stdout


def test_a_reader_plugin(process, install):
    setup = "import numpy\nfrom regcheck.readers import Reader, open_table"
    reader = "Reader('npy', ('.npy',), lambda path, options: open_table(numpy.load(path), options))"
    install(HOOK.format(setup, "regcheck_readers", reader))
    np.save("a.npy", np.random.default_rng(0).uniform(size=(50, 3)))
    assert process("lint", "a.npy").stdout.startswith("a.npy: 50 rows, 3 features")


def test_a_reporter_can_refuse_before_any_data_is_read(process, install):
    setup = "from regcheck.reporters import Reporter\ndef refuse(): raise regcheck.RegcheckError('install the extra')"
    install(HOOK.format(setup, "regcheck_reporters", "Reporter('plot', str, prepare=refuse)"))
    assert process("lint", "gone.csv", "--format", "plot").stderr == "regcheck: error: install the extra\n"


def test_a_crashed_check_does_not_hide_other_findings(process, install, homes):
    install(HOOK.format("class Empty(regcheck.Check): name = 'empty'", "regcheck_checks", "Empty"))
    homes(dependent=True)
    run = process("lint", "homes.csv")
    assert run.returncode == 2
    assert "empty crashed" in run.stderr
    assert "exact-dependency" in run.stdout


BROKEN = {
    "extra is broken: ModuleNotFoundError": "import not_installed",
    "extra is broken: SystemExit": "raise SystemExit(0)",
    "extra has no hook": "def regcheck_checks(): return []",
    "unknown hook 'regcheck_rules'": HOOK.format("", "regcheck_rules", ""),
    "not a subclass of Check or RowCheck": HOOK.format("", "regcheck_checks", "int"),
    "extra and regcheck_checks both define collinearity": HOOK.format(
        "class Twin(regcheck.Check): name = 'collinearity'", "regcheck_checks", "Twin"
    ),
}


@pytest.mark.parametrize(("words", "source"), BROKEN.items(), ids=BROKEN)
def test_a_broken_plugin_is_named(process, install, words, source):
    install(source)
    run = process("rules")
    assert run.returncode == 2
    assert words in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("annotation", "text", "value", "bad"),
    [
        (float, "1e-8", 1e-8, "nan"),
        (int, "010", 10, "1.5"),
        (bool, "Off", False, "2"),
        (str, "no", "no", ["a"]),
        (Literal["a", "b"], "b", "b", "c"),
        (tuple[int, ...], "1, 2", (1, 2), ["1,2"]),
        (float | None, None, None, True),
    ],
)
def test_option_types(annotation, text, value, bad):
    assert typed("limit", text, annotation) == value
    with pytest.raises(regcheck.RegcheckError, match="limit takes"):
        typed("limit", bad, annotation)


class CountsBlocks(regcheck.RowCheck):
    name = "counts-blocks"
    needs = ("target",)

    def scan(self, rows):
        return 1

    def judge(self, fit, blocks):
        yield self.finding("note", f"{blocks} blocks")


def test_the_testing_helpers_can_fail(homes):
    frame = homes()
    with pytest.raises(AssertionError, match="in blocks of 7 rows, message is '29 blocks'"):
        assert_batch_invariant(CountsBlocks, frame, target="price")
    with pytest.raises(AssertionError, match="expected 0 findings, got 1"):
        assert_findings(CountsBlocks, frame, [], target="price")
    with pytest.raises(AssertionError, match="was skipped: needs --target"):
        run_rule(CountsBlocks, frame)
