import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import regcheck
from regcheck.core.options import Options
from regcheck.run import lint_table
from regcheck.testing import assert_batch_invariant, run_rule
from regcheck_checks.changes._rescaled import _conversion
from regcheck_checks.changes.broken_batch import BrokenBatch


def warnings(table, **options):
    report = regcheck.lint(table, **({"target": "cost"} | options))
    assert not report.errors
    return [found for found in report.findings if found.severity != "note"]


def batches(table, **options):
    return warnings(table, select="broken-batch", **options)


@pytest.mark.parametrize("span", [(1200, 1500), (500, 750)])
def test_each_fault_is_one_finding_with_its_cause_and_rows(parcels, fault, span):
    (plant, cause, columns, words), table = fault, parcels()
    plant(table, range(*span))
    [found] = warnings(table)
    assert (found.rule, found.cause, found.columns) == ("broken-batch", cause, columns)
    assert words in found.message
    assert np.count_nonzero(found.mask(table) != table.index.isin(range(*span))) <= (10 if cause == "misaligned" else 0)


def test_it_gives_the_date_and_what_undoing_it_does(parcels):
    table = (clean := parcels()).copy()
    table.loc[table.day >= "2026-07-02", "weight"] *= 2.20462
    [found] = warnings(table.sample(frac=1, random_state=0))
    assert found.message.startswith("since 2026-07-02 (590 rows), weight is 2.2 times as large")
    fits = [smf.ols("cost ~ weight + volume + distance + tilt + depot", own).fit() for own in (table, clean)]
    assert [found.data["r2_before"], found.data["r2_after"]] == pytest.approx([fit.rsquared for fit in fits])
    pd.testing.assert_frame_equal(regcheck.fix(table, target="cost", unsafe=True), clean)


