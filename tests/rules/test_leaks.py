import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

import regcheck
from regcheck.core.options import Options
from regcheck.run import lint_table
from regcheck.testing import assert_batch_invariant
from regcheck_checks.leaks.target_leak import TargetLeak


@pytest.fixture
def leaks(lint):
    return lambda table, **options: [
        (found.cause, *found.columns) for found in lint(table, select="target-leak", **options)
    ]


def groups(y, size):
    return np.random.default_rng(1).integers(0, len(y) // size, len(y))


def own_mean(y, size=3, prior=0):
    by = y.groupby(groups(y, size))
    return (by.transform("sum") + prior * y.mean()) / (by.transform("size") + prior)


def others_mean(y, size=4):
    by = y.groupby(groups(y, size))
    return ((by.transform("sum") - y) / (by.transform("size") - 1)).fillna(y.mean())


def mostly(y, share):
    rng = np.random.default_rng(1)
    return y.where(rng.random(len(y)) < share, rng.permutation(y))


PLANTS = {
    "rank": ("order", lambda y: y.rank(pct=True)),
    "id": ("order", lambda y: 9_000_000 - y.round().rank(method="first")),
    "corrected later": ("order", lambda y: mostly(y, 0.996).rank()),
    "text bins": ("bins", lambda y: pd.qcut(y, 6).astype(str)),
    "many text bins": ("bins", lambda y: pd.qcut(y, 12).astype(str)),
    "codes in no order": ("bins", lambda y: pd.qcut(y, 5, labels=False) * 3 % 5),
    "threshold": ("bins", lambda y: (y > y.quantile(0.9)) * 1),
    "mean": ("encoding", own_mean),
    "rounded mean": ("encoding", lambda y: own_mean(y, 10).round(2)),
    "smoothed mean": ("encoding", lambda y: own_mean(y, 8, prior=10)),
    "left out": ("encoding", others_mean),
    "left out of large groups": ("encoding", lambda y: others_mean(y, 60)),
    "copy": ("copy", lambda y: mostly(y, 0.6)),
}


@pytest.mark.parametrize("rows", [600, 20_000])
@pytest.mark.parametrize(("cause", "plant"), PLANTS.values(), ids=PLANTS)
def test_a_column_made_from_the_target(healthy, leaks, rows, cause, plant):
    table = healthy(rows).assign(y=lambda t: t.y.round() if plant is PLANTS["id"][1] else t.y)
    assert leaks(table.assign(extra=plant(table.y))) == [(cause, "extra")]


@pytest.mark.parametrize("name", ["rank", "text bins", "mean", "left out", "copy"])
def test_blocks_do_not_change_the_finding(healthy, name):
    assert_batch_invariant(TargetLeak, healthy().assign(extra=lambda t: PLANTS[name][1](t.y)), target="y")


def test_a_leak_is_mended_only_by_choice(healthy, lint):
    [found] = lint(healthy().assign(extra=lambda t: t.y.rank()))
    assert [(mend.action, mend.columns, mend.safe) for mend in found.mends] == [("drop", ("extra",), False)]


def test_the_target_is_bins_of_a_column(healthy, lint):
    [found] = lint(healthy().assign(y=lambda t: pd.qcut(t.a, 5, labels=False)), select="target-leak")
    assert found.message == "y is a cut into 5 bins"


def test_scikit_learns_encoder_leaks_only_without_its_folds(healthy, leaks):
    table = healthy(2000)
    street = groups(table.y, 8)[:, None]
    table["y"] += np.random.default_rng(2).normal(0, 10, 250)[street[:, 0]]
    encoder = TargetEncoder(target_type="continuous").fit(street, table.y)
    assert leaks(table.assign(extra=encoder.transform(street))) == [("encoding", "extra")]
    honest = np.empty((2000, 1))
    for train, test in KFold(5).split(street):
        honest[test] = encoder.fit(street[train], table.y[train]).transform(street[test])
    assert not leaks(table.assign(extra=honest))


def test_the_true_mean_of_a_group_is_honest(leaks, rng):
    level = rng.normal(50, 10, 200).repeat(5)
    assert not leaks(pd.DataFrame({"level": level, "y": level + rng.normal(0, 5, 1000)}))


def test_the_mean_of_large_groups_is_a_note(healthy, lint):
    [found] = lint(healthy(6000).assign(extra=lambda t: own_mean(t.y, 200)), notes=True, select="target-leak")
    assert (found.severity, found.mends) == ("note", [])
    assert found.data["share"] == pytest.approx(1 / 200, rel=0.05)


def test_an_encoding_counts_the_incomplete_rows(healthy, leaks, rng):
    table = healthy(900).assign(extra=lambda t: own_mean(t.y), a=lambda t: t.a.mask(rng.random(900) < 0.3))
    assert leaks(table) == [("encoding", "extra")]


@pytest.mark.parametrize("named", [True, False])
def test_a_rounded_encoding_of_the_other_rows(healthy, leaks, named):
    table = healthy(900).assign(y=lambda t: (20 * t.y).round(), street=lambda t: groups(t.y, 3))
    table["extra"] = others_mean(table.y, 3).round(2)
    assert leaks(table, categorical=["street"] if named else []) == [("encoding", "extra")]


@pytest.mark.parametrize("categorical", [[], ["town"]])
def test_an_encoding_of_a_yes_or_no_target(healthy, leaks, categorical):
    table = healthy(2000).assign(y=lambda t: (t.y > 183) * 1, town=lambda t: groups(t.y, 40))
    assert leaks(table.assign(extra=others_mean(table.y, 40)), family="binomial", categorical=categorical) == [
        ("encoding", "extra")
    ]


@pytest.mark.parametrize(
    "derive",
    [
        lambda t: {"y": t.a * t.n},
        lambda t: {"y": t.a * (t.n - 2)},
        lambda t: {"extra": t.y * t.n},
        lambda t: {"y": (y := np.exp(t.y / 10 - 14) * (t.n > 0)), "extra": (y + 0.1) / t.a},
    ],
    ids=["product", "signs", "the column has the zeros", "floored ratio"],
)
def test_a_product_with_zeros(healthy, leaks, rng, derive):
    table = healthy().assign(n=rng.poisson(2, 500))
    [(cause, *columns)] = leaks(table.assign(**derive(table)).assign(n=lambda t: t.n - 2 * (t.y.min() < 0)))
    assert (cause, len(columns)) == ("log", 2)


def test_a_power_of_a_price_that_is_only_sometimes_paid_is_honest(healthy, leaks, rng):
    table = healthy().assign(paid=rng.integers(0, 2, 500), y=lambda t: t.a**2 * t.paid)
    assert leaks(table) == [("log", "a", "paid")]
    assert not leaks(table.drop(columns="paid"))


@pytest.mark.parametrize("digits", [12, 2])
def test_a_copy_among_more_columns_than_rows(leaks, rng, digits):
    table = pd.DataFrame(rng.normal(size=(25, 300))).add_prefix("x").assign(y=rng.normal(size=25))
    assert not leaks(table)
    assert leaks(table.assign(x7=(3 * table.y).round(digits))) == [(None, "x7")]


@pytest.mark.parametrize("size", [1e5, 1e9, 1e18])
def test_one_huge_row_is_no_leak(healthy, leaks, size):
    table = healthy()
    table.loc[3, ["a", "y"]] = size
    assert not leaks(table)
    assert not leaks(pd.DataFrame({"a": table.a, "y": table.y}))


def test_a_series_that_only_grows_is_no_leak(leaks, rng):
    step = np.arange(80)
    smooth = pd.DataFrame(
        {"people": 50 + np.cumsum(rng.uniform(1, 2, 80)), "y": np.cumsum(rng.uniform(1, 2, 80) + step)}
    )
    assert not leaks(smooth.assign(era=step // 20))
    jerky = np.cumsum(rng.exponential(size=80) ** 2)
    assert leaks(pd.DataFrame({"lot": step, "y": jerky})) == [("order", "lot")]
    assert not leaks(pd.DataFrame({"day": step, "y": jerky}))
    assert not leaks(pd.DataFrame({"lot": step, "at": pd.date_range("2020", periods=80), "y": jerky}))


def test_clusters_that_lie_apart_are_no_bins(leaks, rng):
    dose = np.repeat([0, 1, 2], 60)
    assert not leaks(pd.DataFrame({"dose": dose, "y": 12 * dose + rng.normal(size=180)}))


def test_a_flag_on_the_one_largest_row_is_chance(healthy, leaks):
    assert not leaks(healthy().assign(flag=lambda t: (t.y == t.y.max()) * 1))


def test_a_column_that_is_nearly_always_zero_is_in_no_order(healthy, leaks, rng):
    assert not leaks(healthy(3000).assign(refund=rng.normal(100, 20, 3000) * (rng.random(3000) < 0.009)))


def test_a_condition_of_the_last_stage_is_no_threshold(leaks, rng):
    stage = rng.integers(1, 5, 400)
    assert not leaks(pd.DataFrame({"symptom": (stage == 4) * rng.integers(0, 2, 400), "y": stage}))


def test_a_few_rows_in_one_order_are_no_leak(leaks):
    rank = np.arange(20)
    assert not leaks(pd.DataFrame({"size": rank, "y": np.cumsum(1 + 9 * (rank % 2)) ** 2}))


def test_agreement_in_common_values_or_in_few_rows_is_no_copy(healthy, leaks, rng):
    table = healthy()
    assert not leaks(table.assign(extra=mostly(table.y, 0.4)))
    answer = pd.Series(rng.poisson(2, 500))
    assert not leaks(table.assign(y=answer, extra=mostly(answer, 0.8)))
    spent = table.y.where(rng.random(500) < 0.3, 0)
    assert not leaks(table.assign(y=spent, extra=table.a.where(spent > 0, 0).where(table.b > 45, 0)))


def test_honest_columns_that_look_like_means_take_no_pass(rng):
    table = pd.DataFrame(rng.normal(size=(40_000, 8)).round(3)).add_prefix("x")
    table["y"] = (table.sum(axis=1) + rng.normal(size=40_000)).round(3)
    seen = set()
    options = Options(target="y", select=("target-leak",))
    assert not lint_table(table, options, path="t", progress=lambda number, _: seen.add(number)).findings
    assert len(seen) == 2


def test_fixed_effects_that_leave_no_spare_row_are_no_leak():
    rng, rows = np.random.default_rng(0), np.arange(500)
    table = pd.DataFrame({"x": rng.normal(size=500), "y": rng.normal(size=500), "id": rows.clip(0, 492), "f": rows % 7})
    assert regcheck.lint(table, formula="y ~ x | id + f", select="target-leak").findings == []


def walk(rng, rows=600):
    return np.cumsum(rng.normal(0.3, 1, rows))


@pytest.mark.parametrize("clock", [{"year": np.arange(600)}, {"at": pd.date_range("2020", periods=600)}])
def test_prices_that_share_a_trend_are_no_leak(leaks, rng, clock):
    price = walk(rng)
    table = pd.DataFrame({"y": price, "other": price + 20 * rng.normal(size=600), **clock})
    table = table.assign(drift=np.convolve(rng.normal(0, 0.4, 619), np.ones(20), "valid")).sample(
        frac=1, random_state=1
    )
    drift = table.pop("drift")
    assert not leaks(table.assign(twin=table.y + drift))
    assert leaks(table.assign(twin=table.y + rng.permutation(drift))) == [(None, "twin")]
    assert leaks(table.assign(twin=table.y + drift / 20)) == [(None, "twin")]


def test_a_lag_that_is_missing_in_the_first_period_is_no_leak(leaks, rng):
    year = np.tile([80, 90], 60)
    table = pd.DataFrame({"year": year, "a": rng.normal(size=120), "y": year + rng.normal(0, 2, 120)})
    assert not leaks(table.assign(change=pd.Series(rng.normal(size=120)).where(year == 90)))
    refund = pd.Series(rng.normal(size=120)).where(table.y > 85)
    assert leaks(table.assign(year=rng.permutation(year), refund=refund)) == [("presence", "refund")]


def test_an_id_in_text_is_no_bins(leaks, rng):
    y = rng.integers(0, 12, 90)
    ids = [f"p{at}" for at in range(90)]
    assert not leaks(pd.DataFrame({"page": ids, "y": y}), categorical=["page"])


def test_an_exact_logarithm_is_named_before_a_near_formula(leaks, rng):
    y, twin = np.exp(5 + 0.3 * rng.normal(size=(2, 200)) * [[1], [0.5]])
    twin *= y / 150
    table = pd.DataFrame({"y": y, "twin": twin, "ly": np.log(y), "ltwin": np.log(twin)})
    assert leaks(table) == [("log", "ly")]


@pytest.mark.parametrize("digits", [2, 12])
def test_whole_numbers_left_out_of_small_groups(healthy, leaks, digits):
    table = healthy(2000).assign(y=lambda t: t.y.round())
    assert leaks(table.assign(extra=others_mean(table.y).round(digits))) == [("encoding", "extra")]
    street, honest = groups(table.y, 5), np.empty(2000)
    for train, test in KFold(5).split(street):
        honest[test] = table.y[train].groupby(street[train]).mean().reindex(street[test]).fillna(table.y.mean())
    assert not leaks(table.assign(extra=honest.round(digits)))


def test_the_largest_row_of_a_leaked_column_is_a_symptom(lint, rng):
    table = pd.DataFrame({"salary": rng.lognormal(7, 0.5, 200), "x": rng.normal(size=200)})
    table.loc[9, "salary"] = 15_000
    table["y"] = np.log(table.salary)
    assert ["salary"] in [found.columns for found in lint(table, select="influential-rows")]
    assert [found.rule for found in lint(table, select="influential-rows,target-leak")] == ["target-leak"]


@pytest.mark.parametrize(("noise", "severity"), [(0, "error"), (1e-6, "warning")])
@pytest.mark.parametrize("seed", range(12))
def test_a_small_part_of_a_large_total_is_a_leak(lint, seed, noise, severity):
    rng = np.random.default_rng(seed)
    votes = rng.lognormal(0, 1.2, (67, 1)) * rng.lognormal(0, 0.3, (67, 10)) * [4e4, 4e4, 900, *[60] * 7]
    table = pd.DataFrame(votes.round()).add_prefix("party").rename(columns={"party2": "y"})
    table["total"] = table.sum(axis=1) + rng.normal(0, noise, 67)
    assert [(found.severity, len(found.columns)) for found in lint(table, select="target-leak")] == [(severity, 10)]


@pytest.mark.parametrize("seed", range(6))
def test_a_ratio_is_told_by_its_own_columns_beside_their_powers(lint, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(2, 0.6, (400, 12))).add_prefix("x")
    table = table.assign(square=table.x1**2, cube=table.x1**3, other=table.x0**2, y=table.x0 / table.x1)
    [found] = lint(table, select="target-leak")
    assert (found.message, found.columns) == ("log(y) = log(x0) - log(x1)", ["x0", "x1"])


@pytest.mark.parametrize("seed", range(6))
def test_a_formula_names_no_column_that_it_does_not_need(lint, seed):
    """Each size is a product of the others, so the ranking cannot tell which of them count."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(2, 0.6, (400, 3)), columns=["length", "width", "light"])
    length, width = table.length, table.width
    table = table.assign(area=length * width, rod=length * width**2, ratio=length / width, slab=length**2 * width)
    [found] = lint(table.assign(y=table.light / table.rod), select="target-leak")
    assert found.columns == ["light", "rod"]


def test_a_few_tied_rows_make_no_encoding(lint, rng):
    signal = rng.normal(size=1000)
    table = pd.DataFrame({"x": signal, "y": signal + rng.normal(size=1000)})
    table.loc[:39, "x"] = table.y[:40].groupby(np.arange(40) // 2).transform("mean")
    assert not lint(table, notes=True, select="target-leak")
