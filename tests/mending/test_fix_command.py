"""What `regcheck fix` prints, writes and refuses."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

import regcheck
from regcheck import Check, Mend, Where

ROWS = Where.rows([2, 5])
FIX = "fix", "in.csv", "--target", "rent", "-o", "out.csv"


@pytest.fixture(autouse=True)
def source(homes, folder):
    homes().to_csv("in.csv", index=False)
    return Path("in.csv").read_bytes()


def test_it_prints_each_change_the_fit_and_what_is_left(cli, mending, homes):
    mending(Mend.blank("age", ROWS, safe=True), Mend.drop("city", safe=True))
    done = cli(*FIX)
    assert done.exit_code == 0
    assert "planted: made 2 cells of age missing\n  =a fault\nplanted: dropped 1 column: city" in done.stdout
    before, after = (regcheck.stats(path, target="rent").r2 for path in ("in.csv", "out.csv"))
    assert f"Fit: R² {before:.4f} → {after:.4f}, σ " in done.stdout
    assert done.stdout.endswith("out.csv: 400 rows (398 used), 2 features, target rent\n\nNo findings.\n")


def test_unsafe_mends_wait_for_the_flag(cli, mending, source):
    seen = mending(Mend.reject(ROWS), always=True)
    done = cli(*FIX)
    assert (done.exit_code, Path("out.csv").read_bytes(), len(seen)) == (1, source, 1)
    assert "Nothing is changed." in done.stdout
    assert "regcheck fix --unsafe can mend 1 finding." in done.stdout


def test_rows_without_a_place_to_go_are_told_of(cli, mending):
    mending(Mend.reject(ROWS))
    assert "It lacks 2 rows of the input: --rejects" in cli(*FIX, "--unsafe").stdout


def test_rejects_of_later_rounds_are_the_rows_of_the_input(cli, monkeypatch, homes):
    class Peeling(Check):
        name = "peeling"

        def judge(self, fit):
            if fit.rows > 394:
                mends = [Mend.reject(Where.rows([1, 3])), Mend.blank("age", Where.rows([2]), safe=True)]
                yield self.finding("warning", f"=of {fit.rows}", mends=mends)

    monkeypatch.setattr("regcheck.run.configured_rules", lambda options: [Peeling()])
    assert cli(*FIX, "--unsafe", "--rejects", "gone.csv").exit_code == 0
    gone = pd.read_csv("gone.csv")
    assert list(gone.row) == [1, 2, 3, 4, 5, 7]
    assert list(gone.reason) == [f"peeling: =of {rows}" for rows in (400, 398, 400, 396, 398, 396)]
    pd.testing.assert_frame_equal(gone.iloc[:, :4], homes().iloc[gone.row - 1].reset_index(drop=True))
    assert list(pd.read_csv("out.csv").rent) == list(homes().rent.drop(gone.row - 1))


def test_without_rejects_their_file_is_still_renewed(cli, mending):
    mending()
    Path("gone.csv").write_text("stale")
    cli(*FIX, "--rejects", "gone.csv")
    assert Path("gone.csv").read_text() == "area,age,city,rent,row,reason\n"


def test_a_cell_takes_the_safe_mend_and_its_row_is_not_rejected(cli, mending, homes):
    mending(Mend.convert("age", 10, where=ROWS), Mend.blank("age", Where.rows([2]), safe=True))
    cli(*FIX, "--unsafe")
    assert list(pd.read_csv("out.csv").age.fillna(-1)[[1, 4]]) == [-1, 10 * homes().age[4]]
    mending(Mend.reject(ROWS), Mend.blank("age", Where.rows([2]), safe=True))
    cli(*FIX, "--unsafe")
    assert len(pd.read_csv("out.csv")) == 399


def test_rows_are_rejected_only_once_other_unsafe_mends_are_made(cli, mending):
    mending(Mend.reject(ROWS), Mend.drop("city"))
    cli(*FIX, "--unsafe")
    assert pd.read_csv("out.csv").shape == (400, 3)


def test_a_mend_that_leaves_nothing_to_fit_is_not_made(cli, mending, source):
    mending(Mend.blank("rent", ~Where.missing("rent"), safe=True), always=True)
    done = cli(*FIX)
    assert (done.exit_code, Path("out.csv").read_bytes()) == (1, source)
    assert "The mends of planted are not made" in done.stdout


def test_safe_mends_are_made_even_if_an_unsafe_one_cannot_be(cli, mending):
    mending(Mend.drop("area", "age", "city"), Mend.blank("age", ROWS, safe=True))
    cli(*FIX, "--unsafe")
    assert pd.read_csv("out.csv").age.isna().sum() == 2


def test_a_mend_that_never_ends_is_given_up(cli, mending):
    seen = mending(Mend.swap("area", "age", ROWS), always=True)
    assert cli(*FIX, "--unsafe").exit_code == 1
    assert len(seen) <= 11


@pytest.mark.parametrize("options", [[], ["--weights", "age"], ["--against", "in.csv"]])
def test_a_column_that_the_model_needs_is_not_offered_for_dropping(cli, mending, options):
    mending(Mend.drop("age" if options else "rent", safe=True))
    report = json.loads(cli("lint", "in.csv", "--target", "rent", "--format", "json", *options).stdout)
    assert report["tables"][0]["findings"][0]["fix"] is None


def test_a_dropped_column_is_taken_out_of_the_options(cli, mending):
    mending(Mend.drop("age", safe=True))
    done = cli(*FIX, "--features", "area,age")
    assert "take age out of --features" in done.stdout
    assert "out.csv: 400 rows, 1 feature," in done.stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["-o", "in.csv"], "will not write"),
        (["-o", "link.csv"], "will not write"),
        (["-o", "out.csv", "--rejects", "in.csv"], "will not write"),
        (["-o", "out.csv", "--rejects", "./out.csv"], "will not write"),
        (["-o", "old.csv", "--against", "old.csv"], "will not write"),
        (["-o", "out.xlsx"], "its suffix must be"),
        (["-o", "old.csv", "--features", "nothing"], "no column"),
        (["-o", "old.csv", "--rejects", "in.csv/gone.csv"], "write"),
    ],
)
def test_a_run_that_fails_leaves_every_file_as_it_was(cli, source, arguments, says):
    os.link("in.csv", "link.csv")
    Path("old.csv").write_bytes(source)
    done = cli("fix", "in.csv", "--target", "rent", *arguments)
    assert (done.exit_code, says in done.stderr) == (2, True), done.stderr
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == dict.fromkeys(
        ["in.csv", "link.csv", "old.csv"], source
    )


def test_the_config_gives_the_model_and_may_list_the_copy(cli, source):
    Path(".regcheck.yml").write_text("datasets:\n  - path: '*.csv'\n    target: rent\n")
    for _ in range(2):
        assert "target rent" in cli("fix", "in.csv", "-o", "out.csv").stdout
    assert sorted(os.listdir()) == [".regcheck.yml", "in.csv", "out.csv"]


def test_what_the_baseline_accepts_is_left_alone(cli, homes):
    frame = homes().assign(twice=lambda frame: 2 * frame.area)
    frame.to_csv("in.csv", index=False)
    cli("lint", "in.csv", "--target", "rent", "--baseline", "b.json", "--update-baseline")
    frame.assign(age=frame.age.mask(frame.index % 40 == 0, -999)).to_csv("in.csv", index=False)
    assert cli(*FIX, "--baseline", "b.json").exit_code == 0
    for copy in pd.read_csv("out.csv"), regcheck.fix("in.csv", target="rent", baseline="b.json").to_pandas():
        assert (list(copy), copy.age.isna().sum()) == (list(frame), 10)


def test_the_rules_mend_a_damaged_export_and_a_second_fix_changes_nothing(cli, homes):
    clean = homes()
    frame = clean.assign(twice=2 * clean.area)
    frame.loc[::40, "age"], frame.loc[3:8, "city"] = -999, clean.city.str.upper()
    frame.loc[len(frame)] = {"city": "Total", **frame.select_dtypes("number").sum().round(2)}
    frame.to_csv("in.csv", index=False)
    assert cli(*FIX).exit_code == 0
    copy = pd.read_csv("out.csv")
    assert ("twice" in copy) != ("area" in copy)
    expected = clean.assign(age=clean.age.mask(clean.index % 40 == 0))[["age", "city", "rent"]]
    pd.testing.assert_frame_equal(copy[list(expected)], expected)
    assert "Nothing is changed." in cli("fix", "out.csv", "--target", "rent", "-o", "again.csv").stdout
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()


def test_no_message_shows_a_credential(cli):
    assert "SECRET" not in cli(*FIX, "s3://KEY:SECRET@bucket/more.csv").stderr
