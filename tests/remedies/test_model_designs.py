"""`model=` judges the design, family, weights and offset that the model was fitted with."""

import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import GammaRegressor, Lasso, LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)

import regcheck

pytestmark = pytest.mark.filterwarnings("ignore")
DESIGN = ["trace-rank", "residual-orthogonality", "r2-mismatch", "r2-inflated", "exact-dependency", "collinearity"]


def panel(seed=0, rows=600):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"unit": np.arange(rows) // 10, "year": np.arange(rows) % 10, "a": rng.normal(50, 5, rows)})
    frame = frame.assign(b=rng.lognormal(3, 0.4, rows), g=rng.choice(list("wsne"), rows), w=rng.uniform(1, 3, rows))
    frame = frame.assign(treated=frame.unit % 2, post=1 * (frame.year > 4), size=rng.integers(5, 30, rows))
    link = (frame.a - 50) / 10 + np.log(frame.b) - 3 + 0.4 * (frame.g == "n") + 0.3 * frame.treated * frame.post
    return frame.assign(
        y=10 + link + rng.normal(0, 0.5, rows),
        hit=1 * (link > rng.logistic(size=rows)),
        count=rng.poisson(frame["size"] * np.exp(link) / 5),
        wins=rng.binomial(frame["size"], 1 / (1 + np.exp(-link))),
    )


FRAME = panel()
FEATURES = ["a", "b", "g"]


def lint(model, table=FRAME, select=DESIGN, **options):
    report = regcheck.lint(table, model=model, select=select, **options)
    assert not report.errors
    return report


def judged(report):
    """Without the notes that products are collinear by design, and that fixed effects take many rows."""
    return [(f.rule, f.severity, f.columns) for f in report.findings if f.cause not in ("by-design", "few-rows")]


def assert_held_to_its_fit(report):
    assert judged(report) == []
    assert "residual-orthogonality" not in [skipped.rule for skipped in report.skipped]


STATSMODELS = {
    "difference in differences": lambda f: smf.ols("y ~ treated:post + C(unit) + C(year)", f),
    "splines": lambda f: smf.ols("np.log(y) ~ bs(a, df=5) + np.log(b) * g", f),
    "weights": lambda f: smf.wls("y ~ a + I(a ** 2) + center(b):g", f, weights=f.w),
    "logit": lambda f: smf.logit("hit ~ a + np.log(b) + g", f),
    "exposure": lambda f: smf.poisson("count ~ a + np.log(b) + g", f, exposure=f["size"]),
    "offset": lambda f: smf.glm("count ~ a + b", f, family=sm.families.Poisson(), offset=np.log(f["size"]) + f.w / 9),
    "trials": lambda f: smf.glm("wins + I(size - wins) ~ a + g", f, family=sm.families.Binomial()),
    "gaussian": lambda f: smf.glm("y ~ a + b", f, var_weights=f.w, offset=f.post),
    "by hand": lambda f: sm.Logit(f.hit, sm.add_constant(pd.get_dummies(f[FEATURES], drop_first=True, dtype=float))),
    "arrays": lambda f: sm.OLS(f.y, np.c_[np.ones(len(f)), f.a, np.log(f.b)]),
}


@pytest.mark.parametrize("name", STATSMODELS)
def test_statsmodels_is_reproduced(name):
    result = STATSMODELS[name](FRAME).fit(**({"disp": 0} if name in ("logit", "exposure", "by hand") else {}))
    shuffled = FRAME.sample(frac=1, random_state=0)
    for table in FRAME, shuffled:
        assert_held_to_its_fit(lint(result, table))
    figures = regcheck.stats(FRAME, model=result)
    assert figures.rank == len(result.params)
    if hasattr(result, "rsquared"):
        assert figures.r2 == pytest.approx(result.rsquared)
    elif name in ("logit", "by hand"):
        assert figures.deviance == pytest.approx(-2 * result.llf)
    if "a" in result.model.exog_names:
        expected = result.params["a"], result.bse["a"]
        assert (figures.coefficients["a"], figures.standard_errors["a"]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "fit",
    [
        lambda f: pf.feols("y ~ treated * post + a | unit + year", f, vcov={"CRV1": "unit"}),
        lambda f: pf.feols("np.log(y) ~ a + i(year, treated, ref=4) | unit + g^post", f, weights="w"),
        lambda f: pf.feols("y ~ a * b + C(g)", f),
        lambda f: pf.fepois("count ~ a + np.log(b) | unit", f, offset="w"),
        lambda f: pf.feglm("hit ~ a + b", f, family="logit"),
    ],
)
def test_pyfixest_is_reproduced(fit):
    frame = FRAME.assign(unit=FRAME.unit.mask(FRAME.index < 3, 100 + FRAME.index))  # three singletons
    frame = frame.assign(count=frame["count"].mask(frame.unit == 7, 0), a=frame.a.mask(frame.index == 50))
    frame.index += 1000
    model = fit(frame)
    report, figures = lint(model, frame), regcheck.stats(frame, model=model)
    assert_held_to_its_fit(report)
    assert (report.rows_used, figures.coefficients["a"]) == (model._N, pytest.approx(model.coef()["a"], rel=1e-5))
    assert_held_to_its_fit(lint(model, frame.sample(frac=1, random_state=0)))


