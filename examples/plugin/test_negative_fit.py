import pandas as pd
from regcheck_negative_fit import NegativeFit

from regcheck.testing import assert_batch_invariant, assert_findings

# The straight line through size² is 21·size − 77, which is negative up to size 3.
CURVED = pd.DataFrame({"size": range(1, 21), "price": [size**2 for size in range(1, 21)]})


def test_finds_the_rows_worst_first():
    assert_findings(NegativeFit, CURVED, [{"severity": "warning", "rows": [1, 2, 3]}], target="price")


def test_is_silent_above_the_floor():
    assert_findings(NegativeFit(floor=-60), CURVED, [], target="price")


def test_does_not_depend_on_batches():
    assert_batch_invariant(NegativeFit, CURVED, sizes=[1, 2, 7], target="price")
