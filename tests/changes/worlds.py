"""Ways in which some rows of the parcels change: as the world changes them, and as a broken pipeline does.

Each takes the table, a mask of those rows, a strength `k` and a generator, and gives the columns that it replaces.
"""

import numpy as np
import pandas as pd


def times(cells, rows, factor):
    return cells * np.where(rows, factor, 1)


def shuffled(cells, rows, rng):
    return cells.mask(rows, rng.permutation(cells))


def some(rows, share, rng):
    return rows & (rng.random(len(rows)) < share)


def walk(t, rng):
    return rng.normal(size=len(t)).cumsum()


def weather(t, rng):
    return np.convolve(rng.normal(size=len(t)), np.ones(3), "same")


def blocks(t, count):
    return t.index.to_numpy() * count // len(t)


def others(t, count, rng):
    return {f"x{at}": rng.lognormal(0, 1, len(t)) for at in range(count)}


def counts(t, mean, rng):
    return pd.Series(rng.poisson(mean * rng.gamma(6, 1 / 6, len(t))), dtype=float)


def noisier(t, rows, k, rng):
    """The same values, more loosely tied to the rest."""
    blurred = t.volume + rng.normal(0, k * t.volume.std(), len(t))
    return t.volume.mask(rows, t.volume.mean() + (blurred - t.volume.mean()) / np.hypot(1, k))


