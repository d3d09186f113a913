"""Fuzz the readers: python benchmarks/fuzz_readers.py {cells,layout,files} [SECONDS] [FIRST_SEED]

cells   Random cells: Arrow's bulk typing agrees with Python's, and spelt numbers and dates keep their values.
layout  Damaged delimited text: a table or a refusal in our own words, the same in one chunk as in many.
files   Damaged files of the other formats: a table or a refusal.

Each case comes from one seed, which is printed if it fails. A case that hangs ends the run with its stack.
"""

import faulthandler
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path
from random import Random

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers import Kind, Table, open_table
from regcheck.readers.arrays import from_strings
from regcheck.readers.files import File
from regcheck.readers.kinds.cells import TextCells
from regcheck.readers.kinds.suffixes import Suffixes
from regcheck.readers.kinds.typed import READABLE, TypedTable
from regcheck.readers.kinds.verdicts import Notation, Tally, Verdict, judge
from regcheck.readers.table import Retyped
from regcheck.readers.text.delimited import Delimited

HANG_SECONDS = 20
PIECES = [*"0019999.,,.-+eE()%$€−' \u00a0/:", "000", "123", "2024", "12", "inf", "nan", "NA", "true", "USD", "Jan", "T"]
PIECES += ["kg", "m", "m2", "p", "k", "*", "#", "[", "]", "sq ", "°C", "kr"]
DAMAGE = [*'"""\n\n\r,,;\t| #0.', "\r\n", '""', ",,,\n", "\n\n", "007", "NA", "1,5", "1.234", "Total", "é", "sep=;\n"]
DAMAGE += ["\nc0,c1\n", "\n\nTitle\n", "\n\nTitle\nc0,c1,c2\n", " p", "*", "---"]
DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d%b%Y"]


def fuzz_cells(random: Random, folder: Path) -> None:
    junk = ["".join(random.choices(PIECES, k=random.randint(0, 7))) for _ in range(random.choice([20, 400]))]
    cells = TextCells(from_strings(junk))
    assert cells.tally().forms == Tally.of(junk).forms
    cells.read(Verdict(Kind.NUMBER, random.choice(".,"), random.choice(["", "$", "%", "USD"]), booleans=True))
    suffixes = Suffixes(read=frozenset(form.suffix for form in cells.tally().forms))
    cells.read(Verdict(Kind.NUMBER, random.choice(".,"), random.choice(["", "$", "kr"]), suffixes=suffixes))
    cells.read(Verdict(Kind.DATE))

    mark, gap = random.choice([(".", ","), (".", ""), (".", "'"), (",", "."), (",", ""), (",", "\u00a0")])
    unit = random.choice(["{}", "${}", "{} €", "{}%", "USD {}", "{} kg", "{}m2"])
    minus = random.choice(["-{}", "−{}", "({})"])
    numbers = [round(random.gauss(0, 10 ** random.randint(0, 9)), 2) for _ in junk]
    spelt = [unit.format(f"{abs(number):,.2f}".translate({44: gap, 46: mark})) for number in numbers]
    assert _read([minus.format(s) if n < 0 else s for s, n in zip(spelt, numbers, strict=True)]) == numbers

    days = [12.0, *(float(random.randint(-20_000, 40_000)) for _ in junk)]
    spelling = random.choice(DATE_FORMATS)
    assert _read([(datetime(1970, 1, 1) + timedelta(day)).strftime(spelling) for day in days]) == days


def _read(texts: list[str]) -> object:
    cells = TextCells(from_strings(texts))
    return cells.read(judge(cells.tally(), Notation()))[0].to_pylist()


