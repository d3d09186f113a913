import numpy as np
import pandas as pd
import pytest
from remedy_tables import FEATURES, findings, grouped, linear
from sklearn.linear_model import LinearRegression
from split_tables import alarms

import regcheck
from regcheck.testing import assert_batch_invariant
from regcheck_checks.changes.extrapolation import Extrapolation

TRAIN, TEST = grouped(600), grouped(200, seed=9)


def extrapolation(test, train=TRAIN, **options):
    return findings("extrapolation", test, target="y", against=train, **options)


def test_honest_splits_are_silent():
    assert sum(bool(alarms(seed)) for seed in range(300)) <= 3


@pytest.mark.parametrize("count", [1, 5, 100])
@pytest.mark.parametrize("rows", [80, 600, 20_000])
def test_far_rows_and_their_leverage(count, rows):
    train, test = linear(rows), linear(200, seed=9)
    test.loc[: count - 1, "a"] += 20
    (finding,) = extrapolation(test, train)
    assert (finding.cause, finding.columns, sorted(finding.labels)) == ("far-rows", ["a"], list(range(count)))
    known, new = (np.c_[np.ones(len(frame)), frame[FEATURES]] for frame in (train, test.loc[finding.labels]))
    assert finding.data["leverage"] == pytest.approx(np.diag(new @ np.linalg.inv(known.T @ known) @ new.T))


def test_a_heavy_tail_does_not_hide_another_column():
    rng = np.random.default_rng(0)
    train, test = (frame.assign(income=rng.lognormal(0, 2, len(frame))) for frame in (TRAIN, TEST))
    test.loc[:3, "c"] -= 6
    (finding,) = extrapolation(test, train)
    assert (finding.columns, sorted(finding.rows)) == (["c"], [1, 2, 3, 4])


def test_rows_within_each_range_but_off_the_joint_one():
    train, test = (frame.assign(twin=frame.b + frame.c / 5).drop(columns="c") for frame in (TRAIN, TEST))
    test.loc[:2, ["b", "twin"]] = [2.0, -2.0]
    (finding,) = extrapolation(test, train)
    assert (sorted(finding.columns), sorted(finding.rows)) == (["b", "twin"], [1, 2, 3])
    assert_batch_invariant(Extrapolation, test, target="y", against=train)


def test_a_shift():
    (finding,) = extrapolation(TEST.assign(a=TEST.a + 1.5))
    assert (finding.cause, finding.columns) == ("shift", ["a"])


def test_a_flag_with_a_new_value():
    train, test = (frame.assign(flag=frame.index % 2) for frame in (TRAIN, TEST))
    test.loc[4, "flag"] = 9
    assert [(finding.columns, finding.rows) for finding in extrapolation(test, train)] == [(["flag"], [5])]


def test_a_broken_relation():
    train, test = (frame.assign(total=frame.a + frame.b) for frame in (TRAIN, TEST))
    assert extrapolation(test, train) == []
    test.loc[6, "total"] += 0.5
    (finding,) = extrapolation(test, train)
    assert (finding.cause, finding.columns, finding.rows) == ("broken-relation", ["a", "b", "total"], [7])


def test_unseen_levels():
    (finding,) = extrapolation(TEST.assign(g=TEST.g.mask(TEST.index < 2, "z")))
    assert (finding.severity, finding.cause, finding.rows) == ("warning", "unseen-level", [1, 2])
    assert '"z"' in finding.message
    assert extrapolation(TEST.assign(g="z"))[0].row_count == len(TEST)


@pytest.mark.parametrize("options", [{"categorical": "id"}, {"weights": "w", "exclude": "id"}, {"no_intercept": True}])
def test_honest_splits_of_other_designs(options):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        frame = linear(1500, seed).assign(id=rng.integers(0, 400, 1500), w=rng.lognormal(size=1500))
        assert all(finding.severity == "note" for finding in extrapolation(frame[1000:], frame[:1000], **options))


def test_overlap():
    test = pd.concat([TEST, TRAIN[:3]])
    (finding,) = findings("split-overlap", test[test.columns[::-1]], target="y", against=TRAIN)
    assert (finding.rows, finding.labels) == ([201, 202, 203], [0, 1, 2])


def test_overlap_among_rows_that_repeat_by_chance():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 8, (1000, 4)), columns=[*FEATURES, "y"])
    assert findings("split-overlap", frame[700:], target="y", against=frame[:700]) == []
    assert findings("split-overlap", frame[500:], target="y", against=frame[:700])[0].row_count >= 200


