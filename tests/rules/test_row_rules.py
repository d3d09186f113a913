import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import regcheck
from regcheck.core.options import Options
from regcheck.run import lint_table

SIZES = [400, 30_000]  # within the sample, and beyond it


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("code", [-999, 9999, -1, 0, 9.96921e36, -np.finfo(float).max])
def test_a_sentinel_is_one_finding_with_an_exact_count(healthy, lint, rows, code):
    table = healthy(rows).assign(a=lambda t: t.a + 30)
    table.loc[::40, "a"] = code
    [found] = lint(table, notes=True, ignore="trace-rank")
    assert (found.rule, found.columns, found.row_count) == ("sentinel-value", ["a"], rows // 40)
    assert found.data["value"] == code


def test_a_code_in_many_columns_is_one_cause(healthy, lint):
    table = healthy()
    for start, column in enumerate("abcd"):
        table.loc[start : start + 4, column] = -999
    assert [(f.rule, f.columns, sorted(f.rows)) for f in lint(table)] == [
        ("sentinel-value", list("abcd"), [*range(1, 9)])
    ]


def test_ordinary_nines_and_minus_ones_are_no_sentinels(healthy, lint, rng):
    columns = {"price": [199, 299, 499, 999], "sign": [-1, 0, 1], "score": range(100), "step": range(-1, 30)}
    assert not lint(healthy(2000).assign(**{name: rng.choice(values, 2000) for name, values in columns.items()}))


@pytest.mark.parametrize("rows", [20, *SIZES])
@pytest.mark.parametrize("factor", [1000, 1e300])
def test_a_wrong_unit_invents_no_other_finding_and_gives_its_damage(healthy, lint, rows, factor):
    table = healthy(rows)
    table.loc[7, "b"] *= factor
    [found] = lint(table, notes=rows > 20, ignore="trace-rank")
    assert (found.rule, found.rows, found.data["factor"]) == ("unit-mismatch", [8], factor)
    without = smf.ols("y ~ a + b + c + d", table.drop(7)).fit()
    assert found.data["coefficients_after"]["b"] == pytest.approx(without.params["b"])
    assert found.data["r2_after"] == pytest.approx(without.rsquared)
    if factor == 1000:
        assert found.data["coefficients_before"]["b"] == pytest.approx(
            smf.ols("y ~ a + b + c + d", table).fit().params["b"]
        )


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("factor", [1000, 0.01])
def test_a_fifth_of_a_column_in_another_unit(healthy, lint, rows, factor):
    table = healthy(rows).assign(a=lambda t: t.a + 120)
    table.loc[table.sample(rows // 5, random_state=0).index, "a"] *= factor
    [found] = lint(table, target=None)
    assert (found.rule, found.row_count, found.data["factor"]) == ("unit-mismatch", rows // 5, factor)


def test_a_wild_row_is_not_collinearity(healthy, lint):
    table = healthy()
    table.loc[3, ["a", "b"]] = 7e6, 3e5
    assert [(finding.rows, sorted(finding.columns)) for finding in lint(table, notes=True)] == [([4], ["a", "b"])]


@pytest.mark.parametrize("rows", SIZES)
def test_a_gross_fault_does_not_hide_a_second(healthy, lint, rows):
    table = healthy(rows)
    table.loc[3, "y"] *= 1e6
    table.loc[90, "y"] += 90
    assert [finding.rows for finding in lint(table)] == [[91], [4]]


@pytest.mark.parametrize("rows", SIZES)
def test_a_harmless_row_that_breaks_a_bond_still_warns(healthy, lint, rng, rows):
    table = healthy(rows).assign(twin=lambda t: t.a + rng.normal(0, 1.2, rows))
    table.loc[table.a.idxmax(), "twin"] = 40
    [found] = lint(table)
    assert (found.rule, found.labels, sorted(found.columns)) == ("high-leverage", [table.a.idxmax()], ["a", "twin"])


@pytest.mark.parametrize("rows", SIZES)
def test_a_masked_cluster_is_one_finding(healthy, lint, rng, rows):
    table, size = healthy(rows), rows // 10
    table.loc[: size - 1] = rng.normal([85, 15, 85, 50, 170], 1, (size, 5))
    assert smf.ols("y ~ a + b + c + d", table).fit().get_influence().cooks_distance[0].max() < 0.1
    [found] = lint(table)
    assert (found.rule, found.row_count) == ("influential-rows", size)
    assert max(found.rows) <= size


@pytest.mark.parametrize("rows", SIZES)
def test_a_distant_population_on_the_same_plane_is_healthy(healthy, lint, rows):
    table = healthy(rows)
    table.loc[::10, ["a", "y"]] += 130
    assert not lint(table)


def test_a_row_that_alone_decides_a_coefficient(healthy, lint):
    [found] = lint(healthy(40).assign(dose=[5.0] * 39 + [12.0]))
    assert (found.rule, found.cause, found.columns, found.rows) == ("high-leverage", "decides", ["dose"], [40])


def test_a_general_rule_speaks_when_the_specific_one_is_off(healthy, lint):
    table = healthy()
    table.loc[7, "b"] *= 1000
    assert [finding.rule for finding in lint(table, ignore="unit-mismatch")] == ["influential-rows"]
    assert [finding.rule for finding in lint(table, select="high-leverage")] == ["high-leverage"]


def test_rare_values_of_flags_counts_and_mostly_zero_columns_are_healthy(healthy, lint, rng):
    table = healthy(3000).assign(flag=rng.random(3000) < 0.002, claims=rng.poisson(0.05, 3000))
    table["refund"] = rng.normal(100, 20, 3000) * (rng.random(3000) < 0.01)
    assert not lint(table)
    assert not lint(table, target="flag")


def test_a_large_block_in_another_unit_is_cut_at_its_own_edge(healthy, lint):
    table = healthy(8000)
    table.loc[:799, "a"] *= 1000
    table.loc[0, "a"] = 18_000
    table = table.sample(frac=1, random_state=0)
    assert [(finding.rule, finding.row_count) for finding in lint(table)] == [("unit-mismatch", 800)]


@pytest.mark.parametrize("rows", SIZES)
def test_a_code_that_covers_every_row_between_its_columns(lint, rng, rows):
    table = (
        pd.DataFrame(rng.normal(50, 8, (rows, 60))).add_prefix("x").assign(y=lambda t: t.x1 + rng.normal(0, 4, rows))
    )
    table.iloc[:, :60] = table.iloc[:, :60].mask(rng.random((rows, 60)) < 0.2, -999)
    [found] = lint(table)
    assert (found.rule, len(found.columns), found.row_count) == (
        "sentinel-value",
        60,
        (table == -999).any(axis=1).sum(),
    )


def test_cells_that_overflow_their_score_are_found(healthy, lint):
    table = healthy().assign(a=lambda t: t.a / 1000)
    table.loc[:2, "a"] = -1.7e308, -1.6e308, -1.5e308
    assert [sorted(finding.rows) for finding in lint(table, ignore="trace-rank")] == [[1, 2, 3]]


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("wrong", [[7], [7, 8]], ids=["unused", "both"])
def test_a_far_cell_is_found_in_an_incomplete_row(healthy, lint, rows, wrong):
    table = healthy(rows)
    table.loc[7::7, "c"] = np.nan
    table.loc[wrong, "a"] = 250 + np.array(wrong)
    [found] = lint(table)
    assert (found.columns, sorted(found.labels), found.row_count) == (["a"], wrong, len(wrong))


def test_many_groups_keep_no_cross_products(rng):
    table = pd.DataFrame(rng.normal(50, 8, (3000, 250))).add_prefix("x")
    table = table.mask(rng.random(table.shape) < 0.003, -999).assign(y=rng.normal(size=3000))

    class Products(regcheck.Check):
        name = "products"

        def judge(self, fit):
            yield self.finding("note", "", data={"kept": [bool(group.products) for group in fit.groups]})

    [found] = lint_table(table, Options(target="y"), path="t", rules=[Products()]).findings
    assert found.data["kept"] == [False] * 250
