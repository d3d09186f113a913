import numpy as np
import pandas as pd
import pytest

import regcheck
from regcheck.testing import assert_batch_invariant
from regcheck_checks.columns.exact_dependency import ExactDependency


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


def broken(table, rows, by):
    table["total"] = table.a + table.b
    table.loc[rows, "total"] += by
    return table


@pytest.mark.parametrize(
    ("size", "rows", "by"),
    [
        (30, [4], 5),
        (500, [7], 1e-3),
        (500, [7], 400),
        (500, [3, 90, 200, 411], [0.01, -2, 30, 5]),
        (30_000, [11, 29_000], 0.5),
    ],
)
def test_an_equation_with_exceptions_is_one_finding_with_its_rows(healthy, lint, size, rows, by):
    [found] = lint(broken(healthy(size), rows, by), notes=True, ignore="trace-rank")
    assert (found.rule, found.severity, found.cause) == ("exact-dependency", "warning", "exceptions")
    assert found.message == f"total = a + b in all rows but {len(rows)}"
    assert (sorted(found.rows), found.mends) == ([row + 1 for row in rows], ())


def test_exceptions_are_counted_in_all_rows(healthy, lint, rng):
    table = broken(healthy(20_000), np.arange(0, 20_000, 80), rng.normal(0, 5, 250))
    [found] = lint(table)
    assert (found.row_count, found.message) == (250, "total = a + b in all rows but 250")
    assert_batch_invariant(ExactDependency, broken(healthy(), [3, 99], [2, 4]), target="y")


def test_many_exceptions_are_collinearity(healthy, lint, rng):
    table = broken(healthy(), np.arange(0, 500, 12), rng.normal(0, 1, 42))
    assert [finding.cause for finding in lint(table, select="exact-dependency,collinearity")] == [None]


def test_columns_that_agree_by_being_zero_have_no_equation(healthy, lint):
    table = healthy().assign(p=0.0, q=0.0)
    table.loc[:9, "p"] = table.loc[:9, "q"] = np.arange(1.0, 11)
    table.loc[:2, "q"] += [0.1, 0.5, -0.2]
    assert not lint(table, select="exact-dependency", notes=True)


def test_a_code_keeps_its_own_finding_beside_the_equation(healthy, lint):
    table = healthy().assign(total=lambda t: t.a + t.b)
    table.loc[[5, 6, 7], "a"] = -999
    assert {finding.rule for finding in lint(table)} == {"exact-dependency", "sentinel-value"}


def test_flags_without_their_rare_level_are_a_note(healthy, lint):
    flags = pd.get_dummies(["a"] * 8 + ["b", "c", "d"] * 664, drop_first=True, dtype=float).add_prefix("is_")
    [found] = lint(healthy(2000).join(flags), notes=True)
    assert (found.severity, found.message) == ("note", "is_b + is_c + is_d = 1 in all rows but 8")


def test_the_mend_drops_only_what_loses_nothing(healthy, lint, rng):
    def mends(table, **options):
        found = lint(table, notes=True, select="exact-dependency", **options)
        assert found
        return [(mend.action, mend.columns, mend.safe) for finding in found for mend in finding.mends]

    table = healthy().assign(total=lambda t: t.a + t.b)
    assert mends(table) == mends(table.assign(c=table.c.mask(table.index < 9))) == [("drop", ("total",), True)]
    assert mends(table.assign(a=table.a.mask(table.index < 9))) == [("drop", ("total",), False)]
    assert mends(table, ridge=1) == mends(table, learner="trees") == []
    first, second = rng.integers(0, 2, (2, 500))
    halves = np.arange(500) % 2 * 2
    confounded = healthy().assign(p=[f"p{n}" for n in first + halves], q=[f"q{n}" for n in second + halves])
    assert mends(confounded) == []


@pytest.mark.parametrize(
    ("gaps", "severity"), [([300] * 30, "note"), ([300] * 10, "warning"), ([300, -300] * 15, "warning")]
)
def test_many_exceptions_on_one_side_are_a_part_that_the_sum_lacks(gaps, severity):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(500, 2000, (3000, 3)), columns=["lower", "upper", "y"])
    table["area"] = table.lower + table.upper
    table.loc[table.index[::90][: len(gaps)], "area"] += gaps
    [finding] = regcheck.lint(table, target="y", select="exact-dependency").findings
    assert (finding.severity, finding.cause, finding.row_count) == (severity, "exceptions", len(gaps))


def test_a_column_to_drop_is_not_also_collinear(lint, rng):
    maker = rng.integers(0, 8, 300)
    table = pd.DataFrame({"maker": [f"m{at}" for at in maker], "year": 1800 + 9.0 * maker + rng.normal(0, 0.5, 300)})
    table = table.assign(sheet=table.year / 9 - maker / 2 + (maker == 1), y=rng.normal(size=300))
    assert [found.rule for found in lint(table, select="collinearity")] == ["collinearity"]
    assert [found.rule for found in lint(table, select="exact-dependency,collinearity")] == ["exact-dependency"]
