"""One table for each way in which rows come to be a fault, a note or nothing. Each needs a threshold of its own."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regcheck

RULES = "high-leverage,influential-rows,target-outlier"
CASES = []


def case(*expected, **options):
    """The findings that a table must get, as (rule, severity, rows), but for the note on plain leverage."""

    def register(make):
        CASES.append(pytest.param(make, list(expected), options, id=make.__name__))
        return make

    return register


def on_the_plane(table, rows, **cells):
    for column, values in cells.items():
        table.loc[rows, "y"] += (values - table.loc[rows, column]) * {"a": 1, "b": -0.5, "c": 0.8}[column]
        table.loc[rows, column] = values
    return table


def cities(rng, rows):
    """Counts that grow with a city's size, and whose noise grows with them."""
    size = np.exp(rng.normal(10, 0.8, rows).clip(max=12))
    return pd.DataFrame({"size": size, "shops": size / 50 * rng.lognormal(0, 0.4, rows)}).assign(
        y=size / 100 * rng.lognormal(0, 0.4, rows)
    )


@case(("high-leverage", "warning", 2))
def few_far_rows_on_the_fit(healthy, rng):
    return on_the_plane(healthy(), [0, 1], a=np.array([150, 160]))


@case(("high-leverage", "note", 2), learner="trees")
def trees_split_on_ranks(healthy, rng):
    return few_far_rows_on_the_fit(healthy, rng)


@case(("high-leverage", "note", 20))
def a_small_group_on_the_fit(healthy, rng):
    return on_the_plane(healthy(1000), range(0, 1000, 50), a=rng.normal(170, 8, 20))


@case(("high-leverage", "warning", 20))
def a_small_remote_group(healthy, rng):
    return on_the_plane(healthy(1000), range(0, 1000, 50), a=rng.normal(-420, 8, 20))


@case(("high-leverage", "warning", 20))
def a_small_group_of_nearly_equal_rows(healthy, rng):
    return on_the_plane(healthy(1000), range(0, 1000, 50), a=rng.normal(170, 1, 20), c=rng.normal(170, 1, 20))


@case()
def a_larger_group_on_the_fit(healthy, rng):
    return on_the_plane(healthy(1000), range(0, 1000, 25), a=rng.normal(-420, 8, 40))


@case()
def one_level_of_a_category(healthy, rng):
    table = healthy(1000).assign(state=rng.choice(["Iowa", "Ohio", "Utah"], 1000))
    table.loc[::50, "state"] = "Alaska"
    return on_the_plane(table, range(0, 1000, 50), a=rng.normal(-420, 8, 20))


@case()
def a_far_target_that_a_feature_explains(healthy, rng):
    table = healthy().assign(plan=np.arange(500) < 3)
    return table.assign(y=table.y - 150 * table.plan)


@case(("influential-rows", "warning", 100))
def a_fifth_of_the_rows_off_the_fit(healthy, rng):
    return healthy().assign(y=lambda t: t.y - 45 * (rng.permutation(500) < 100))


@case()
def a_third_of_the_rows_is_a_part_of_the_table(healthy, rng):
    return healthy().assign(y=lambda t: t.y - 300 * (rng.permutation(500) < 170))


@case(("target-outlier", "warning", 1), learner="trees")
def a_far_target_harms_trees_too(healthy, rng):
    return healthy(5000).assign(y=lambda t: t.y - 60 * (t.index == 9))


@case()
def many_exceptions_to_a_formula(healthy, rng):
    return healthy().assign(y=lambda t: t.a - t.b + rng.uniform(3, 6, 500) * (rng.random(500) < 0.15))


@case()
def a_floor_under_the_target(healthy, rng):
    return healthy().assign(y=lambda t: (t.a - 42 + rng.normal(0, 0.15, 500)).clip(0))


@case(("influential-rows", "warning", 1))
def one_exception_to_a_formula(healthy, rng):
    return healthy().assign(y=lambda t: t.a - t.b + rng.normal(0, 1e-4, 500) + 5 * (t.index == 9))