def fuzz_layout(random: Random, folder: Path) -> None:
    makers: list[Callable[[], str]] = [
        lambda: str(random.randint(0, 999)),
        lambda: f"{random.gauss(0, 50):.2f}",
        lambda: random.choice(["red", "green", '"a, b"', '"two\nlines"', ""]),
        lambda: f"2024-01-{random.randint(1, 28):02}",
    ]
    columns = random.choices(makers, k=random.randint(1, 5))
    delimiter, line_end = random.choice(",,;\t| "), random.choice(["\n", "\n", "\r\n", "\r"])
    rows = [[f"c{at}" for at in range(len(columns))]]
    rows += [[make() for make in columns] for _ in range(random.choice([0, 1, 3, 20, 2500]))]
    text = "".join(delimiter.join(row) + line_end for row in rows)
    for _ in range(random.choice([0, 1, 1, 2, 3, 30])):
        at = random.randint(0, min(len(text), random.choice([30, len(text)])))
        text = text[:at] + random.choice(["", *DAMAGE]) + text[at + random.choice([0, 0, 1, 5]) :]
    path = folder / "case.csv"
    path.write_bytes(text.encode())

    def in_chunks() -> Table:
        source = Delimited(File(path), None, None)
        source.is_small, source.chunk_bytes = False, 8192
        return TypedTable(source, Options())

    whole, chunked = _outcome(lambda: open_table(path, Options())), _outcome(in_chunks)
    for outcome in (whole, chunked):
        if isinstance(outcome, RegcheckError) and outcome.__cause__:
            raise outcome
    assert (isinstance(whole, RegcheckError) and isinstance(chunked, RegcheckError)) or whole == chunked


def fuzz_files(random: Random, folder: Path) -> None:
    suffix, content = random.choice(_samples(folder))
    data = bytearray(content)
    for _ in range(random.choice([1, 1, 2, 8])):
        at = random.randrange(len(data))
        data[at : at + 1] = random.choice([b"\0", b"\xff", b"", random.randbytes(1)])
    path = folder / f"case{suffix}"
    path.write_bytes(data[: random.choice([None, None, None, random.randrange(len(data))])])
    _outcome(lambda: open_table(path, Options()))


@cache
def _samples(folder: Path) -> list[tuple[str, bytes]]:
    import pandas as pd
    import pyreadstat

    frame = pd.DataFrame({"x": [at / 7 for at in range(30)], "n": range(30), "word": ["red", "green", "blue"] * 10})
    frame["level"] = frame["word"].astype("category")
    frame.to_parquet(folder / "sample.parquet")
    frame.to_feather(folder / "sample.feather", compression="uncompressed")
    frame.to_json(folder / "sample.jsonl", orient="records", lines=True)
    frame.to_excel(folder / "sample.xlsx")
    frame.to_stata(folder / "sample.dta", version=118)
    for compress, suffix in enumerate(("sav", "zsav")):
        pyreadstat.write_sav(frame, folder / f"sample.{suffix}", compress=bool(compress))
    pyreadstat.write_xport(frame, folder / "sample.xpt")
    frame.to_csv(folder / "sample.csv.gz")
    return [("".join(path.suffixes), path.read_bytes()) for path in sorted(folder.glob("sample.*"))]


def _outcome(opening: Callable[[], Table]) -> object:
    try:
        table = opening()
        for _ in range(len(table.columns) + 2):
            names = [column.name for column in table.columns if column.kind in READABLE]
            try:
                batches = list(table.batches(names))
            except Retyped:
                continue
            rows = [batch.first_row + at for batch in batches for at in range(len(batch.data))]
            cells = [[_plain(cell) for batch in batches for cell in batch.data[name].to_pylist()] for name in names]
            return list(table.columns), cells, table.lines(rows), [*table.summary_rows(), *table.skipped_text()]
    except RegcheckError as error:
        return error
    raise AssertionError("the table never stops retyping")


def _plain(cell: object) -> object:
    return float(cell) if isinstance(cell, int) else cell if cell == cell else None


def main(target: str, seconds: str = "60", first_seed: str = "0") -> None:
    fuzz = {"cells": fuzz_cells, "layout": fuzz_layout, "files": fuzz_files}[target]
    faulthandler.enable()
    deadline = time.monotonic() + float(seconds)
    with tempfile.TemporaryDirectory() as folder:
        for seed in count(int(first_seed)):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                fuzz(Random(seed), Path(folder))
            except BaseException:
                print(f"{target}: seed {seed} fails", file=sys.stderr)
                raise
            if time.monotonic() > deadline:
                print(f"{target}: {seed - int(first_seed) + 1:,} cases in {seconds} s, and none failed")
                return


if __name__ == "__main__":
    main(*sys.argv[1:])
