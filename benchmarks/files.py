"""The files that the speed benchmark reads. Each is written once, in pieces, under benchmarks/data."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

DATA = Path(__file__).parent / "data"
PIECE = 1_000_000


def clean(rng, rows, columns):
    """Correlated features, a fifth of them skewed, and a linear target."""
    x = rng.standard_normal((columns, rows)) + 0.5 * rng.standard_normal(rows)
    x[::5] = np.exp(x[::5] / 2)
    y = np.linspace(-1, 1, columns) @ x + rng.normal(0, np.sqrt(columns) / 2, rows)
    return pd.DataFrame(x.T, copy=False).add_prefix("x").assign(y=y)


def dirty(rng, rows, columns):
    """An exact dependency, missing cells, sentinels and two categories."""
    table = clean(rng, rows, columns - 3)
    table["total"] = table.x1 + table.x2 + table.x3
    table["region"] = rng.choice(["north", "east", "south", "west", "centre"], rows)
    table["product"] = rng.choice([f"p{level}" for level in range(12)], rows)
    for column, value, share in ("x6", np.nan, 0.01), ("x7", np.nan, 0.005), ("x8", -999, 0.001):
        table.loc[rng.random(rows) < share, column] = value
    return table


def levels(rng, rows, columns):
    """With a category of 30,000 levels."""
    store = rng.integers(0, 30_000, rows)
    table = clean(rng, rows, columns)
    return table.assign(y=table.y + np.sin(store), store=np.char.add("s", store.astype(str)))


def panel(rng, rows, columns):
    """With effects of 20,000 workers and 500 firms."""
    table, worker, firm = clean(rng, rows, columns), rng.integers(0, 20_000, rows), rng.integers(0, 500, rows)
    return table.assign(y=table.y + np.sin(worker) + np.cos(firm), worker=worker, firm=firm)


def binary(rng, rows, columns):
    """With a target of two values that follows a logit."""
    table = clean(rng, rows, columns)
    odds = (table.drop(columns="y") @ np.linspace(-1, 1, columns) / np.sqrt(columns)).to_numpy()
    return table.assign(y=(odds + rng.logistic(size=rows) > 0).astype(int))


STREAMED = {"csv": csv.CSVWriter, "parquet": parquet.ParquetWriter, "feather": pa.ipc.new_file}
WHOLE = {
    "csv.gz": lambda table, path: table.to_csv(path, index=False, compression="gzip"),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "dta": lambda table, path: table.to_stata(path, write_index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}


def file(kind, rows, columns, suffix, row_group=PIECE, seed=0):
    path = DATA / f"{kind.__name__}-{rows}x{columns}-{row_group}-{seed}.{suffix}"
    if path.exists():
        return path
    DATA.mkdir(exist_ok=True)
    rng, partial, writer = np.random.default_rng(seed), DATA / f"partial.{suffix}", None
    if suffix in WHOLE:
        WHOLE[suffix](kind(rng, rows, columns).round(6), partial)
        return partial.rename(path)
    for start in range(0, rows, PIECE):
        piece = kind(rng, min(PIECE, rows - start), columns)
        piece = pa.Table.from_pandas(piece.round(6) if suffix == "csv" else piece, preserve_index=False)
        writer = writer or STREAMED[suffix](str(partial), piece.schema)
        writer.write_table(piece, row_group if suffix == "parquet" else 65_536)
    writer.close()
    return partial.rename(path)


if __name__ == "__main__":
    kind, rows, columns, suffix, *more = sys.argv[1:]
    kinds = {kind.__name__: kind for kind in (clean, dirty, levels, panel, binary)}
    print(file(kinds[kind], int(rows), int(columns), suffix, *map(int, more)))