@case()
def one_row_rounded_in_a_formula(healthy, rng):
    return healthy().assign(y=lambda t: t.a - t.b + rng.normal(0, 1e-3, 500) + 0.02 * (t.index == 9))


@case(("influential-rows", "warning", 10), ("high-leverage", "warning", 5))
def far_rows_on_and_off_the_fit_are_two_findings(healthy, rng):
    table = on_the_plane(healthy(100), range(3, 78, 5), a=np.r_[rng.normal(250, 3, 10), rng.normal(290, 3, 5)])
    table.loc[3:50:5, "y"] += 90
    return table


@case(("influential-rows", "note", 40))
def the_largest_cities_hang_together(healthy, rng):
    table = cities(rng, 3000)
    table.loc[::75] = rng.lognormal(0, 0.12, (40, 3)) * [450_000, 9_000, 3_000]
    return table


@case(("influential-rows", "warning", 12))
def large_cells_that_their_rows_do_not_bear_out(healthy, rng):
    table = cities(rng, 3000)
    table.loc[::250, "size"] = rng.lognormal(0, 0.12, 12) * 450_000
    return table


@case(("high-leverage", "warning", 8))
def a_few_far_rows_are_more_in_a_larger_table(healthy, rng):
    return on_the_plane(healthy(2000), range(0, 2000, 250), a=rng.normal(170, 8, 8))


@case(("influential-rows", "warning", 3))
def damage_raises_an_unlikely_gap_in_a_small_table(healthy, rng):
    return healthy(60).assign(y=lambda t: t.y - 50 * (t.index % 20 == 9))


@case(("target-outlier", "warning", 40))
def a_slight_move_of_a_precise_fit_is_no_influence(healthy, rng):
    return healthy(5000).assign(y=lambda t: t.y - 80 * (t.index % 125 == 9))


@case(("target-outlier", "note", 2))
def the_tail_of_a_count_hardly_moves_the_fit(healthy, rng):
    return healthy(1000).assign(y=np.r_[rng.negative_binomial(1, 0.35, 998), 60, 62])


@case(("influential-rows", "warning", 165))
def many_rows_need_only_a_narrow_gap(healthy, rng):
    return healthy(2000).assign(y=lambda t: t.y - 38 * (t.index % 12 == 9))


@case(("high-leverage", "warning", 1))
def a_broken_sum_in_an_ordinary_city_is_no_long_tail(healthy, rng):
    table = cities(rng, 1000)
    table["total"] = table["size"] + 50 * table.shops + rng.normal(0, 100, 1000) + 3000 * (table.index == 9)
    return table.assign(y=rng.normal(size=1000))


@case(formula="y ~ a * b + I(b ** 4) + poly(c, 4)")
def powers_are_far_out_by_design(healthy, rng):
    return healthy(3000).assign(b=lambda t: t.b - 50)


@case(("influential-rows", "note", 4))
def four_runs_of_the_stack_loss_plant(healthy, rng):
    """Daniel and Wood (1971) set aside runs 1, 3, 4 and 21."""
    return sm.datasets.stackloss.load_pandas().data.rename(columns={"STACKLOSS": "y"})


@case(("influential-rows", "warning", 4))
def a_small_table_cannot_show_a_gap_but_its_fit_can(healthy, rng):
    x = np.r_[rng.normal(0, 1, 43), 2.9, rng.normal(5, 0.03, 4)]
    return pd.DataFrame({"x": x - 20, "y": np.where(x > 4, 0, x) + rng.normal(0, 1, 48)})


@case(("target-outlier", "warning", 1), family="poisson")
def a_count_far_from_its_mean(healthy, rng):
    table = healthy(3000)
    table["y"] = rng.poisson(np.exp(3 + (table.a - 50) / 10))
    table.loc[(table.a - 50).abs().idxmin(), "y"] = 110
    return table


@case(family="poisson")
def overdispersed_counts(healthy, rng):
    return healthy(300).assign(y=lambda t: rng.poisson(np.exp(t.a / 8) * rng.gamma(3, 1, 300)))


