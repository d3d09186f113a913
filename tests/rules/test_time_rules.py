import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import signal
from statsmodels.stats.stattools import durbin_watson

from regcheck.testing import assert_batch_invariant, run_rule
from regcheck_checks.residuals.autocorrelation import Autocorrelation
from regcheck_checks.residuals.spurious_trend import SpuriousTrend


def lingering(rng, shape, rate):
    return signal.lfilter([1], [1, -rate], rng.normal(size=shape))


def panel(rng, firms, steps, rate):
    table = pd.DataFrame({"firm": np.repeat(np.arange(firms), steps), "step": np.tile(np.arange(steps), firms)})
    table["x"] = rng.normal(size=len(table))
    return table.assign(y=table.x + lingering(rng, (firms, steps), rate).ravel())


def series(x, y):
    return pd.DataFrame({"month": pd.date_range("1990", periods=len(x)), "x": x, "y": y})


def test_the_order_is_that_of_time(rng):
    table = series(x := rng.normal(size=400), x + lingering(rng, 400, 0.6))
    [found] = run_rule(Autocorrelation, table.sample(frac=1, random_state=0), target="y")
    expected = durbin_watson(sm.OLS(table.y, sm.add_constant(table.x)).fit().resid)
    assert found.data["durbin_watson"] == pytest.approx(expected)
    assert "in month" in found.message
    assert "Newey–West" in found.help


def test_a_file_sorted_by_its_target_is_judged_in_time(rng):
    table = series(x := rng.normal(size=400), x + rng.normal(size=400)).sort_values("y")
    assert not run_rule(Autocorrelation, table, target="y")


@pytest.mark.parametrize(("firms", "steps"), [(40, 30), (1, 150_000), (5000, 30), (3, 50_000)])
def test_within_each_group_however_it_is_sorted(rng, firms, steps):
    table = panel(rng, firms, steps, 0.6).sample(frac=1, random_state=0)
    [found] = run_rule(Autocorrelation, table, target="y", time="step", group="firm")
    assert found.data["correlation"] == pytest.approx(0.6, abs=0.05)
    assert "clustered by firm" in found.help


def test_blocks_do_not_change_the_correlation(rng):
    table = panel(rng, 10, 30, 0.6).sample(frac=1, random_state=0)
    assert_batch_invariant(Autocorrelation, table, target="y", time="step", group="firm")


def test_what_is_kept_does_not_grow_with_the_rows(rng):
    class Size(Autocorrelation):
        def judge(self, fit, state):
            yield self.finding("note", "", data={"bytes": len(pickle.dumps(state))})

    tables = panel(rng, 1, 80_000, 0), panel(rng, 1, 400_000, 0)
    small, large = (run_rule(Size, table, target="y", time="step")[0].data["bytes"] for table in tables)
    assert large < 1.2 * small


@pytest.mark.parametrize("steps", [2, 3, 4])
def test_short_groups_with_their_own_effects_alternate_by_design(rng, steps):
    table = panel(rng, 150, steps, 0)
    assert not run_rule(Autocorrelation, table, target="y", features=["x"], categorical=["firm"], group="firm")


def test_a_panel_without_a_group_is_read_down_the_file(rng):
    table = panel(rng, 40, 30, 0.6).assign(step=lambda t: pd.to_datetime(t.step, unit="D"))
    [found] = run_rule(Autocorrelation, table, target="y")
    assert found.help.startswith("If the order is time or group")


def test_wandering_residuals_get_no_advice_of_newey_west(rng):
    x = rng.normal(size=300).cumsum()
    [found] = run_rule(Autocorrelation, series(x, 2 * x + rng.normal(size=300).cumsum()), target="y")
    assert "Fit differences" in found.help
    assert "Newey" not in found.help


def walks(rng, steps, drift=0.3):
    return (rng.normal(drift, 1, (2, steps))).cumsum(axis=1)


def test_two_random_walks(lint, rng):
    table = series(*walks(rng, 200))
    [found] = lint(table.sample(frac=1, random_state=0), notes=True, select=["spurious-trend", "autocorrelation"])
    assert (found.rule, found.severity, found.columns) == ("spurious-trend", "warning", ["x"])
    changes = table[["x", "y"]].diff().dropna()
    for key, rows in ("t", table), ("t_in_differences", changes):
        assert found.data[key] == pytest.approx(abs(sm.OLS(rows.y, sm.add_constant(rows.x)).fit().tvalues.x))


@pytest.mark.parametrize(("steps", "tables"), [(60, 20), (200, 20), (20_000, 5)])
def test_most_random_walks_are_found(rng, steps, tables):
    found = [run_rule(SpuriousTrend, series(*walks(rng, steps, 4 / steps**0.5)), target="y") for _ in range(tables)]
    assert sum(map(bool, found)) >= 0.7 * tables


HONEST = {
    "related in differences": lambda rng, x, other: (x, x + other),
    "tied in the long run": lambda rng, x, other: (
        x,
        signal.lfilter([0, 0.5], [1, -0.5], x) + lingering(rng, 300, 0.5),
    ),
    "measured with noise": lambda rng, x, other: (x + rng.normal(0, 3, 300), x + rng.normal(0, 3, 300)),
    "a trend": lambda rng, x, other: (np.arange(300.0), other),
    "a year beside months": lambda rng, x, other: (np.arange(300) // 12, other),
    "one event": lambda rng, x, other: (np.arange(300) > 150, other),
    "no wandering": lambda rng, x, other: (np.diff(x, prepend=0), other),
}


@pytest.mark.parametrize("make", HONEST.values(), ids=HONEST)
def test_honest_series_are_silent(rng, make):
    assert not any(run_rule(SpuriousTrend, series(*make(rng, *walks(rng, 300))), target="y") for _ in range(8))


def test_a_long_series_that_adjusts_slowly_is_silent(rng):
    x = walks(rng, 6000, 0)[0]
    y = signal.lfilter([0, 0.03], [1, -0.97], x) + lingering(rng, 6000, 0.97)
    assert not run_rule(SpuriousTrend, series(x, y), target="y")


def test_row_order_alone_gives_a_note_and_a_clock_a_warning(rng):
    table = series(*walks(rng, 200, 0)).drop(columns="month").assign(x=lambda t: t.x + np.linspace(0, 9, 200) ** 2)
    table["y"] += np.linspace(0, 9, 200) ** 2 * 0.5
    assert [found.severity for found in run_rule(SpuriousTrend, table, target="y")] == ["note"]
    assert [found.severity for found in run_rule(SpuriousTrend, table.assign(t=range(200)), target="y")] == ["warning"]


def test_walks_within_groups(rng):
    table = pd.concat([series(*walks(rng, 80)).assign(firm=firm) for firm in "abcde"]).sort_values("month")
    assert [found.columns for found in run_rule(SpuriousTrend, table, target="y", group="firm")] == [["x"]]
