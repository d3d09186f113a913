"""What the rules about rows share: saying where a group of rows is, and what it does to the fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regcheck import Finding, Group, Mend, Rule, Severity, Solution, counted
from regcheck.pictures import Picture
from regcheck_checks._words import cell, listing, number, r_squared, span
from regcheck_checks.rows._groups import Sign, blamed, is_on_the_fit
from regcheck_checks.rows._skew import is_long_tail
from regcheck_checks.rows._tails import HIGHEST
from regcheck_checks.rows._verdicts import BEND, ROUNDING, STRAY_SHARE, share

MOST_COEFFICIENTS = 50  # in a finding's data
GENERAL_RULES = ("high-leverage", "target-outlier")


def group_finding(
    rule: Rule,
    group: Group,
    message: str,
    remedy: str,
    identity: str = "",
    pictures: list[Picture] | None = None,
    mends: Sequence[Mend] = (),
    **data: Any,
) -> Finding:
    damage, figures = _damage(group)
    return rule.finding(
        "warning" if group.verdict.clear else "note",
        message,
        f"{damage} {remedy}",
        columns=group.rest.design.sources_of(blamed(group)),
        rows=group.top.rows,
        row_count=group.count,
        identity=identity or group.verdict.identity,
        data={"reason": group.verdict.reason, "reach": _reach(group)} | data | figures,
        pictures=pictures,
        where=group.where,
        mends=mends,
    )


def standing_apart(rule: Rule, group: Group, message: str, remedy: str, **data: Any) -> Finding:
    """The finding for rows whose cause is not known, so that they can only be taken out."""
    design, columns = group.rest.design, blamed(group)
    if (group.sign is Sign.COOK or not group.verdict.clear) and is_long_tail(group):
        remedy = "This is the long tail of a skewed table, and ordinary in logarithms: consider fitting those."
    elif group.verdict is BEND:
        remedy = "They make up one end of a feature, where the relation bends: consider a term or a model for them."
    found = group_finding(rule, group, message, remedy, **data)
    is_target_wrong = design.target_at in columns and not is_on_the_fit(group)
    if group.rest.options.learner == "trees" and not is_target_wrong:  # a tree splits on ranks
        return replace(found, severity=Severity.NOTE)
    return replace(found, mends=[Mend.reject()]) if group.verdict.clear and share(group) <= STRAY_SHARE else found


def same_rows(mine: Finding, other: Finding) -> bool:
    return other.row_count == mine.row_count and set(other.rows) == set(mine.rows)


def them(group: Group) -> str:
    return "this row" if group.count == 1 else f"these {group.count:,} rows"


def in_rows(group: Group) -> str:
    return "" if group.count == 1 else f" in {counted(group.count, 'row')}"


def is_about_features(group: Group) -> bool:
    return any(column < group.rest.design.features for column in blamed(group))


def values(group: Group, column: int) -> str:
    return f"{group.rest.design.labels[column]} is {span(group.summary.low[column], group.summary.high[column])}"


def usual_range(group: Group, column: int) -> str:
    return span(group.rest.present.low[column], group.rest.present.high[column])


def position(group: Group) -> str:
    """Where the rows are, in the columns that put them there."""
    design, rest, own = group.rest.design, group.rest.present, group.summary
    columns = [column for column in blamed(group) if column < design.features]
    if not group.used:
        columns = blamed(group)
    if not columns:
        return _against_prediction(group)
    first = columns[0]
    if own.low[first] > rest.high[first] or own.high[first] < rest.low[first]:
        others = f" (also far out in {listing(design.sources_of(columns[1:]), 3)})" if columns[1:] else ""
        return f"{values(group, first)}{in_rows(group)}, where the others are {usual_range(group, first)}{others}"
    if group.sign in (Sign.RESIDUAL, Sign.TRIMMED, Sign.SUBSET, Sign.COOK):
        return _against_prediction(group)
    numeric = [column for column in columns if not design.is_dummy[column]][:3]
    if group.count == 1 and len(columns) > 1 and numeric:
        cells = listing(f"{design.labels[column]} = {cell(own.low[column])}" for column in numeric)
        verb = "do not go together" if numeric[1:] else "does not go with the other features"
        return f"{cells} {verb} as in the other rows"
    where = "1 row is" if group.count == 1 else f"{group.count:,} rows are"
    return f"{where} far from what the other features imply for {listing(design.sources_of(columns))}"


def _against_prediction(group: Group) -> str:
    target, surprise = group.rest.design.target_at, abs(group.surprise)
    exact = not (surprise < 1e6).all()  # the other rows leave no noise to measure by
    if group.count == 1:
        distance = "" if exact else f" ({number(surprise[0], 2)} standard errors away)"
        return f"{values(group, target)} where the other rows predict {number(group.rows.fitted[0], 4)}{distance}"
    distance = "far" if exact else f"up to {number(surprise.max(), 2)} standard errors"
    return f"{group.rest.design.target} is {distance} from what the other rows predict{in_rows(group)}"


def _damage(group: Group) -> tuple[str, dict[str, Any]]:
    design, after = group.rest.design, group.after
    if not group.used:
        return f"A missing cell keeps {them(group)} out of the fit, until it is imputed or its column is dropped.", {}
    if not design.target or not after.residual_df:
        column, rest = blamed(group)[0], group.rest.summary
        old, new = (
            (rest + group.products if group.products else group.rest.stored.summary).spread[column],
            rest.spread[column],
        )
        if old < 1.1 * new:
            return f"Least squares would give {them(group)} more say than the others.", {}
        return f"Without {them(group)}, the spread of {design.labels[column]} {_change(number, old, new)}.", {}
    before = group.before
    (old_intercept, old), (new_intercept, new) = before.unscaled(before.slopes), after.unscaled(after.slopes)
    errors = np.sqrt(after.vif) / after.scaling.scale[: design.features]
    moved = np.where(before.identified & after.identified, np.nan_to_num(abs(old - new) / errors), -1)
    ranked = [column for column in np.argsort(-moved).tolist() if moved[column] >= 0]
    figures: dict[str, Any] = {"shift": group.shift}
    if before.likelihood and after.likelihood:
        figures |= {"deviance_before": before.likelihood.deviance, "deviance_after": after.likelihood.deviance}
        changes = [f"the deviance {_change(number, before.likelihood.deviance, after.likelihood.deviance)}"]
    else:
        figures |= {"r2_before": _r2(before), "r2_after": _r2(after)}
        changes = [f"R² {_change(r_squared, _r2(before), _r2(after))}"]
    for column in [column for column in [*blamed(group), *ranked[:1]] if moved[column : column + 1].sum() > 0][:1]:
        changes.insert(0, f"the coefficient of {design.labels[column]} {_change(number, old[column], new[column])}")
    for key, intercept, coefficients in ("before", old_intercept, old), ("after", new_intercept, new):
        named = {design.labels[column]: coefficients[column] for column in sorted(ranked[:MOST_COEFFICIENTS])}
        whole = design.intercept and not design.absorbed and len(ranked) == design.features
        figures[f"coefficients_{key}"] = ({"(intercept)": intercept} if whole else {}) | named
    without = f"Without {them(group)}"
    if not group.is_alone:
        without = "Without all the flagged rows" if group.is_blurred else f"{without} (the other flagged rows aside)"
    return f"{without}, {' and '.join(changes)}.", figures


def _reach(group: Group) -> float:
    """How far out the worst row is, in standard deviations; or for a cell near zero, how many times too small."""
    bulk, own, columns = group.rest.present, group.summary, blamed(group)
    median = bulk.median[columns]
    reaches = [np.fmax(own.high[columns] - median, median - own.low[columns]) / bulk.scale[columns]]
    if group.sign is Sign.TINY:
        reaches.append(median / own.low[columns])
    if group.suspects.column is None and group.used:
        reaches.append(np.sqrt(group.rows.distance))
        if group.rest.design.target:
            reaches.append(abs(group.rows.standard_residual) / np.fmax(ROUNDING, np.sqrt(group.after.noise_variance)))
    return float(np.fmax.reduce(np.concatenate(reaches), initial=1).clip(max=HIGHEST))


def _change(write: Callable[[float], str], old: float, new: float) -> str:
    return f"stays {write(old)}" if write(old) == write(new) else f"goes from {write(old)} to {write(new)}"


def _r2(solution: Solution) -> float:
    return max(0.0, 1 - solution.unexplained)