@case(("influential-rows", "note", 3))
def the_largest_are_somewhat_off_in_logarithms_too(healthy, rng):
    table = pd.DataFrame({"x": rng.normal(size=60), "y": rng.lognormal(3, 0.7, 60)})
    table.loc[:1, "x"], table.loc[:1, "y"] = (
        0,
        np.exp(np.log(table.y[2:]).agg(["mean", "std"]) @ [1, 3.75]) * np.r_[1, 1.02],
    )
    return table


def waves(healthy, rng, late):
    """A survey whose year follows from its wave, but for twenty rows that came late."""
    table = healthy(5000).assign(wave=rng.integers(1, 7, 5000))
    table["year"] = 1980 + 5.0 * table.wave + rng.normal(0, 1, 5000)
    table.loc[::250, "wave"], table.loc[::250, "year"] = 2, 1990 + late
    return table


@case(("high-leverage", "note", 20))
def one_late_country_is_one_observation(healthy, rng):
    return waves(healthy, rng, 11)


@case(("high-leverage", "warning", 20))
def a_repeated_value_beyond_a_wide_gap(healthy, rng):
    return waves(healthy, rng, 30)


@case(("high-leverage", "warning", 20))
def rows_that_are_each_late_by_their_own_amount(healthy, rng):
    return waves(healthy, rng, rng.uniform(11, 12, 20))


@case(("high-leverage", "warning", 20))
def a_late_country_that_is_off_the_fit(healthy, rng):
    return waves(healthy, rng, 11).assign(y=lambda t: t.y + 24 * (t.index % 250 == 0))


@case(("high-leverage", "note", 2))
def an_identifier_has_no_usual_size(healthy, rng):
    return few_far_rows_on_the_fit(healthy, rng).rename(columns={"a": "user_id"})


@case(("high-leverage", "warning", 2))
def a_word_that_ends_like_an_identifier(healthy, rng):
    return few_far_rows_on_the_fit(healthy, rng).rename(columns={"a": "paid"})


def leaving_the_fit(healthy, rows, by):
    table = healthy().assign(year=np.arange(500.0))
    table.loc[rows, "y"] -= by
    return table


@case(("influential-rows", "note", 75))
def the_last_years_bend_away(healthy, rng):
    return leaving_the_fit(healthy, range(425, 500), np.linspace(70, 140, 75))


@case(("influential-rows", "warning", 75))
def the_last_years_share_one_slip(healthy, rng):
    return leaving_the_fit(healthy, range(425, 500), 100)


@case(("influential-rows", "warning", 30))
def a_few_last_years_are_stray_rows(healthy, rng):
    return leaving_the_fit(healthy, range(470, 500), np.linspace(70, 140, 30))


@case(("influential-rows", "warning", 75))
def scattered_rows_are_no_bend(healthy, rng):
    return leaving_the_fit(healthy, rng.permutation(500)[:75], np.linspace(70, 140, 75))


@pytest.mark.parametrize(("make", "expected", "options"), CASES)
def test_verdicts(healthy, rng, make, expected, options):
    report = regcheck.lint(
        make(healthy, rng), select=RULES, **({} if "formula" in options else {"target": "y"}), **options
    )
    assert not report.errors
    found = [(f.rule, f.severity, f.row_count) for f in report.findings if f.cause != "high"]
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize(("error", "severity"), [(18, "note"), (40, "warning")])
def test_a_cooks_distance_of_one_is_reported_with_the_fit_before_and_after(healthy, lint, error, severity):
    table = on_the_plane(healthy(30), [0], a=np.array([82]), b=np.array([80]), c=np.array([20]))
    table.loc[0, "y"] += error
    before, after = (smf.ols("y ~ a + b + c + d", part).fit() for part in (table, table[1:]))
    assert (before.outlier_test()["bonf(p)"][0] < 0.01) == (severity == "warning")
    [found] = [found for found in lint(table, notes=True, select=RULES) if found.cause != "high"]
    assert (found.rule, found.severity, found.rows, list(found.mends)) == ("influential-rows", severity, [1], [])
    assert found.data["cooks_distance"] == pytest.approx(before.get_influence().cooks_distance[0][:1])
    for key, fit in ("before", before), ("after", after):
        assert found.data[f"coefficients_{key}"]["a"] == pytest.approx(fit.params["a"])


