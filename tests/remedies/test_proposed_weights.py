import numpy as np
import pandas as pd
import pytest
from remedy_tables import findings
from sklearn.linear_model import LinearRegression

SPREADS = {
    "power": (lambda f: f.income, {"income"}),
    "exponential": (lambda f: np.exp(0.6 * f["z score"]), {"z score"}),
    "offset": (lambda f: np.exp((f.year - 2000) / 10), {"year"}),
    "from zero": (lambda f: 0.5 + f.visits, {"visits"}),
    "levels": (lambda f: f.plan.map({"free": 1, "pro": 2, "team": 5}), {"plan"}),
    "two columns": (lambda f: f.income * np.exp(0.6 * f["z score"]), {"income", "z score"}),
    "fitted": (lambda f: f.y**3 / 30_000, {"y"}),
}


def table(rows, spread, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(2, 0.6, rows),
            "z score": rng.normal(size=rows),
            "year": rng.integers(1990, 2020, rows),
            "visits": rng.poisson(3, rows),
            "plan": rng.choice(["free", "pro", "team"], rows),
        }
    )
    frame["y"] = 25 + frame.income + 4 * frame["z score"] + 3 * frame.visits
    return frame.assign(y=frame.y + spread(frame) * rng.normal(size=rows) / 2)


@pytest.mark.parametrize("rows", [1000, 12_000])
@pytest.mark.parametrize(("spread", "columns"), SPREADS.values(), ids=SPREADS)
def test_the_weights_remove_the_note(rows, spread, columns):
    frame = table(rows, spread)
    (finding,) = findings("heteroskedasticity", frame, target="y")
    assert set(finding.columns) == columns
    x = pd.get_dummies(frame.drop(columns="y"))
    weights = frame.assign(fitted=LinearRegression().fit(x, frame.y).predict(x)).eval(finding.data["weights"])
    assert findings("heteroskedasticity", frame, target="y", weights=weights.to_numpy()) == []


def test_wrong_weights_are_corrected():
    frame = table(2000, lambda f: f.income).assign(w=lambda f: np.exp(f["z score"]))
    (finding,) = findings("heteroskedasticity", frame, target="y", weights="w")
    assert (
        findings("heteroskedasticity", frame.assign(w=frame.eval(finding.data["weights"])), target="y", weights="w")
        == []
    )


def test_an_even_spread_is_silent():
    assert not any(findings("heteroskedasticity", table(500, lambda f: 3, seed), target="y") for seed in range(20))


def firms(sizes, slopes, noise, seed=0):
    rng = np.random.default_rng(seed)
    firm = np.repeat(np.arange(len(sizes)), 20)
    value = rng.uniform(1, 2, len(firm)) * sizes[firm]
    y = slopes[firm] * value + noise * sizes[firm] * rng.normal(size=len(firm))
    return pd.DataFrame({"firm": [f"firm {code}" for code in firm], "value": value, "y": y})


def test_weights_that_would_fit_only_the_small_firms_are_not_offered():
    sizes = np.geomspace(1, 300, 11)
    (finding,) = findings("heteroskedasticity", firms(sizes, np.linspace(0.1, 2, 11), 0.1), target="y")
    assert finding.data["weights"] is None
    assert "weights =" not in finding.help


def test_weights_that_rest_on_a_few_rows_are_not_offered():
    frame = table(3000, lambda f: f.income**0.8)
    frame.loc[:9, ["income", "y"]] = np.column_stack([[1e-3] * 10, (25 + 4 * frame["z score"] + 3 * frame.visits)[:10]])
    (finding,) = findings("heteroskedasticity", frame, target="y")
    weights = frame.eval(finding.data["weights"] or "1 + 0 * y")
    assert weights[:10].sum() < weights.sum() / 2


def test_no_factor_is_repeated():
    frame = table(2000, lambda f: f.plan.map({"free": 0.01, "pro": 1, "team": 30}))
    (finding,) = findings("heteroskedasticity", frame, target="y")
    assert finding.data["weights"].count("'free'") == 1
