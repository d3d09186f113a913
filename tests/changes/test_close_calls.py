"""Cases near the line between a changed world and a broken pipeline.

Each has its change, the strength, the table's rows, the span of them that changes, and how it is met.
A comment names the thresholds without which the case goes wrong.
"""

import pytest
from worlds import FAULTS, changed

import regcheck

FIRST_SIGHT, REPLACED = "broken-batch", "changed-column"
PASSES = [
    ("sales run out", 0, 1500, (0.8, 1), FIRST_SIGHT),  # SORTED
    ("a base period", 1, 1500, (0.9, 1), REPLACED),
    ("a base period", 100, 250, (0.75, 1), FIRST_SIGHT),  # BASES
    ("a common trip", 0.35, 1500, (0.5, 1), REPLACED),  # NEARLY_ALL
    ("a count grows", 1.6, 1500, (0.5, 1), REPLACED),
    ("a few gaps", 0.2, 1500, (0.4, 0.6), FIRST_SIGHT),  # LOST
    ("a few gaps", 0.25, 1500, (0.4, 0.44), FIRST_SIGHT),  # LONG
    ("a looser tie", 1, 1500, (0.8, 1), FIRST_SIGHT),  # NOTHING
    ("a looser tie", 2, 1500, (0.4, 0.44), FIRST_SIGHT),  # SEARCHED, STANDARD_ERRORS
    ("a narrow column grows", 1.2, 1500, (0.4, 0.6), FIRST_SIGHT),
    ("a new depot is further", 4, 1500, (0.4, 0.44), FIRST_SIGHT),  # COMPANY_OF_LEVELS
    ("a product with a flag", 0.2, 1500, (0.8, 1), FIRST_SIGHT),
    ("a small depot is renamed", 0.13, 6000, (0.5, 1), REPLACED),  # NEW_LEVELS
    ("a tie comes and goes", 0.8, 1500, (0.5, 1), REPLACED),  # BELOW_THE_WEAKEST
    ("a tie in a sorted column", 0, 1500, (0.4, 0.6), FIRST_SIGHT),
    ("all columns grow", 3.3, 1500, (0.8, 1), FIRST_SIGHT),  # CROWD
    ("another shape", 1, 250, (0.75, 1), FIRST_SIGHT),  # SMALL_TABLE
    ("another shape", 2, 1500, (0.8, 1), FIRST_SIGHT),  # SAME_SHAPE
    ("another shape", 4, 1500, (0.4, 0.428), FIRST_SIGHT),  # SHORTEST
    ("columns pass each other", 5, 1500, (0.8, 1), FIRST_SIGHT),  # SWAPPED_BACK
    ("depots trade shares", 0.2, 300, (0.75, 1), REPLACED),  # RARER
    ("faint ties cross", 0.06, 16000, (0.5, 1), REPLACED),  # CORRELATION_NOISE
    ("firms", 3.3, 1500, (0.4, 0.6), FIRST_SIGHT),  # JUMP
    ("firms", 6, 1500, (0.4, 0.6), FIRST_SIGHT),  # VERY_SMOOTH
    ("firms", 6, 1500, (0.8, 1), FIRST_SIGHT),  # SMOOTH
    ("flags trade places", 0.1, 300, (0.75, 1), REPLACED),  # STUCK
    ("flags trade places", 0.1, 1500, (0.8, 1), FIRST_SIGHT),  # MOSTLY
    ("higher brackets", 10, 1500, (0.4, 0.6), FIRST_SIGHT),
    ("like columns cross", 0.4, 1500, (0.8, 1), FIRST_SIGHT),  # SLACK
    ("longer trips", 1.4, 300, (0.75, 1), REPLACED),  # SMALLEST_FACTOR
    ("longer trips", 1.8, 1500, (0.4, 0.6), FIRST_SIGHT),  # SMALL_FACTOR, ODD_FACTOR, MOST_BY_SLIP
    ("models come and go", 12, 1500, (0.8, 1), FIRST_SIGHT),
    ("more stars", 3, 1500, (0.5, 1), REPLACED),  # FEWEST_BANDS
    ("one depot has more votes", 3.8, 1500, (0.8, 1), FIRST_SIGHT),
    ("one depot packs loosely", 1, 1500, (0.4, 0.428), FIRST_SIGHT),  # FIRMLY_TIED
    ("one of many columns grows", 2.2, 1500, (0.5, 1), REPLACED),  # WIDE
    ("one region is further", 4.5, 1500, (0.4, 0.6), FIRST_SIGHT),  # REGROUPED
    ("one region is further", 4.5, 1500, (0.8, 1), FIRST_SIGHT),
    ("other districts", 0.7, 1500, (0.4, 0.6), FIRST_SIGHT),  # LIKE_SHARES
    ("prices of a base period", 1, 1500, (0.4, 0.6), FIRST_SIGHT),
    ("some cells are codes", 0.2, 1500, (0.4, 0.428), FIRST_SIGHT),  # INNER
    ("the weather parts", 0.3, 1500, (0.8, 1), FIRST_SIGHT),  # SMOOTH
    ("two columns grow", 2.2, 1500, (0.4, 0.44), FIRST_SIGHT),  # SMALLEST_STEP
    ("two columns grow", 2.2, 1500, (0.5, 1), REPLACED),  # OVERWHELMING, COMPANY, LEADS
    ("two grades agree", 6, 1500, (0.5, 1), REPLACED),  # MANY_VALUES
    ("villages", 8, 1500, (0.8, 1), FIRST_SIGHT),  # CLUSTERED
    ("walks part", 1, 1500, (0.5, 1), REPLACED),  # WIDEST_TOLERANCE
    ("walks part", 2, 6000, (0.5, 1), REPLACED),  # UNKNOWN
    ("warmer", 0.8, 6000, (0.5, 1), REPLACED),  # SMALLEST_SHIFT
]
FAILS = [
    ("a steady index is stuck", 100, 1500, (0.8, 1), FIRST_SIGHT),  # DRAWN_NEARER
    ("a counter is stuck", 0, 1500, (0.4, 0.6), FIRST_SIGHT),
    ("a rising index is stuck", 1, 1500, (0, 0.06), FIRST_SIGHT),  # NEAR_THE_BASE
    ("a spiky season in feet", 150, 1500, (0.4, 0.6), FIRST_SIGHT),  # AT_THE_EDGE
    ("an offset beside a wild column", 0, 1500, (0.4, 0.6), FIRST_SIGHT),  # FURTHER_OFF
    ("cents, with zeros", 0.9, 1500, (0.8, 1), FIRST_SIGHT),
    ("one depot in feet", 0, 1500, (0.4, 0.44), FIRST_SIGHT),  # GROSS
    ("one depot only", 0, 1500, (0.8, 1), FIRST_SIGHT),
    ("one of three shuffled", 0, 1500, (0.5, 1), REPLACED),  # TIED
    ("one of two kinds tips in cents", 0, 1500, (0.4, 0.6), FIRST_SIGHT),  # LARGE_FACTOR
    ("shuffled", 0, 1500, (0.4, 0.44), FIRST_SIGHT),  # MOST_OF_THE_LOSS
    ("stuck", 250, 1500, (0.4, 0.428), FIRST_SIGHT),  # PLAIN
    ("swapped, and grown", 1.4, 6000, (0.5, 1), REPLACED),
    ("two columns in cents", 0, 1500, (0.8, 1), FIRST_SIGHT),
    ("whole kilometres", 0, 1500, (0.4, 0.6), FIRST_SIGHT),  # CONSECUTIVE
]


@pytest.fixture
def warnings(parcels, tmp_path):
    def run(name, k, rows, span, rule):
        table, options = changed(parcels(rows), name, k, span), {"target": "cost", "select": rule}
        if rule == REPLACED:
            options |= {"baseline": tmp_path / "baseline.json", "name": "parcels"}
            regcheck.lint(table[: int(span[0] * rows)], update_baseline=True, **options)
            table = table[int(span[0] * rows) :]
        report = regcheck.lint(table, **options)
        assert not report.errors
        return [found for found in report.findings if found.severity != "note"]

    return run


@pytest.mark.parametrize("case", PASSES, ids=str)
def test_a_changed_world_passes(warnings, case):
    assert not warnings(*case)


@pytest.mark.parametrize("case", FAILS, ids=str)
def test_a_fault_is_named(warnings, case):
    (_, cause, columns, words), findings = FAULTS[case[0]], warnings(*case)
    assert sorted(name for found in findings for name in found.columns) == columns
    assert all(found.cause == cause and words in found.message for found in findings)
