"""Formulas: what they mean is held to patsy and to R's conventions, and what they may not hold is refused."""

import subprocess
import sys

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regcheck
from regcheck.core.options import Options
from regcheck.model.opening import with_fit

NAMES = {name: getattr(np, name) for name in ("log", "log1p", "exp", "sqrt")}
FACTORS = ["a", "b", "log(a)", "sqrt(b)", "I(a**2)", "I(a / (1 + b))", "abs(c)", "exp(c)", "g", "h", "C(k)"]


@pytest.fixture
def table(rng):
    rows = 600
    table = pd.DataFrame({"a": rng.gamma(3, 1, rows), "b": rng.gamma(2, 1, rows), "c": rng.normal(size=rows)})
    table = table.assign(g=rng.choice(list("pqr"), rows), h=rng.choice(["no", "so"], rows), k=rng.integers(1, 4, rows))
    return table.assign(y=np.exp(0.2 * table.a + rng.normal(0, 0.5, rows)), n=rng.poisson(table.a))


def fitted(table, formula, **more):
    return with_fit(table, Options(formula=formula, **more), lambda fit: fit.scan(lambda rows: rows.fitted))


def design(table, formula):
    return with_fit(table, Options(formula=formula), lambda fit: fit.design)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(30))
def test_a_random_formula_spans_what_patsys_does(table, seed):
    rng = np.random.default_rng(seed)
    factors = iter(rng.permutation(FACTORS))
    shapes = rng.choice(["{}", "{}:{}", "{}*{}", "{}/{}", "({} + {} + {})**2", "({} + {}):{}", "{}:{}:{}"], 3)
    parts = [shape.format(*(next(factors) for _ in range(shape.count("{}")))) for shape in shapes]
    formula = f"log(y) ~ {' + '.join(parts)}{rng.choice(['', ' - 1', ' + 0'])}"
    theirs = smf.ols(formula, table, eval_env=patsy.EvalEnvironment([NAMES])).fit()
    ours = regcheck.stats(table, formula=formula)
    assert (ours.design_columns, ours.rank) == (len(theirs.params), theirs.model.rank), formula
    assert fitted(table, formula) == pytest.approx(theirs.fittedvalues.to_numpy(), abs=1e-7), formula


def test_terms_are_labelled_as_written(table):
    table = table.rename(columns={"a": "floor area", "b": "Sepal.Length", "c": "class"})
    formula = "y ~ log(`floor area`) * g + I(Sepal.Length^2 ) + I(class>0) + C(k) + I(h == 'so') - g"
    assert design(table, formula).labels == [
        *("log(`floor area`)", "I(Sepal.Length^2 )", "I(class>0)", "C(k)=2", "C(k)=3", "I(h == 'so')"),
        *("log(`floor area`):g=q", "log(`floor area`):g=r", "y"),
    ]
    plain = table.assign(square=table["Sepal.Length"] ** 2, up=table["class"] > 0)
    assert fitted(table, "y ~ I(Sepal.Length^2) + I(class>0) + I(h != 'so')") == pytest.approx(
        fitted(plain, "y ~ square + up + h")
    )


def test_a_term_knows_its_columns_and_powers(table):
    found = design(table, "log(y) ~ a + I((a - 3)**2 / 10) + log(b):a + poly(c, 3) + C(k) + I(a + b)")
    assert {term.name: (term.sources, term.powers, term.is_stored) for term in found.terms} == {
        "a": (("a",), {"a": 1}, True),
        "I((a - 3)**2 / 10)": (("a",), {"a": 2}, False),
        "log(b):a": (("b", "a"), {"log(b)": 1, "a": 1}, False),
        "poly(c, 3)": (("c",), {"c": 3}, False),
        "C(k)": (("k",), {"k": 1}, True),
        "I(a + b)": (("a", "b"), {"(a + b)": 1}, False),
    }
    assert found.table_columns(["log(b):a", "log(y)", "a"]) == ["b", "a", "y"]
    assert found.sources_of(np.flatnonzero(found.is_stored)) == ["a", "k"]