def columns(*steps, **more):
    return ColumnTransformer([(str(at), *step) for at, step in enumerate(steps)], **more)


@pytest.mark.parametrize(
    ("steps", "rank"),
    [
        (columns((PolynomialFeatures(), ["a", "b"]), (OneHotEncoder(), ["g"])), 9),
        (columns((SplineTransformer(), ["a"]), (FunctionTransformer(np.log), ["b"])), 8),
        (columns((OneHotEncoder(categories=[["n", "e"]], handle_unknown="ignore"), ["g"]), ("passthrough", ["a"])), 4),
        (columns((StandardScaler(with_std=False), ["a"]), ("passthrough", ["b"]), transformer_weights={"1": 0.01}), 3),
        (columns((OneHotEncoder(), ["unit", "g"]), (StandardScaler(), ["a"])), 64),
    ],
)
def test_a_pipeline_is_reproduced(steps, rank):
    x = FRAME[[*FEATURES, "unit"]]
    model = make_pipeline(steps, LinearRegression(tol=1e-12)).fit(x, FRAME.y)
    assert_held_to_its_fit(lint(model, target="y"))
    figures = regcheck.stats(FRAME, model=model, target="y")
    assert (figures.rank, figures.r2) == (rank, pytest.approx(model.score(x, FRAME.y)))
    assert lint(model.set_params(linearregression=Ridge(50)).fit(x, FRAME.y), target="y").ok


def test_a_column_of_ones_is_the_intercept():
    model = make_pipeline(PolynomialFeatures(), LinearRegression(fit_intercept=False, tol=1e-12))
    assert_held_to_its_fit(lint(model.fit(FRAME[["a", "b"]], FRAME.y), target="y"))
    assert regcheck.stats(FRAME, model=model, target="y").r2 == pytest.approx(model.score(FRAME[["a", "b"]], FRAME.y))


def test_a_model_without_features_is_refused():
    with pytest.raises(regcheck.RegcheckError, match="no feature"):
        lint(smf.ols("y ~ 1", FRAME).fit())


def test_a_scaler_that_covers_only_some_columns_leaves_the_others_to_be_lost():
    frame = FRAME.assign(huge=FRAME.w * 1e9, tiny=FRAME.b / 1e9)
    steps = make_column_transformer((StandardScaler(), ["tiny"]), ("passthrough", ["huge"]))
    model = make_pipeline(steps, LinearRegression()).fit(frame[["huge", "tiny"]], frame.y)
    [found] = lint(model, frame, select="trace-rank", target="y").findings
    assert (found.columns, found.help.endswith("Standardise the columns.")) == (["tiny"], True)


@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes"), (2, 5), (False, True)])
def test_logistic_regression(labels):
    frame, x = FRAME.assign(hit=np.array(labels)[FRAME.hit]), FRAME[["a", "b"]]
    for options in {"C": np.inf}, {"C": 0.01}, {"C": np.inf, "class_weight": "balanced"}:
        model = LogisticRegression(solver="newton-cholesky", tol=1e-10, **options).fit(x, frame.hit)
        assert_held_to_its_fit(lint(model, frame, target="hit"))
        figures = regcheck.stats(frame, model=model, target="hit")
        coefficients = figures.ridge["coefficients"] if options["C"] == 0.01 else figures.coefficients
        assert [coefficients["a"], coefficients["b"]] == pytest.approx(model.coef_[0], rel=1e-5)


def test_a_solver_that_stopped_early():
    model = PoissonRegressor(alpha=0, max_iter=2).fit(FRAME[["a", "b"]], FRAME["count"])
    [found] = lint(model, target="count").findings
    assert (found.severity, found.message) == ("error", "PoissonRegressor stopped before it converged")


def test_the_figures_of_a_scaled_ridge_are_its_own():
    model = make_pipeline(StandardScaler(), Ridge(40)).fit(FRAME[["a", "b"]], FRAME.y)
    ridge = regcheck.stats(FRAME, model=model, target="y").ridge["coefficients"]
    assert list(ridge.values())[1:] == pytest.approx(model[-1].coef_)


