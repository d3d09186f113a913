"""Text is typed alike in every format, and wherever in the table its telling cells are."""

import pandas as pd
import pytest

from regcheck.readers import Kind


@pytest.fixture(params=["csv", "parquet", "jsonl", "frame"])
def column(request, read, tmp_path):
    """Reads these strings as the column x of a table."""

    def column(cells, **options):
        source = frame = pd.DataFrame({"n": range(len(cells)), "x": pd.Series(cells, dtype=object)})
        if request.param != "frame":
            source = tmp_path / f"table.{request.param}"
            {
                "csv": lambda: frame.to_csv(source, index=False),
                "parquet": lambda: frame.to_parquet(source),
                "jsonl": lambda: frame.to_json(source, orient="records", lines=True),
            }[request.param]()
        return read(source, **options)

    return column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([" 1 ", "-2.5", "+.5", "1e-3", "7.", "-inf"], [1, -2.5, 0.5, 0.001, 7, -float("inf")]),
        (["1,234.5", "12,345,678", "1,23,456", "999"], [1234.5, 12345678, 123456, 999]),
        (["1,234", "5,678"], [1234, 5678]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1.234,5", "1.234", "0,5", "1,5e3"], [1234.5, 1234, 0.5, 1500]),
        (["1 234,5", "1\u00a0234", "1'234"], [1234.5, 1234, 1234]),
        (["$1,200.50", "-$3", "$-4", "($5.25)", "6"], [1200.5, -3, -4, -5.25, 6]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["−1.5", "2-", "−1e-3"], [-1.5, -2, -0.001]),
        (["1", "", "NA", "n/a", "None", "?", ".", "-", "#DIV/0!", "NULL", "nan"], [1] + [None] * 10),
        (["TRUE", "false", "True", "NA"], [1, 0, 1, None]),
        (["007", "1.5"], [7, 1.5]),
        (["1e300", "1e-300", "123456789012345678901234567890"], [1e300, 1e-300, 1.2345678901234568e29]),
        (["", "NA"], [None, None]),
    ],
)
def test_numbers(column, cells, numbers):
    found = column(cells)
    assert (found.kinds["x"], found.cells["x"], found.strays) == (Kind.NUMBER, numbers, {})


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120", "450"],
        ["0x1F", "0x20", "0x21"],
        ["None", "Gas", "-", "Na"],
        ["1", "2", "3", "4+"] * 5,
        ["1.2.3", "1.2.4", "2.0.1"],
        ["1990-91", "1991-92"],
        ["May", "June"],
        ["50-", "55-", "60-"],
        [f"PC {number}" if number % 4 == 0 else str(number) for number in range(100)],
    ],
)
def test_text(column, cells):
    found = column(cells)
    assert (found.kinds["x"], found.cells["x"]) == (Kind.TEXT, cells)


def test_levels_are_composed_and_keep_their_spaces_unless_those_are_layout(column, request):
    levels = ["Öl", "Öl"] if request.node.callspec.id in ("csv", "xlsx") else [" Öl", "Öl "]
    assert column([" Öl", "O\u0308l ", "N/A", " ", None]).cells["x"] == [*levels, None, None, None]


@pytest.mark.parametrize("stray", ["tbd", "€5", "1,5", "true"])
def test_a_stray_is_reported_and_null(column, stray):
    found = column(["$1.5", "$2.5", stray, "$4", "$5"])
    assert (found.cells["x"], found.strays) == ([1.5, 2.5, None, 4, 5], {("x", 3): stray})


def test_a_common_word_among_varied_numbers_is_a_stray(column):
    assert len(column([str(age) for age in range(20, 60)] + ["unknown"] * 10).strays) == 10