def test_under_a_family_the_fit_before_and_after_is_that_familys(healthy, lint, rng):
    table = healthy().assign(y=lambda t: (t.a + rng.logistic(0, 4, 500) > 50).astype(int))
    table.loc[0, ["a", "y"]] = 190, 0
    [found] = lint(table, family="binomial", select=RULES)
    for key, part in ("before", table), ("after", table[1:]):
        fit = smf.glm("y ~ a + b + c + d", part, family=sm.families.Binomial()).fit()
        assert found.data[f"deviance_{key}"] == pytest.approx(fit.deviance)
        assert found.data[f"coefficients_{key}"]["a"] == pytest.approx(fit.params["a"], rel=1e-5)


def test_a_harmless_group_is_not_blamed_for_the_damage_of_another(healthy, lint, rng):
    table = few_far_rows_on_the_fit(healthy, rng).assign(twin=lambda t: t.d + rng.normal(0, 1e-5, 500))
    table.loc[9, "y"] -= 400
    assert [(found.rule, found.row_count) for found in lint(table, select=RULES)] == [
        ("high-leverage", 2),
        ("influential-rows", 1),
    ]


def test_a_note_outlives_a_later_fault(healthy, lint, rng):
    table = a_small_group_on_the_fit(healthy, rng)
    table.loc[9, "y"] -= 70
    assert [found.row_count for found in lint(table, notes=True, select=RULES)] == [1, 20]


@pytest.mark.parametrize("column", ["a", "y"])
def test_reach_grows_with_the_worst_row_and_not_with_the_table(healthy, lint, column):
    table = healthy(4000)

    def reach(rows, error):
        [found] = lint(table[:rows].assign(**{column: table[column] - error * (table.index == 9)}), select=RULES)
        return found.data["reach"]

    assert reach(4000, 300) == pytest.approx(reach(2000, 300), rel=0.1)
    assert reach(4000, 3000) == pytest.approx(10 * reach(4000, 300), rel=0.2)


@pytest.mark.parametrize(("share", "mends"), [(0.05, ["reject"]), (0.2, [])])
def test_all_rows_of_a_group_are_known_and_only_a_small_one_is_rejected(healthy, lint, rng, share, mends):
    table, wrong = healthy(4000), rng.random(4000) < share
    table["y"] -= 200 * wrong
    table.loc[np.flatnonzero(wrong)[:3], "a"] = -999  # these belong to an earlier finding
    [found] = lint(table, select=RULES, ignore="sentinel-value")[-1:]
    assert [mend.action for mend in found.mends] == mends
    assert np.flatnonzero(found.mask(table)).tolist() == np.flatnonzero(wrong)[3:].tolist()


def test_rows_that_the_training_table_holds_are_no_fault(healthy, lint, rng):
    week, history = few_far_rows_on_the_fit(healthy, rng), healthy(2000)
    assert lint(week, against=history, select=RULES)
    history = on_the_plane(history, range(0, 2000, 10), a=rng.uniform(50, 170, 200))
    assert not lint(week, against=history, select=RULES)
    week.loc[9, "y"] -= 40  # within the range of both tables, and far off the fit
    assert [found.rows for found in lint(week, against=history, select=RULES)] == [[10]]


def test_a_far_cell_is_found_among_more_skewed_columns_than_are_probed(lint, rng, monkeypatch):
    monkeypatch.setattr("regcheck_checks.rows._probes.MOST_PROBES", 2)
    table = pd.DataFrame(rng.lognormal(0, 0.8, (700, 30))).add_prefix("x")
    table.loc[9, "x28"] = 1e5
    assert ([10], "x28") in [
        (found.rows, found.columns[0]) for found in lint(table, target=None, select=RULES + ",unit-mismatch")
    ]