def test_poly_is_rs():
    """contr.poly(5) is poly(1:5, 3): the textbook contrasts, at unit length."""
    contrasts = np.array([[-2, -1, 0, 1, 2], [2, -1, -2, -1, 2], [-1, 2, 0, -2, 1]])
    basis = contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True)
    table = pd.DataFrame({"x": 2000.0 + np.arange(5), "y": 7 + [1, 2, 3] @ basis})
    found = with_fit(table, Options(formula="y ~ poly(x, 3)"), lambda fit: fit.solution.predictor, block_rows=2)
    assert [found.constant, *found.coefficients] == pytest.approx([7, 1, 2, 3])
    with pytest.raises(regcheck.RegcheckError, match="needs more than 3"):
        regcheck.stats(table.assign(x=[1, 2, 3, 1, 2]), formula="y ~ poly(x, 3)")


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_offsets(table, family):
    table["n"] = table.n > 2 if family == "binomial" else table.n
    ours = regcheck.stats(table, formula="n ~ b + offset(log(a)) + offset(c / 9)", family=family)
    model = getattr(sm.families, family.title())()
    offset = np.log(table.a) + table.c / 9
    theirs = sm.GLM(table.n * 1.0, sm.add_constant(table.b), model, offset=offset).fit(tol=1e-13)
    assert list(ours.coefficients.values()) == pytest.approx(theirs.params.tolist())
    assert list(ours.standard_errors.values()) == pytest.approx(theirs.bse.tolist())
    assert family == "gaussian" or ours.null_deviance == pytest.approx(theirs.null_deviance)


def test_the_logarithm_of_zero_is_one_bad_value(table):
    table.loc[[4, 9], "a"], table.loc[20, "a"], table.loc[30, "g"] = 0, np.nan, None
    formula = "y ~ log(a) + I(log(a)**2) + b:g"
    report = regcheck.lint(table, formula=formula, select=["bad-value", "missing-values"])
    bad, missing = report.findings
    assert (bad.message, bad.columns, bad.rows) == ("log(a) is undefined in 2 rows, where a is 0", ["a"], [5, 10])
    assert (missing.rows, report.rows_used) == ([21, 31], 596)


def test_test_rows_are_coded_as_the_training_rows_were(table):
    test = table[500:].copy()
    test.loc[510, "a"] = 1e4
    formula = "log(y) ~ poly(a, 2) + log(b) * g"
    report = regcheck.lint(test, formula=formula, against=table[:500], select=["extrapolation"])
    assert not report.errors
    assert 11 in report.findings[0].rows


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("y ~ I(a + len(dir()))", "len"),
        ("y ~ I(__import__('os').getpid())", "__import__"),
        ("y ~ np.log(a)", "np.log"),
        ("y ~ I(a[0])", r"a\[0\]"),
        ("y ~ I((a).real)", "a.real"),
        ("y ~ I((lambda: a)())", "lambda"),
        ("y ~ I(a # b\n)", "a # b"),
        ("y ~ log(a, base=2)", "base"),
        ("y ~ log(C(k))", "within another term"),
        ("y ~ a**2", r"I\(a\*\*2\)"),
        ("y ~ .", "list the columns"),
        ("y ~ 2:a", "2 as a term"),
        ("y + a ~ b", "left of the ~"),
        ("y ~ a | g | h", r"hold \|"),
        ("y ~ a | g:h", "g:h"),
        ("y ~ (a", "cannot be read"),
        ("y ~", "cannot be read"),
        ("a + b", "needs a ~"),
        ("y ~ y + a", "both sides"),
        ("y ~ log(g)", "needs numbers in g"),
        ("y ~ I(a == 'p')", "needs text in a"),
        ("y ~ poly(a, b)", "degree"),
        ("y ~ aa", "Did you mean a"),
        ("y ~ I(a * 9**9**9)", "undefined in 600"),
        (f"y ~ ({' + '.join(f'x{at}' for at in range(60))})**9", "limit"),
    ],
)
def test_anything_else_is_refused_by_name(table, formula, named):
    with pytest.raises(regcheck.RegcheckError, match=named):
        regcheck.lint(table, formula=formula)


def test_parsing_imports_no_pandas_and_leaves_formulaic_whole():
    script = """import sys
from regcheck.design.formula import parse_formula
assert parse_formula("log(y) ~ a * b | c").terms == [("a",), ("b",), ("a", "b")]
assert not {"pandas", "scipy", "formulaic"} & sys.modules.keys()
from formulaic import Formula
assert len(Formula("a * b")) == 4"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_rules_that_need_a_target_take_the_formulas(table):
    report = regcheck.lint(table, formula="log(y) ~ a + I(2 * log(y))", select=["target-leak"])
    assert [finding.rule for finding in report.findings] == ["target-leak"]


def test_levels_are_in_rs_order(table):
    levels = ["<25", ">35", "25-29", "apple", "Éclair", "Zoo"]
    assert design(table.assign(g=levels[::-1] * 100), "y ~ g").codings["g"].labels == levels


def test_the_weights_may_be_a_term_too(table):
    assert fitted(table, "y ~ a", weights="a") == pytest.approx(
        smf.wls("y ~ a", table, weights=table.a).fit().predict()
    )
