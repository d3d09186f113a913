import subprocess
import sys
from dataclasses import fields

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from remedy_tables import FEATURES, linear
from sklearn.linear_model import LinearRegression

import regcheck
from regcheck.api.calls import LintKeywords
from regcheck.core.options import Options

FRAME = linear()
X, Y = FRAME[FEATURES], FRAME.y
R2 = pytest.approx(LinearRegression().fit(X, Y).score(X, Y))
SOURCES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "duckdb": duckdb.from_df,
    "arrow": pa.table,
    "one-pass": lambda frame: pa.table(frame).to_reader(),
    "dict": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
}


def test_every_option_is_a_typed_keyword():
    assert LintKeywords.__optional_keys__ == {field.name for field in fields(Options)}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_any_table_takes_a_name_an_array_or_a_model(source):
    assert regcheck.stats(source(FRAME), target="y").r2 == R2
    assert regcheck.stats(source(X), target=Y.to_numpy()).r2 == R2
    assert regcheck.lint(source(FRAME), target="y", model=LinearRegression().fit(X, Y)).findings == []


@pytest.mark.parametrize("target", [Y, Y.tolist(), Y.to_frame(), Y.astype("Float64"), pl.Series(Y), pa.array(Y)])
def test_any_array_is_a_target(target):
    assert regcheck.stats(X.to_numpy(), target=target).r2 == R2


def test_a_file_keeps_its_lines_beside_an_array(tmp_path):
    X.to_csv(tmp_path / "x.csv", index=False)
    (tmp_path / ".regcheck.yml").write_text("not: [valid")
    report = regcheck.lint(tmp_path / "x.csv", target=Y.mask(Y.index == 9, 500).to_numpy())
    assert [(finding.rows, finding.lines) for finding in report.findings] == [([10], [11])]
    assert regcheck.lint(tmp_path / "x.csv", target=Y, model=LinearRegression().fit(X, Y)).findings == []


def test_a_column_given_as_a_series_is_no_feature():
    assert regcheck.lint(FRAME, target=FRAME.y).features == FEATURES


def test_weights_made_from_a_feature_leave_it_a_feature():
    weights = 1 / X.a**2
    expected = LinearRegression().fit(X, Y, weights).score(X, Y, weights)
    assert regcheck.stats(X, target=Y, weights=weights).r2 == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "keywords", "words"),
    [
        (X, {"target": Y.sample(frac=1, random_state=0)}, "index of target"),
        (X.to_numpy(), {"target": Y, "predictions": Y[::-1]}, "index of predictions"),
        (X, {"target": Y.to_numpy()[1:]}, "199 values, but the table has 200"),
        (X, {"target": Y, "weights": np.ones(201)}, "201 values"),
        (X, {"target": X.to_numpy()}, "one number for each row"),
        (X, {"target": ["a", "b", "c"]}, "a column's name, or numbers"),
        (X, {"target": Y, "group": np.arange(200)}, "group takes a column's label"),
        (pl.Series([1.0, 2.0]), {"target": [1, 2]}, "the Series failed to give its rows"),
        (X, {"target": Y, "against": X}, r"against=\(X, y\)"),
        (FRAME, {"traget": "y"}, "Did you mean target"),
        (FRAME, {"target": Y.to_numpy(), "scheduler": "unused"}, "Dask takes no arrays"),
    ],
)
def test_refuses(table, keywords, words):
    with pytest.raises(regcheck.RegcheckError, match=words):
        regcheck.lint(table, **keywords)


def test_labels_need_not_be_text():
    array = FRAME.to_numpy()
    assert regcheck.stats(array, target=-1).r2 == R2
    assert regcheck.stats(array, target=3, features=range(3)).r2 == R2
    assert regcheck.stats(pd.DataFrame(array[:, ::-1]), target=0, features=pd.Index([1, 2, 3])).r2 == R2
    nested = FRAME.set_axis(pd.MultiIndex.from_product([["x", "y"], [1, 2]]), axis=1)
    assert regcheck.lint(nested, target=("y", 2), exclude=[("x", 1)]).features == ["x_2", "y_1"]


def test_findings_carry_labels_and_the_input_is_unchanged():
    frame = FRAME.set_axis([f"id{at}" for at in FRAME.index])
    frame.loc["id3", "a"], frame.loc["id7", "y"] = np.nan, 900
    before = frame.copy(deep=True)
    for report in regcheck.lint(frame, target="y"), regcheck.lint(frame[FEATURES].to_numpy(), target=frame.y):
        assert report.findings[0].labels == ["id7"]
        with pytest.raises(regcheck.FindingsError):
            report.raise_for_findings()
    pd.testing.assert_frame_equal(frame, before)


def test_a_training_split_may_be_arrays():
    x, y = X.to_numpy(), Y.to_numpy()
    assert regcheck.lint(x[150:], target=y[150:], against=(x[:150], y[:150])).ok
    report = regcheck.lint(X[130:], target=Y[130:], against=(X[:150], Y[:150]))
    assert [(finding.rule, finding.row_count) for finding in report.findings] == [("split-overlap", 20)]


def test_arrays_need_no_heavy_library():
    script = (
        "import sys, numpy, regcheck; x = numpy.random.rand(50, 3); regcheck.lint(x, target=numpy.random.rand(50));"
        "print(*{'pandas', 'scipy', 'sklearn', 'statsmodels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_target_of_two_texts_may_be_an_array():
    answers = np.where(Y.median() < Y, "Yes", "no")
    expected = regcheck.stats(X, target=1 * (answers == "Yes")).coefficients
    assert regcheck.stats(X, target=answers).coefficients == expected
    assert regcheck.stats(X.assign(y=answers), target="y").coefficients == pytest.approx(expected)
    assert regcheck.lint(X[150:], target=answers[150:], against=(X[:150], answers[:150])).ok


def test_a_group_given_as_a_series_means_that_column():
    frame = FRAME.assign(firm=np.arange(200) // 5)
    assert regcheck.stats(frame, target="y", group=frame.firm) == regcheck.stats(frame, target="y", group="firm")


@pytest.mark.parametrize("form", [pl.DataFrame, pl.LazyFrame])
def test_polars_with_wide_integers_takes_an_array_and_a_model(form):
    x = X.assign(count=np.arange(200) % 7)
    table = form(x).cast({"count": pl.Int128})
    assert regcheck.lint(table, target=Y.to_numpy(), model=LinearRegression().fit(x, Y)).ok
