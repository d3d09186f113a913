"""Does `regcheck.fix` give back the model that the clean table gives? mending.py [SEED] [--speed]

Faults are planted in the first real tables of hosts.yml. Each figure is judged by NumPy's least squares.
With --speed, it times the command against `lint` and a plain write; use an idle machine.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import islice

import numpy as np
import pandas as pd
from refreshes import load

import regcheck

NEAR, MOST_COST = 0.1, 0.005  # of σ, and of held-out R²
HOSTS, TURNS = 20, 2
FACTORS = [2.2046, 2.54, 3.281, 10, 12, 60, 100, 1000]


def hosts(rng):
    for name, table, in_time in islice(load("tuned"), HOSTS):
        table = table if in_time else table.sample(frac=1, random_state=rng, ignore_index=True)
        yield name, table.rename(columns={"target": "y"})


def code(rng, table, names):
    table.loc[rng.random(len(table)) < 0.03, names[0]] = -999


def unit_of_cells(rng, table, names):
    table.loc[rng.choice(np.flatnonzero(table[names[0]]), 5), names[0]] *= 1000


def unit_of_a_batch(rng, table, names):
    table.loc[len(table) * 4 // 5 :, names[0]] *= rng.choice(FACTORS) ** rng.choice([-1, 1])


def swap(rng, table, names):
    table.loc[len(table) * 4 // 5 :, names[:2]] = table.loc[len(table) * 4 // 5 :, names[1::-1]].to_numpy(copy=True)


def measured(table):
    """Features with many values and no common one."""
    numbers = table.select_dtypes("number").drop(columns="y").items()
    return [name for name, cells in numbers if cells.nunique() >= 20 and cells.value_counts().max() < 0.2 * len(cells)]


def predicted(training, rows):
    """By least squares on the complete rows. A level that they lack gets the mean of the levels."""
    training = training.dropna()
    x = pd.get_dummies(training.drop(columns="y")).astype(float)
    new = pd.get_dummies(rows[list(training)].drop(columns="y")).reindex(columns=x.columns, fill_value=0).astype(float)
    centre, scale = x.mean(), x.std().replace(0, 1)
    slopes = np.linalg.lstsq((x - centre) / scale, training.y - training.y.mean(), rcond=1e-10)[0]
    return ((new - centre) / scale).to_numpy() @ slopes + training.y.mean()


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def accuracy(seed):
    rng, gaps, costs, restless = np.random.default_rng(seed), defaultdict(list), [], 0
    for host, clean in hosts(rng):
        truth = predicted(clean, clean)
        sigma = rms(clean.y - truth)
        for _ in range(TURNS):
            held = rng.random(len(clean)) < 0.3
            fits = (predicted(rows, clean[held]) for rows in (regcheck.fix(clean[~held], target="y"), clean[~held]))
            costs.append(np.subtract(*(rms(clean.y[held] - fit) ** 2 for fit in fits)) / clean.y[held].var())
            if costs[-1] >= MOST_COST:
                print(f"  {host}: a safe fix costs {costs[-1]:.4f} of R²")
            for plant in code, unit_of_cells, unit_of_a_batch, swap:
                if len(names := rng.permutation(measured(clean)).tolist()) < 1 + (plant is swap):
                    continue
                plant(rng, broken := clean.copy(), names)
                unsafe = plant is not code
                done = regcheck.fix_report(broken, target="y", unsafe=unsafe)
                gaps[plant.__name__].append([rms(predicted(t, clean) - truth) / sigma for t in (broken, done.table)])
                restless += not regcheck.fix(done.table, target="y", unsafe=unsafe).equals(done.table)
                if not (gap := gaps[plant.__name__][-1])[1] <= NEAR:
                    changes = "; ".join(f"{change.rule} {change}" for change in done.changes)
                    where = " and ".join(names[: 1 + (plant is swap)])
                    print(f"  {host}, {plant.__name__} in {where}: {gap[0]:.2f}σ → {gap[1]:.2f}σ: {changes}")
    for kind, pairs in {**gaps, "all": [pair for own in gaps.values() for pair in own]}.items():
        before, after = np.mean(np.array(pairs) <= NEAR, axis=0)
        print(f"{kind:16} within {NEAR}σ: {before:4.0%} as planted, {after:4.0%} mended, of {len(pairs)}")
    print(f"a second fix changed {restless} of them")
    print(f"a safe fix of {len(costs)} healthy tables cost at most {max(costs):.4f} of held-out R²")
    return after >= 0.9 and not restless and max(costs) < MOST_COST


def command(*arguments):
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    program = os.path.join(os.path.dirname(sys.executable), "regcheck")
    process = subprocess.Popen([program, *arguments, "--no-config", "--target", "y"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def write_table(rows, path):
    """Prints the seconds that Arrow takes to write it."""
    import pyarrow as pa
    from pyarrow import csv, feather, parquet

    rng = np.random.default_rng(0)
    columns = {f"x{at}": rng.normal(50, 10, rows).round(3) for at in range(20)}
    columns["y"] = (sum(columns.values()) + rng.normal(0, 30, rows)).round(3)
    columns["x0"][rng.random(rows) < 0.01] = -999
    table = pa.table(columns)
    write = {".csv": csv.write_csv, ".parquet": parquet.write_table, ".feather": feather.write_feather}
    start = time.perf_counter()
    write[os.path.splitext(path)[1]](table, path)
    print(time.perf_counter() - start)


def speed():
    holds = True
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ".parquet", ".feather", ".csv":
            for rows in 500_000, 4_000_000:
                source, output = f"{folder}/in{suffix}", f"{folder}/out{suffix}"
                # In a process of its own, because a child's peak memory starts at its parent's.
                writing = float(subprocess.check_output([sys.executable, __file__, "--write", str(rows), source]))
                lint, _ = min(command("lint", source) for _ in range(3))
                fix, peak = min(command("fix", source, "-o", output) for _ in range(3))
                times = f"fix {fix:.2f} s in {peak:.0f} MB, lint {lint:.2f} s, write {writing:.2f} s"
                print(f"{suffix:8} {rows:9,} rows: {times}: {fix / (2 * lint + writing):.2f} of 2 × lint + write")
                holds &= fix <= 2 * lint + writing
    return holds


if __name__ == "__main__":
    logging.disable()
    if "--write" in sys.argv:
        write_table(int(sys.argv[2]), sys.argv[3])
    else:
        sys.exit(not (speed() if "--speed" in sys.argv else accuracy(int(sys.argv[1]) if sys.argv[1:] else 0)))
