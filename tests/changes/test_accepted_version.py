import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import regcheck


@pytest.fixture
def baseline(tmp_path):
    return tmp_path / "baseline.json"


@pytest.fixture
def refresh(baseline):
    """Accepts one table, and gives the findings of the next: the warnings, or with `notes` all."""

    def run(old, new, notes=False, **options):
        options = {"target": "cost", "baseline": baseline, "name": "parcels"} | options
        assert regcheck.lint(old, update_baseline=True, **options).ok
        report = regcheck.lint(new, **options)
        assert not report.errors
        return [found for found in report.findings if notes or found.severity != "note"]

    return run


@pytest.mark.parametrize("rows", [1500, 30_000])
def test_a_fault_in_the_new_rows_of_a_grown_table(parcels, refresh, fault, rows):
    (plant, cause, columns, words), table, old = fault, parcels(rows), rows * 9 // 10
    plant(table, range(old, rows))
    [found] = refresh(table[:old], table)
    assert (found.rule, found.cause, found.columns) == ("changed-column", cause, columns)
    assert found.row_count == pytest.approx(rows - old, abs=10 * (cause == "misaligned"))
    assert words in found.message


def test_a_fault_in_a_table_that_was_replaced(parcels, refresh, fault):
    (plant, cause, columns, _), table = fault, parcels(seed=1)
    plant(table, table.index)
    found = refresh(parcels(), table)
    assert [(own.rule, own.cause, own.columns) for own in found] == [("changed-column", cause, columns)]


def test_a_fault_in_a_test_split(parcels, fault):
    (plant, cause, columns, _), table = fault, parcels(400, seed=1)
    if cause != "missing":  # a column that is left out is one that the training design cannot do without
        plant(table, table.index)
        found = regcheck.lint(table, target="cost", against=parcels(), select="changed-column").findings
        assert [(own.cause, own.columns) for own in found] == [(cause, columns)]


def test_new_rows_at_the_top_and_a_rewritten_history(parcels, refresh):
    table = parcels().drop(columns="day")
    converted = table.assign(distance=table.distance * 1.609344)
    [found] = refresh(table[150:], pd.concat([converted[:150], table[150:]]))
    assert (found.columns, found.row_count) == (["distance"], pytest.approx(150, abs=5))
    [found] = refresh(table[:1350], converted)
    assert found.message.endswith("distance is 1.61 times as large, as miles to kilometres")


@pytest.mark.parametrize("seed", range(5))
def test_healthy_refreshes_pass(parcels, refresh, seed):
    table = parcels(seed=seed)
    for new in table[:1300], table, table.sample(frac=1, random_state=0), parcels(900, seed + 10):
        assert not refresh(table[:1300], new, notes=True)


def test_a_changed_world_is_a_note(parcels, refresh):
    table = parcels(seed=1)
    [found] = refresh(
        parcels(), table.assign(weight=table.weight + 4, volume=table.volume + 16, cost=table.cost + 8), True
    )
    assert (found.rule, found.cause, found.columns[:2]) == ("drift", None, ["weight", "volume"])
    assert found.message.endswith("its relations hold")
    [found] = refresh(parcels(), table.assign(cost=table.cost + 9), True)
    assert (found.rule, found.cause) == ("drift", "bent")


@pytest.mark.parametrize(
    ("change", "cause", "columns"),
    [
        (lambda table: table.drop(columns="distance"), "gone", ["distance"]),
        (lambda table: table.assign(floor=table.index % 7), "new", ["floor"]),
        (lambda table: table.assign(tilt=np.where(table.tilt > 0, "up", "down")), "retyped", ["tilt"]),
        (lambda table: table.assign(depot=table.depot + table.index.astype(str)), "unusable", ["depot"]),
        (lambda table: table[:150], "shrunk", []),
    ],
)
def test_a_table_of_another_shape(parcels, refresh, change, cause, columns):
    found = refresh(parcels(), change(parcels()))
    assert [(own.rule, own.cause, own.columns) for own in found] == [("changed-table", cause, columns)]


