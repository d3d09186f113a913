import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from remedy_tables import FEATURES, badly_scaled, grouped, linear
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    HuberRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import regcheck

AUDITS = ["trace-rank", "residual-orthogonality", "r2-mismatch", "r2-inflated"]
FRAME = linear()
X, Y = FRAME[FEATURES], FRAME.y


def audit(table, model, **options):
    report = regcheck.lint(table, model=model, select=AUDITS, **options)
    assert not report.errors
    return report


def summary(report):
    return [(finding.rule, finding.severity, finding.cause) for finding in report.findings]


def encoded(final, **options):
    columns = make_column_transformer((OneHotEncoder(**options), ["g"]), (StandardScaler(), ["a", "c"]))
    return make_pipeline(columns, final)


EXACT = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    Ridge(30),
    Ridge(30, fit_intercept=False),
    RidgeCV([10, 100]),
    GridSearchCV(Ridge(), {"alpha": [20, 50]}, cv=2),
    make_pipeline(StandardScaler(copy=False), LinearRegression()),
    make_pipeline(SimpleImputer(), MinMaxScaler(), LinearRegression()),
    make_pipeline(StandardScaler(), Ridge(30)),
]


@pytest.mark.parametrize("model", EXACT, ids=str)
def test_least_squares_is_held_to_its_equations(model):
    before = FRAME.copy(deep=True)
    assert audit(FRAME, model.fit(X.copy(), Y), target="y").ok
    assert "residual-orthogonality" not in [finding.rule for finding in audit(FRAME, model, target="y").findings]
    pd.testing.assert_frame_equal(FRAME, before)
    model.fit(X.copy(), Y.to_numpy()[::-1])
    assert ("residual-orthogonality", "error", "unknown") in summary(audit(FRAME, model, target="y"))


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(max_depth=2),
        RandomForestRegressor(10, random_state=0),
        Lasso(0.5),
        HuberRegressor(),
        Ridge(30, solver="lsqr", tol=0.1),
        LinearRegression(positive=True),
        make_pipeline(PCA(2), LinearRegression()),
        make_pipeline(PolynomialFeatures(), LinearRegression()),
        make_pipeline(MinMaxScaler(), Ridge(5)),
        TransformedTargetRegressor(LinearRegression(), func=np.arcsinh, inverse_func=np.sinh),
    ],
    ids=str,
)
def test_other_models_are_not_blamed_for_being_no_projection(model):
    assert audit(FRAME, model.fit(X, Y), target="y").ok


@pytest.mark.parametrize(
    "model", [make_pipeline(SimpleImputer(), LinearRegression()), HistGradientBoostingRegressor(max_iter=40)], ids=str
)
def test_a_model_may_fill_missing_cells(model):
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index % 9 == 0))
    assert audit(frame, model.fit(frame[FEATURES], Y), target="y").findings == []


def test_rows_that_the_model_cannot_take_are_left_out():
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index % 9 == 0), y=Y.mask(FRAME.index % 31 == 0))
    kept = frame.dropna()
    for model in LinearRegression().fit(kept[FEATURES], kept.y), smf.ols("y ~ a + b + c", frame).fit():
        report = audit(frame, model, target="y")
        assert (report.rows_used, report.findings) == (len(kept), [])
        assert regcheck.lint(frame, target="y", model=model, select="missing-values").findings[0].columns == ["a", "y"]


def test_anything_with_predict():
    class Formula:
        def predict(self, frame):
            return 10 + 2 * frame.a + 3 * frame.c

    assert [finding.columns for finding in audit(FRAME, Formula(), target="y", holdout=True).findings] == [["b"]]


def test_only_the_models_own_solver_is_judged():
    frame = badly_scaled()
    x = frame[FEATURES]
    for sound in make_pipeline(StandardScaler(), LinearRegression()), LinearRegression(tol=1e-14):
        assert audit(frame, sound.fit(x, frame.y), target="y").findings == []
    assert audit(frame, sm.OLS(frame.y, sm.add_constant(x)).fit()).findings == []

    cut = LinearRegression().fit(x, frame.y)
    wrong, lost = audit(frame, cut, target="y").findings
    assert (wrong.cause, wrong.columns, lost.rule, lost.columns) == ("dropped-columns", ["b"], "trace-rank", ["b"])
    loss = regcheck.stats(frame, target="y").r2 - cut.score(x, frame.y)
    assert lost.data["solvers"] == {"LinearRegression": {"trace": cut.rank_ + 1, "r2_loss": pytest.approx(loss)}}
    assert ("trace-rank", "warning", None) in summary(audit(badly_scaled(seed=1), cut, target="y"))


