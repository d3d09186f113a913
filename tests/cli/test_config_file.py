import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regcheck import RegcheckError
from regcheck.config.file import load
from regcheck.config.validate import options_from


def test_found_from_below_with_paths_from_its_own_folder(homes, config, tables, monkeypatch):
    homes("data/a.csv"), homes("data/deep/b.csv"), homes("train.csv")
    config("datasets:\n  - path: data/**/*.csv\n    target: price\n    against: train.csv")
    monkeypatch.chdir("data/deep")
    assert [(table["path"], table["target"]) for table in tables()] == [("../a.csv", "price"), ("b.csv", "price")]


def test_command_line_beats_dataset_beats_top_level(homes, config, tables):
    homes("a.csv"), homes("b.csv")
    config("target: age\ndatasets:\n  - {path: a.csv, target: price}\n  - b.csv")
    assert [table["target"] for table in tables()] == ["price", "age"]
    assert [table["target"] for table in tables("--target", "living")] == ["living", "living"]
    assert [table["target"] for table in tables("a.csv", "--no-config")] == [None]


def test_a_switch_can_be_overruled(cli, homes, config):
    homes()
    config("no-intercept: yes")
    widths = [json.loads(cli("stats", "homes.csv", "--format", "json", *more).stdout) for more in ([], ["--intercept"])]
    assert [figures["design_columns"] for figures in widths] == [4, 5]


def test_a_path_picks_up_its_dataset(homes, config, tables, folder):
    homes("data/a[1].csv"), homes("other.csv")
    config("datasets:\n  - {path: 'data/*.csv', target: price}\n  - gone.csv")
    assert [table["target"] for table in tables(str(folder / "data/a[1].csv"), "other.csv")] == ["price", None]


def test_two_models_of_one_table(homes, config, tables):
    homes()
    config("datasets:\n  - {path: homes.csv, target: price}\n  - {path: homes.csv, target: age, exclude: price}")
    assert [table["target"] for table in tables("homes.csv")] == ["price", "age"]
    assert [table["features"] for table in tables("homes.csv", "--target", "age")] == [["living", "basement"]]


def test_the_config_as_a_path_means_every_dataset_once(homes, config, tables):
    homes("a.csv"), homes("b.csv")
    config("datasets: [a.csv, b.csv]")
    assert [table["path"] for table in tables("b.csv", ".regcheck.yml")] == ["a.csv", "b.csv"]


def test_a_dataset_that_matches_nothing_fails_alone(cli, homes, config):
    homes(dependent=True)
    config("datasets: ['gone/*.csv', homes.csv]")
    run = cli("lint")
    assert run.exit_code == 2
    assert "gone/*.csv: this dataset of .regcheck.yml matches no file" in run.stderr
    assert "exact-dependency" in run.stdout


def test_rules_merge_option_by_option(homes, config, tables):
    homes("a.csv", batch=7), homes("b.csv", lot=1)
    config(
        "rules: {constant-column: error}\n"
        "datasets:\n  - {path: '*.csv', rules: {constant-column: {ignore-columns: [b*]}}}"
    )
    assert [[found["severity"] for found in table["findings"]] for table in tables()] == [[], ["error"]]


@pytest.mark.parametrize("text", ["rules: {constant-column: off}", "ignore: 'con*'"])
def test_select_turns_a_rule_on_again(cli, homes, config, text):
    homes(batch=7)
    config(text)
    assert cli("lint", "homes.csv").exit_code == 0
    assert cli("lint", "homes.csv", "--select", "constant-column").exit_code == 1


def test_format_and_output_are_keys(cli, homes, config):
    homes()
    config("format: gitlab\noutput: out.json")
    assert json.loads(cli("lint", "homes.csv", "--format", "json").stdout)["version"] == 1
    assert not Path("out.json").exists()
    cli("lint", "homes.csv")
    assert json.loads(Path("out.json").read_text()) == []


def test_names_stay_names(homes, config, tables):
    homes(**dict.fromkeys(("no", "on", "010", "2020", "1e3", "null", "a,b", "12:30"), 1))
    config("exclude: [no, on, 010, 2020, 1e3, null, 'a,b', 12:30]")
    assert tables("homes.csv")[0]["features"] == ["living", "basement", "age", "price"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_digits_survive_in_any_saved_form(encoding):
    Path("c.yml").write_bytes("reported-r2: 0.60\r\nridge: 1e-8\r\ntarget: größe\r\n".encode(encoding))
    assert load("c.yml").layer == {"reported_r2": "0.60", "ridge": 1e-8, "target": "größe"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
MISTAKES = {
    "\ntraget: price": ":2: unknown key traget. Did you mean target?",
    "dataset: []": "Did you mean datasets?",
    "datasets:\n  - path: a.csv\n    exlude: [id]": ":3: unknown key exlude. Did you mean exclude?",
    "rules:\n  colinearity: off": ":2: unknown rule colinearity. Did you mean collinearity?",
    "rules:\n  collinearity: {maxvif: 5}": "Did you mean max-vif?",
    "rules:\n  collinearity: {max-vif: high}": "max-vif takes a number, not 'high'",
    "rules:\n  collinearity: {name: x}": "unknown option name",
    "rules:\n  collinearity: loud": "off, on, a severity",
    "rules: [collinearity]": "a mapping",
    "target: a\ntarget: b": ":2: target is given twice, first on line 1",
    "fail-on: note\nfail_on: error": ":2: fail-on is given twice",
    "exclude: [*_id]": 'Write "*_id", in quotes',
    "decimal: ,": "needs quotes",
    "rules:\n\tcollinearity: off": "Indent with spaces",
    "target: !!python/object/apply:os.getcwd []": "YAML tag",
    "target: [a, b]": "target takes text",
    "datasets: a.csv": "a list",
    "datasets:\n  - target: price": ":2: this dataset has no path",
    'datasets: ["data\\train.csv"]': "write paths with /",
    "datasets:\n  - {path: a.csv, baseline: b}": "top level",
    "update-baseline: true": "command line",
    "version: 2\nnew-key: 1": "version takes 1",
    "- a.csv": "a config is a mapping",
    "target: a\n---\ntarget: b": "second YAML document",
    "a: " + "[" * 5000: "nested more than",
    BOMB: "more than 200,000 values",
    "#" * 1_000_001: "larger than",
}


@pytest.mark.parametrize(("text", "words"), MISTAKES.items(), ids=MISTAKES.values())
def test_a_mistake_stops_the_run_before_any_data(cli, homes, config, text, words):
    homes()
    config(text)
    run = cli("lint", "homes.csv")
    assert (run.exit_code, run.stdout) == (2, "")
    assert run.stderr.startswith("regcheck: error: .regcheck.yml:")
    assert words in run.stderr


def test_python_keywords():
    train = pd.DataFrame()
    options = options_from(
        {"target": 0, "features": pd.Index(["a,b", "c"]), "ridge": np.int64(2), "against": train, "weights": None}
    )
    assert (options.target, options.features, options.ridge, options.weights) == ("0", ("a,b", "c"), 2.0, None)
    assert options.against is train
    with pytest.raises(RegcheckError, match="Did you mean target"):
        options_from({"targets": "y"})


def test_version_1_files_still_open(cli, checkout):
    args = ["lint", "--config", str(checkout / "tests/cli/version1/config.yml")]
    args += ["--select", "exact-dependency,sentinel-value"]
    run = cli(*args)
    assert (run.exit_code, run.stderr) == (0, "")
    assert json.loads(run.stdout)["accepted"] == 2
    assert cli(*args, "--no-baseline").exit_code == 1
