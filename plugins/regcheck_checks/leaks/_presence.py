"""A column that is filled in only for some outcomes."""

from collections.abc import Iterator

import numpy as np

from regcheck import Fit
from regcheck_checks._words import listing, number
from regcheck_checks.leaks._leak import Leak, clocks

REVEALING = 0.6  # of the target's variance; a split of a normal target at its median explains 0.64
FEWEST_ROWS = 10  # on each side; fewer may lie at one end by chance
AS_FAR = 0.9  # of the way from the target's mean to that of the rows without the cell


def presence(fit: Fit) -> Iterator[Leak]:
    censuses = {column.name: fit.census for column in fit.design.roles.features} | dict(fit.sparse)
    revealing = {}
    for name, census in censuses.items():
        if not census.presence or not (missing := census.presence.missing.get(name)):
            continue
        if not (present := census.presence.present[name]) or min(missing.count, present.count) < FEWEST_ROWS:
            continue
        everywhere = census.presence.everywhere
        step = (present.centre[0] - missing.centre[0]) / everywhere.spread[0]
        apart = missing.high[0] < present.low[0] or present.high[0] < missing.low[0]
        part = missing.count / everywhere.count
        if (apart or step**2 * part * (1 - part) >= REVEALING) and not _starts_late(fit, part, missing.centre[0]):
            revealing[name] = missing, present
    if revealing:
        name, (missing, present) = next(iter(revealing.items()))
        means = f"{number(missing.centre[0])} without {name}, and {number(present.centre[0])} with it"
        yield Leak(
            f"whether {listing(revealing, last='or')} is missing reveals {fit.design.target}: its mean is {means}",
            list(revealing),
            "presence",
            remedy="The column seems to be filled in after the outcome is known. Drop it.",
        )


def _starts_late(fit: Fit, part: float, mean: float) -> bool:
    """Lags and changes are missing in the first periods. If the target is as far out there, the clock told as much."""
    rows = fit.raw_sample[np.isfinite(fit.raw_sample.values[fit.design.target_at])]
    target = rows.values[fit.design.target_at]
    earliest = (target[clock <= np.sort(clock)[int(part * (len(clock) - 1))]] for clock in clocks(fit, rows))
    return any(len(own) and (own.mean() - target.mean()) / (mean - target.mean()) >= AS_FAR for own in earliest)
