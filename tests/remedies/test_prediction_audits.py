from functools import partial

import numpy as np
import pytest
import statsmodels.formula.api as smf
from remedy_tables import FEATURES, badly_scaled, findings, grouped, linear, verdicts
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

RULE = "residual-orthogonality"
STORAGES = {
    "exact": lambda values: values,
    "two decimals": lambda values: values.round(2),
    "four digits": lambda values: np.array([float(f"{value:.4g}") for value in values]),
    "float32": lambda values: values.astype("float32"),
    "float32 as text": lambda values: np.array([float(str(value)) for value in values.astype("float32")]),
}


def fitted(frame, model=None, features=FEATURES, weights=None):
    keywords = {} if weights is None else {"sample_weight": weights}
    return (model or LinearRegression()).fit(frame[features], frame.y, **keywords).predict(frame[features])


def shuffled(values):
    return np.random.default_rng(0).permutation(values)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("store", STORAGES.values(), ids=STORAGES)
def test_each_cause_at_each_precision(store, is_weighted):
    frame = linear().assign(y=lambda f: f.y + 20)
    weights = np.random.default_rng(2).uniform(0.2, 3, len(frame)) if is_weighted else None
    fit = partial(fitted, frame, weights=weights)

    def audit(predictions, **options):
        return findings(RULE, frame, target="y", predictions=store(predictions), weights=weights, **options)

    assert audit(fit()) == audit(fit(Ridge(40)), ridge=40) == []
    assert audit(fit(LinearRegression(fit_intercept=False)), no_intercept=True) == []
    for cause, predictions in {
        "misaligned": shuffled(fit()),
        "dropped-columns": fit(features=["a", "c"]),
        "no-intercept": fit(LinearRegression(fit_intercept=False)),
        "ridge": fit(Ridge(40)),
        "unknown": fit() * 1.1,
    }.items():
        (finding,) = audit(predictions)
        assert (finding.cause, finding.severity) == (cause, "error")
        assert finding.data["r2"] == pytest.approx(r2_score(frame.y, store(predictions), sample_weight=weights))
    assert audit(fit(features=["a", "c"]))[0].columns == ["b"]
    assert audit(fit(Ridge(40)))[0].data["lambda"] == pytest.approx(40, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_float32_fit_and_a_rounded_file_are_silent(seed):
    frame = linear(2000, seed).assign(a=lambda f: f.a + 2000)
    assert not findings(RULE, frame, target="y", predictions=fitted(frame.astype("float32")))
    assert not findings(RULE, frame.assign(p=fitted(frame)).round(4), target="y", predictions="p")


def test_round_predictions_are_not_taken_for_rounding():
    frame = linear()
    assert verdicts(RULE, frame, target="y", predictions=np.full(200, 10.0)) == [("error", "unknown")]


def test_rows_shifted_by_one_or_swapped():
    frame = linear().assign(p=fitted)
    assert verdicts(RULE, frame, target="y", predictions=frame.p.shift(), exclude="p") == [("error", "misaligned")]
    frame.loc[:9, "p"] = frame.p[9::-1].to_numpy()
    assert verdicts(RULE, frame, target="y", predictions="p") == [("error", "misaligned")]


def test_a_bias_is_named():
    frame = linear()
    (finding,) = findings(RULE, frame, target="y", predictions=fitted(frame) + 2)
    assert finding.message == "predictions is too high by 2 on average"


def test_a_cut_off_takes_a_column_or_a_blend():
    frame = badly_scaled()
    (finding,) = findings(RULE, frame, target="y", predictions=fitted(frame))
    assert (finding.cause, finding.columns) == ("dropped-columns", ["b"])
    frame = linear().assign(a=lambda f: f.a * 1e7, b=lambda f: f.b + 1e3 * f.c, c=lambda f: 1e3 * f.c)
    (finding,) = findings(RULE, frame, target="y", predictions=fitted(frame))
    assert (finding.cause, finding.columns) == ("dropped-columns", ["b", "c"])


def test_categories_and_dependent_columns():
    frame = grouped().assign(total=lambda f: f.a + f.b)
    assert not findings(RULE, frame, target="y", predictions=smf.ols("y ~ a + b + c + g", frame).fit().fittedvalues)
    (finding,) = findings(RULE, frame, target="y", predictions=fitted(frame))
    assert (finding.cause, finding.columns) == ("dropped-columns", ["g"])


def test_ridge_is_held_to_its_declared_penalty():
    frame = linear()
    audit = partial(verdicts, RULE, frame, target="y")
    assert audit(predictions=fitted(frame, Ridge(1))) == [("note", "ridge")]
    assert audit(predictions=fitted(frame, Ridge(1)), ridge=5) == [("warning", "ridge")]
    assert audit(predictions=fitted(frame), ridge=5) == [("warning", "ridge")]
    assert audit(predictions=fitted(frame, Ridge(50)), ridge="auto") == [("note", "ridge")]
    scaled = fitted(frame, make_pipeline(StandardScaler(), Ridge(8)))
    assert audit(predictions=scaled, ridge=8) == []
    assert findings(RULE, frame, target="y", predictions=scaled)[0].data["lambda"] == pytest.approx(8)


@pytest.mark.parametrize("rows", [15, 60, 2000])
def test_an_honest_holdout_is_silent(rows):
    for seed in range(8):
        model, test = LinearRegression().fit(*_split(linear(150, seed))), linear(rows, 100 + seed)
        assert not findings(RULE, test, target="y", predictions=model.predict(test[FEATURES]), holdout=True)


def test_one_wild_row_is_no_leftover_signal():
    model, test = LinearRegression().fit(*_split(linear())), linear(seed=4)
    test.loc[0, "a"] = 60
    assert not findings(RULE, test, target="y", predictions=model.predict(test[FEATURES]), holdout=True)


def _split(frame):
    return frame[FEATURES], frame.y


def test_a_holdout_shows_leftover_signal():
    frame = linear()
    audit = partial(findings, RULE, frame, target="y", holdout=True)
    (finding,) = audit(predictions=fitted(frame, features=["a", "c"]))
    assert (finding.severity, finding.columns) == ("warning", ["b"])
    assert audit(predictions=shuffled(fitted(frame)))[0].cause == "misaligned"


def wrong_r2s(y, p):
    n, error, total = len(y), np.sum((y - p) ** 2), np.sum((y - y.mean()) ** 2)
    return [
        ("adjusted", 1 - error / (n - 4) / (total / (n - 1))),
        ("ddof", 1 - error / n / y.var(ddof=1)),
        ("adjusted-by-columns", 1 - error / (n - 5) / (total / (n - 1))),
        ("swapped", r2_score(p, y)),
        ("uncentred", 1 - error / np.sum(y**2)),
        ("sum-vs-mean", 1 - error / y.var(ddof=0)),
        ("sum-vs-mean", 1 - error / n / total),
        ("unknown", 0.1234),
    ]


@pytest.mark.parametrize("has_predictions", [False, True])
@pytest.mark.parametrize(("rows", "digits"), [(40, 4), (3000, 15)])
def test_each_wrong_formula_is_named(has_predictions, rows, digits):
    frame = linear(rows, noise=2)
    predictions = fitted(frame)
    audit = partial(verdicts, "r2-mismatch", frame, target="y", predictions=predictions if has_predictions else None)
    for places in 1, 2, digits:
        assert audit(reported_r2=round(r2_score(frame.y, predictions), places)) == []
    for cause, value in wrong_r2s(frame.y, predictions):
        assert audit(reported_r2=f"{value:.{digits}f}") == [("note" if cause == "adjusted" else "error", cause)]


def test_a_squared_correlation_hides_bias():
    frame = linear()
    biased = fitted(frame) * 0.8
    reported = np.corrcoef(frame.y, biased)[0, 1] ** 2
    (finding,) = findings("r2-mismatch", frame, target="y", predictions=biased, reported_r2=reported)
    assert finding.cause == "squared-correlation"
    assert finding.data["r2"] == pytest.approx(r2_score(frame.y, biased))
    assert "SST ≠ SSR + SSE" in finding.help


def test_r2_with_weights():
    frame = linear(noise=2)
    y, weights = frame.y, np.exp(frame.b / 2)
    p = fitted(frame, weights=weights)
    audit = partial(verdicts, "r2-mismatch", frame, target="y", weights=weights)
    assert audit(reported_r2=r2_score(y, p, sample_weight=weights)) == []
    error, root = weights @ (y - p) ** 2, np.sqrt(weights)
    totals = weights @ (y - y.mean()) ** 2, np.sum((y - y.mean()) ** 2)
    for value in r2_score(y, p), r2_score(root * y, root * p), *(1 - error / total for total in totals):
        assert audit(reported_r2=value) == [("error", "weighting")]


def test_r2_of_ridge_and_without_an_intercept():
    frame = linear()
    audit = partial(verdicts, "r2-mismatch", frame, target="y")
    assert audit(ridge=50, reported_r2=r2_score(frame.y, fitted(frame, Ridge(50)))) == []
    result = smf.ols("y ~ 0 + a + b + c", frame).fit()
    for right in result.rsquared, r2_score(frame.y, result.fittedvalues):
        assert audit(no_intercept=True, reported_r2=right) == []
    assert audit(no_intercept=True, reported_r2=r2_score(result.fittedvalues, frame.y)) == [("error", "swapped")]


def test_an_r2_that_flatters():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(24, 15)), rng.normal(size=24)
    (finding,) = findings("r2-inflated", x, target=y)
    left_out = [LinearRegression().fit(np.delete(x, at, 0), np.delete(y, at)).predict(x[[at]])[0] for at in range(24)]
    assert (finding.severity, finding.cause) == ("warning", "few-rows")
    assert finding.data["leave_one_out_r2"] == pytest.approx(r2_score(y, left_out))
    assert verdicts("r2-inflated", x[:16], target=y[:16]) == [("error", "no-residual-df")]
    assert verdicts("r2-inflated", x[:16], target=y[:16], ridge=1) == [("note", "no-residual-df")]
    assert verdicts("r2-inflated", linear(), target="y") == []
    frame = linear().assign(y=lambda f: f.y + 100)
    assert verdicts("r2-inflated", frame, target="y", no_intercept=True) == [("warning", "uncentred")]


def test_repeated_rows_do_not_let_a_wide_table_pass():
    x = np.random.default_rng(0).normal(size=(30, 400))[[*range(30), 0, 1]]
    assert verdicts("r2-inflated", x, target=x[:, 0] ** 2) == [("error", "no-residual-df")]
