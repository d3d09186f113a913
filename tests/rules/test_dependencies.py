import numpy as np
import pandas as pd
import pytest


def rank(table):
    return np.linalg.matrix_rank((table - table.mean()) / table.std(), tol=1e-8)


def overlapping_sums(seed, parts, sums, most, nested=False):
    rng = np.random.default_rng(seed)
    columns = list(rng.normal(size=(parts, 3 * (parts + sums))) * rng.uniform(0.3, 3, (parts, 1)))
    for _ in range(sums):
        chosen = rng.choice(len(columns) if nested else parts, rng.integers(2, most + 1), replace=False)
        columns.append(sum(columns[at] for at in chosen))
    return pd.DataFrame(np.transpose(columns), columns=[f"x{at}" for at in rng.permutation(len(columns))])


def test_sums_that_share_their_parts_are_each_their_own_equation(healthy, lint):
    table = healthy().eval("ab = a + b\nac = a + c\nad = a + d\nbd = b + d")
    found = lint(table, select="exact-dependency")
    assert {finding.message for finding in found} == {"ab = a + b", "ac = a + c", "ad = a + d", "bd = b + d"}


# 101 has a trade that is not minimal; in the others past it, a first choice of drops lies outside its own equation.
@pytest.mark.parametrize("seed", [*range(20), 101, 116, 128, 140])
def test_overlapping_sums_give_minimal_sets_and_drops_that_keep_the_span(lint, seed):
    table = overlapping_sums(seed, parts=4 + seed % 7, sums=3 + seed % 13, most=2 + seed % 3, nested=seed % 2)
    found = lint(table, target=None, select="exact-dependency")
    for finding in found:
        assert set(finding.data["drop"]) <= set(finding.columns)
        assert rank(table[finding.columns]) == len(finding.columns) - 1
        assert all(rank(table[finding.columns].drop(columns=c)) == len(finding.columns) - 1 for c in finding.columns)
    kept = table.drop(columns=[name for finding in found for name in finding.data["drop"]])
    assert rank(kept) == rank(table) == kept.shape[1]
    backwards = lint(table.iloc[:, ::-1], target=None, select="exact-dependency")
    assert {frozenset(f.columns) for f in backwards} == {frozenset(f.columns) for f in found}


def test_hundreds_of_sums_keep_their_short_equations(lint):
    found = lint(overlapping_sums(0, parts=150, sums=150, most=2), target=None, select="exact-dependency")
    assert (len(found), max(len(finding.columns) for finding in found)) == (150, 3)
