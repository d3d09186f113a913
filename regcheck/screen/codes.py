"""Numbers that stand for "missing"."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from regcheck.algebra import Floats
from regcheck.model.fit import Fit
from regcheck.screen.profile import Profile
from regcheck.screen.suspects import Between, Sign, Suspects

# Runs of nines as surveys and loggers write them, the limits of number types, and netCDF's and GIS fill values.
CODE = re.compile(
    r"-?(9+[6-9](\.9+|\.25)?|9(\.9+)?|888+|777+|1e\+[23]0|9\.96921e\+36|3\.40282e\+38|1\.79769e\+308|9\.22337e\+18)"
    r"|-(1|88|77)|-?3276[78]|65535|-?214748364[78]|4294967295|0"
)
REPEATED = 3
STRAYS = 5  # values that may lie beyond a code


def is_code(value: float) -> bool:
    value = float(value) + 0.0
    return bool(CODE.fullmatch(f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e18 else f"{value:.6g}"))


def is_sentinel(code: float, count: float, others: Floats, low: float, high: float) -> bool:
    """Whether `count` cells of a code stand for missing, beside a sorted sample of the others and their range."""
    gap = max(low - code, code - high)
    spread, few = float(others.std()), count * 20 <= len(others)
    if gap <= 0 or low == high:
        return False
    if code == -1:  # in a column of -1, 0, 1, 2 it is one more step
        spike = count > 3 * np.count_nonzero(others == low) or low >= 2
        return bool(count >= REPEATED and low >= 0 and high >= 20 and spike)
    if code == 0:
        measured = len(np.unique(others)) >= 10 and np.mean(others == low) < 0.2  # neither a count nor a floor
        return count >= REPEATED and few and measured and low > 0 and gap >= 2 * spread and others.mean() >= 4 * spread
    if code <= -9 and low >= 0:
        return count >= REPEATED or code <= -98
    if code > 0 and np.mean(others % 10 == 9) > 0.3:  # prices end in nines too
        return False
    if abs(code) < 10:
        return count >= 2 * REPEATED and gap >= max(4, 2 * spread)
    return count >= REPEATED and gap >= max(spread, 0.15 * abs(code))


def inner_side(values: Floats, code: float) -> Floats:
    """The values on the side of a code where most of them lie. A stray one beyond it must not hide it."""
    below, above = values[values < code], values[values > code]
    return below if len(below) > len(above) else above


def propose_codes(fit: Fit, profile: Profile) -> Iterator[Suspects]:
    for column in np.flatnonzero(profile.numeric).tolist():
        values = profile.ordered[column]
        for side, extreme in (-1, fit.summary.low[column]), (1, fit.summary.high[column]):
            outermost = values[::-side][: STRAYS + REPEATED].tolist()
            repeated = (
                value for value, later in zip(outermost, outermost[REPEATED - 1 :], strict=False) if value == later
            )
            if (outer := next(filter(is_code, [float(extreme), *repeated]), None)) is None:
                continue
            # Neighbouring codes, such as 97, 98 and 99, tell apart the reasons for a missing value.
            near = [outer - side * step for step in (2, 1) if abs(outer) > 90]
            code = next((value for value in near if is_code(value) and value in values), outer)
            codes, others = Between(column, min(code, outer), max(code, outer)), values[side * values < side * code]
            count = codes(fit.sample).sum() + REPEATED * (not fit.sample_is_whole)
            if len(others) > 1 and is_sentinel(code, count, others, others[0], others[-1]):
                yield Suspects(Sign.CODE, column, f"code {column} {side}", codes)
