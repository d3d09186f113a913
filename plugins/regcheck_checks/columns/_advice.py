"""What to do about a group of collinear terms, in words. Each remedy has been tried."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regcheck import Regression, counted
from regcheck_checks._words import listing, number, r_squared, share
from regcheck_checks.columns._products import Families
from regcheck_checks.columns._trials import NEGLIGIBLE, Trial, best_ridge, slack

CARRIED = 0.99  # of a group's variance, by the principal components that the finding offers
EASES = 0.5  # a drop must leave no more than this share of the worst VIF, or be the worst term itself
STOOD_FOR = 0.25  # of a column's variance; columns that leave no more of it than this can stand for it
EXACT = 1e-6  # of the target's variance; with less error the target has leaked, and no trial means anything
MOST_DROPS, MOST_MEMBERS = 8, 60  # past these, a list of drops is no advice
UNREADABLE = "the table hardly shows one of them changing while the others stay"


class Adviser:
    def __init__(self, families: Families, penalised: bool) -> None:
        self._penalised = penalised
        self.families, self.fit, self.inflation = families, families.fit, families.inflation
        self.terms, self.whole = self.fit.design.terms, Trial.of(self.fit)
        self._advised: set[int] = set()  # the terms of earlier groups, which are for those to drop or keep
        self._gone: list[int] = []  # what they drop

    def advise(self, members: Sequence[int], bar: float) -> tuple[str, dict[str, Any]]:
        """The sentences, and their figures. A group is eased once its VIFs are below the `bar`."""
        members = [term for term in members if self.inflation.terms[term]]
        fresh = [term for term in members if term not in self._advised]
        self._advised.update(members)
        own = self._columns(members)
        variances, axes = np.linalg.eigh(self.inflation.total[np.ix_(own, own)])
        components = min(len(own), int(np.searchsorted(np.cumsum(variances[::-1]), CARRIED * len(own))) + 1)
        figures: dict[str, Any] = {"drop": [], "components": components, "lambda": None}
        if not self.fit.design.target:
            return "Which of them can go depends on the target: with --target, each drop is tried.", figures
        if not self.whole.error > EXACT:
            return f"Do not read their coefficients one by one: {UNREADABLE}.", figures
        dropped, trial, refused = self._drops(members, fresh, bar)
        after = max((self._vif(term, trial) for term in fresh if term not in dropped), default=1)
        if after >= max(bar, EASES * self.families.vif[fresh].max(initial=0)):
            dropped, trial = [], self.whole
        if not self.fit.family:
            figures |= {"leave_one_out_r2": 1 - self.whole.error, "leave_one_out_r2_after": 1 - trial.error}
        if dropped:
            self._gone += dropped
            figures["drop"] = [self.terms[term].name for term in dropped]
            sentences = [self._dropping(members, dropped, trial)]
            sentences += [f"The VIF is then {number(after)}."] if after >= bar else []
        else:
            sentences = [self._keeping(members, fresh, refused)]
        are_plain = not any(self.terms[term].coding or term in self.families.lower_terms for term in members)
        if are_plain and components < len(own) > 2 and not dropped:
            reduced = self.whole.without(self.inflation.whitener[:, own] @ axes[:, :-components])
            if self._is_free(reduced):
                kept = f"{counted(components, 'principal component')} ({share(CARRIED)} of their variance)"
                sentences += [f"Or replace them, standardised, by {kept}: {self._change(reduced.error)}."]
        if self._ridge and self._ridge[1] < trial.error - NEGLIGIBLE and self._spares_the_others(own, self._ridge[0]):
            figures["lambda"] = self._ridge[0]
            sentences += [f"Or fit ridge with λ = {number(self._ridge[0], 2)}: {self._change(self._ridge[1])}."]
        return " ".join(sentences), figures

    def _drops(
        self, members: Sequence[int], fresh: Sequence[int], bar: float
    ) -> tuple[list[int], Trial, tuple[list[int], Trial] | None]:
        """The least useful terms, for as long as they cost nothing; their fit; and the first that did cost."""
        dropped: list[int] = []
        trial, left = self.whole, list(fresh)
        while len(dropped) < MOST_DROPS and len(members) <= MOST_MEMBERS and left:
            worst = max(left, key=lambda term: self._vif(term, trial))
            if (highest := self._vif(worst, trial)) < bar:
                break
            staying = [term for term in members if term not in (*dropped, *self._gone)]
            inflated = [term for term in left if self._vif(term, trial) >= EASES * bar]
            trials = {
                term: trial.without(self.inflation.whitener[:, self._columns([term])])
                for term in inflated
                if self._may_go(term, staying, dropped)
            }
            easing = [term for term in trials if term == worst or self._vif(worst, trials[term]) <= EASES * highest]
            if not easing:
                break
            easing.sort(key=lambda term: (trials[term].unexplained, self.terms[term].name))
            if not self._is_free(trials[easing[0]]):
                return dropped, trial, ([*dropped, easing[0]], trials[easing[0]])
            fits, taken = dict.fromkeys([self.fit, self.fit.stored]), [*self._gone, *dropped]
            free = (term for term in easing[:MOST_DROPS] if self._is_free(trials[term]))
            safe = (term for term in free if all(_can_go(fit, self._columns([*taken, term])) for fit in fits))
            if (term := next(safe, None)) is None:
                break
            dropped, trial = [*dropped, term], trials[term]
            left.remove(term)
        return dropped, trial, None

    def _may_go(self, term: int, left: Sequence[int], dropped: Sequence[int]) -> bool:
        """Only if others of its kind stand for it: a category stays, as does what it is there to control for.

        Nor can a factor go while its product stays, or a part of a list or of a wider term.
        """
        own = self.terms[term]
        if any(term in lower and other not in dropped for other, lower in self.families.lower_terms.items()):
            return False
        if own.coding or len(self.fit.design.spans[own.source]) > 1:
            return False
        is_flag = self.families.is_flag
        peers = [other for other in left if other != term and not self.terms[other].coding]
        return self._share_left(term, [other for other in peers if is_flag(other) == is_flag(term)]) <= STOOD_FOR

    def _share_left(self, term: int, others: Sequence[int]) -> float:
        """Of a column's variance, by these terms."""
        columns, total = self._columns(others), self.inflation.total
        shared = total[columns, self.inflation.terms[term][0]]
        return float(1 - shared @ np.linalg.lstsq(total[np.ix_(columns, columns)], shared, rcond=None)[0])

    def _within_levels(self, term: int, members: Sequence[int]) -> tuple[list[str], float]:
        """The group's categories, and the share of a column's variance that they leave."""
        coded, column = [other for other in members if self.terms[other].coding], self.inflation.terms[term][0]
        if absorbed := self.families.effects_behind(term):
            return absorbed, float(self.inflation.correlation[column, column])
        return [self.terms[other].name for other in coded], self._share_left(term, coded)

    def _dropping(self, members: Sequence[int], dropped: Sequence[int], trial: Trial) -> str:
        left = [term for term in members if term not in dropped]
        names = listing((self.terms[term].name for term in dropped), MOST_DROPS)
        sentence = f"Drop {names}: {self._change(trial.error)}"
        columns = [self.terms[term].columns[0] for term in left if not self.terms[term].coding]
        if columns := [column for column in columns if self.fit.solution.identified[column]]:
            moves = {column: (self.whole.coefficient(column), trial.coefficient(column)) for column in columns}
            column = max(columns, key=lambda at: abs(moves[at][0][0] - moves[at][1][0]) / moves[at][1][1])
            before, after = (f"{number(value)} ± {number(error, 2)}" for value, error in moves[column])
            sentence += f", and the coefficient of {self.fit.design.labels[column]}, which then stands for "
            sentence += f"{'that column' if len(dropped) == 1 else 'those'} too, goes from {before} to {after}"
        return f"{sentence}."

    def _keeping(self, members: Sequence[int], fresh: Sequence[int], refused: tuple[list[int], Trial] | None) -> str:
        numbers = [term for term in fresh if not self.terms[term].coding and len(self.terms[term].columns) == 1]
        worst = max(numbers, key=self.families.vif.__getitem__, default=None)
        if worst is not None and (within := self._within_levels(worst, members))[1] <= STOOD_FOR:
            return (
                f"Only {share(within[1])} of the variance of {self.terms[worst].name} is left by {listing(within[0])}, "
                "and its coefficient rests on that. Keep them if the effect within levels is what you want."
            )
        if not refused:
            return f"Do not read their coefficients one by one: {UNREADABLE}."
        names = listing(self.terms[term].name for term in refused[0])
        return (
            f"They are {'both needed' if len(members) == 2 else 'needed'}: without {names}, "
            f"{self._change(refused[1].error)}. Keep them, but do not read one coefficient alone: {UNREADABLE}."
        )

    @cached_property
    def _ridge(self) -> tuple[float, float] | None:
        return None if self._penalised else best_ridge(self.fit)

    def _spares_the_others(self, own: Sequence[int], penalty: float) -> bool:
        """A penalty in the table's units falls hardest on small columns, which may be no part of the group."""
        solution = self.fit.solution
        errors = np.sqrt(solution.vif * solution.noise_variance / solution.count)
        moved = (abs(self.fit.ridge.slopes(penalty) - solution.slopes) > errors) & solution.identified
        return not np.delete(moved, own).any()

    def _columns(self, terms: Sequence[int]) -> list[int]:
        return [column for term in terms for column in self.inflation.terms[term]]

    def _vif(self, term: int, trial: Trial) -> float:
        return self.inflation.vif(term, trial.left(self.inflation.whitener[:, self.inflation.terms[term]]))

    def _is_free(self, trial: Trial) -> bool:
        return trial.error - self.whole.error <= slack(self.fit, self.whole.error)

    def _change(self, error: float) -> str:
        if self.fit.family:
            growth = error / self.whole.error - 1
            verb = "grows" if growth > 0 else "falls"
            return f"the leave-one-out deviance {verb} by about {number(100 * abs(growth), 1)}%"
        old, new = 1 - self.whole.error, 1 - error
        digits = max(3, *(len(r_squared(value).partition(".")[2]) for value in (old, new) if value > 0), 0)
        if error - self.whole.error > slack(self.fit, self.whole.error):  # a real loss must show
            digits = max(digits, int(np.ceil(-np.log10(old - new))))
        before, after = f"{old:.{digits}f}", f"{new:.{digits}f}"
        return "leave-one-out R² " + (f"stays {before}" if before == after else f"goes from {before} to {after}")


def _can_go(fit: Regression, columns: Sequence[int]) -> bool:
    """The user may follow every finding's drop, and may keep the rows that stand apart."""
    whole = Trial.of(fit)
    own = [column for column in columns if fit.solution.identified[column]]
    return whole.without(fit.inflation.whitener[:, own]).error - whole.error <= slack(fit, whole.error)
