"""False alarms on healthy tables and planted faults found, beside the textbook cut-offs.

An alarm is any warning or error. A fault is found when one of them names exactly the planted columns, or when
together they name 80% of the planted rows and at most two others.
"""

import argparse

import numpy as np
import pandas as pd
from tables import FAMILIES, FAULTS, with_target

import regcheck

HEALTHY_SIZES, FAULTY_SIZES = [20, 50, 150, 400, 2000, 8000, 30_000], [400, 2000, 8000, 30_000]


def by_regcheck(table):
    report = regcheck.lint(table, target="y")
    assert not report.errors, report.errors
    return [(set(f.columns), {row - 1 for row in f.rows}) for f in report.findings if f.severity != "note"]


def by_textbook(table):
    """Leverage above 2p/n, Cook's distance above 4/n, and VIF above 10."""
    features = table.drop(columns="y")
    dummies = pd.get_dummies(features, drop_first=True, prefix_sep="=").astype(float)
    dummies = dummies.loc[:, dummies.std() > 0]
    x, y = ((dummies - dummies.mean()) / dummies.std()).to_numpy(), (table.y - table.y.mean()).to_numpy()
    left, singular, right = np.linalg.svd(x / np.sqrt(len(x) - 1), full_matrices=False)
    basis = left[:, singular > 1e-10]
    n, p = len(x), basis.shape[1] + 1
    leverage, residual = (1 / n + (basis**2).sum(axis=1)).clip(max=1 - 1e-9), y - basis @ (basis.T @ y)
    cook = residual**2 * leverage / (1 - leverage) ** 2 / p / (residual @ residual / (n - p))
    vif = ((right.T / singular.clip(1e-8)) ** 2).sum(axis=1)
    columns = {name.split("=")[0] for name in dummies.columns[vif > 10]}
    rows = set(np.flatnonzero((leverage > 2 * p / n) | (cook > 4 / n)))
    return [alarm for alarm in [(columns, set()), (set(), rows)] if any(alarm)]


def is_found(truth, alarms):
    if "columns" in truth:
        return any(columns - {"y"} == truth["columns"] for columns, _ in alarms)
    planted, named = set(truth["rows"]), {row for _, rows in alarms for row in rows}
    return len(planted & named) >= 0.8 * len(planted) and len(named - planted) <= 2


def healthy(seed, family, index):
    rng = np.random.default_rng([seed, FAMILIES.index(family), index])
    return with_target(rng, family(rng, HEALTHY_SIZES[index % len(HEALTHY_SIZES)]))


def faulty(seed, fault, index):
    rng = np.random.default_rng([seed, 100 + FAULTS.index(fault), index])
    table = with_target(rng, FAMILIES[index % len(FAMILIES)](rng, FAULTY_SIZES[index % len(FAULTY_SIZES)]))
    return table, fault(rng, table)


def show(title, results):
    print(f"\n| {title} | regcheck | Textbook cut-offs |\n|---|---|---|")
    for name, pairs in [*results.items(), ("**All**", [pair for own in results.values() for pair in own])]:
        ours, theirs = np.mean(pairs, axis=0)
        print(f"| {name.replace('_', ' ')} | {ours:.1%} | {theirs:.1%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=2, help="of 140 tables for each family and 44 for each fault")
    options = parser.parse_args()
    judges = by_regcheck, by_textbook
    alarms = {family.__name__: [] for family in FAMILIES}
    for family in FAMILIES:
        for index in range(140 * options.rounds):
            table = healthy(options.seed, family, index)
            alarms[family.__name__].append([bool(judge(table)) for judge in judges])
    show("Healthy tables that alarm", alarms)
    found = {fault.__name__: [] for fault in FAULTS}
    for fault in FAULTS:
        for index in range(44 * options.rounds):
            table, truth = faulty(options.seed, fault, index)
            found[fault.__name__].append([is_found(truth, judge(table)) for judge in judges])
    show("Planted faults found", found)


if __name__ == "__main__":
    main()