def regions(rows):
    return np.where(rows, "north", np.where(np.arange(len(rows)) // 40 % 2, "east", "west"))


def price_index(t, rows, base):
    level = base * np.exp((t.index - np.flatnonzero(rows).mean()) / len(t)) + t.tilt * base / 100
    return level.mask(rows, base)


def fades(t, rows, k, rng):
    tied = t.distance + rng.normal(0, k * 110, len(t))
    return shuffled(tied, rows, rng)


WORLDS = {
    "longer trips": lambda t, rows, k, rng: {"distance": times(t.distance, rows, k)},
    "a narrow column grows": lambda t, rows, k, rng: {"index": times(rng.normal(100, 4, len(t)), rows, k)},
    "a count grows": lambda t, rows, k, rng: {"votes": counts(t, np.where(rows, 20 * k, 20), rng)},
    "warmer": lambda t, rows, k, rng: {"heat": rng.normal(20, 1, len(t)) + k * rows},
    "another shape": lambda t, rows, k, rng: {"distance": t.distance.mask(rows, rng.lognormal(5, 1.2, len(t)) * k)},
    "two columns grow": lambda t, rows, k, rng: {
        "distance": times(t.distance, rows, k),
        "heat": rng.normal(20, 1, len(t)) + 1.2 * rows,
    },
    "all columns grow": lambda t, rows, k, rng: (
        {"distance": times(t.distance, rows, k)} | {name: rng.normal(20, 1, len(t)) + 0.7 * rows for name in "abcd"}
    ),
    "a new depot is further": lambda t, rows, k, rng: {
        "distance": times(t.distance, rows, k),
        "depot": t.depot.mask(some(rows, 0.9, rng), "Ayr"),
    },
    "one region is further": lambda t, rows, k, rng: {"distance": times(t.distance, rows, k), "region": regions(rows)},
    "one depot has more votes": lambda t, rows, k, rng: {"votes": counts(t, np.where(t.depot == "Ayr", 8 * k, 8), rng)},
    "one depot packs loosely": lambda t, rows, k, rng: {"load": fades(t, t.depot == "Ayr", k, rng)},
    "higher brackets": lambda t, rows, k, rng: {
        "pay": k ** (rng.integers(0, 5, len(t)) + rows + 2 * some(~rows, 0.03, rng))
    },
    "more stars": lambda t, rows, k, rng: {"stars": times(rng.integers(1, 3, len(t)), rows, k)},
    "a few gaps": lambda t, rows, k, rng: {"volume": t.volume.mask(some(rows, k, rng))},
    "a common trip": lambda t, rows, k, rng: {"distance": t.distance.mask(some(rows, k, rng), 250)},
    "a small depot is renamed": lambda t, rows, k, rng: {
        "depot": t.depot.mask(rng.random(len(t)) < k, np.where(rows, "Eden", "Fife"))
    },
    "depots trade shares": lambda t, rows, k, rng: {
        "depot": np.where(rng.random(len(t)) < np.where(rows, k, 1 - k), "Ayr", "Bath")
    },
    "other districts": lambda t, rows, k, rng: {
        "depot": t.depot.mask(rows, rng.choice(list("vwxyz"), len(t), p=[k, *[(1 - k) / 4] * 4]))
    },
    "models come and go": lambda t, rows, k, rng: {
        "model": (blocks(t, k) * 3 + rng.integers(0, 3, len(t))).astype(str)
    },
    "villages": lambda t, rows, k, rng: {"tongue": np.where(rows | (rng.random(len(t)) < 0.5)[t.index // k], "a", "b")},
    "a looser tie": lambda t, rows, k, rng: {"volume": noisier(t, rows, k, rng)},
    "a tie comes and goes": lambda t, rows, k, rng: {"load": fades(t, rows | (blocks(t, 8) == 0), k, rng)},
    "walks part": lambda t, rows, k, rng: {"a": (a := walk(t, rng)), "b": a + k * walk(t, rng)},
    "firms": lambda t, rows, k, rng: {
        "staff": times(rng.lognormal(5, 0.25, 40)[blocks(t, 40)], rows, k) * rng.normal(1, 0.01, len(t))
    },
    "sales run out": lambda t, rows, k, rng: {
        "sales": (rows.argmax() - t.index.to_numpy()).clip(0) * rng.lognormal(0, 0.3, len(t))
    },
    "a base period": lambda t, rows, k, rng: {"index": price_index(t, rows, k)},
    "prices of a base period": lambda t, rows, k, rng: {
        "pay": (pay := rng.normal(100, 10, len(t))),
        "real": pay * (price_index(t.assign(tilt=0), rows, 1.0) ** k),
    },
    "a tie in a sorted column": lambda t, rows, k, rng: {
        "guess": pd.Series(np.sort(t.distance)).pipe(lambda c: c - c.diff().where(rows, 0).cumsum())
    },
    "a product with a flag": lambda t, rows, k, rng: {"urban_weight": t.weight * (rows | some(~rows, k, rng))},
    "two grades agree": lambda t, rows, k, rng: {
        "mark": (mark := rng.integers(0, k, len(t))),
        "grade": np.where(rows, mark, rng.integers(0, k, len(t))),
    },
    "flags trade places": lambda t, rows, k, rng: {
        "a": 1 * (rng.random(len(t)) < np.where(rows, k, 0.5)),
        "b": 1 * (rng.random(len(t)) < np.where(rows, 0.5, k)),
    },
    "like columns cross": lambda t, rows, k, rng: {
        "a": rng.normal(0, 1, len(t)) + k * rows,
        "b": rng.normal(0, 1, len(t)) + k * ~rows,
    },
    "columns pass each other": lambda t, rows, k, rng: {
        "a": rng.normal(10, 1, len(t)) + 3 * rows,
        "b": rng.normal(13, 1, len(t)) - k * rows,
    },
    "some cells are codes": lambda t, rows, k, rng: {
        "tip": np.where(some(rows, k, rng), 9999, rng.lognormal(0, 0.5, len(t)))
    },
    "faint ties cross": lambda t, rows, k, rng: {
        name: rng.normal(size=len(t)) + k * t.tilt * own for name, own in (("a", rows), ("b", ~rows))
    },
    "one of many columns grows": lambda t, rows, k, rng: (
        others(t, 300, rng) | {"tip": times(rng.lognormal(0, 1, len(t)), rows, k)}
    ),
    "the weather parts": lambda t, rows, k, rng: {
        "a": (a := weather(t, rng)),
        "b": np.where(rows, k * a + weather(t, rng), a + 0.2 * weather(t, rng)),
    },
}

# With the cause, the columns and some of the words of its finding
FAULTS = {
    "whole kilometres": (
        lambda t, rows, k, rng: {"distance": times(t.distance.round(), rows, 1.609344).round()},
        "rescaled",
        ["distance"],
        "kilometres",
    ),
    "two columns in cents": (
        lambda t, rows, k, rng: {"cost": times(t.cost, rows, 100), "distance": times(t.distance, rows, 100)},
        "rescaled",
        ["cost", "distance"],
        "100 times",
    ),
    "one depot in feet": (
        lambda t, rows, k, rng: {"volume": times(t.volume, t.depot == "Ayr", 3.28084)},
        "rescaled",
        ["volume"],
        "feet",
    ),
    "one of two kinds tips in cents": (
        lambda t, rows, k, rng: {
            "kind": np.where(far := rng.random(len(t)) < 0.3, "trade", "home"),
            "tip": times(rng.normal(5, 1, len(t)), far, 100),
        },
        "rescaled",
        ["tip"],
        "100 times",
    ),
    "cents, with zeros": (
        lambda t, rows, k, rng: {"tip": times(rng.lognormal(0, 0.3, len(t)) * (rng.random(len(t)) < k), rows, 0.01)},
        "rescaled",
        ["tip"],
        "as large",
    ),
    "a spiky season in feet": (
        lambda t, rows, k, rng: {"depth": times(times(10 + np.sin(t.index / 60), t.index % k == 7, 4), rows, 3.28084)},
        "rescaled",
        ["depth"],
        "times",
    ),
    "an offset beside a wild column": (
        lambda t, rows, k, rng: {
            "a": rng.normal(50, 5, len(t)) + 500 * rows,
            "b": rng.normal(50, 5, len(t)) + 600 * (blocks(t, 10) % 3 == 0) * (t.index < 500),
        },
        "rescaled",
        ["a"],
        "higher",
    ),
    "stuck": (lambda t, rows, k, rng: {"distance": t.distance.mask(rows, k)}, "frozen", ["distance"], "stuck"),
    "a rising index is stuck": (
        lambda t, rows, k, rng: {"index": price_index(t, rows, 50).mask(rows, k)},
        "frozen",
        ["index"],
        "stuck",
    ),
    "a steady index is stuck": (
        lambda t, rows, k, rng: {"index": np.where(rows, k, rng.normal(100, 5, len(t)))},
        "frozen",
        ["index"],
        "stuck",
    ),
    "a counter is stuck": (
        lambda t, rows, k, rng: {"meter": (meter := t.weight.cumsum()).mask(rows, meter[rows].iloc[0])},
        "frozen",
        ["meter"],
        "stuck",
    ),
    "one depot only": (lambda t, rows, k, rng: {"depot": t.depot.mask(rows, "Ayr")}, "frozen", ["depot"], "one level"),
    "swapped, and grown": (
        lambda t, rows, k, rng: {
            "weight": t.weight.mask(rows, k * t.distance),
            "distance": t.distance.mask(rows, t.weight),
        },
        "swapped",
        ["distance", "weight"],
        "swapped",
    ),
    "shuffled": (
        lambda t, rows, k, rng: {"cost": shuffled(t.cost, rows, rng)},
        "misaligned",
        ["cost"],
        "no longer goes",
    ),
    "one of three shuffled": (
        lambda t, rows, k, rng: {"weight": shuffled(t.weight, rows, rng)},
        "misaligned",
        ["weight"],
        "no longer goes",
    ),
}


def changed(table, name, k, span):
    """`span` is in shares of the rows."""
    rows = (table.index >= span[0] * len(table)) & (table.index < span[1] * len(table))
    change = WORLDS[name] if name in WORLDS else FAULTS[name][0]
    return pd.DataFrame(dict(table.drop(columns="day").items()) | change(table, rows, k, np.random.default_rng(1)))