@pytest.mark.parametrize(("repeats", "severity"), [(20, "note"), (400, "warning")])
def test_repeats_from_before_the_split(repeats, severity):
    frame = pd.concat([TRAIN, TRAIN[:repeats]]).sample(frac=1, random_state=0)
    (finding,) = findings("split-overlap", frame[:200], target="y", against=frame[200:])
    assert (finding.severity, finding.row_count) == (severity, frame[:200].index.isin(frame[200:].index).sum())


def test_a_test_score_is_checked_against_predictions_only():
    model = LinearRegression().fit(TRAIN[FEATURES], TRAIN.y)
    options = {"target": "y", "against": TRAIN, "reported_r2": model.score(TEST[FEATURES], TEST.y)}
    assert findings("r2-mismatch", TEST, model=model, **options) == []
    assert [skip.rule for skip in regcheck.lint(TEST, select="r2-mismatch", **options).skipped] == ["r2-mismatch"]


@pytest.mark.parametrize("rows", [1, 2, 8])
def test_a_tiny_training_table(rows):
    assert all(finding.severity == "note" for finding in extrapolation(linear(20, seed=9), linear(rows)))


def test_the_error_of_a_small_training_set_is_no_leftover_signal():
    for seed in range(10):
        train, test = linear(16, seed), linear(2000, 100 + seed)
        model = LinearRegression().fit(train[FEATURES], train.y)
        assert findings("residual-orthogonality", test, target="y", against=train, model=model) == []


@pytest.mark.parametrize(
    ("test", "words"), [(TEST.rename(columns={"a": "aa"}), "lacks. Did you mean aa"), (TEST.assign(g=1.5), "kind")]
)
def test_tables_that_do_not_match(test, words):
    with pytest.raises(regcheck.RegcheckError, match=words):
        regcheck.lint(test, target="y", against=TRAIN)


def test_large_tables_get_the_exact_rows(healthy):
    """Their samples hold none of these rows, and most of their cells are ruled out unseen."""
    table = healthy(120_000)
    table["e"], table["f"], table["g"] = table.a * 0.9 + 0.1 * table.b[::-1].values, table.c[::-1].values, table.d**2
    train, test = table[:60_000], table[60_000:].reset_index(drop=True)
    rules = ["extrapolation", "split-overlap"]
    assert not regcheck.lint(test, target="y", against=train, select=rules).findings
    test.iloc[[5, 50_000]] = train.iloc[[7, 40_000]].to_numpy()
    test.loc[[100, 30_000, 59_999], "e"] = test.a * 0.9 + 4 * table.e.sub(0.9 * table.a).abs().max() * 3
    found = {finding.rule: finding for finding in regcheck.lint(test, target="y", against=train, select=rules).findings}
    assert sorted(found["split-overlap"].rows) == [6, 50_001]
    assert sorted(found["extrapolation"].rows) == [101, 30_001, 60_000]


def test_a_target_of_two_texts_is_judged_as_its_numbers_are():
    train, test = (table.assign(y=(table.y > TRAIN.y.median()).astype(int)) for table in (TRAIN, TEST))
    test.iloc[:20] = train.iloc[:20].to_numpy()
    worded = [table.assign(y=table.y.map({0: "no", 1: "yes"})) for table in (test, train)]
    [found] = findings("split-overlap", worded[0], target="y", against=worded[1])
    assert found.rows == list(range(1, 21))


def with_codes(frame, every):
    return frame.assign(a=frame.a.mask(np.arange(len(frame)) % every == 0, -999))


def warned(test, train):
    found = regcheck.lint(test, target="y", against=train).findings
    return [finding.rule for finding in found if finding.severity != "note"]


def test_a_code_that_the_training_table_has_too_is_one_finding():
    assert warned(with_codes(TEST, 20), with_codes(TRAIN, 20)) == ["sentinel-value"]


def test_a_code_in_the_training_table_hides_no_far_row():
    test = with_codes(TEST, 20)
    test.loc[1:3, "a"] = -60, -70, -80
    (finding,) = extrapolation(test, with_codes(TRAIN, 20))
    assert sorted(finding.labels) == [1, 2, 3]


def test_a_split_that_is_all_in_the_training_tables_second_unit_fails(rng):
    train, test = (frame.assign(pay=rng.lognormal(3, 0.3, len(frame))) for frame in (TRAIN, TEST))
    train.loc[::10, "pay"] *= 100
    assert "changed-column" in warned(test.assign(pay=test.pay * 100), train)
