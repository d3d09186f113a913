"""`regcheck.fix` gives a new frame of the caller's kind."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import regcheck
from regcheck import Mend, Where

ROWS = Where.rows([2, 5])
MENDS = (
    Mend.blank("age", ROWS),
    Mend.convert("area", 10, where=Where.rows([3])),
    Mend.reject(Where.rows([1]), safe=True),
)


def by_hand(frame):
    frame = frame.astype({"age": float})
    frame.iloc[[1, 4], 1] = np.nan
    frame.iloc[2, 0] *= 10
    return frame.iloc[1:]


def test_pandas_keeps_its_index_labels_and_types_and_the_input_stays(homes, mending):
    frame = homes().astype({"area": "float32", "city": "category"}).assign(thing=[object()] * 400, gone=1)
    frame = frame.set_axis(pd.MultiIndex.from_product([list("ab"), [7] * 200])).rename(columns={"gone": 5})
    frame.attrs["source"], original = "survey", frame.copy()
    mending(*MENDS, Mend.drop("5"))
    copy = regcheck.fix(frame, target="rent", unsafe=True)
    pd.testing.assert_frame_equal(copy, by_hand(frame).drop(columns=5).astype({"age": "Int64"}))
    pd.testing.assert_frame_equal(frame, original)
    assert copy.attrs == {"source": "survey"}


@pytest.mark.parametrize(
    ("make", "back"),
    [
        (pl.from_pandas, pl.DataFrame.to_pandas),
        (lambda frame: pl.from_pandas(frame).lazy(), lambda lazy: lazy.collect().to_pandas()),
        (pa.table, pa.Table.to_pandas),
        (pa.record_batch, pa.RecordBatch.to_pandas),
        (lambda frame: frame.to_dict("list"), pd.DataFrame),
        (lambda frame: {name: cells.to_numpy() for name, cells in frame.items()}, pd.DataFrame),
        (lambda frame: frame.to_records(index=False), pd.DataFrame),
    ],
)
def test_each_kind_of_frame_comes_back_as_that_kind(homes, mending, make, back):
    mending(*MENDS, Mend.drop("city"))
    copy = regcheck.fix(table := make(homes()), target="rent", unsafe=True)
    assert type(copy) is type(table)
    pd.testing.assert_frame_equal(back(copy), by_hand(homes()).drop(columns="city").reset_index(drop=True))


def test_an_array_keeps_its_target_when_a_column_before_it_goes(homes, mending):
    array = homes().assign(city=1).to_numpy(float)
    mending(Mend.drop("x2"), Mend.blank("x1", ROWS))
    done = regcheck.fix_report(array, target=-1, unsafe=True)
    array[[1, 4], 1] = np.nan
    np.testing.assert_array_equal(done.table, array[:, [0, 1, 3]])
    assert (done.after.target, done.after.rows_used) == ("x3", 398)


def test_a_path_gives_an_arrow_table(homes, mending):
    homes().to_csv("in.csv", index=False)
    mending(*MENDS)
    copy = regcheck.fix("in.csv", target="rent", unsafe=True).to_pandas()
    pd.testing.assert_frame_equal(copy, by_hand(homes()).reset_index(drop=True))


def test_beside_an_array_of_targets_every_row_stays(homes, mending):
    frame = homes()
    mending(*MENDS, Mend.blank("rent", ROWS))
    copy = regcheck.fix(frame.drop(columns="rent"), target=frame.rent, unsafe=True)
    assert (list(copy), len(copy), copy.age.isna().sum()) == (["area", "age", "city"], 400, 2)


@pytest.mark.parametrize(
    "dtype", ["float32", "Int32", "Float64", "int64[pyarrow]", "category", "object", "str", "Sparse[float64]"]
)
def test_pandas_types_hold_mended_cells(homes, mending, dtype):
    frame = homes().astype({"age": dtype})
    mending(Mend.blank("age", ROWS), Mend.convert("age", 10, where=Where.rows([1])))
    copy = regcheck.fix(frame, target="rent", unsafe=True)
    assert str(copy.age.dtype) == str(frame.age.dtype)
    assert list(copy.age.isna()[:5]) == [False, True, False, False, True]
    assert [float(copy.age[at]) for at in (0, 2)] == [10 * homes().age[0], homes().age[2]]


@pytest.mark.parametrize(
    "dtype", ["category", "object", "str", pl.String, pl.Categorical, pl.Enum(["Lyon", "Nice", "Metz"])]
)
def test_levels_are_renamed_and_swapped_in_any_type(homes, mending, dtype):
    frame = homes().assign(other=homes().city[::-1].to_numpy())
    types = dict.fromkeys(["city", "other"], dtype)
    table = frame.astype(types) if isinstance(dtype, str) else pl.from_pandas(frame).cast(types)
    mending(Mend.rename("city", {"Metz": "Lyon"}, ~ROWS), Mend.swap("city", "other", ROWS))
    copy = regcheck.fix(table, target="rent", unsafe=True)
    expected = frame.city.replace("Metz", "Lyon").mask(frame.index.isin([1, 4]), frame.other)
    assert (list(copy["city"]), copy["city"].dtype) == (list(expected), table["city"].dtype)


def test_a_healthy_frame_is_copied_and_linted_once(homes, mending):
    seen = mending()
    copy = regcheck.fix(frame := homes(), target="rent")
    pd.testing.assert_frame_equal(copy, frame)
    copy.iloc[0, 0] = -1
    assert (frame.iloc[0, 0], len(seen)) == (homes().iloc[0, 0], 1)


def test_rows_are_not_taken_out_in_silence(homes, mending, caplog):
    mending(Mend.reject(ROWS))
    regcheck.fix(homes(), target="rent", unsafe=True)
    assert caplog.messages == ["regcheck.fix took out 2 rows (planted)"]
    mending(Mend.reject(ROWS))
    assert regcheck.fix_report(homes(), target="rent", unsafe=True).rejects == dict.fromkeys(
        [2, 5], "planted: =a fault"
    )


def test_a_totals_row_of_a_frame_can_be_rejected(homes, mending):
    frame = homes().select_dtypes("number").assign(city=homes().city)
    frame.loc[400] = [*frame.iloc[:, :3].sum(), "Total"]
    mending(Mend.reject(Where.rows([401]), safe=True), Mend.blank("age", ~Where.between("age", 0, 100), safe=True))
    pd.testing.assert_frame_equal(regcheck.fix(frame, target="rent"), frame[:400])


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_duration_is_converted_as_a_duration(homes, mending, form):
    frame = homes().assign(age=lambda rows: pd.to_timedelta(rows.age, "h"))
    mending(Mend.convert("age", 0.5, where=Where.rows([1])))
    clean = regcheck.fix(form(frame), target="rent", unsafe=True)
    assert pa.table(clean)["age"].to_pylist()[:2] == [frame.age[0] / 2, frame.age[1]]


def test_decimals_stay_decimals(homes, mending):
    frame = homes().assign(area=lambda rows: [Decimal(str(area)) for area in rows.area])
    mending(Mend.convert("area", 0.001, where=Where.rows([1])))
    assert regcheck.fix(frame, target="rent", unsafe=True).area.sum() == frame.area[1:].sum() + frame.area[0] / 1000


def test_polars_keeps_its_wide_integers(homes, mending):
    frame = pl.from_pandas(homes()).cast({"age": pl.Int128})
    mending(Mend.blank("age", Where.rows([1]), safe=True))
    clean = regcheck.fix(frame, target="rent")
    assert (clean.schema, clean["age"].to_list()) == (frame.schema, [None, *frame["age"][1:]])


def test_a_training_stream_serves_every_round(homes, mending):
    mending(Mend.blank("age", ROWS, safe=True))
    clean = regcheck.fix(homes(), target="rent", against=pa.table(homes(300)).to_reader())
    assert clean.age.isna().sum() == 2


def test_a_mend_that_is_not_made_is_logged(homes, mending, caplog):
    mending(Mend.reject(ROWS, safe=True))
    frame = homes()
    assert len(regcheck.fix(frame.drop(columns="rent"), target=frame.rent)) == len(frame)
    assert "Some mends are not made" in caplog.text


def test_a_report_shows_its_changes_at_a_prompt(homes, mending):
    mending(Mend.blank("age", ROWS, safe=True))
    assert "planted: made 2 cells of age missing" in repr(regcheck.fix_report(homes(), target="rent"))


@pytest.mark.parametrize(
    ("table", "keywords", "words"), [(np.arange(9.0), {}, "1 dimensions"), ({"x": [1]}, {"model": 1}, "no model=")]
)
def test_what_fix_refuses(table, keywords, words):
    with pytest.raises(regcheck.RegcheckError, match=words):
        regcheck.fix(table, **keywords)