def test_a_rank_that_counts_rounding_noise():
    frame = FRAME.astype("float32").assign(total=lambda f: f.a + f.b)
    result = sm.OLS(frame.y.astype(float), sm.add_constant(frame[[*FEATURES, "total"]]).astype(float)).fit()
    assert result.model.rank == 5
    assert summary(audit(frame, result)) == [("trace-rank", "warning", "excess")]


@pytest.mark.parametrize("options", [{}, {"drop": "first", "sparse_output": False}])
def test_a_pipeline_gives_its_columns_and_their_coding(options):
    frame = grouped().assign(g=lambda f: f.g.map(ord))
    report = audit(frame, encoded(LinearRegression(), **options).fit(frame.drop(columns="y"), frame.y), target="y")
    assert (report.features, report.findings) == (["a", "c", "g"], [])
    assert audit(frame, encoded(Ridge(5), **options).fit(frame.drop(columns="y"), frame.y), target="y").ok


def test_features_that_the_caller_names_are_expected_of_the_model():
    model = LinearRegression().fit(X[["c", "a"]], Y)
    assert audit(FRAME, model, target="y").findings == []
    (finding,) = audit(FRAME, model, target="y", features=FEATURES).findings
    assert (finding.cause, finding.columns) == ("dropped-columns", ["b"])


def test_an_intercept_that_the_caller_asks_for_is_expected_of_the_model():
    model = LinearRegression(fit_intercept=False).fit(X, Y)
    assert ("residual-orthogonality", "error", "no-intercept") in summary(
        audit(FRAME, model, target="y", no_intercept=False)
    )


def test_unnamed_columns_go_by_position():
    model = LinearRegression().fit(X.to_numpy(), Y)
    assert audit(X.to_numpy(), model, target=Y).findings == []
    assert audit(FRAME.assign(note="text"), model, target="y").findings == []
    assert audit(FRAME[["c", "y", "b", "a"]].assign(z=1.0), model, target="y", features=FEATURES).findings == []
    vectors = pd.DataFrame({"vector": list(X.to_numpy()), "y": Y})
    assert audit(vectors, model, target="y").findings == []
    for exog in sm.add_constant(X.to_numpy()), sm.add_constant(X.to_numpy(), prepend=False):
        result = sm.OLS(Y.to_numpy(), exog).fit()
        assert audit(FRAME, result, target="y").findings == audit(exog, result, target=Y).findings == []


@pytest.mark.parametrize("rows", [slice(150), slice(1, None)])
def test_a_model_of_other_rows_is_a_note(rows):
    models = [model.fit(X[rows], Y[rows]) for model in (LinearRegression(), Ridge(3))]
    for model in *models, smf.ols("y ~ a + b + c", FRAME[rows]).fit():
        (finding,) = audit(FRAME, model, target="y").findings
        assert finding.severity == "note"
        assert "other rows" in finding.message
        assert audit(linear(seed=5), model, target="y", against=FRAME[rows]).findings == []
        assert not audit(FRAME.assign(y=Y + 3 * FRAME.b), model, target="y").ok


def test_weights():
    frame = FRAME.assign(w=np.exp(FRAME.b / 2))
    model = LinearRegression().fit(X, Y, frame.w)
    assert audit(frame, model, target="y", weights="w").findings == []
    assert audit(frame, model, target="y").ok
    result = smf.wls("y ~ a + b + c", frame, weights=frame.w).fit()
    shuffled = frame.sample(frac=1, random_state=0)
    for table in frame, shuffled, shuffled.reset_index(drop=True):
        for report in audit(table, result), audit(table, result, weights="w"):
            assert (report.findings, report.skipped) == ([], [])


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_zero_weights_are_no_degrees_of_freedom():
    result = sm.WLS(Y, sm.add_constant(X), weights=(FRAME.index >= 150) * 1.0).fit()
    (finding,) = audit(FRAME, result).findings
    assert finding.message == "WLS counts 196 residual degrees of freedom where there are 46"


