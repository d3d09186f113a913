import numpy as np
import pytest
import statsmodels.api as sm
from remedy_tables import FEATURES, findings, linear, verdicts

import regcheck

FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def fitted(family, rows=600):
    frame, rng = linear(rows), np.random.default_rng(1)
    link = (frame.y - frame.y.mean()) / 5
    frame["y"] = rng.poisson(np.exp(link)) if family == "poisson" else 1 * (link > rng.logistic(size=rows))
    return frame, sm.GLM(frame.y, sm.add_constant(frame[FEATURES]), FAMILIES[family]).fit()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("rows", [600, 12_000])
def test_predictions_are_held_to_the_greatest_likelihood(family, rows):
    frame, result = fitted(family, rows)
    options = {"target": "y", "family": family, "predictions": "p"}

    def judged(predictions, **more):
        return verdicts("residual-orthogonality", frame.assign(p=np.asarray(predictions)), **options | more)

    assert judged(result.mu) == judged(result.mu.round(4)) == judged(result.mu, holdout=True) == []
    assert judged(result.mu[::-1]) == [("error", "misaligned")]
    assert judged(result.predict(which="linear")) == judged(1 * (result.mu > 0.5)) == [("error", "scale")]
    smaller = sm.GLM(frame.y, sm.add_constant(frame[["a", "c"]]), FAMILIES[family]).fit()
    [found] = findings("residual-orthogonality", frame.assign(p=smaller.mu), **options)
    shares = [1 - own.deviance / own.null_deviance for own in (smaller, result)]
    assert (found.severity, [found.data["r2"], found.data["r2_of_fit"]]) == ("error", pytest.approx(shares))


@pytest.mark.parametrize("options", [{"family": "poisson"}, {"learner": "trees"}])
def test_audits_of_least_squares_are_skipped(options):
    rules = ["r2-inflated", "r2-mismatch", "trace-rank"]
    select = [*rules, "exact-dependency"]
    report = regcheck.lint(fitted("poisson")[0], target="y", reported_r2=0.9, select=select, **options)
    assert ([skipped.rule for skipped in report.skipped], report.findings) == (rules, [])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_drop_is_tried_on_the_deviance(family):
    frame = fitted(family)[0]
    frame["twin"] = frame.a + np.random.default_rng(2).normal(0, 0.03, len(frame))
    [found] = findings("collinearity", frame, target="y", family=family)
    [drop] = found.data["drop"]
    refit = sm.GLM(frame.y, sm.add_constant(frame.drop(columns=["y", drop])), FAMILIES[family]).fit()
    value, error = map(float, found.help.rstrip(".").rpartition(" to ")[2].split(" ± "))
    [kept] = {"a", "twin"} - {drop}
    assert (value, error) == pytest.approx((refit.params[kept], refit.bse[kept]), rel=0.04)
    [found] = findings("collinearity", frame.assign(twin=frame.twin + frame.y / 200), target="y", family=family)
    assert (found.data["drop"], "both needed" in found.help) == ([], True)