@pytest.mark.parametrize("pattern", ["x", " X ", "x*"])
def test_a_categorical_column_stays_text(column, pattern):
    assert column(["1", "1.0", "2"], categorical=(pattern,)).cells["x"] == ["1", "1.0", "2"]


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        *[(cell, 12) for cell in ["1970-01-13", "1970/1/13", "13/01/1970", "1/13/70", "13.01.1970", "13jan1970"]],
        *[(cell, 12) for cell in ["13 Jan 1970", "January 13th, 1970", "13-Jan-70", "Tue, 13 Jan 1970"]],
        ("1970-02", 31),
        ("Feb 1970", 31),
        ("1970-01-13 06:00", 12.25),
        ("1/13/1970 6:00 PM", 12.75),
        ("1970-01-13T11:30:00.000+05:30", 12.25),
    ],
)
def test_dates(column, cell, days):
    found = column([cell, "", cell], dates=True)
    assert (found.kinds["x"], found.cells["x"]) == (Kind.DATE, [days, None, days])


def test_an_impossible_date_is_a_stray(column):
    assert column(["1970-02-28", "1970-02-30"], dates=True).strays == {("x", 2): "1970-02-30"}


def test_an_ambiguous_date_is_refused_only_when_read(read, refusal):
    text = "x,day\n1,01/02/2024\n2,03/04/2024\n"
    assert read(text).kinds["day"] is Kind.DATE
    assert "the column day is ambiguous" in refusal(text, dates=True)


@pytest.mark.parametrize("mark", ".,")
def test_an_ambiguous_mark_needs_its_option(read, refusal, mark):
    text = f"x;y\n1{mark}234;1\n5{mark}678;2\n"
    assert "--decimal" in refusal(text)
    assert read(text, decimal=mark).cells["x"] == [1.234, 5.678]
    assert read(text, decimal=".,".replace(mark, "")).cells["x"] == [1234, 5678]


def test_another_column_can_show_the_mark(read, either_size):
    assert read("x;y\n" + "1.234;1\n" * 3000 + "5.678;2,5\n").cells["x"][-2:] == [1234, 5678]
    assert read("x;y\n" + "1,234;1\n" * 3000 + "5,678;2,5\n").cells["x"][-2:] == [1.234, 5.678]


def test_a_late_ambiguous_number_is_refused(refusal, either_size):
    assert "--decimal" in refusal("x;y\n" + "999;1\n" * 3000 + "1.000;2\n")


def test_a_mark_that_contradicts_the_option_is_refused(refusal):
    assert "--decimal" in refusal("x,y\n1.5,1\n2.5,2\n3.5,3\n", decimal=",")


@pytest.mark.parametrize(
    ("usual", "rare", "kind", "value"),
    [
        ("12", "1.5", Kind.NUMBER, 1.5),
        ("12", "1,5", Kind.NUMBER, 1.5),
        ("12", "1,200", Kind.NUMBER, 1200),
        ("12", "$5", Kind.NUMBER, 5),
        ("12", "tbd", Kind.NUMBER, None),
        ("12", "0x10", Kind.NUMBER, None),
        ("12", "007", Kind.TEXT, "007"),
        ("", "gas", Kind.TEXT, "gas"),
        ("None", "gas", Kind.TEXT, "gas"),
        ("", "1.5", Kind.NUMBER, 1.5),
        ("", "1970-01-13", Kind.DATE, 12),
        ("01/02/1970", "13/01/1970", Kind.DATE, 12),
    ],
)
def test_a_rare_cell_counts_the_same_first_or_last(column, streamed, usual, rare, kind, value):
    early, late = column([rare] + [usual] * 3000, dates=True), column([usual] * 3000 + [rare], dates=True)
    assert early.kinds["x"] is late.kinds["x"] is kind
    assert early.cells["x"] == late.cells["x"][::-1]
    assert late.cells["x"][-1] == value
    assert late.restarts <= 1


def test_a_late_float_or_word_costs_no_restart(column, streamed):
    assert column(["12"] * 3000 + ["1.5", "tbd"]).restarts == 0


def test_a_misleading_head_is_overruled(column, streamed):
    assert column(["12"] * 2000 + ["gas"] * 4000).cells["x"] == ["12"] * 2000 + ["gas"] * 4000
    found = column(["pending"] * 1000 + [str(number) for number in range(4000)])
    assert (found.kinds["x"], len(found.strays)) == (Kind.NUMBER, 1000)


VARIED = [round(10 + 1.7 * number, 1) for number in range(40)]


def described(found):
    return next(column for column in found.table.columns if column.name == "x")


