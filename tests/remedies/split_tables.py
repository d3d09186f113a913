"""Honest random splits of awkward tables. Run it to count the alarms on more seeds than the tests use."""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import regcheck

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.uniform(size=n),
    "lognormal": lambda rng, n: rng.lognormal(0, rng.uniform(0.5, 1.5), n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "pareto": lambda rng, n: rng.pareto(2.5, n),
    "count": lambda rng, n: rng.poisson(10 ** rng.uniform(-1.5, 1), n),
    "rating": lambda rng, n: rng.integers(1, 6, n),
    "flag": lambda rng, n: rng.random(n) < 10 ** rng.uniform(-2.5, -0.3),
    "zero-inflated": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 10 ** rng.uniform(-2, -0.3)),
    "clustered": lambda rng, n: rng.normal(size=n) + 12 * (rng.random(n) < 10 ** rng.uniform(-2, -0.3)),
    "levels": lambda rng, n: np.char.add("k", rng.zipf(2, n).clip(max=min(40, n // 8)).astype(str)),
}


def honest_split(seed):
    rng = np.random.default_rng(seed)
    rows = int(10 ** rng.uniform(1.7, 4.3))
    kinds = rng.choice(list(COLUMNS), rng.integers(1, 9))
    frame = pd.DataFrame({f"{kind}{at}": COLUMNS[kind](rng, rows) for at, kind in enumerate(kinds)})
    y = frame.select_dtypes("number").sum(axis=1) + rng.normal(size=rows)
    frame["y"] = y.round() if seed % 3 == 0 else y
    cut = int(rows * rng.uniform(0.5, 0.9))
    return frame[:cut], frame[cut:]


def alarms(seed):
    train, test = honest_split(seed)
    report = regcheck.lint(test, target="y", against=train, select=["extrapolation", "split-overlap"])
    assert not report.errors
    return [finding for finding in report.findings if finding.severity != "note"]


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]))
    print(Counter((finding.rule, finding.cause) for seed in seeds for finding in alarms(seed)), "in", len(seeds))