def test_clustered_errors_are_among_the_figures():
    result = smf.ols("y ~ a + b", FRAME).fit(cov_type="cluster", cov_kwds={"groups": FRAME.unit})
    for model in result, pf.feols("y ~ a + b", FRAME, vcov={"CRV1": "unit"}):
        assert regcheck.stats(FRAME, model=model).clustered_standard_errors["a"] == pytest.approx(result.bse["a"])


def test_a_dependency_among_the_models_terms_names_the_tables_columns():
    [found] = lint(smf.ols("y ~ a + b + I(a + b)", FRAME).fit(), select="exact-dependency").findings
    assert (found.message, found.columns, found.mends) == ("I(a + b) = a + b", ["a", "b"], [])
    trap = sm.add_constant(pd.get_dummies(FRAME[FEATURES], dtype=float))
    assert judged(lint(sm.OLS(FRAME.y, trap).fit(), select="exact-dependency")) == [
        ("exact-dependency", "error", ["g"])
    ]


def test_a_row_that_lacks_a_cell_keeps_the_columns_that_its_others_give():
    frame = FRAME.assign(g=FRAME.g.mask(FRAME.index % 100 == 0))
    report = lint(smf.ols("y ~ a + np.log(b) + g", frame).fit(), frame, select=None)
    assert [(finding.rule, finding.columns) for finding in report.findings] == [("missing-values", ["g"])]


def test_a_separated_logit_is_reported():
    frame = FRAME.assign(flag=FRAME.hit * (FRAME.index % 7 == 0))
    report = lint(smf.logit("hit ~ a + flag", frame).fit(disp=0), frame, select=None)
    assert [(finding.rule, finding.columns) for finding in report.failing] == [("separation", ["flag"])]


def test_cells_are_judged_in_the_users_columns():
    frame = FRAME.assign(b=FRAME.b.mask(FRAME.index % 60 == 0, 99999))
    report = lint(smf.ols("y ~ a + np.log(b)", frame).fit(), frame, select=None)
    assert [(f.rule, f.columns, f.row_count) for f in report.failing] == [("sentinel-value", ["b"], 10)]
    assert report.features == ["a", "b"]
    leaking = FRAME.assign(b=2 * FRAME.y + 1)
    [leak] = lint(smf.ols("y ~ a + np.log(b)", leaking).fit(), leaking, select="target-leak").findings
    assert leak.message == "y = 0.5·b - 0.5"
    assert lint(smf.ols("y ~ a * g + np.log(b) + bs(w, df=4) + a:post", FRAME).fit(), select=None).ok


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        (RandomForestRegressor(5), "y"),
        (GradientBoostingRegressor(n_estimators=20), "y"),
        (GradientBoostingClassifier(n_estimators=20), "hit"),
    ],
    ids=str,
)
def test_trees_hear_of_codes_but_not_of_dummies(kind, target):
    x = pd.get_dummies(FRAME[FEATURES], dtype=float)
    assert lint(kind.fit(x, FRAME[target]), x, select=None, target=FRAME[target]).ok
    x.loc[:9, "a"] = -999
    report = lint(kind.fit(x, FRAME[target]), x, select=None, target=FRAME[target])
    assert ("sentinel-value", ["a"]) in [(finding.rule, finding.columns) for finding in report.findings]


@pytest.mark.parametrize(
    "fit",
    [
        lambda: smf.probit("hit ~ a + b", FRAME).fit(disp=0),
        lambda: smf.glm("y ~ a + b", FRAME, family=sm.families.Gamma(sm.families.links.Log())).fit(),
        lambda: smf.rlm("y ~ a + b", FRAME).fit(),
        lambda: smf.mixedlm("y ~ a + b", FRAME, groups="unit").fit(),
        lambda: smf.negativebinomial("count ~ a + b", FRAME).fit(disp=0),
        lambda: pf.feols("y ~ 1 | unit | a ~ I(a + b)", FRAME),
        lambda: GammaRegressor().fit(FRAME[["a", "b"]], FRAME.y),
    ],
)
def test_no_other_fit_stands_in(fit):
    model = fit()
    options = {"target": "y"} if isinstance(model, GammaRegressor) else {}
    report = lint(model, select=None, **options)
    assert report.ok
    skipped = {skipped.rule for skipped in report.skipped if "cannot reproduce" in skipped.reason}
    assert skipped >= {"influential-rows", "nonlinearity"}
    with pytest.raises(regcheck.RegcheckError, match="cannot reproduce"):
        regcheck.stats(FRAME, model=model, **options)


