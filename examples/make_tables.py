"""Write the synthetic example tables beside this script."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def houses(rng, size=1200):
    """House sales with four faults: a total beside its parts, mixed scales, a wrong unit and a code for missing."""
    living = rng.lognormal(7.4, 0.3, size).round()
    basement = (living * rng.uniform(0.2, 0.5, size) * (rng.random(size) < 0.6)).round()
    table = pd.DataFrame(
        {
            "living_sqft": living.astype(int),
            "basement_sqft": basement.astype(int),
            "total_sqft": (living + basement).astype(int),
            "lot_sqft": rng.lognormal(9, 0.3, size).round(-1).astype(int),
            "age": rng.integers(0, 90, size),
            "tax_rate": rng.normal(0.012, 0.003, size).round(4),
            "district": rng.choice(["Harbour", "Hillside", "Old Town", "Parkview"], size),
        }
    )
    premium = table.district.map({"Harbour": 60_000, "Hillside": 25_000, "Old Town": 0, "Parkview": 40_000})
    price = 150 * living + 60 * basement + 6 * table.lot_sqft - 700 * table.age - 9e6 * table.tax_rate + premium
    table["price"] = (200_000 + price + rng.normal(0, 35_000, size)).round(-2).astype(int)
    table.loc[730, "lot_sqft"] *= 1000
    table.loc[rng.choice(size, 9, replace=False), "age"] = -999
    return table


def deliveries(rng, size=3000):
    """A healthy table, with skewed, discrete and zero-inflated columns."""
    table = pd.DataFrame(
        {
            "order_id": [f"A{number:05}" for number in range(size)],
            "distance_km": rng.lognormal(1.5, 0.7, size).round(1),
            "parcels": 1 + rng.poisson(1.2, size),
            "rain_mm": (rng.exponential(4, size) * (rng.random(size) < 0.25)).round(1),
            "rush_hour": rng.random(size) < 0.3,
            "vehicle": rng.choice(["bike", "car", "van"], size, p=[0.2, 0.5, 0.3]),
        }
    )
    loading = table.vehicle.map({"bike": 0, "car": 2, "van": 5})
    minutes = 14 + 2.1 * table.distance_km + 1.5 * table.parcels + 0.4 * table.rain_mm + 6 * table.rush_hour + loading
    return table.assign(minutes=(minutes + rng.normal(0, 4, size)).round(1))


def parcels(rng, size=1400):
    """Half a year of parcels. On 2 July the scales were set to pounds."""
    weight, distance = rng.lognormal(1.6, 0.45, size), rng.uniform(10, 600, size)
    table = pd.DataFrame(
        {
            "shipped": pd.Timestamp("2026-02-01") + pd.to_timedelta(np.arange(size) // 8, "D"),
            "weight": weight.round(2),
            "volume": (3 * weight + rng.lognormal(2.2, 0.5, size)).round(1),
            "distance": distance.round().astype(int),
            "service": rng.choice(["economy", "express", "standard"], size, p=[0.3, 0.2, 0.5]),
        }
    )
    surcharge = table.service.map({"economy": 0, "standard": 1, "express": 3})
    table["cost"] = (4 + 1.3 * weight + 0.006 * distance + surcharge + rng.normal(0, 1.2, size)).round(2)
    return table.assign(weight=table.weight.mask(table.shipped >= "2026-07-02", (weight * 2.20462).round(2)))


if __name__ == "__main__":
    houses(np.random.default_rng(1)).to_csv(HERE / "houses.csv", index=False)
    parcels(np.random.default_rng(3)).to_csv(HERE / "parcels.csv", index=False)
    deliveries(np.random.default_rng(2)).to_parquet(HERE / "deliveries.parquet")