@pytest.mark.parametrize(
    ("formula", "features"),
    [
        ("y ~ a + b + c + g", ["a", "b", "c", "g"]),
        ("y ~ 0 + g + a", ["a", "g"]),
        ("y ~ C(g, Sum) + Q('lot size')", ["g", "lot size"]),
        ("y ~ C(k) + flag + a", ["a", "k", "flag"]),
        ("y ~ a * g + np.exp(c) + I(b ** 2) + b", ["a", "b", "c", "g"]),
        ("y ~ a:C(k) + c", ["a", "c", "k"]),
        ("np.log(y + 20) ~ a + b + c", FEATURES),
    ],
)
def test_formulas(formula, features):
    frame = grouped().assign(**{"lot size": lambda f: 3 * f.a}, k=lambda f: f.index % 3, flag=lambda f: f.b > 0)
    report = audit(frame, smf.ols(formula, frame).fit())
    assert (report.features, report.findings) == (features, [])
    assert "r2-mismatch" not in [skip.rule for skip in report.skipped]


def test_a_forgotten_constant():
    frame = FRAME.assign(y=Y + 100)
    assert summary(audit(frame, sm.OLS(frame.y, X).fit())) == [("r2-inflated", "warning", "uncentred")]


def test_other_results_of_statsmodels():
    frame = grouped()
    exog = sm.add_constant(pd.get_dummies(frame.drop(columns="y"), drop_first=True, dtype=float))
    assert audit(frame, sm.OLS(frame.y, exog).fit()).findings == []
    exog = sm.add_constant(X)
    for result in sm.RLM(Y, exog).fit(), sm.GLM(Y, exog).fit(), sm.OLS(Y, exog).fit_regularized(alpha=0.1):
        assert audit(FRAME, result).ok


def test_a_penalty_excuses_collinearity_and_width():
    frame = FRAME.assign(twin=FRAME.a + 0.01 * np.random.default_rng(1).normal(size=len(FRAME)))
    x = frame.drop(columns="y")
    assert not regcheck.lint(frame, target="y", model=LinearRegression().fit(x, Y)).ok
    assert regcheck.lint(frame, target="y", model=make_pipeline(StandardScaler(), Ridge()).fit(x, Y)).ok
    wide = np.random.default_rng(0).normal(size=(20, 40))
    assert audit(wide, Lasso(0.1).fit(wide, wide[:, 0] + wide[:, 1]), target=wide[:, 0] + wide[:, 1]).ok


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("model.pkl", {}, "not a str"),
        (sm.OLS(Y, X), {}, "not a OLS"),
        (LinearRegression(), {}, "NotFittedError"),
        (make_pipeline(StandardScaler(), LinearRegression()), {}, "NotFittedError"),
        (LogisticRegression().fit(X, np.digitize(Y, [9, 12])), {}, "classifier of 3 classes"),
        (LogisticRegression().fit(X, np.where(Y > 10, "high", "low")), {}, "holds neither"),
        (LinearRegression().fit(X, Y), {"target": None, "formula": "y ~ a"}, "leave out formula"),
        (LinearRegression().fit(X, X), {}, "one number for each row"),
        (LinearRegression().fit(X.rename(columns={"a": "aa"}), Y), {}, "reads aa, which the table lacks"),
        (LinearRegression().fit(FRAME, Y), {}, "reads the target"),
        (LinearRegression().fit(X.to_numpy()[:, :2], Y), {}, "features="),
        (LinearRegression().fit(X, Y), {"target": None}, "needs target"),
        (LinearRegression().fit(X, Y), {"predictions": Y + 1}, "leave out predictions"),
    ],
)
def test_refuses(model, options, words):
    with pytest.raises(regcheck.RegcheckError, match=words):
        regcheck.lint(FRAME, model=model, **{"target": "y"} | options)
