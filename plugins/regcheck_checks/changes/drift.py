from collections.abc import Iterator

import numpy as np

from regcheck import Comparison, Finding, Fit
from regcheck.pictures import Picture
from regcheck_checks._words import listing, number, share
from regcheck_checks.changes._change import COMPANY, by_chance, least_moves
from regcheck_checks.changes._telling import beside, given
from regcheck_checks.changes._untied import TIED
from regcheck_checks.changes._versions import VersionCheck

OVER_CHANCE = 2  # skewed columns pass the distance of chance now and then
LOOSER = 0.2  # a fall in the target's correlation with what the features predict


class Drift(VersionCheck):
    """The data has moved since the accepted version or the training data, in a way that no pipeline fault explains.

    A note, which names the columns that have moved furthest, and says whether the target still keeps its relation to
    the features. Real data always moves, so this never fails the default gate.

    **Why it matters.** Where the relation holds, the model predicts as well as before, if from fewer like rows. Where
    it has bent, the model is out of date.

    **Example.** `the data has moved since the accepted version: temp (typically 41, now 68); its relations hold`

    **Fix.** None is needed while the relations hold. Else fit again, with more weight on recent rows.
    """

    name = "drift"

    def judge(self, fit: Fit) -> Iterator[Finding]:
        for version, seen in dict(fit.comparisons).items():  # of a grown table, the new rows
            distances = np.nan_to_num(seen.whole.distances(seen.after))
            least = least_moves(seen)
            distances *= distances >= np.maximum(least, OVER_CHANCE * by_chance(seen))
            moved = np.argsort(-distances / least)[: np.count_nonzero(distances)].tolist()
            bend = _bend(seen, seen.rows.place(fit.design.target))
            if moved or bend:
                where = f": {listing((_move(seen, column) for column in moved), 3)}" * bool(moved)
                yield self.finding(
                    "note",
                    f"the data has moved from the {version}{where}; {bend or 'its relations hold'}",
                    "Fit again, with more weight on recent rows." if bend else "No pipeline fault explains this.",
                    columns=[seen.rows.names[column] for column in moved] or [str(fit.design.target)],
                    cause="bent" if bend else None,
                    data={"distances": {seen.rows.names[column]: distances[column] for column in moved}},
                    pictures=[Picture(given, (beside(seen, column),)) for column in moved[:2]],
                )


def _move(seen: Comparison, column: int) -> str:
    name = seen.rows.names[column]
    if column >= seen.rows.numeric:
        return f"{name} ({share(seen.whole.distances(seen.after)[column])} of the rows have other levels)"
    old, new = (number(own.bands[column].mean()) for own in (seen.whole, seen.after))
    return f"{name} (typically {old}, now {new})"


def _bend(seen: Comparison, target: int | None) -> str:
    if target is None or target not in seen.strengths or seen.history.strength[target] < TIED:
        return ""
    name, usual, now = seen.rows.names[target], seen.history.strength[target], seen.strengths[target]
    if now < min(seen.history.weakest[target], usual - max(LOOSER, by_chance(seen))):
        return f"{name} follows the features less closely (correlation {now:.2f}, where it was {usual:.2f})"
    slip = seen.after.bands[target].mean() - seen.expected[target].mean()
    if abs(slip) / seen.ties.scale[seen.ties.places[target]] >= max(
        COMPANY, seen.history.slip[target], by_chance(seen)
    ):
        return f"{name} is about {number(abs(slip), 2)} {'higher' if slip > 0 else 'lower'} than the features predict"
    return ""
