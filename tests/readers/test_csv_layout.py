import subprocess
import sys

import pytest

from regcheck.core.options import Options
from regcheck.readers import Kind, open_table

ROWS = ["1.5,30,gas", "2.5,8,oil", "4.25,12,gas", "8.5,7,oil", "3.5,21,gas"]
BODY = "\n".join(ROWS) + "\n"
PLAIN = "area,age,fuel\n" + BODY
CELLS = {"area": [1.5, 2.5, 4.25, 8.5, 3.5], "age": [30, 8, 12, 7, 21], "fuel": ["gas", "oil", "gas", "oil", "gas"]}


def numbered(start, template="{},{}\n"):
    return "".join(template.format(number, row) for number, row in enumerate(ROWS, start))


LAYOUTS = {
    "plain": (PLAIN, 2),
    "no final line end": (PLAIN.rstrip(), 2),
    "BOM and CRLF": ("\ufeff" + PLAIN.replace("\n", "\r\n"), 2),
    "CR": (PLAIN.replace("\n", "\r"), 2),
    "tabs": (PLAIN.replace(",", "\t"), 2),
    "pipes": (PLAIN.replace(",", "|"), 2),
    "spaces": (PLAIN.replace(",", " "), 2),
    "aligned": ("  " + PLAIN.replace(",", "    ").replace("\n", " \n  "), 2),
    "decimal commas": (PLAIN.replace(",", ";").replace(".", ","), 2),
    "padded": (PLAIN.replace(",", " , "), 2),
    "padded quotes": (PLAIN.replace(",gas", ', "gas"').replace(",fuel", ', "fuel"'), 2),
    "all quoted": ('"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1], 2),
    "Excel's hint": ("sep=:\n" + PLAIN.replace(",", ":"), 3),
    "trailing delimiters": (PLAIN.replace("\n", ",,\n"), 2),
    "trailing delimiters on rows": ("area,age,fuel\n" + BODY.replace("\n", ",\n"), 2),
    "trailing delimiter on the header": ("area,age,fuel,\n" + BODY, 2),
    "empty first column": ("," + PLAIN.replace("\n", "\n,")[:-1], 2),
    "title": ("Rents\n\n" + PLAIN, 4),
    "padded title": ("Rents 2026,,\n,,\n" + PLAIN, 4),
    "title with commas": ("Rents, Berlin\n" + PLAIN, 3),
    "title with a quote": ('"Rents\n\n' + PLAIN, 4),
    "export details": ("Exported by,Ann,\nYear,2026,\nSource,Survey,\n\n" + PLAIN, 6),
    "comments": ("# a, b, c\n" * 80 + PLAIN, 82),
    "numpy.savetxt": ("# " + PLAIN, 2),
    "numpy.savetxt with spaces": ("# " + PLAIN.replace(",", " "), 2),
    "groups above the header": ("Flat,Flat,Heating\n" + PLAIN, 3),
    "units": ("area,age,fuel\nm²,years,\n" + BODY, 3),
    "no units": ("area,age,fuel\n-,-,\n" + BODY, 3),
    "one unit": ("area,age,fuel\n[m²],,\n" + BODY, 3),
    "empty rows at the end": (PLAIN + ",,\n\n  \n", 2),
    "notes under the table": (PLAIN + "\nSource: a survey, June\nProvisional,,\n", 2),
    "comment under the table": (PLAIN + "# the end\n", 2),
    "pandas index": (",area,age,fuel\n" + numbered(0), 2),
    "pandas index saved twice": ("Unnamed: 0,area,age,fuel\n" + numbered(0), 2),
    "R's write.csv": ('"","area","age","fuel"\n' + numbered(1, '"{}",{}\n'), 2),
    "R's write.table": (('"area","age","fuel"\n' + numbered(1, '"{}",{}\n')).replace(",", " "), 2),
    "R's names and decimal commas": (("area,age,fuel\n" + numbered(1)).replace(",", ";").replace(".", ","), 2),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_reads_like_the_plain_file(read, layout):
    text, first_line = LAYOUTS[layout]
    found = read(text)
    assert (found.cells, found.strays) == (CELLS, {})
    assert found.rows == [1, 2, 3, 4, 5]
    assert found.lines == list(range(first_line, first_line + 5))


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x\n1,5\n7,25\n3,5\n", {"x": [1.5, 7.25, 3.5]}),
        ('x\n"1,200"\n"7,250"\n', {"x": [1200, 7250]}),
        ("x\n1\n\n3\n\n\n", {"x": [1, None, 3]}),
        ("city\nNew York\nSan Jose\nLos Angeles\n", {"city": ["New York", "San Jose", "Los Angeles"]}),
        ("x\n1,7\n2,9\n3,4\n", {"x": [7, 9, 4]}),
        ("0,1\n5.5,2\n1.5,7\n", {"0": [5.5, 1.5], "1": [2, 7]}),
        ("GDP\n\nland,2019,2020\nA,5,6\nB,7,9\n", {"land": ["A", "B"], "2019": [5, 7], "2020": [6, 9]}),
        ("Source,Survey\n\nx,y\n1,5\n7,2\n4,4\n", {"x": [1, 7, 4], "y": [5, 2, 4]}),
        ("Rents\nx,y\n1,5\n7,2\n4,4\n", {"x": [1, 7, 4], "y": [5, 2, 4]}),
        (",Size,Price\nn,x,y\n1,5,2\n7,2,2\n", {"n": [1, 7], "x": [5, 2], "y": [2, 2]}),
        ("sep=\r\nx,y,z\r\n1,2,3\r\n", {"x": [1], "y": [2], "z": [3]}),
        ('x,y\n"a b","1"\n\n"c d","2"\n', {"x": ["a b", "c d"], "y": [1, 2]}),
        ("x,y\na b,red\n\nc d,blue\n", {"x": ["a b", "c d"], "y": ["red", "blue"]}),
        ("x,tags\n1,a;b\n2,c;d\n", {"x": [1, 2], "tags": ["a;b", "c;d"]}),
        ('x,pipe\n1,5" long\n2,"a ""b"""\n', {"x": [1, 2], "pipe": ['5" long', 'a "b"']}),
        ("#,x\n1,5\n2,7\n", {"#": [1, 2], "x": [5, 7]}),
        ("colour,x\n#ff0000,5\n#00ff00,7\n", {"colour": ["#ff0000", "#00ff00"], "x": [5, 7]}),
        ("a,b\nred,big\nblue,small\n", {"a": ["red", "blue"], "b": ["big", "small"]}),
        ("x,X\n1,2\n", {"x": [1], "X": [2]}),
        ('"net\nrent",y\n1,2\n', {"net rent": [1], "y": [2]}),
        ("x,y\nNA,NA\n1,2\n", {"x": [None, 1], "y": [None, 2]}),
    ],
)
def test_small_tables(read, text, cells):
    assert read(text).cells == cells


