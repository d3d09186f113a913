import numpy as np
import pandas as pd
import pytest


@pytest.fixture(params=["csv", "parquet", "frame"])
def read_frame(request, read, tmp_path, either_size):
    def read_frame(frame):
        if request.param == "frame":
            return read(frame)
        path = tmp_path / f"table.{request.param}"
        frame.to_csv(path, index=False) if request.param == "csv" else frame.to_parquet(path)
        return read(path)

    return read_frame


def sales(rows=1500):
    random = np.random.default_rng(1)
    units, price = random.integers(1, 90, rows), random.lognormal(3, 1, rows).round(2)
    return pd.DataFrame({"shop": random.choice(["north", "south"], rows), "units": units, "price": price})


def summary(frame, label, how="sum"):
    return pd.DataFrame([{"shop": label, **frame[["units", "price"]].agg(how).round(2)}])


@pytest.mark.parametrize("rows", [6, 1500])
@pytest.mark.parametrize(
    ("label", "how", "reason"),
    [
        ("Total", "sum", 'it is labelled "Total" and holds the sums of units and price'),
        (None, "sum", "it holds the sums of units and price"),
        ("Average", "mean", 'it is labelled "Average" and holds the averages of units and price'),
    ],
)
def test_a_summary_at_the_end_is_left_out(read_frame, rows, label, how, reason):
    frame = sales(rows)
    found = read_frame(pd.concat([frame, summary(frame, label, how)], ignore_index=True))
    assert [(row.row, row.reason) for row in found.table.summary_rows()] == [(rows + 1, reason)]
    assert found.cells == frame.to_dict("list")


def test_a_total_at_the_top_keeps_its_row_number(read_frame):
    frame = sales()
    found = read_frame(pd.concat([summary(frame, "Total"), frame], ignore_index=True))
    assert found.rows == list(range(2, len(frame) + 2))


def test_a_total_and_an_average(read_frame):
    frame = sales()
    found = read_frame(pd.concat([frame, summary(frame, "Sum"), summary(frame, "Mean", "mean")], ignore_index=True))
    assert [row.row for row in found.table.summary_rows()] == [1501, 1502]


@pytest.mark.parametrize("last", [["Total", 12, 19.5], ["north", 10**6, 10.0**7]])
def test_a_name_or_an_outlier_is_no_total(read_frame, last):
    frame = sales()
    frame.loc[len(frame)] = last
    assert len(read_frame(frame).rows) == len(frame)


def test_a_label_in_a_number_column_is_no_stray(read):
    found = read("year,sales\n2020,5\n2021,7\n2022,4\nTotal,16\n")
    assert (found.cells, found.strays) == ({"year": [2020, 2021, 2022], "sales": [5, 7, 4]}, {})
