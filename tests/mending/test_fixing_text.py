"""From delimited text to delimited text, only the mended cells change."""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regcheck import Mend, Where

ROWS = Where.rows([2])


@pytest.fixture
def fixed(cli, mending):
    def run(text, *mends, source="in.csv", output="out.csv", options=()):
        mending(*mends)
        Path(source).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = cli("fix", source, "--target", "y", "-o", output, "--unsafe", *options)
        assert done.exit_code == 0, done.output
        content = Path(output).read_bytes()
        return content if isinstance(text, bytes) else content.decode()

    return run


def table(*rows, header="id,a,b,y", end="\n"):
    """The rows, and then a few that make it a table that can be fitted."""
    delimiter = next(mark for mark in ";\t, " if mark in header)
    more = [delimiter.join(map(str, (f"0{n}", n, n * n % 7, n % 5))) for n in range(10, 18)]
    return end.join([header, *rows, *more]) + end


FIRST = '001,1.50,"2e0",+3'


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mend", "after"),
    [
        (Mend.blank("a", ROWS), ['002,,"0.50",4.0']),
        (Mend.blank("y", ROWS), ['002,1150,"0.50",']),
        (Mend.convert("a", 1e-3, where=ROWS), ['002,1.15,"0.50",4.0']),
        (Mend.convert("b", 2, -3, where=ROWS), ['002,1150,"-2",4.0']),
        (Mend.swap("a", "b", ROWS), ['002,"0.50",1150,4.0']),
        (Mend.reject(ROWS), []),
    ],
)
def test_every_other_byte_stays(fixed, mend, after, end):
    assert fixed(table(FIRST, '002,1150,"0.50",4.0', end=end), mend) == table(FIRST, *after, end=end)


@pytest.mark.parametrize("names", [["a"], ["id"], ["z"], ["b", "z"], ["id", "a", "z"]])
@pytest.mark.parametrize("tail", ["", ","])
def test_a_dropped_column_takes_one_delimiter_with_it(fixed, names, tail):
    frame = pd.DataFrame({"id": ['x,"1"', "two\nlines"] * 6, "y": range(12), "a": 1, "keep": [3, 1, 4] * 4})
    frame = frame.assign(b="2.50", z="")

    def text(frame):
        return frame.to_csv(index=False, lineterminator=f"{tail}\r\n")

    assert fixed(text(frame), Mend.drop(*names)) == text(frame.drop(columns=names))


def test_a_european_export_keeps_its_dialect_and_titles(fixed):
    def text(cell):
        rows = table("01;1,5;2 €;3", f"02;2,5;{cell};4", header="id;größe;b;y", end="\r\n")
        return f"Mieten;;;\r\n\r\n{rows}\r\nQuelle: das Amt\r\n".encode("cp1252")

    assert fixed(text("1.250,00 €"), Mend.convert("b", 0.01, where=ROWS), options=["--encoding", "cp1252"]) == text(
        "12,5 €"
    )


def test_a_byte_order_mark_and_a_missing_last_line_end_stay(fixed):
    before, after = ("\ufeff" + table(FIRST, f"002,{cell},1,4").rstrip() for cell in ("7", ""))
    assert fixed(before, Mend.blank("a", ROWS)) == after


def test_the_header_of_r_has_no_name_for_the_row_names(fixed):
    assert fixed(table(header='"a","b","y"'), Mend.drop("a")).splitlines()[:2] == ['"b","y"', "010,2,0"]


def test_a_repeated_header_loses_the_column_and_a_second_table_does_not(fixed):
    second = "\nOther figures\nk,l,m,n\n1,2,3,4\n5,6,7,8\n"
    copy = fixed(table() + table() + second, Mend.drop("b"))
    assert copy.count("id,a,y\n") == 2
    assert copy.endswith("017,17,2\n" + second)


def test_a_row_of_nothing_but_mended_cells_stays_a_row(fixed):
    text = "a,y\n1,2\n-9,-9\n3,5\n4,4\n5,9\n"
    assert fixed(text, Mend.blank("a", ROWS), Mend.blank("y", ROWS)) == text.replace("-9", "NA")


def test_a_cell_that_is_missing_already_keeps_its_spelling(fixed):
    rows = "001,N/A,1,2", "002,tbd,1,2"
    assert fixed(table(*rows), Mend.blank("a", Where.rows([1, 2]))) == table(rows[0], "002,,1,2")


def test_a_new_name_is_quoted_where_it_must_be(fixed):
    text = "a,y\n" + "".join(f"{level},{n}\n" for n, level in enumerate(["x", '"p, q"', "PQ", " PQ "] * 4))
    assert fixed(text, Mend.rename("a", {"PQ": "p, q"})) == text.replace(" PQ ", "PQ").replace("PQ", '"p, q"')


def test_the_suffix_of_the_output_may_ask_for_another_delimiter(fixed):
    tabs = table("001\t1.50\t2\t3", "x,y\t7\t1\t4", header="id\ta\tb\ty")
    assert fixed(tabs, Mend.blank("a", ROWS), source="in.tsv") == table("001,1.50,2,3", '"x,y",,1,4')
    assert fixed(table("001,1.50,2,3", '"x,y",7,1,4'), output="out.tsv") == tabs


def test_packed_text_is_read_and_written(fixed):
    text = table(FIRST).encode()
    assert gzip.decompress(fixed(gzip.compress(text), source="in.csv.gz", output="out.csv.gz")) == text


def test_rows_keep_their_numbers_across_chunks(fixed, monkeypatch):
    monkeypatch.setattr("regcheck.readers.text.delimited.SMALL_TABLE", 0)
    monkeypatch.setattr("regcheck.readers.text.delimited._chunk_bytes", lambda *_: 30_000)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_000, 3)).round(3), columns=["a", "b", "y"])
    frame["note"] = rng.choice(["plain", "two\nlines", 'a "b", c'], len(frame))
    blanks, gone = np.arange(0, 20_000, 7), np.arange(3, 20_000, 7 * 13)
    mends = Mend.blank("a", Where.rows(blanks + 1), safe=True), Mend.reject(Where.rows(gone + 1), safe=True)
    copy = fixed(frame.to_csv(index=False), *mends, Mend.drop("b"), options=["--rejects", "gone.csv"])
    rejects = pd.read_csv("gone.csv")
    pd.testing.assert_frame_equal(rejects[frame.columns], frame.loc[gone].reset_index(drop=True))
    assert (rejects.row == gone + 1).all()
    frame.loc[blanks, "a"] = np.nan
    assert copy == frame.drop(index=gone, columns="b").to_csv(index=False)
    assert len(pd.read_csv(io.StringIO(copy))) == len(frame) - len(gone)


def test_a_quoted_na_stays_a_level_under_another_delimiter(fixed):
    copy = fixed('g,a,y\n"NA",1,2\nNA,2,1\nEU,3,5\n"NA",5,4\nEU,4,7\n', output="out.tsv")
    assert copy.splitlines()[1:3] == ['"NA"\t1\t2', "NA\t2\t1"]


@pytest.mark.parametrize("form", ["{} m2", "{}m3", "${}", "{} €", "{}%"])
def test_a_converted_cell_keeps_its_unit(fixed, form):
    rows = [f"{form.format(size)},{size % 7}" for size in range(10, 40)]
    copy = fixed("\n".join(["a,y", *rows, ""]), Mend.convert("a", 10, where=ROWS))
    assert copy.splitlines()[2] == f"{form.format(110)},4"