def test_following_the_advice_and_changing_the_options_pass(parcels, refresh, baseline):
    table = parcels()
    assert not refresh(table.assign(flat=1, total=table.weight + table.volume), table)
    assert not refresh(table, table.assign(note=table.index), exclude="not*")
    assert regcheck.lint(table, target="cost", exclude="tilt", baseline=baseline, name="parcels").ok


def test_an_accepted_finding_hides_nothing_new(parcels, refresh):
    table = parcels(6000).drop(columns="day")
    table.loc[0:2900:100, "cost"] += 150
    assert not refresh(table[:5000], table)
    table.loc[3050:4950:100, "cost"] += 400_000
    assert refresh(table[:3000], table)


def test_the_added_rows_may_not_hold_an_accepted_fault_far_more_often(parcels, refresh):
    table = parcels(5000)
    table.loc[0:4499:45, "volume"] = -999
    assert not refresh(table[:4500], table)
    table.loc[4500::7, "volume"] = -999
    assert [found.rule for found in refresh(table[:4500], table)] == ["sentinel-value"]


def profile_text(baseline, table, **options):
    regcheck.lint(table, baseline=baseline, update_baseline=True, **options)
    return json.dumps(json.loads(baseline.read_text())["profiles"])


def test_a_profile_holds_no_cell_and_no_level(parcels, baseline):
    table = parcels()
    table.loc[3, "volume"], table.loc[4:8, "depot"] = 987_654.0, "Eire"
    text = profile_text(baseline, table, target="cost")
    assert not re.search("Ayr|Bath|Cork|Derry|Eire|98765", text)
    assert len(json.loads(text)[0]["columns"][-1]["marks"]) == 4
    assert not set(map(float, re.findall(r"-?\d+\.\d+", text))) & {*table.select_dtypes("number").to_numpy().ravel()}
    assert "bands" not in profile_text(baseline, table[:49], target="cost")
    assert text == profile_text(baseline, table.sample(frac=1, random_state=1).sort_index(), target="cost")


@pytest.mark.parametrize(("columns", "most"), [(50, 100_000), (1000, 200_000)])
def test_a_profile_is_small(baseline, rng, columns, most):
    table = pd.DataFrame(rng.lognormal(9, 1, (1200, columns))).add_prefix("measurement_")
    profile_text(
        baseline,
        table.assign(**{f"kind{at}": rng.integers(0, 30, 1200).astype(str) for at in range(5)}),
        categorical="kind*",
        select="drift",
    )
    assert baseline.stat().st_size < most


def test_a_first_release_baseline_opens_and_skips_the_comparison(parcels, baseline):
    baseline.write_text('{"version": 1, "findings": []}')
    report = regcheck.lint(parcels(), target="cost", baseline=baseline)
    skipped = [skip.rule for skip in report.skipped if "until its next update" in skip.reason]
    assert (report.ok, skipped) == (True, ["changed-column", "changed-table", "drift"])


def test_a_damaged_profile_is_refused(parcels, baseline):
    regcheck.lint(parcels(), target="cost", baseline=baseline, update_baseline=True)
    baseline.write_text(baseline.read_text().replace('"bands":[[', '"bands":[[1,', 1))
    with pytest.raises(regcheck.RegcheckError, match="damaged profile"):
        regcheck.lint(parcels(), target="cost", baseline=baseline)


def test_updates_at_once_lose_nothing(parcels, baseline):
    def update(number):
        regcheck.lint(
            parcels(120).assign(flat=1), target="cost", baseline=baseline, update_baseline=True, name=f"t{number}"
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(update, range(8)))
    content = json.loads(baseline.read_text())
    assert [len({own["path"] for own in content[key]}) for key in ("findings", "profiles")] == [8, 8]
    assert [path.name for path in baseline.parent.iterdir()] == ["baseline.json"]


