"""A table's profile as JSON: an entry for each column, with few digits, so that a diff shows what has moved."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from regcheck.algebra import Floats
from regcheck.profile.history import History
from regcheck.profile.portrait import EDGES, Portrait
from regcheck.profile.series import MARKS
from regcheck.profile.ties import Ties
from regcheck.profile.version import Likeness, Profile

DIGITS = 3  # of a column's spread; with more, two versions would give away the row by which they differ
PORTRAITS = ("whole", "latest", "edge")
Json = dict[str, Any]


def to_json(profile: Profile) -> Json:
    used = set(profile.used)
    content: Json = {"rows": profile.rows, "target": profile.target, "spare": list(profile.spare)}
    content["repeats"] = round(profile.repeats, 2)
    for key, wanted in ("used", True), ("unused", False):
        names = sorted(name for name in profile.kinds if (name in used) is wanted)
        content[key] = {
            kind: [name for name in names if profile.kinds[name] == kind] for kind in sorted({*profile.kinds.values()})
        }
    if likeness := profile.likeness:
        content["sampled"] = [getattr(likeness, key).rows for key in PORTRAITS]
        content["stretches"] = [history.rows for history in likeness.histories]
        content["columns"] = [_column(likeness, at) for at in range(len(likeness.names))]
        content["ties"] = list(_ties(likeness.ties))
    return content


def from_json(content: Json) -> Profile:
    """Raises ValueError, TypeError or LookupError for what `to_json` cannot have written."""
    kinds = {
        str(name): kind for key in ("used", "unused") for kind, names in dict(content[key]).items() for name in names
    }
    used = [str(name) for names in content["used"].values() for name in names]
    likeness = _likeness(content) if "columns" in content else None
    return Profile(
        int(content["rows"]),
        content["target"],
        kinds,
        used,
        list(content["spare"]),
        float(content["repeats"]),
        likeness,
    )


def _column(likeness: Likeness, at: int) -> Json:
    portraits: list[Portrait] = [getattr(likeness, key) for key in PORTRAITS]
    column: Json = {"name": likeness.names[at]}
    column["missing"] = _rounded([own.missing[at] for own in portraits])
    column["commonest"] = _rounded([own.commonest[at] for own in portraits])
    if at < likeness.numeric:
        column["bands"] = [_rounded(own.bands[at], own.bands[at].std() or abs(own.bands[at, 0])) for own in portraits]
    else:
        shares = [own.shares[at - likeness.numeric] for own in portraits]
        column["marks"] = (marks := np.flatnonzero(sum(shares))).tolist()
        column["shares"] = [_rounded(own[marks], 0.1) for own in shares]
    column["history"] = [_rounded([part[at] for part in history.parts]) for history in likeness.histories]
    return column


def _ties(ties: Ties) -> Iterator[Json]:
    for at, (column, mark) in enumerate(zip(ties.columns.tolist(), ties.marks.tolist(), strict=True)):
        centre, scale = _rounded([ties.centre[at], ties.scale[at]], ties.scale[at])
        percent = np.rint(100 * ties.correlation[at, :at]).astype(int).tolist()
        yield {"column": column, "mark": mark, "centre": centre, "scale": scale, "correlations": percent}


def _rounded(values: Any, spread: float = 1) -> list[float | None]:
    decimals = DIGITS - 1 - math.floor(math.log10(spread)) if 0 < spread < math.inf else 0
    return [round(value, decimals) + 0.0 if math.isfinite(value) else None for value in map(float, values)]


def _likeness(content: Json) -> Likeness:
    columns = content["columns"]
    numeric = sum("bands" in column for column in columns)

    def figures(key: str, chosen: list[Json], *shape: int) -> Floats:
        return np.array([column[key] for column in chosen], float).reshape(len(chosen), *shape)

    missing, commonest = (figures(key, columns, len(PORTRAITS)) for key in ("missing", "commonest"))
    bands = figures("bands", columns[:numeric], len(PORTRAITS), len(EDGES) - 1)
    shares = np.zeros((len(columns) - numeric, len(PORTRAITS), MARKS))
    for own, column in zip(shares, columns[numeric:], strict=True):
        own[:, np.array(column["marks"], int)] = column["shares"]
    whole, latest, edge = (
        Portrait(max(1, int(rows)), missing[:, at], commonest[:, at], bands[:, at], shares[:, at])
        for at, rows in enumerate(content["sampled"])
    )
    parts = figures("history", columns, len(content["stretches"]), -1).transpose(1, 2, 0)
    histories = [History(int(rows), *own) for rows, own in zip(content["stretches"], parts, strict=True)]
    variables = content["ties"]
    correlation = np.zeros((len(variables), len(variables)))
    for at, variable in enumerate(variables):
        correlation[at, :at] = np.array(variable["correlations"]) / 100
    places, marks = (figures(key, variables).astype(int) for key in ("column", "mark"))
    ties = Ties(places, marks, figures("centre", variables), figures("scale", variables), _valid(correlation))
    return Likeness([str(column["name"]) for column in columns], numeric, whole, latest, edge, ties, histories)


def _valid(lower: Floats) -> Floats:
    """Rounding can leave a matrix that no data has."""
    values, vectors = np.linalg.eigh(lower + lower.T + np.eye(len(lower)))
    return np.asarray(vectors * values.clip(0) @ vectors.T)