@pytest.mark.parametrize(
    ("span", "options", "place"),
    [
        ((0, 400), {}, "before 2026-03-22"),
        ((500, 750), {}, "from 2026-04-11 to 2026-05-30"),
        ((1200, 1500), {"exclude": "day"}, "from row 1,201 on"),
        ((500, 750), {"exclude": "day"}, "in rows 501 to 750"),
        ((1200, 1500), {"time": "week"}, "since week 24"),
    ],
)
def test_where_it_lies(parcels, span, options, place):
    table = parcels().assign(week=np.arange(1500) // 50 if "time" in options else 1)
    table.loc[range(*span), "weight"] *= 1000
    [found] = batches(table, **options)
    assert found.message.startswith(f"{place} ({span[1] - span[0]} rows)")


@pytest.mark.parametrize("length", [50, 20_000])
@pytest.mark.parametrize("start", [70_000, None])
@pytest.mark.parametrize(("factor", "cause"), [(1000, "rescaled"), (np.nan, "missing"), (0, "frozen")])
def test_a_large_table_shows_short_runs_too_and_counts_exactly(parcels, length, start, factor, cause):
    table, start = parcels(120_000), start or 120_000 - length
    table.loc[start : start + length - 1, "weight"] *= factor
    [found] = warnings(table)
    assert (found.rule, found.cause, found.row_count, min(found.rows)) == ("broken-batch", cause, length, start + 1)


@pytest.mark.parametrize(("factor", "cause"), [(3.28084, "rescaled"), (0, "frozen"), (np.nan, "missing")])
def test_one_level_of_a_category(parcels, factor, cause):
    table = parcels()
    table.loc[table.depot == "Cork", "volume"] *= factor
    [found] = batches(table)
    assert (found.cause, found.columns, found.row_count) == (cause, ["volume"], (table.depot == "Cork").sum())
    assert found.message.startswith("in one or more whole levels" if cause == "missing" else 'where depot is "Cork"')


def test_two_faults_are_two_findings(parcels):
    table = parcels()
    table.loc[200:349, "distance"] = 100.0
    table.loc[1300:, "weight"] *= 1000
    assert [(found.columns, found.row_count) for found in warnings(table)] == [(["distance"], 150), (["weight"], 200)]


def test_one_column_written_over_another(parcels):
    table = parcels()
    table.loc[1200:, "volume"] = table.distance
    [found] = batches(table)
    assert found.message.endswith("volume holds the values of distance")


def test_a_column_that_was_added_later_is_a_note(parcels):
    table = parcels()
    table.loc[:249, "tilt"] = np.nan
    assert [found.severity for found in run_rule(BrokenBatch, table, target="cost")] == ["note"]


def test_a_term_of_a_formula_blames_its_column(parcels):
    table = parcels()
    table.loc[1200:, "weight"] *= 1000
    [found] = batches(table, target=None, formula="cost ~ weight + I(weight**2) + log(distance) + C(depot)")
    assert (found.columns, found.row_count) == (["weight"], 300)


def moved_with_its_cause(table):
    extra = 12.0 * (table.index >= 1200)
    return table.assign(weight=table.weight + extra, volume=table.volume + 4 * extra, cost=table.cost + 2 * extra)


def firms(table):
    size = np.repeat([1, 1.3, 0.8, 1.1, 6, 5, 0.9, 1.2, 0.7, 1.4, 2.5, 1.0, 0.4, 1.5, 1.1], 100)
    return table.assign(staff=500 * size * np.tile(np.linspace(1, 1.1, 100), 15))


WORLDS = {
    "plain": lambda table: table,
    "a season": lambda table: table.assign(heat=20 + 15 * np.sin(table.index / 240) + table.tilt),
    "growth": lambda table: table.assign(price=np.exp(table.index / 150) * (1 + table.tilt / 100)),
    "heavier parcels": moved_with_its_cause,
    "sorted by the target": lambda table: table.sort_values("cost"),
    "sorted by a level": lambda table: table.sort_values("depot"),
    "sorted by a tip": lambda table: table.assign(tip=(table.tilt + 1).clip(0)).sort_values("tip", ascending=False),
    "one firm after another": firms,
    "levels with an effect": lambda table: table.assign(cost=table.cost * np.where(table.depot == "Ayr", 1.9, 1)),
    "two kinds": lambda table: table.assign(
        adult=(adult := table.tilt > 0).map(str), pay=table.volume * (1 + 1.2 * adult)
    ),
    "flags that trade places": lambda table: table.assign(old=1 * (table.index < 1100), new=1 * (table.index >= 1100)),
    "a product with a flag": lambda table: table.assign(
        urban=(urban := 1 * (table.index < 700)), urban_weight=urban * table.weight
    ),
    "districts": lambda table: table.assign(district=[f"d{row // 30}" for row in table.index]),
    "random walks": lambda table: table.assign(
        **table[["weight", "volume"]].sub(table.mean(numeric_only=True)[:2]).cumsum()
    ),
}


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_a_changing_world_is_let_through(parcels, world):
    for seed in range(3):
        assert not batches(world(parcels(seed=seed).drop(columns="day")))


def test_one_town_of_many_may_differ_tenfold(parcels):
    table, town = parcels(), slice(900, 1100)
    table.loc[town, "distance"] *= 10
    traits = pd.DataFrame(np.random.default_rng(0).integers(1, 40, (len(table), 3)), columns=["tax", "zone", "toll"])
    assert "distance" in [finding.columns[0] for finding in batches(table.join(traits))]
    traits.loc[town] = 45
    assert "distance" not in [finding.columns[0] for finding in batches(table.join(traits))]


def test_a_healthy_table_takes_no_pass_for_it(parcels):
    def passes(**options):
        seen = set()
        lint_table(parcels(60_000), Options(target="cost", **options), path="t", progress=lambda at, _: seen.add(at))
        return len(seen)

    assert passes() == passes(ignore=("broken-batch",))


def test_batch_size_does_not_matter(parcels):
    table = parcels(600)
    table.loc[450:, "weight"] *= 10
    assert_batch_invariant(BrokenBatch, table, target="cost", sizes=[64])


def test_its_picture_shades_the_run(parcels):
    table = parcels()
    table.loc[500:749, "weight"] *= 10
    report = regcheck.lint(table, target="cost", exclude="day")
    [picture] = report.findings[0].pictures
    assert picture.build(report.evidence, *picture.arguments).shaded == (501, 750)
    assert "weight along the table" in report._repr_html_()


def test_a_table_with_no_history_is_skipped(parcels):
    assert [skip.rule for skip in regcheck.lint(parcels(99), select=["broken-batch", "missing-values"]).skipped] == [
        "broken-batch"
    ]


def test_the_smaller_part_is_the_batch(parcels):
    table = parcels()
    table.loc[450:, "weight"] *= 1000
    [found] = batches(table)
    assert (found.row_count, found.data["scale"]) == (450, 0.001)


def test_most_of_a_table_is_no_batch(parcels):
    table = parcels()
    table.loc[100:1399, "weight"] *= 1000
    assert all(found.row_count < 750 for found in batches(table))


def test_a_run_of_thousands_among_millions_is_seen_beside_enough_rows(rng):
    table = pd.DataFrame(rng.normal(50, 5, (1_500_000, 2)), columns=["weight", "cost"])
    table.loc[700_000:704_999, "weight"] = rng.normal(110, 11, 5000)
    assert [found.row_count for found in batches(table)] == [pytest.approx(5000, abs=2)]


def test_a_conversion_must_undo_most_of_the_distance():
    before, after = np.linspace(1, 9, 9), np.linspace(1, 9, 9) + 1.2
    assert _conversion(before, before, after, gap=0.46, limit=5) is None


def test_a_stuck_column_needs_forty_rows(parcels):
    table = parcels()
    table.loc[600:629, "distance"] = 250.0
    assert not batches(table)


def test_an_edge_in_doubt_falls_where_the_time_changes(parcels):
    table = parcels(3000).assign(week=np.arange(3000) // 100).drop(columns="day")
    for start in range(2000, 2600, 100):
        broken = table.assign(distance=table.distance * np.where(table.index >= start, 2.54, 1), cost=table.weight)
        [found] = batches(broken, time="week", target="volume", exclude="cost")
        assert found.row_count == 3000 - start


def test_a_short_run_that_only_the_fit_shows(parcels, rng):
    table = parcels(120_000)
    table["cost"] = 40 + 2 * table.weight + 0.08 * table.distance + 6 * table.tilt + rng.normal(0, 1, len(table))
    table.loc[70_000:70_199, "cost"] = table.cost[:200].to_numpy()
    assert [(found.cause, found.columns) for found in batches(table)] == [("misaligned", ["cost"])]


def test_a_wild_row_within_a_batch_is_a_fault_of_its_own(parcels):
    table = parcels()
    table.loc[1200:, "depot"] = "GB-" + table.depot
    table.loc[1300, "cost"] += 45
    assert [found.rows for found in warnings(table) if found.rule != "broken-batch"] == [[1301]]


def test_the_picture_of_a_long_table_has_few_points(parcels):
    table = parcels(6000)
    table.loc[5000:, "weight"] *= 10
    report = regcheck.lint(table, target="cost", select="broken-batch")
    [picture] = report.findings[0].pictures
    assert len(picture.build(report.evidence, *picture.arguments).series[0].x) <= 1200


def test_columns_that_are_missing_together_are_one_finding(parcels):
    table = parcels()
    table.loc[1200:, ["weight", "depot", "tilt"]] = np.nan
    table.loc[400:599, "volume"] = np.nan
    found = {tuple(sorted(own.columns)): own for own in batches(table)}
    assert {names: own.row_count for names, own in found.items()} == {
        ("depot", "tilt", "weight"): 300,
        ("volume",): 200,
    }
    assert found["depot", "tilt", "weight"].message.endswith("tilt, weight and depot are missing")


def test_columns_that_lack_different_shares_stay_apart(parcels, rng):
    table = parcels()
    table.loc[1100:, "weight"] = np.nan
    table.loc[1100:, "tilt"] = table.tilt.where(np.arange(len(table)) % 4 == 2)
    assert sorted(own.columns for own in batches(table)) == [["tilt"], ["weight"]]


def diets(rng, first):
    """Rats in the order of their diets, the first of which keeps them lean."""
    diet = np.repeat([1, 2, 3], [180, 100, 100])
    weight = np.where(diet == 1, first, 500) * rng.normal(1, 0.04, len(diet))
    return pd.DataFrame({"cost": weight, "diet": diet, "age": rng.uniform(1, 60, len(diet))})


def test_a_step_that_another_column_explains_is_no_conversion(rng):
    assert not batches(diets(rng, 500 / 1.609))


def test_a_thousandfold_step_is_one_whatever_explains_it(rng):
    assert [found.cause for found in batches(diets(rng, 0.5))] == ["rescaled"]


def test_a_run_that_nearly_fills_a_level_is_that_level(rng):
    chain = np.repeat(list("abcde"), 100)
    table = pd.DataFrame({"cost": rng.normal(size=500), "chain": chain, "vitamin": rng.lognormal(2, 0.3, 500)})
    table.loc[305:394, "vitamin"] *= 5
    assert not batches(table)


def test_a_sorted_code_may_rest_longest_at_one_value(rng):
    state = np.repeat([*range(1, 30), 48, 53, 54], [*[50] * 29, 600, 60, 60])
    assert not batches(pd.DataFrame(rng.normal(size=(len(state), 2)), columns=["cost", "x"]).assign(state=state))