def test_a_stray_word_in_the_first_row_is_not_a_unit(read):
    found = read(PLAIN.replace("1.5,30", "tbd,"))
    assert found.strays == {("area", 1): "tbd"}


def test_columns_without_names_are_not_features(read):
    assert list(read(",x,,y\n0,1,a,2\n1,3,b,4\n").kinds.values()) == [Kind.INDEX, Kind.NUMBER, Kind.OTHER, Kind.NUMBER]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_are_those_of_an_editor(read, either_size, line_end):
    lines, expected = ["Title", "", "x,remark"], []
    for row in range(3000):
        expected.append(len(lines) + 1)
        lines += [f'{row},"one', "", 'two"'] if row % 97 == 96 else [f"{row},plain"]
        lines += {5: [""], 50: [","], 70: ["   "]}.get(row % 211, [])
    found = read(line_end.join(lines))
    assert found.cells["x"] == list(range(3000))
    assert found.lines == expected
    assert found.table.header_line == 3


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (b"1,2,3", "has 3 fields"),
        (b"1", "has 1 field,"),
        (b'1,"open', "opens a quote"),
        (b"1,caf\xe9", "is not UTF-8 text. Name the file's encoding with --encoding"),
        (b"1,\0\0\0", "is not UTF-8"),
    ],
)
@pytest.mark.parametrize("cell", [b"word", b'"word"'])
@pytest.mark.parametrize("line", [3, 2500])
def test_a_bad_row_is_refused_with_its_line(refusal, either_size, row, fault, cell, line):
    lines = [b"x,y", b""] + [b"1," + cell] * 4000
    lines[line - 1] = row
    assert refusal(b"\n".join(lines)).startswith(f"line {line} {fault}")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "empty"),
        ("\n\n", "no rows"),
        (BODY, "line 1 holds values where the column names should be"),
        ("area,area ,fuel\n" + BODY, "2 columns are named area"),
        ("area,age\n" + BODY, "line 2 has 3 fields"),
        ("area,age,fuel,more\n" + BODY, "line 2 has 3 fields"),
        ("a,b,c,d,e,f\n" + BODY, "line 2 has 3 fields"),
        (PLAIN + "7.", "line 7 has 1 field"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 4\n", "Git LFS"),
    ],
)
def test_refusals(refusal, text, fault):
    assert fault in refusal(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_another_encoding_needs_its_option(read, refusal, encoding):
    data = PLAIN.replace("oil", "Öl").encode(encoding)
    assert "--encoding" in refusal(data)
    assert read(data, encoding=encoding).cells["fuel"][1] == "Öl"


def test_options_are_checked(read, refusal):
    assert read(PLAIN.replace(",", "^"), "table.dat", delimiter="^").cells == CELLS
    assert "--delimiter" in refusal(PLAIN, "table.dat")
    assert "--delimiter" in refusal(PLAIN, delimiter="ab")
    assert "--decimal" in refusal(PLAIN, decimal="x")
    assert "--encoding" in refusal(PLAIN, encoding="klingon")
    assert "--encoding" in refusal("x\né\n", encoding="ascii")


def wide_text(line_end="\n", rows=20, width=1500):
    cells = {f"c{at}": [(row * at) % 11 + at % 2 / 4 for row in range(rows)] for at in range(width)}
    cells["c7"][-1], cells["name"] = None, [f"a, {row}" for row in range(rows)]
    spelt = [["NA" if cell is None else f"{cell:g}" for cell in row[:-1]] for row in zip(*cells.values(), strict=True)]
    lines = [",".join(cells), *(",".join([*row, f'"a, {at}"']) for at, row in enumerate(spelt))]
    return line_end.join(lines), cells


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_wide_table(read, either_size, line_end):
    text, cells = wide_text(line_end)
    assert read(text).cells == cells


def test_faults_in_a_wide_table(read, refusal):
    text, _ = wide_text()
    row = text.splitlines()[-1]
    assert read(f"{text}\ntbd{row[1:]}").strays == {("c0", 21): "tbd"}
    assert refusal(f"{text}\n1,{row}\n{row[2:]}").startswith("line 22 has 1502 fields")


def test_late_fractions_and_words_leave_the_other_columns_of_a_wide_table_numbers(tmp_path):
    rows = [[f"c{at}" for at in range(1200)], *[["0"] * 1200] * 9, ["tbd"] * 9 + ["1.5"] * 1191]
    (tmp_path / "wide.csv").write_text("\n".join(map(",".join, rows)))
    source = open_table(tmp_path / "wide.csv", Options()).source
    (raw,) = source.scan(range(1200), lambda raw: raw)
    assert [column[-1].as_py() for column in raw.columns] == ["tbd"] * 9 + [1.5] * 1191


def test_a_wide_table_takes_little_of_arrow_s_memory(tmp_path):
    (tmp_path / "wide.csv").write_text(wide_text(rows=4, width=10_000)[0])
    script = f"""
import pyarrow, regcheck.readers, regcheck.core.options
regcheck.readers.open_table({str(tmp_path / "wide.csv")!r}, regcheck.core.options.Options())
assert pyarrow.default_memory_pool().max_memory() < 10_000 * 500  # bytes a column; its own parser takes 2,000
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("word", ["a", '"a,\nb"', "a" * 300])
@pytest.mark.parametrize("block", range(40, 47))
def test_rows_that_straddle_the_blocks_of_a_chunk(read, monkeypatch, end, word, block):
    monkeypatch.setattr("regcheck.readers.text.parser.LEAST_BLOCK", block)
    monkeypatch.setattr("regcheck.readers.text.parser.BLOCK_PER_COLUMN", 1)
    found = read("x,word" + end + "".join(f"{at}.5,{word if at % 7 else 'b'}{end}" for at in range(100)))
    assert found.cells == {
        "x": [at + 0.5 for at in range(100)],
        "word": [word.strip('"') if at % 7 else "b" for at in range(100)],
    }
