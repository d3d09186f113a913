"""A seeded corner of the scoreboard in benchmarks/."""

import runpy
from pathlib import Path

import numpy as np
import pytest

tables = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "tables.py"))
FAMILIES, FAULTS, with_target = tables["FAMILIES"], tables["FAULTS"], tables["with_target"]


def test_healthy_tables_are_silent(lint, rng):
    sizes = [20, 50, 150, 400, 2000] * 4 + [12_000]
    alarms = [lint(with_target(rng, family(rng, rows))) for family in FAMILIES for rows in sizes]
    assert sum(map(bool, alarms)) <= 2


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_planted_faults_are_found(lint, rng, fault):
    misses = 0
    for family in FAMILIES:
        table = with_target(rng, family(rng, 1000))
        truth, found = fault(rng, table), lint(table)
        if "columns" in truth:
            misses += truth["columns"] not in [set(finding.columns) - {"y"} for finding in found]
        else:
            named = [label for finding in found for label in finding.labels]
            misses += not (np.isin(truth["rows"], named).all() and len(named) <= len(truth["rows"]) + 2)
    assert misses <= 1
