import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

SIZES = [400, 30_000]  # within the sample, and beyond it


@pytest.fixture
def duplicates(lint):
    return lambda table, **options: lint(table, notes=True, select="duplicate-rows", **options)


def twice(table, rows):
    return pd.concat([table, table[:rows]], ignore_index=True)


@pytest.mark.parametrize("rows", SIZES)
def test_a_batch_loaded_twice(healthy, duplicates, rows):
    table = twice(healthy(rows).round(), rows // 10)
    [found] = duplicates(table)
    assert (found.severity, found.row_count) == ("warning", table.duplicated().sum())


def test_copies_among_incomplete_rows_count_and_are_mended(healthy, duplicates):
    table = healthy()
    table.loc[::3, "a"] = np.nan
    [found] = duplicates(twice(table, 150))
    assert found.where.arguments[0].tolist() == [*range(501, 651)]
    assert [(mend.action, mend.safe) for mend in found.mends] == [("reject", False)]


def test_empty_rows_are_no_copies(healthy, duplicates):
    table = twice(healthy(), 10)
    table.loc[100:200, ["a", "b", "c", "d", "y"]] = np.nan
    assert [found.row_count for found in duplicates(table)] == [10]


@pytest.mark.parametrize(("rows", "copies", "severity"), [(500, 4, "note"), (500, 5, "warning"), (90, 2, "warning")])
def test_a_few_copies_are_a_note(healthy, duplicates, rows, copies, severity):
    assert [found.severity for found in duplicates(twice(healthy(rows), copies))] == [severity]


def test_no_mend_takes_out_rows_that_may_be_equal_by_chance(duplicates, rng):
    table = pd.DataFrame(rng.integers(0, 14, (1000, 4)), columns=list("abcy"))
    [found] = duplicates(twice(table, 100))
    assert (found.severity, list(found.mends)) == ("warning", [])


def test_a_wide_table_counts_only_rows_that_are_equal_in_every_column(duplicates, rng):
    table = pd.DataFrame(rng.normal(size=(60_000, 20))).add_prefix("x")
    table.iloc[-9:] = table.iloc[:9].to_numpy()
    table.iloc[-3:, -1] += 0.5
    assert [found.rows for found in duplicates(table, target=None)] == [[*range(59_992, 59_998)]]


@pytest.mark.parametrize("rows", SIZES)
def test_whole_numbers_that_go_together_repeat_by_chance(duplicates, rng, rows):
    mood = rng.normal(size=(rows, 1))
    answers = pd.DataFrame((3 + mood + rng.normal(0, 0.5, (rows, 6))).round().clip(1, 5), columns=list("abcdey"))
    assert answers.duplicated().mean() > 0.2
    assert not duplicates(answers)


@pytest.mark.parametrize(
    ("other", "options", "severity"),
    [
        (np.arange(550), {}, "warning"),
        ([f"order {number}" for number in range(550)], {}, "warning"),
        (np.arange(550), {"key": "other"}, "note"),
        (np.arange(550) // 7, {}, "note"),
        (np.arange(550) / 7, {}, "note"),
    ],
    ids=["running number", "running text", "declared key", "label", "measurement"],
)
def test_copies_may_differ_only_in_a_running_id(healthy, duplicates, other, options, severity):
    [found] = duplicates(twice(healthy(), 50).assign(other=other), exclude="other", **options)
    assert (found.severity, found.row_count) == (severity, 50)


def test_an_old_delivery_under_a_new_date_warns_and_values_carried_forward_do_not(healthy, duplicates):
    days = pd.date_range("2024-01-01", periods=600)
    [stale] = duplicates(twice(healthy(), 100).assign(day=days).sample(frac=1, random_state=0))
    assert (stale.severity, sorted(stale.labels), list(stale.mends)) == ("warning", [*range(500, 600)], [])
    prices = healthy(600).assign(day=days)
    prices.loc[days.day_of_week > 4, list("abcdy")] = np.nan
    assert [found.severity for found in duplicates(prices.ffill())] == ["note"]


@pytest.mark.parametrize("rows", [400, 70_000])
def test_a_join_that_fanned_out(healthy, duplicates, rng, rows):
    table = healthy(rows).assign(shop=[f"s{row // 20}" for row in range(rows)], week=np.arange(rows) % 20)
    table.loc[::2, "a"] = np.nan
    options = {"key": ["shop", "week"], "exclude": ["shop", "week"]}
    assert not duplicates(table, **options)
    joined = pd.concat([table, table[:7].assign(b=1.0), table[7:10]], ignore_index=True)
    [found] = duplicates(joined, **options)
    assert (found.severity, found.cause, found.columns) == ("error", "key", ["shop", "week"])
    assert list(found.labels) == joined.index[joined.duplicated(["shop", "week"])].tolist()
    assert found.mends[0].where.arguments[0].tolist() == (joined.index[joined.duplicated()] + 1).tolist()


@pytest.mark.parametrize(
    "keys",
    [
        pa.array(2**60 + np.arange(100)),
        pa.array(["ab", "ba", "a", "aa", "é", *(f"k{number}" for number in range(95))]).dictionary_encode(),
        pa.array([f"k{number}" for number in range(100)], pa.large_string()),
    ],
    ids=["long integers", "dictionary", "large text"],
)
def test_keys_are_compared_exactly(healthy, duplicates, keys):
    table = pa.table(healthy(100))
    assert not duplicates(table.append_column("id", keys), key="id", exclude="id")
    repeated = table.append_column("id", keys.take([*range(99), 3]))
    assert [found.rows for found in duplicates(repeated, key="id", exclude="id")] == [[100]]


def test_words_among_numeric_keys_are_keys_and_blanks_are_none(healthy, duplicates, tmp_path):
    healthy().assign(id=["A1", "A2", "", "", *range(496)]).to_csv(path := tmp_path / "t.csv", index=False)
    assert [(found.cause, found.rows) for found in duplicates(path, key="id", exclude="id")] == [("no-key", [3, 4])]


@pytest.mark.parametrize(("copies", "severity"), [(160, "note"), (400, "warning")])
def test_a_replaced_table_may_repeat_rows_about_as_its_accepted_version_did(
    duplicates, rng, tmp_path, copies, severity
):
    def bookings(kinds, copies):
        table = pd.DataFrame(rng.integers(0, kinds, (2000 - copies, 4)), columns=list("abcy"))
        return twice(table, copies).sample(frac=1, random_state=0)

    gate = {"baseline": tmp_path / "b.json", "name": "t"}
    accepted = bookings(11, 0)
    assert not duplicates(accepted)
    duplicates(accepted, update_baseline=True, **gate)
    assert [found.severity for found in duplicates(bookings(40, copies), **gate)] == [severity]
