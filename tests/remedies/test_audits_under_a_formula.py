import numpy as np
import pytest
import statsmodels.formula.api as smf
from remedy_tables import findings, linear, verdicts

FORMULA = "log(y) ~ a + I(b**2) | firm + year"


def panel():
    frame, rng = linear(400), np.random.default_rng(3)
    frame = frame.assign(firm=rng.integers(0, 30, 400), year=rng.integers(0, 8, 400))
    return frame.assign(y=np.exp((frame.y + frame.firm % 5 + frame.year) / 10))


def test_predictions_and_r2_are_those_of_the_formula_with_its_effects():
    frame = panel()
    result = smf.ols("np.log(y) ~ a + I(b**2) + C(firm) + C(year)", frame).fit()
    options, frame = {"formula": FORMULA, "predictions": "p"}, frame.assign(p=result.fittedvalues)
    assert verdicts("residual-orthogonality", frame, **options) == []
    for more in options, {"formula": FORMULA}:
        assert verdicts("r2-mismatch", frame, reported_r2=f"{result.rsquared:.6f}", **more) == []
        assert verdicts("r2-mismatch", frame, reported_r2=f"{result.rsquared_adj:.6f}", **more) == [
            ("note", "adjusted")
        ]
    smaller = smf.ols("np.log(y) ~ a + I(b**2) + C(firm)", frame).fit()
    [found] = findings("residual-orthogonality", frame.assign(p=smaller.fittedvalues), **options)
    assert (found.severity, "year" in found.columns, found.data["r2"]) == (
        "error",
        True,
        pytest.approx(smaller.rsquared),
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + I(year > 3) | firm + year", "I(year > 3) has one value within each level of year"),
        ("y ~ a + year | firm + year", "year is both a term and a fixed effect"),
        ("y ~ a + b + I(a + b) | firm + year", "I(a + b) = a + b"),
    ],
)
def test_a_dependency_names_the_effect_that_it_is_with(formula, message):
    [found] = findings("exact-dependency", panel(), formula=formula)
    assert (found.message, list(found.mends)) == (message, [])


def test_a_term_that_an_effect_nearly_fixes_is_kept():
    frame = panel().assign(tax=lambda f: f.year + f.c / 5)
    [found] = findings("collinearity", frame, formula="y ~ a + tax | firm + year")
    assert (found.message[:32], found.data["drop"]) == ("tax is nearly determined by year", [])


@pytest.mark.parametrize("terms", ["a + I(a**2) + I(a**3)", "a * C(year)", "a * c * b", "a + log(a)", "log(a) * c"])
def test_terms_of_the_same_columns_are_one_family(terms):
    frame = panel().assign(a=lambda f: f.a + 20)
    assert verdicts("collinearity", frame, formula=f"y ~ {terms}") == [("note", "by-design")]
