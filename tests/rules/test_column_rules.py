import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.tools import add_constant

import regcheck


@pytest.mark.parametrize(
    ("derive", "equation"),
    [
        (lambda t: t.a + t.b, "new = a + b"),
        (lambda t: t.a * 1.8 + 32, "new = 1.8·a + 32"),
        (lambda t: 2024 - t.a, "a + new = 2024"),
        (lambda t: t.a * 0.45359237, "new = 0.453592·a"),
        (lambda t: t.a + 1e-7 * t.c, "new = a + 1e-07·c"),
    ],
)
def test_an_exact_dependency_is_its_equation(healthy, lint, derive, equation):
    [found] = lint(healthy().assign(new=derive), notes=True, ignore="trace-rank")
    assert (found.rule, found.severity, found.message) == ("exact-dependency", "error", equation)


def test_overlapping_dependencies_are_each_smallest_and_the_advice_gives_full_rank(healthy, lint):
    table = healthy().assign(total=lambda t: t.a + t.b, twice=lambda t: 2 * t.total, more=lambda t: t.total + t.c)
    found = lint(table)
    assert sorted(len(finding.columns) for finding in found) == [2, 3, 3]
    assert not lint(table.drop(columns=[name for finding in found for name in finding.data["drop"]]))


def test_dependencies_among_categories_are_told_in_words(healthy, lint, rng):
    store = rng.integers(0, 12, 500)
    table = healthy().assign(store=[f"s{n}" for n in store], county=[f"c{n // 3}" for n in store], area=np.sqrt(store))
    assert [finding.message for finding in lint(table)] == [
        "area has one value within each level of store",
        "each level of store lies within one level of county",
    ]


@pytest.mark.parametrize(("noise", "severity"), [(0.3, "warning"), (2.5, "note")])
def test_collinearity_is_one_finding_with_the_vif_of_statsmodels(healthy, lint, rng, noise, severity):
    table = healthy().assign(total=lambda t: t.a + t.b + rng.normal(0, noise, 500))
    [found] = lint(table, notes=True)
    assert (found.rule, found.severity, found.columns) == ("collinearity", severity, ["a", "b", "total"])
    expected = variance_inflation_factor(add_constant(table.drop(columns="y")).to_numpy(), 5)
    assert found.data["vif"]["total"] == pytest.approx(expected)
    assert found.data["components"] == 2


def test_a_pair_is_named_alone_among_hundreds_of_columns(lint, rng):
    table = pd.DataFrame(rng.normal(size=(450, 300))).add_prefix("x")
    table["x9"] = table.x10 + rng.normal(0, 0.02, 450)
    assert [finding.columns for finding in lint(table, target=None, notes=True)] == [["x9", "x10"]]


def test_a_rare_reference_level_is_no_collinearity(healthy, lint):
    assert not lint(healthy(2000).assign(grade=["a"] * 3 + ["b", "c"] * 998 + ["b"]), notes=True)


def test_constants(healthy, lint):
    table = healthy().assign(sum=[0.3, 0.1 + 0.2] * 250, kind="one", rare=[1] * 3 + [0] * 497)
    constant, nearly = lint(table, notes=True)
    assert (constant.severity, constant.columns) == ("warning", ["sum", "kind"])
    assert (nearly.severity, nearly.message) == ("note", "nearly constant: rare differs in 3 rows")
    assert [(f.severity, f.columns) for f in lint(healthy().assign(y=0.1))] == [("error", ["y"])]
    assert not lint(healthy().assign(ones=1), no_intercept=True, ignore="collinearity")


@pytest.mark.parametrize("spelling", ["LYON", "Lyon ", "Ly on"])
def test_a_misspelt_level_names_its_rows_and_absorbs_rare_level(healthy, lint, rng, spelling):
    table = healthy().assign(city=rng.choice(["Lyon", "Nice"], 500))
    table.loc[40, "city"] = spelling
    assert [(f.rule, f.rows) for f in lint(table, notes=True)] == [("level-spelling", [41])]


def test_genotypes_are_not_misspelt(healthy, lint, rng):
    assert not lint(healthy().assign(gene=rng.choice(["AA", "Aa", "aa"], 500)))


def test_a_level_seen_once_is_a_note_and_no_leverage_warning(healthy, lint):
    table = healthy().assign(supplier=["p", "q"] * 249 + ["new", "p"])
    assert [(f.rule, f.severity, f.rows) for f in lint(table, notes=True)] == [("rare-level", "note", [499])]


