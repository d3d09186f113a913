import json
import os
import stat
from dataclasses import fields
from pathlib import Path

import pytest

from regcheck import __version__
from regcheck.core.options import Options
from regcheck.plugin.rule import installed_rules


def test_a_healthy_table_passes(cli, homes):
    homes()
    run = cli("lint", "homes.csv", "--target", "price")
    assert (run.exit_code, run.stderr) == (0, "")
    assert run.stdout.startswith("homes.csv: 200 rows, 3 features, target price\n")
    assert run.stdout.endswith("\nNo findings.\n")


def test_text_points_at_the_lines(cli, homes):
    homes(dependent=True, sentinels=[9, 29])
    run = cli("lint", "homes.csv", "--target", "price")
    assert run.exit_code == 1
    assert "\nhomes.csv:1: error exact-dependency: total = " in run.stdout
    assert "\nhomes.csv:11: warning sentinel-value: age " in run.stdout
    assert "\n  Lines 11, 31.\n" in run.stdout
    assert run.stdout.endswith("\n1 error, 1 warning. For more: regcheck explain RULE\n")


def test_a_format_without_lines_gives_rows(cli, homes):
    homes("homes.parquet", sentinels=[9, 29])
    assert "homes.parquet:row 10: warning sentinel-value" in cli("lint", "homes.parquet").stdout


def test_skipped_rules_are_told(cli, homes, tables):
    homes()
    assert "(needs --target)" in cli("lint", "homes.csv").stdout
    assert "target-leak" in [skip["rule"] for skip in tables("homes.csv")[0]["skipped"]]


@pytest.mark.parametrize(("level", "status"), [("note", 1), ("warning", 1), ("error", 0)])
def test_fail_on(cli, homes, level, status):
    homes(batch=7)
    assert cli("lint", "homes.csv", "--fail-on", level).exit_code == status


def test_one_bad_file_does_not_hide_the_others(cli, homes):
    homes(dependent=True)
    Path("cut.parquet").write_bytes(b"PAR1")
    run = cli("lint", "cut.parquet", "homes.csv", "gone.csv", "--format", "json")
    report = json.loads(run.stdout)
    assert run.exit_code == 2
    assert [error["path"] for error in report["errors"]] == ["cut.parquet", "gone.csv"]
    assert report["tables"][0]["findings"][0]["rule"] == "exact-dependency"
    assert run.stderr.startswith("regcheck: error: cut.parquet: ")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--select", "colinearity"], "Did you mean collinearity?"),
        (["--format", "sariff"], "Did you mean sarif?"),
        (["--target", "prise"], "price"),
        (["--target", ""], "target takes text"),
        (["--fail-on", "fatal"], "note, warning or error"),
        (["--ridge", "-1"], "from 0 up"),
        (["--ridge", "nan"], "a number or auto"),
        (["--reported-r2", "85%"], "such as 0.85"),
        (["--encoding", "base64"], "text encoding"),
        (["--delimiter", "::"], "one ASCII character"),
        (["--ignore", "*"], "no rule is left"),
        (["--config", "gone.yml"], "gone.yml: cannot read"),
        (["--config", "a", "--no-config"], "contradict"),
        (["--update-baseline"], "--baseline"),
        ([""], "the path is empty"),
        (["--output", ".regcheck.yml"], "name of a config"),
        (["--trget", "price"], "--target"),
    ],
)
def test_mistakes_are_explained(cli, homes, args, words):
    homes()
    run = cli("lint", "homes.csv", *args)
    assert run.exit_code == 2
    assert words in run.stderr


def test_nothing_to_lint_is_not_a_pass(cli):
    run = cli("lint")
    assert run.exit_code == 2
    assert "regcheck init" in run.stderr