def test_stats_refuses_a_penalty_that_it_cannot_fit():
    with pytest.raises(regcheck.RegcheckError, match="penalty of Lasso"):
        regcheck.stats(FRAME, target="y", model=Lasso(0.1).fit(FRAME[["a", "b"]], FRAME.y))


def test_what_the_model_does_is_not_advised():
    frame = FRAME.assign(y=FRAME.y + (FRAME.a - 30) ** 2 * np.random.default_rng(1).normal(size=len(FRAME)))
    model = smf.ols("y ~ a + b", frame)
    assert lint(model.fit(), frame, select="heteroskedasticity").findings
    assert not lint(model.fit(cov_type="HC3"), frame, select="heteroskedasticity,collinearity").findings


def test_a_test_split_gets_the_models_columns_and_exposure():
    result, test = smf.poisson("count ~ a + np.log(b) * g", FRAME, exposure=FRAME["size"]).fit(disp=0), panel(1, 300)
    assert_held_to_its_fit(lint(result, test, holdout=True))
    assert lint(result, test, select=None, against=FRAME).ok
    far = lint(result, test.assign(b=test.b.mask(test.index < 3, 1e5)), select="extrapolation", against=FRAME)
    assert [(finding.columns[:1], sorted(finding.rows)) for finding in far.failing] == [(["b"], [1, 2, 3])]


def test_correct_models_of_statsmodels_are_not_blamed(tmp_path):
    exog = sm.add_constant(FRAME[["a", "b", "w"]])
    lasso = sm.OLS(FRAME.y, exog).fit_regularized(alpha=[0, 0, 5, 0], refit=True)
    assert (lasso.params == 0).any()
    assert lint(lasso).ok
    for result in smf.ols("y ~ a + np.log(b) + g", FRAME).fit(), sm.OLS(FRAME.y, exog).fit():
        FRAME.to_csv(tmp_path / "panel.csv", index=False)
        assert_held_to_its_fit(lint(result, tmp_path / "panel.csv"))
        result.remove_data()
        assert_held_to_its_fit(lint(result, target="y"))


@pytest.mark.parametrize("ratio", [3e14, 6e14, 2e15])
def test_the_rank_of_statsmodels_is_that_of_its_fit(ratio):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("c")
    frame = x.assign(y=x.sum(axis=1) + np.random.default_rng(1).normal(size=200), c0=x.c0 * ratio)
    result = sm.OLS(frame.y, sm.add_constant(frame[x.columns])).fit()
    assert bool(lint(result, frame, select="trace-rank").findings) == (result.rsquared < 0.5)


def test_an_imputers_own_code_is_a_missing_cell():
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index % 50 == 0, -999))
    model = make_pipeline(SimpleImputer(missing_values=-999), LinearRegression()).fit(frame[["a", "b"]], frame.y)
    assert lint(model, frame, select=None, target="y").ok


@pytest.mark.parametrize("classes", [("no", "yes"), ("no", "Yes"), ("9", "10"), (1, 2)])
@pytest.mark.parametrize("as_array", [False, True])
def test_a_classifier_keeps_its_own_order_of_classes(classes, as_array):
    frame = panel()
    frame = frame[["a", "b"]].assign(hit=np.array(classes)[frame.hit])
    train, test = frame[:400], frame[400:]
    model = LogisticRegression(C=np.inf, tol=1e-10, max_iter=999).fit(train[["a", "b"]], train.hit)
    own, split = {"table": train, "target": "hit"}, {"table": test, "target": "hit", "against": train}
    if as_array:
        own = {"table": train[["a", "b"]], "target": train.hit}
        split = {"table": test[["a", "b"]], "target": test.hit, "against": tuple(own.values())}
    assert regcheck.lint(**own, model=model, select=DESIGN).findings == []
    assert regcheck.lint(**split, model=model).ok
    assert regcheck.stats(**own, model=model).coefficients["a"] == pytest.approx(model.coef_[0, 0], rel=1e-4)


def test_a_model_gets_the_dates_of_a_file_as_dates(tmp_path):
    frame = panel().assign(day=pd.date_range("2020", periods=600, freq="7h"))
    frame.to_parquet(tmp_path / "panel.parquet")
    result = smf.ols("y ~ a + day.dt.hour", frame).fit()
    assert regcheck.stats(tmp_path / "panel.parquet", model=result).r2 == pytest.approx(result.rsquared)


def test_crossed_effects_on_other_rows_skip_only_the_predictions():
    frame = panel()
    report = regcheck.lint(frame[::2], model=pf.feols("y ~ a + b | g^post", frame[1::2]), against=frame[1::2])
    assert not report.errors
    assert {skip.rule for skip in report.skipped} & {"residual-orthogonality", "extrapolation"} == {
        "residual-orthogonality"
    }