def test_a_leak_is_found_among_hundreds_of_features(lint, rng):
    table = pd.DataFrame(rng.normal(size=(900, 300))).add_prefix("x")
    [found] = lint(table.assign(y=table.x17 + 2 * table.x203), notes=True)
    assert (found.rule, found.severity, found.message) == ("target-leak", "error", "y = x17 + 2·x203")


@pytest.mark.parametrize(
    ("derive", "severity", "formula"),
    [
        (lambda t: (t.y - t.a).round(1), "warning", "y ≈ a + leak"),
        (lambda t: (t.y * 0.07).round(2), "warning", "y ≈ 14.3·leak"),
        (lambda t: t.y / t.a, "error", "log(y) = log(a) + log(leak)"),
        (lambda t: np.log(t.y), "error", "log(y) = leak"),
    ],
)
def test_a_leak_is_its_formula(healthy, lint, derive, severity, formula):
    [found] = lint(healthy().assign(leak=derive), select="target-leak")
    assert (found.severity, found.message[: len(formula)]) == (severity, formula)


def test_a_model_that_is_merely_good_is_no_leak(healthy, lint, rng):
    table = healthy()
    assert not lint(table.assign(y=table[list("abcd")] @ [1.3, -0.5, 0.8, 2.2] + rng.normal(0, 0.05, 500)), notes=True)


@pytest.mark.parametrize("share", [0.1, 0.8])
def test_a_column_whose_presence_reveals_the_target(healthy, lint, rng, share):
    table = healthy()
    [found] = lint(table.assign(a=table.a.where(table.y > table.y.quantile(share))), select="target-leak")
    assert (found.cause, found.columns) == ("presence", ["a"])
    assert not lint(table.assign(a=table.a.where(rng.random(500) > share)), select="target-leak")


def test_a_test_split_is_blamed_only_for_a_dependency_that_the_training_data_shares(healthy, lint, rng):
    train, test = (healthy(rows).assign(p=rng.integers(0, 2, rows), q=rng.integers(0, 2, rows)) for rows in (500, 30))
    assert not lint(test.assign(q=test.p), against=train, select="exact-dependency")
    [found] = lint(test.assign(q=test.p), against=train.assign(q=train.p), select="exact-dependency")
    assert (found.severity, found.columns) == ("error", ["p", "q"])
    assert not lint(test[:1], against=train)


def test_a_fault_in_the_training_data_hides_no_extrapolation(healthy, lint):
    train, test = healthy(2000), healthy(500)
    train.loc[5, "a"] *= 1000
    test.loc[:4, "a"] += 500
    [found] = lint(test, against=train, select="extrapolation")
    assert sorted(found.rows) == [1, 2, 3, 4, 5]


def test_predictions_that_overflow_are_an_error(healthy, lint):
    table = healthy()
    [found] = lint(table.assign(p=table.y.where(table.index != 3, 1e300)), predictions="p")
    assert (found.rule, found.severity, found.columns) == ("residual-orthogonality", "error", ["p"])


def test_collinearity_beside_an_exact_dependency_has_the_vif_of_the_full_rank_design(healthy, lint, rng):
    table = healthy().assign(near=lambda t: t.a + rng.normal(0, 0.3, 500))
    [found] = lint(table.assign(total=table.b + table.c + table.d), select="collinearity")
    expected = variance_inflation_factor(add_constant(table.drop(columns="y")).to_numpy(), 5)
    assert (found.columns, found.data["vif"]["near"]) == (["a", "near"], pytest.approx(expected))


@pytest.mark.parametrize(("unit", "severity"), [(2e-6, "warning"), (1e-5, "note")])
def test_a_solver_that_loses_little_warns_when_much_lies_near_its_cutoff(unit, severity):
    large, near, lost, noise = np.random.default_rng(0).normal(size=(4, 2000))
    table = {"large": large, "near": unit * near, "lost": 1e-7 * lost, "y": large + near + 0.05 * lost + noise}
    rules = {"trace-rank": {"solvers": ["scikit-learn==1.9"]}}
    [finding] = regcheck.lint(table, target="y", select="trace-rank", rules=rules).findings
    assert (finding.severity, finding.columns) == (severity, ["lost"])