def test_the_same_people_on_both_sides(parcels):
    table = parcels().assign(sender=np.arange(1500) % 100)
    options = {"target": "cost", "group": "sender", "select": "split-overlap"}
    [found] = regcheck.lint(table[1::3], against=table[table.sender < 30][::2], **options).findings[1:]
    assert (found.severity, found.cause, found.row_count) == (
        "warning",
        "group",
        (table[1::3].sender.isin(range(0, 30, 2))).sum(),
    )
    assert not regcheck.lint(table[table.sender >= 30], against=table[table.sender < 30], **options).findings
    assert [own.severity for own in regcheck.lint(table[1200:], against=table[:1200], **options).findings] == ["note"]


def test_a_test_split_need_not_have_the_training_tables_date(parcels):
    assert regcheck.lint(parcels(300, seed=1).drop(columns="day"), target="cost", against=parcels()).ok


def test_a_healthy_week_passes_against_its_history(parcels):
    table = parcels(6000)
    table["heat"] = table.tilt + 15 * np.sin(table.index / 3000) + np.repeat(np.tile([0, 2, -1, 1], 10), 150)
    report = regcheck.lint(table[3500:3700], target="cost", against=table[:2600])
    assert [(found.rule, found.severity) for found in report.findings] == [("drift", "note"), ("extrapolation", "note")]


@pytest.mark.parametrize(("column", "cell", "cause"), [("volume", np.nan, "missing"), ("depot", "n/k", "recoded")])
def test_new_rows_that_are_scattered_among_the_old(parcels, refresh, column, cell, cause):
    table = parcels().drop(columns="day")
    table.loc[1350:, column] = cell
    [found] = refresh(table[:1350], table.sample(frac=1, random_state=0))
    assert (found.rule, found.cause, found.columns) == ("changed-column", cause, [column])


@pytest.mark.parametrize(("vif", "rule", "passes"), [(260, {}, True), (400, {}, False), (80, {"max_vif": 20}, False)])
def test_a_note_that_tips_over_its_threshold_stays_accepted(tmp_path, vif, rule, passes):
    def table(vif):
        first, second, y = np.random.default_rng(0).normal(size=(3, 4000))
        return pd.DataFrame({"staff": first, "payroll": first + second / np.sqrt(vif - 1), "y": y})

    gate = {"target": "y", "select": "collinearity", "baseline": tmp_path / "baseline.json"}
    regcheck.lint(table(80), update_baseline=True, **gate)
    assert regcheck.lint(table(vif), rules={"collinearity": rule}, **gate).ok == passes


@pytest.mark.parametrize(("rows", "added", "empty"), [(3000, 600, 100), (3000, 25, 25)])
def test_a_few_more_gaps_among_scattered_rows_pass(parcels, refresh, rows, added, empty):
    table = parcels(rows + added).drop(columns="day")
    table.loc[len(table) - empty :, "volume"] = np.nan
    assert not refresh(table[:rows], table.sample(frac=1, random_state=0), select="changed-column")


def test_half_as_many_rows_may_be_a_shorter_period(parcels, refresh):
    assert not refresh(parcels(), parcels(720, seed=1))


def test_chance_and_a_slightly_looser_fit_are_no_drift(parcels, refresh, rng):
    for seed in range(1, 6):
        old, new = (table.assign(tip=np.exp(table.tilt)) for table in (parcels(), parcels(40, seed)))
        assert not refresh(old, new, True, select="drift")
    table = parcels(6000, seed=1)
    assert not refresh(parcels(6000), table.assign(cost=table.cost + rng.normal(0, 6, 6000)), True, select="drift")


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [((150, 150), (150, 30), True), ((150, 1), (150, 150), True), ((150, 1), (150, 5000), False)],
)
def test_related_columns_may_regroup(tmp_path, old, new, passes):
    def table(vifs):
        staff, *own, y = np.random.default_rng(0).normal(size=(4, 4000))
        payroll, desks = (np.sqrt(vif - 1) * staff + noise for vif, noise in zip(vifs, own, strict=True))
        return pd.DataFrame({"staff": staff, "payroll": payroll, "desks": desks, "y": y})

    gate = {"target": "y", "select": "collinearity", "baseline": tmp_path / "baseline.json"}
    regcheck.lint(table(old), update_baseline=True, **gate)
    assert regcheck.lint(table(new), **gate).ok == passes
