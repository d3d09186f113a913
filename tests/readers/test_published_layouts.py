"""Look-alikes of what statistical offices and data libraries publish. All hold the same made-up figures."""

import pytest

YEARS = range(1001, 1601)
CELLS = {
    "year": list(YEARS),
    "high": [round(year * 37 % 101 / 10 + 5, 1) for year in YEARS],
    "low": [round(year * 53 % 89 / 10 - 4, 1) for year in YEARS],
    "rain": [year * 71 % 97 for year in YEARS],
}
ROWS = list(zip(*CELLS.values(), strict=True))
CSV, FIXED = "{},{},{},{}\n", "{:>7}{:>8}{:>8}{:>8}\n"
HEADER, FIXED_HEADER = CSV.format(*CELLS), FIXED.format(*CELLS)
PROSE = "Example Hill\nLocation: 100E 200N, Lat 50.0 Lon -2.0, 80 metres\nEstimates have a star.\n"
SENTENCES = "".join(" ".join(["Made, by hand, in 1950"] * (1 + n % 3)) + "\n" for n in range(90))


def lines(template=CSV, start=0, stop=None):
    return "".join(template.format(*row) for row in ROWS[start:stop])


def pages(heading, template=CSV, size=100):
    return "".join(heading.format(at // size + 1) + lines(template, at, at + size) for at in range(0, len(ROWS), size))


# The text, and for each cause of a skip its first line and its count.
LAYOUTS = {
    "files joined with cat": (pages(HEADER), {"header": (102, 5)}),
    "joined with their byte-order marks": (pages("\ufeff" + HEADER), {"header": (102, 5)}),
    "a title and the header again": (pages("Valley {},,,\n" + HEADER), {"header": (104, 5)}),
    "pages": (pages("\nReport, page {}\n\n" + HEADER + ",degC,degC,mm\n"), {"header": (109, 5)}),
    "exports with their details": (pages("Exported,2026-01-0{}\nBy,Ann\n\n" + HEADER), {"header": (108, 5)}),
    "aligned pages": (PROSE + pages("\n" + FIXED_HEADER, FIXED, 20), {"header": (27, 29)}),
    "the same names over other figures": (
        "Made from a database.\n\n" + HEADER + lines() + "\n Decades \n" + HEADER + lines(stop=9) + "\nCopyright\n",
        {"table": (605, 1)},
    ),
    "a narrower table": (HEADER + lines() + "\nSummary\nname,value\nmean,3\n", {"table": (603, 1)}),
    "a table without a title": (HEADER + lines() + "\ncode,name\n1,dry\n2,wet\n", {"table": (603, 1)}),
    "a table in a sheet": (HEADER + lines() + ",,,\nTotals,,,\nkind,sum,,\nwet,5,,\n", {"table": (603, 1)}),
    "a table of years": (HEADER + lines() + "\nChange\nyear,2001,2002,2003\n1,2,3,4\n", {"table": (603, 1)}),
    "a long second table": (HEADER + lines() + "\nMore\na,b\n" + "1,2\n" * 9000, {"table": (603, 1)}),
    "a row of details above": ("lat,lon,height\n52.5,13.4,38\n\n" + HEADER + lines(), {"details": (2, 1)}),
    "a source right under the table": (HEADER + lines() + "Source: a survey, 2026\n", {"footer": (602, 1)}),
    "numbered notes": (HEADER + lines() + "\nNotes\n1 Provisional\n(2) Revised, in part\n", {}),
    "prose above aligned columns": (PROSE + FIXED_HEADER + "  degC degC mm\n" + lines(FIXED), {}),
    "prose of as many words": ("Weather at Example Hill\n" + FIXED_HEADER + lines(FIXED), {}),
    "pages of prose above aligned columns": (SENTENCES + FIXED_HEADER + lines(FIXED), {}),
    "pages of prose above commas": (SENTENCES + "\n" + HEADER + lines(), {}),
    "a word before the names": ("Data: year high low rain\n" + lines(FIXED), {}),
    "a title of as many parts": ("Hill, north, by month, raw\nUnits: degC\n" + HEADER + lines(), {}),
    "a paragraph of as many parts": ("It holds highs, lows, rain, and more.\n\n" + HEADER + lines(), {}),
    "notes under a ruled line": (HEADER + lines() + "_____\nNotes\n© An office, 2026\n", {"footer": (602, 1)}),
    "a Markdown fence": ("```csv\n" + HEADER + lines() + "```\n", {"footer": (603, 1)}),
    "a ruled line": (FIXED_HEADER + "------- ------- ------- -------\n" + lines(FIXED), {}),
    "remarks after the last rows": (
        FIXED_HEADER + lines(FIXED, stop=-3) + lines(FIXED[:-1] + "  Provisional\n", -3) + "Site closed\n",
        {"remark": (599, 3), "footer": (602, 1)},
    ),
    "a tab among spaces": ("year high low\train\n" + lines("{}  {} {}\t{}\n"), {}),
    "spaces in the header and tabs below": ("year high low rain\n" + lines("{}\t{}\t{}\t{}\n"), {}),
    "tabs in some rows": (FIXED_HEADER + lines(FIXED, stop=9) + lines("{}\t{} \t{}\t\t{}\n", 9), {}),
    "doubled tabs": (HEADER.replace(",", "\t") + lines("{}\t{}\t\t{}\t{}\n"), {}),
    "aligned decimal commas": (FIXED_HEADER + lines(FIXED).replace(".", ","), {}),
    "empty rows between all rows": ((HEADER + lines()).replace("\n", "\r\r\n"), {}),
}


def skips(found):
    return {skipped.cause: (skipped.line, skipped.count) for skipped in found.table.skipped_text()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_figures_are_read_and_the_rest_is_told(read, either_size, layout):
    text, skipped = LAYOUTS[layout]
    found = read(text)
    assert (found.cells, found.strays, skips(found)) == (CELLS, {}, skipped)
    assert [text.splitlines()[line - 1].lstrip()[:4] for line in found.lines] == list(map(str, YEARS))


@pytest.mark.parametrize("rest", ["\nMore\n" + HEADER + lines(), "\nMore\na,b\n1,2\n", "Hill\n" + HEADER + lines()])
def test_a_break_means_the_same_wherever_a_chunk_ends(read, streamed, rest):
    filler = "1,2.5,3.5,4\n" * 2100
    for rows in range(678, 686):
        found = read(HEADER + "1,2.5,3.5,4\n" * rows + rest + filler)
        assert len(found.rows) == (rows if rest.startswith("\n") else rows + len(ROWS) + 2100)


def test_aligned_columns_without_a_header_are_refused(refusal):
    assert refusal(lines(FIXED)).startswith("line 1 holds values where the column names should be")


def test_a_long_heading_does_not_end_the_table(read):
    heading = "".join(f"{word},{word} a,{word} b,{word} c\n" for word in ("Kind", "Unit", "Step"))
    assert read(HEADER + heading + "\nSource,d,e,f\n" + lines()).cells["year"][-len(ROWS) :] == list(YEARS)


def test_a_short_table_above_a_long_one(read):
    found = read(HEADER + lines(stop=5) + "\nMore\na,b\n" + "1,2\n" * 90)
    assert (found.cells["year"], skips(found)) == (list(YEARS[:5]), {"table": (8, 1)})


def test_a_word_after_an_empty_row_does_not_end_the_table(read):
    found = read("name,x\n" + "Al,1\n" * 30 + "\nBo,tbd\n" + "Cy,2\n" * 30)
    assert (len(found.rows), found.strays, skips(found)) == (61, {("x", 31): "tbd"}, {})


def test_a_header_of_numbers_is_not_looked_for_among_the_rows(read):
    assert read("0,1\n5,2\n0,1\n1,7\n").cells == {"0": [5, 0, 1], "1": [2, 1, 7]}


def test_blank_cells_in_aligned_columns_are_missing(read):
    text = FIXED_HEADER + lines(FIXED) + FIXED.format(1601, 7.5, "", 3) + "   1602     6.5\n"
    assert [cells[-2:] for cells in read(text).cells.values()] == [[1601, 1602], [7.5, 6.5], [None, None], [3, None]]


@pytest.mark.parametrize("last", ["   1601     7.5", "1601 7.5 3\n", "1601 7.5 3 4 5\n", "New Hill 7.5 3 4\n"])
def test_an_aligned_row_that_fits_no_way_is_refused(refusal, last):
    assert refusal(FIXED_HEADER + lines(FIXED) + last).startswith("line 602 has")


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("land   2019  2020\nA   5  6\nB   7  9\n", {"land": ["A", "B"], "2019": [5, 7], "2020": [6, 9]}),
        ("road name\tx\nRoute 66\t1\nRoute 9\t2\n", {"road name": ["Route 66", "Route 9"], "x": [1, 2]}),
        ("net rent\tx\n1 200\t1\n1 350\t2\n", {"net rent": [1200, 1350], "x": [1, 2]}),
        ('x y\tcar\n1.5  8\t"a b"\n2.5  4\t"c"\n', {"x": [1.5, 2.5], "y": [8, 4], "car": ["a b", "c"]}),
        ("1 Mo,2 Yr,100m\n1,2,3\n4,5,6\n", {"1 Mo": [1, 4], "2 Yr": [2, 5], "100m": [3, 6]}),
        ("# a gauge\nx\ty\n5s\t14n\n" + "1\t2\n3\t4\n" * 3, {"x": [1, 3] * 3, "y": [2, 4] * 3}),
        ("x,y\n1.5 p,2.5 p\n2,3\n4,5\n6,7\n", {"x": [1.5, 2, 4, 6], "y": [2.5, 3, 5, 7]}),
    ],
)
def test_small_tables(read, text, cells):
    assert read(text).cells == cells


def test_na_in_quotes_is_a_level(read, either_size):
    found = read('"market","x"\n' + '"NA",1\nNA,NA\n"EU","NA"\n' * 1000)
    assert found.cells == {"market": ["NA", None, "EU"] * 1000, "x": [1, None, None] * 1000}
