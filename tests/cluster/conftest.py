from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

ROWS = 20_000  # more than the sample holds, so that every pass runs on the cluster


@pytest.fixture(scope="package")
def start_cluster():
    # Without a dashboard the scheduler still serves its health page, by default on a fixed port.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return partial(LocalCluster, host="127.0.0.1", processes=True, threads_per_worker=1, scheduler_kwargs=scheduler)


@pytest.fixture(scope="package")
def address(start_cluster):
    with start_cluster(n_workers=2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="package")
def dirty():
    """Faults of many kinds, spread over the table, and a totals row."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(50, 10, (ROWS, 4)), columns=["living", "cellar", "depth", "age"])
    frame["total"] = frame.living + frame.cellar
    frame["built"] = 2024 - frame.age + rng.normal(0, 0.3, ROWS)
    frame["town"] = rng.choice(["north", "south", "east"], ROWS)
    frame["rooms"] = rng.integers(1, 40, ROWS).astype(str)
    frame["price"] = 3 * frame.living + frame.depth - frame.age + rng.normal(0, 8, ROWS)
    frame.loc[[17, 9_000, 19_500], "depth"] = -999
    frame.loc[12_345, "price"] += 400
    frame.loc[rng.choice(ROWS, 50), "age"] = np.nan
    frame.loc[18_000, "town"] = "island"
    frame.loc[15_000, "rooms"] = "ask"
    frame.iloc[19_000:19_040] = frame.iloc[100:140].to_numpy()
    frame.loc[ROWS] = {**frame.sum(numeric_only=True), "town": "Total", "rooms": None}
    return frame.set_axis([f"house-{at:05}" for at in range(len(frame))])


@pytest.fixture(scope="package")
def folder(dirty, tmp_path_factory):
    """More files than one merge takes."""
    path = tmp_path_factory.mktemp("houses")
    for number, start in enumerate(range(0, len(dirty), 1_900)):
        dirty.iloc[start : start + 1_900].to_parquet(path / f"part.{number}.parquet", index=False)
    return path
