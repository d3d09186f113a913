import numpy as np
import pandas as pd
from regcheck_impossible_value import ImpossibleValue

from regcheck.testing import assert_batch_invariant, assert_findings, run_rule

SHARES = np.arange(200) % 101.0
SHARES[[9, 19]] = 104, -6
TABLE, TARGET = pd.DataFrame({"rented_percent": SHARES}), 3 * SHARES + np.arange(200) % 7


def test_finds_the_rows_worst_first():
    assert_findings(ImpossibleValue, TABLE, [{"rows": [20, 10], "data": {"reason": "outside 0 to 100"}}], target=TARGET)


def test_does_not_depend_on_batches():
    assert_batch_invariant(ImpossibleValue, TABLE, target=TARGET)


def test_brings_a_picture_and_a_mend():
    [found] = run_rule(ImpossibleValue, TABLE, target=TARGET)
    assert (found.pictures[0].arguments, found.mends[0].action) == ((0,), "blank")
