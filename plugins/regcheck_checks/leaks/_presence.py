"""A column that is filled in only for some outcomes."""

from collections.abc import Iterator

from regcheck import Fit
from regcheck_checks._words import listing, number
from regcheck_checks.leaks._leak import Leak

REVEALING = 0.6  # of the target's variance; a split of a normal target at its median explains 0.64
FEWEST_ROWS = 10  # on each side; fewer may lie at one end by chance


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
        if apart or step**2 * missing.count * present.count / everywhere.count**2 >= REVEALING:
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
