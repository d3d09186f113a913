import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def parcels():
    """Makes days of parcels, whose cost follows their weight and distance, and whose volume follows their weight."""

    def make(rows=1500, seed=0):
        rng = np.random.default_rng(seed)
        weight, distance = rng.lognormal(2, 0.35, rows), rng.uniform(20, 400, rows)
        table = pd.DataFrame(
            {
                "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(rows) * 300 // rows, "D"),
                "weight": weight,
                "volume": 4 * weight + rng.normal(30, 6, rows),
                "distance": distance,
                "tilt": rng.normal(0, 1, rows),
                "depot": rng.choice(["Ayr", "Bath", "Cork", "Derry"], rows),
            }
        )
        return table.assign(cost=40 + 2 * weight + 0.08 * distance + 6 * table.tilt + rng.normal(0, 3, rows))

    return make


def swap(table, rows):
    table.loc[rows, ["weight", "distance"]] = table.loc[rows, ["distance", "weight"]].to_numpy().copy()


def changing(column, how):
    def plant(table, rows):
        table.loc[rows, column] = np.asarray(how(table.loc[rows, column]))

    return plant


FAULTS = {
    "pounds": (changing("weight", lambda cells: cells * 2.20462), "rescaled", ["weight"], "as kilograms to pounds"),
    "grams": (changing("weight", lambda cells: cells * 1000), "rescaled", ["weight"], "1,000 times as large"),
    "cents": (changing("cost", lambda cells: cells / 100), "rescaled", ["cost"], "1/100 as large"),
    "offset": (changing("volume", lambda cells: cells + 70), "rescaled", ["volume"], " higher"),
    "negative": (changing("distance", lambda cells: -cells), "rescaled", ["distance"], "opposite sign"),
    "mirrored": (changing("tilt", lambda cells: -cells), "rescaled", ["tilt"], "opposite sign"),
    "stuck": (changing("distance", lambda cells: cells * 0 + 250), "frozen", ["distance"], "stuck at 250"),
    "zeroed": (changing("weight", lambda cells: cells * 0), "frozen", ["weight"], "stuck at 0"),
    "emptied": (changing("volume", lambda cells: cells * np.nan), "missing", ["volume"], "is missing"),
    "swapped": (swap, "swapped", ["distance", "weight"], "are swapped"),
    "shifted": (changing("cost", lambda cells: np.roll(cells, 1)), "misaligned", ["cost"], "no longer goes"),
    "renamed": (changing("depot", lambda cells: "GB-" + cells), "recoded", ["depot"], "new levels"),
}


@pytest.fixture(params=FAULTS.values(), ids=FAULTS)
def fault(request):
    """What plants it in some rows; its cause; its columns; and some of its words."""
    return request.param
