"""Seeded tables, and one rule's findings on them."""

import numpy as np
import pandas as pd

import regcheck

FEATURES = ["a", "b", "c"]


def linear(rows=200, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal([5, 0, -3], [1, 2, 0.5], (rows, 3)), columns=FEATURES)
    return frame.assign(y=10 + 2 * frame.a - frame.b + 3 * frame.c + noise * rng.normal(size=rows))


def grouped(rows=300, seed=0):
    frame = linear(rows, seed)
    codes = np.random.default_rng(seed + 1).integers(0, 4, rows)
    return frame.assign(g=np.array(list("nesw"))[codes], y=frame.y + codes)


def badly_scaled(rows=200, seed=0):
    """scikit-learn's cut-off drops `b`."""
    frame = linear(rows, seed)
    return frame.assign(a=frame.a * 1e8, c=frame.c * 1e5, b=frame.b / 100)


def findings(rule, table, **options):
    report = regcheck.lint(table, select=[rule], **options)
    assert not report.errors
    assert not report.skipped
    return report.findings


def verdicts(rule, table, **options):
    return [(finding.severity, finding.cause) for finding in findings(rule, table, **options)]
