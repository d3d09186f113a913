"""What regcheck's tolerant CSV reader costs, as processor time beside pyarrow's bare parser."""

import tempfile
import time
from pathlib import Path

import numpy as np
from files import clean
from pyarrow import csv

from regcheck.core.options import Options
from regcheck.readers import open_table


def tolerant(path):
    table = open_table(path, Options())
    for _ in table.batches([column.name for column in table.columns]):
        pass


def seconds(read, path):
    start = time.process_time()
    read(path)
    return time.process_time() - start


def main():
    rng = np.random.default_rng(0)
    floats = clean(rng, 200_000, 30).round(6)
    tables = {
        "floats": floats,
        "whole numbers": (floats * 1000).astype(int),
        "floats and two text columns": floats.assign(a=rng.choice(["red", "green"], len(floats)), b="some words"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in tables.items():
            table.to_csv(path := Path(scratch, "table.csv"), index=False)
            bare, ours = np.min([[seconds(read, path) for read in (csv.read_csv, tolerant)] for _ in range(9)], axis=0)
            print(f"{name}: {ours / bare:.2f}×")


if __name__ == "__main__":
    main()