@pytest.mark.parametrize(
    ("templates", "unit", "flags"),
    [
        (["{} kg"], "kg", ()),
        (["{}°C"], "°C", ()),
        (["{} m2"], "m2", ()),
        (["{} sq ft"], "sq ft", ()),
        (["{} widgets"], "widget", ()),
        (["${}/h"], "/h", ()),
        (["{} days", "{} day", "{} days", "{}"], "day", ()),
        (["{} kg", "{} kg*"], "kg", ("*",)),
        (["{} ", "{} b", "{} ep", "{} p"], "", ("b", "ep", "p")),
        (["{} p", "{} e"], "", ("e", "p")),
        (["{}", "{}E"], "", ("E",)),
        (["{}*", "{}#", "{}(P)", "{} [r]", "{}[12]"], "", ("#", "(P)", "*", "[n]", "[r]")),
    ],
)
def test_a_unit_or_a_flag_is_taken_off_and_named(column, either_size, templates, unit, flags):
    numbers = VARIED * 30
    found = column([templates[at % len(templates)].format(number) for at, number in enumerate(numbers)])
    assert (found.cells["x"], found.strays) == (numbers, {})
    assert (described(found).unit, described(found).flags) == (unit, flags)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("{} kg", "300 g"),
        ("{} min", "45 s"),
        ("{} m2", "45 m3"),
        ("{}k", "950"),
        ("{}", "1.2k"),
        ("{}", "12 kg"),
        ("£{}", "45p"),
    ],
)
def test_a_number_in_another_unit_is_a_stray(column, usual, other):
    found = column([*map(usual.format, VARIED), *[other] * 10])
    assert (found.cells["x"], set(found.strays.values())) == (VARIED + [None] * 10, {other})


@pytest.mark.parametrize(
    "cells",
    [
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"],
        [f"{hour} {half}" for hour in range(1, 13) for half in ("AM", "PM")],
        [f"{rooms} {word}" for rooms in range(1, 15) for word in ("BHK", "BHK", "Bedroom")],
        ["1st", "2nd", "3rd", *(f"{place}th" for place in range(4, 21))],
        [f"{number} {unit}" for number in range(30) for unit in "ds"],
        ["1 day", "1 week", "1 month"] * 9,
        ["1", "2", "2b", "3"] * 9,
        ["1B", "2B", "3B"] * 9,
        ["*", "**", "***"] * 9,
        [f"{number:03}A" for number in range(40)],
    ],
)
def test_levels_that_start_with_a_number_stay_text(column, cells):
    assert column(cells).cells["x"] == cells


def test_a_few_doses_in_one_unit_are_numbers(column):
    assert column(["5 mg", "10 mg", "20 mg"] * 9).cells["x"] == [5, 10, 20] * 9


def test_a_sign_in_place_of_a_number_is_missing(column):
    found = column(["1.5", ":", ": c", "---", "****", "...", "(D)", "[x]"])
    assert (found.cells["x"], found.strays) == ([1.5] + [None] * 7, {})


def test_a_late_flag_is_read_and_named(column, streamed):
    found = column(["12.5"] * 3000 + ["13.5 p"])
    assert (found.cells["x"][-1], described(found).flags) == (13.5, ("p",))


def test_text_among_numbers_gives_an_example(column, either_size):
    assert described(column(["1", "2", "3", "4+"] * 9)).example == "4+"
    assert described(column(["120", "007"])).example == "007"
    assert described(column(["gas", "oil"])).example == ""


def test_na_is_a_level_in_a_format_that_has_its_own_null(column, request):
    expected = None if request.node.callspec.id == "csv" else "NA"
    assert column(["NA", "EU", None]).cells["x"] == [expected, "EU", None]


@pytest.mark.parametrize(("last", "is_doubtful"), [("03/04/2024", True), ("13/04/2024", False)])
def test_doubt_about_dates_is_known_before_they_are_read(read, either_size, last, is_doubtful):
    found = read("n,x\n" + "1,01/02/2024\n" * 3000 + f"2,{last}\n")
    assert described(found).doubt.startswith("is ambiguous") == is_doubtful