def test_a_folder_is_one_table_only_if_it_is_all_parquet(cli, homes, config, tables):
    homes("data/parts/a.parquet"), homes("data/parts/b.parquet"), homes("data/homes.csv")
    assert [table["rows"] for table in tables("data/parts")] == [400]
    assert [table["path"] for table in tables("data")] == [
        "data/homes.csv",
        "data/parts/a.parquet",
        "data/parts/b.parquet",
    ]
    assert "folder of tables" in cli("stats", "data").stderr
    config("datasets: [{path: data/parts, target: price}]")
    assert [(table["rows"], table["target"]) for table in tables("data")] == [(200, None), (400, "price")]


def test_list_flags_add_up(homes, tables):
    homes()
    assert tables("homes.csv", "--exclude", "age, pri*", "--exclude", "living")[0]["features"] == ["basement"]


def test_every_option_has_a_flag(cli):
    help = cli("lint", "--help").stdout
    assert [field.name for field in fields(Options) if f"--{field.name.replace('_', '-')} " not in help] == ["rules"]


def test_output_gets_the_format_and_the_log_gets_text(cli, homes):
    homes(dependent=True)
    run = cli("lint", "homes.csv", "--format", "json", "--output", "reports/out.json")
    assert "error exact-dependency" in run.stdout
    assert json.loads(Path("reports/out.json").read_text())["version"] == 1
    assert os.listdir("reports") == ["out.json"]


@pytest.mark.parametrize(
    "output", ["homes.csv", "./train.txt", "link", "hard", ".regcheck.yml", "other.txt", "unrelated.csv", "parts/x"]
)
def test_no_output_replaces_data(cli, homes, config, folder, output):
    for path in ("homes.csv", "train.txt", "other.txt", "unrelated.csv", "parts/part-0.parquet"):
        homes(path)
    os.symlink("homes.csv", "link")
    os.link("homes.csv", "hard")
    config("datasets: [other.txt]")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    run = cli("lint", "homes.csv", "parts", "--against", "train.txt", "--output", output)
    assert run.exit_code == 2
    assert "will not write" in run.stderr
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_output_keeps_its_link_and_mode(cli, homes):
    homes()
    Path("real").touch(0o600)
    os.symlink("real", "link")
    cli("lint", "homes.csv", "-o", "link")
    assert Path("link").is_symlink()
    assert "No findings" in Path("real").read_text()
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o600


def test_stats(cli, homes):
    frame = homes()
    args = ["stats", "homes.csv", "--target", "price", "--features", "living"]
    figures = json.loads(cli(*args, "--format", "json", "--per-row", "rows.csv").stdout)
    r2 = frame.price.corr(frame.living) ** 2
    assert figures["r2"] == pytest.approx(r2)
    assert len(Path("rows.csv").read_text().splitlines()) == 201
    lines = [line.split() for line in cli(*args).stdout.splitlines()]
    assert ["R²", f"{r2:.6g}"] in lines
    living = next(line for line in lines if line[:1] == ["living"])
    assert living[1:3] == [f"{figures[key]['living']:.6g}" for key in ("coefficients", "standard_errors")]


def test_stats_without_a_target_names_what_to_drop(cli, homes):
    homes(dependent=True)
    assert "Drop for full rank: total" in cli("stats", "homes.csv").stdout


def test_per_row_is_whole_or_untouched_and_never_the_input(cli, homes):
    homes()
    Path("rows.csv").write_text("earlier")
    assert cli("stats", "homes.csv", "--target", "nope", "--per-row", "rows.csv").exit_code == 2
    assert Path("rows.csv").read_text() == "earlier"
    assert sorted(os.listdir()) == ["homes.csv", "rows.csv"]
    assert "will not write" in cli("stats", "homes.csv", "--per-row", "homes.csv").stderr


def test_rules_and_explain(cli):
    names = [line.split()[0] for line in cli("rules").stdout.splitlines()]
    assert names == [rule.name for rule in installed_rules()]
    assert all(cli("explain", name).stdout.startswith(f"{name}\n\n") for name in names)
    page = cli("explain", "collinearity").stdout
    assert "max-vif: 100" in page
    assert "**" not in page
    assert "Did you mean trace-rank?" in cli("explain", "tracerank").stderr


def test_version(cli):
    assert cli("--version").stdout == f"regcheck {__version__}\n"
