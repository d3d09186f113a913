"""A column whose values look as they did, and no longer go with the rest of their rows."""

from collections.abc import Iterator

import numpy as np

from regcheck import Comparison, distance
from regcheck_checks.changes._change import INNER, Change, noise
from regcheck_checks.changes._conversions import NEGATION

TIED = 0.4  # a correlation with the other columns; a weaker tie can go unnoticed in a season
STANDARD_ERRORS = 5  # of its fall
NOTHING = 2.5  # standard errors, within which a correlation is none
BELOW_THE_WEAKEST = 0.1  # that the history has
SMOOTH = 0.5  # the correlation of neighbouring rows
MOST_OF_THE_LOSS = 0.75  # of the worst column's; two that are tied only to each other are blamed together


def misaligned(seen: Comparison) -> Iterator[Change]:
    """A shift by a few rows leaves some of a strong tie, so the stronger it was, the more may be left."""
    history, forces = seen.history, {}
    for column, strength in seen.strengths.items():
        if strength >= history.weakest[column] - BELOW_THE_WEAKEST:
            continue
        usual, error = history.strength[column], _error(seen, column)
        most = max(usual**3 / 2, NOTHING * error)
        if seen.smoothness(column) >= SMOOTH:  # neither shuffled nor a few rows off, so it has to lose more
            usual, most = history.weakest[column], BELOW_THE_WEAKEST
        if usual >= TIED and -TIED <= strength <= most:
            forces[column] = (np.arctanh(min(usual, 0.999)) - np.arctanh(max(strength, 0))) / error / STANDARD_ERRORS
    if columns := _culprits(seen, list(forces)):
        first, limit = columns[0], np.maximum(1, 2 * noise(seen))
        looks_the_same = (seen.distances <= limit)[columns].all()
        # Else only some of the cells are wild, which the rules about cells tell better.
        if looks_the_same or distance(seen.before.bands[first, INNER], seen.after.bands[first, INNER]) > limit[first]:
            cause = "misaligned" if looks_the_same else "unknown"
            yield Change(cause, tuple(columns), forces[first], seen.strengths[first], history.strength[first])


def flipped(seen: Comparison) -> Iterator[Change]:
    """A column that is symmetric about zero shows a change of sign only in its ties."""
    for column, strength in seen.strengths.items():
        weakest = seen.history.weakest[column]
        if weakest <= 0 or strength >= -TIED / 2:
            continue
        is_mirror = distance(seen.before.bands[column], -seen.after.bands[column, ::-1]) < noise(seen)[column]
        if is_mirror and _culprits(seen, [column]):
            force = (weakest - strength) / _error(seen, column) / STANDARD_ERRORS
            yield Change("rescaled", (column,), force, conversion=NEGATION)


def _error(seen: Comparison, column: int) -> float:
    """Of a correlation. A smooth series holds few independent rows; a shuffled one is not smooth."""
    smooth = np.clip(seen.smoothness(column), 0, 0.999)
    return float(np.sqrt((1 + smooth) / (1 - smooth) / seen.after.rows))


def _culprits(seen: Comparison, columns: list[int]) -> list[int]:
    """Those of the columns whose correlations were strongest and are now nearest to none."""
    old, now, places = seen.ties.correlation, seen.correlation, seen.ties.places
    loss = (old * (old - now) - (now**2 - np.eye(len(now))) / 2).sum(axis=1)[: len(places)]
    least = loss.max(initial=-np.inf) - (1 - MOST_OF_THE_LOSS) * abs(loss.max(initial=-np.inf))
    return sorted((column for column in columns if loss[places[column]] >= least), key=lambda at: -loss[places[at]])[:3]
