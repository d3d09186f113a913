"""Random tables give the same cells and the same findings in every format and dialect."""

import csv

import numpy as np
import pandas as pd
import pytest

import regcheck


def random_table(random):
    rows = random.choice([30, 120, 700])
    frame = pd.DataFrame({f"x{at}": random.normal(0, 10.0 ** random.integers(1, 6), rows).round(2) for at in range(3)})
    frame["count"] = random.poisson(4, rows)
    frame["flag"] = random.random(rows) < 0.4
    frame["fuel"] = random.choice(["None", "Öl", 'a "b", c; d', "gas"], rows)
    frame["y"] = (frame.x0 / frame.x0.std() + frame["count"] + random.normal(size=rows)).round(2)
    frame["twice"] = 2 * frame["count"]
    frame.loc[random.integers(rows), "x1"] = round(40 * frame.x1.std(), 2)
    frame.loc[random.integers(rows, size=3), "x2"] = np.nan
    return frame[random.permutation(frame.columns)]


def save_in_a_dialect(frame, path, random):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    delimiter, line_end = pick(*",;\t|"), pick("\n", "\r\n", "\r")
    mark, gap = pick((".", ""), (".", ","), (",", ""), (",", "."), (",", "\u202f"))
    dress, missing = pick("{}", " {} ", "${}", "{} €", "{}%"), pick("", "NA", "n/a", ".", "#N/A")

    def spell(cell):
        if not isinstance(cell, float):
            return str(cell)
        return missing if np.isnan(cell) else dress.format(f"{cell:,.2f}".translate({ord(","): gap, ord("."): mark}))

    header, rows = list(frame), [list(map(spell, row)) for row in frame.astype(object).to_numpy()]
    units = pick([], [["" if name == "fuel" else f"[{name}]" for name in header]])
    if not units and (index := pick(None, [""], [])) is not None:
        header, rows = index + header, [[number, *row] for number, row in enumerate(rows, 1)]
    rows.insert(random.integers(1, len(rows)), pick([], [""] * len(rows[0])))
    title = pick([], [["A survey"], []], [["Year", 2026], ["By", "Ann"], []])
    with open(path, "w", encoding=pick("utf-8", "utf-8-sig"), newline="") as file:
        quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        csv.writer(file, delimiter=delimiter, lineterminator=line_end, quoting=quoting).writerows(
            [*title, header, *units, *rows]
        )


def save_every_way(frame, folder, random):
    frame.to_parquet(folder / "table.parquet", row_group_size=50)
    frame.astype({"fuel": "category"}).to_feather(folder / "table.feather")
    frame.to_json(folder / "table.jsonl", orient="records", lines=True)
    frame.to_excel(folder / "table.xlsx", startrow=2, startcol=1, index=False)
    frame.to_stata(folder / "table.dta", version=118)
    frame.to_csv(folder / "table.csv.gz")
    for number in range(6):
        save_in_a_dialect(frame, folder / f"dialect{number}.csv", random)
    return sorted(folder.iterdir())


def cells_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def findings(source):
    found = [each for each in regcheck.lint(source, target="y").findings if each.rule != "unused-column"]  # an index
    return [(each.rule, each.severity, each.columns, each.rows, each.message) for each in found]


@pytest.mark.parametrize("seed", range(5))
def test_every_format_gives_the_same(read, tmp_path, either_size, seed):
    random = np.random.default_rng(seed)
    frame = random_table(random)
    cells, expected = cells_of(frame), findings(frame)
    assert "exact-dependency" in [rule for rule, *_ in expected]
    for path in save_every_way(frame, tmp_path, random):
        assert read(path).cells == cells, path.name
        assert findings(path) == expected, path.name


def test_many_dialects_give_the_same_cells(read, tmp_path):
    for seed in range(200):
        random = np.random.default_rng(seed)
        frame = random_table(random).head(30)
        save_in_a_dialect(frame, tmp_path / "table.csv", random)
        assert read(tmp_path / "table.csv").cells == cells_of(frame), seed
