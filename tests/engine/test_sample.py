"""The sample depends on what the rows hold, and stands for them fairly."""

import numpy as np
import pandas as pd
import pytest

from regcheck.core.options import Options
from regcheck.design.sample import MOST_ROWS
from regcheck.model.opening import with_fit

ROWS = 30_000


def sampled(table, block_rows=None, which="sample"):
    def frame(fit):
        return pd.DataFrame(getattr(fit, which).values.T, columns=fit.design.labels).sort_index(axis=1)

    return with_fit(table, Options(target="y"), frame, block_rows=block_rows)


@pytest.fixture(
    params=["distinct", "few kinds of row", "one row in half of the table", "each row twenty times", "wide"]
)
def table(request, healthy, rng):
    table = healthy(ROWS)
    match request.param:
        case "few kinds of row":
            return (table[["a", "b", "y"]] / 10).round()
        case "one row in half of the table":
            table.iloc[::2] = 50.0
        case "each row twenty times":
            return pd.concat([table[: ROWS // 20]] * 20)
        case "wide":  # the columns that are hashed first are all flags, and nearly all zero
            return table.join(pd.DataFrame(rng.random((ROWS, 20)) < 0.002).add_prefix("A"))
    return table


def test_neither_order_nor_batches_change_it(table):
    first = sampled(table)
    assert first.equals(sampled(table.sort_values("y")[table.columns[::-1]], block_rows=999))


def test_it_is_fair_and_so_is_its_start(table):
    sample = sampled(table)
    assert 0.95 * MOST_ROWS <= len(sample) <= MOST_ROWS
    for part in sample, sample[:1000]:
        for quantile in table.a.quantile([0.1, 0.5, 0.9]):
            assert (part.a <= quantile).mean() == pytest.approx((table.a <= quantile).mean(), abs=2 / len(part) ** 0.5)


def test_a_few_more_rows_leave_most_of_it(healthy):
    table = healthy(ROWS)
    assert sampled(table).a.isin(sampled(table[:-300]).a).mean() > 0.98


def test_single_precision_does_not_change_it(healthy):
    table = healthy(ROWS)
    assert sampled(table).astype(np.float32).equals(sampled(table.astype(np.float32)).astype(np.float32))


@pytest.mark.parametrize("missing", [0.05, 0.45])
def test_incomplete_rows_come_in_proportion(healthy, rng, missing):
    table = healthy(ROWS)
    table["c"] = table.c.mask(rng.random(ROWS) < missing)
    raw = sampled(table, which="raw_sample")
    assert raw.c.isna().mean() == pytest.approx(table.c.isna().mean(), abs=1e-3)
    assert raw.equals(sampled(table[::-1], 999, "raw_sample"))
